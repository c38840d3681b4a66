// AVA has no reporter interface, and its TAP names no file. This follows the events of its run.
"use strict";
const { pathToFileURL } = require("url");
const record = require("./record.cjs");

const bin = record.attach(/\/ava\/(entrypoints\/)?cli\.m?js$/);
const files = new Map();

function describe({ name = "Error", message, stack = "", ...error }) {
  const details = (error.formattedDetails || error.values || []).map((each) => `${each.label}\n${each.formatted}`);
  const frames = stack.split("\n").filter((line) => /^\s+at |:\d+$/.test(line));
  const heading = error.formattedError || error.formatted || `${name}: ${message || ""}`;
  return [heading, ...details, ...frames].join("\n");
}

function follow({ type, testFile, title, ...event }) {
  if (type === "timeout") {
    for (const file of files.values()) if (!file.isOver) file.errors.push("AVA timed out.");
  }
  if (!testFile) return event.err && record.unhandled(describe(event.err));
  if (!files.has(testFile)) files.set(testFile, { pending: new Map(), errors: [] });
  const file = files.get(testFile);
  if (type === "selected-test") {
    const test = record.identify(testFile, [title]);
    file.hasTests = true;
    if (event.skip || event.todo) record.finished(test, "skipped");
    else file.pending.set(title, test);
  } else if (type === "test-passed" || type === "test-failed") {
    const status = type === "test-failed" ? "failed" : event.knownFailing ? "skipped" : "passed";
    record.finished(file.pending.get(title), status, event.err && describe(event.err));
    file.pending.delete(title);
  } else if (event.err) {
    file.errors.push(describe(event.err));
  } else if (type === "process-exit" || type === "worker-failed") {
    file.errors.push("The file's worker exited early.");
  }
  file.isOver = file.isOver || type === "worker-finished" || type === "worker-failed";
  if (!/^worker-std/.test(type)) {
    record.alive([...files].filter(([, each]) => !each.isOver).map(([path]) => record.relative(path)));
  }
}

// AVA says nothing of the tests that a failed hook, a crash or a timeout keeps from finishing.
function finish() {
  for (const [path, { pending, errors, hasTests }] of files) {
    for (const test of pending.values()) record.finished(test, "failed", errors[0] || "It did not finish.");
    if (errors.length && !hasTests) record.unloadable(path, errors[0]);
    else if (errors.length && !pending.size) record.hookFailed(path, [], errors[0]);
  }
  record.ended();
}

function observe(status) {
  const { emitStateChange } = status;
  status.emitStateChange = (event) => {
    follow(event);
    return emitStateChange.call(status, event);
  };
  process.once("exit", finish);
}

if (bin) {
  process.argv.splice(2, 0, "--no-fail-fast");
  import(pathToFileURL(require.resolve("emittery", { paths: [bin] }))).then(({ default: { prototype } }) => {
    const { emit } = prototype;
    const value = function (name, plan) {
      if (name === "run") observe(plan.status);
      return emit.apply(this, arguments);
    };
    Object.defineProperty(prototype, "emit", { value });
  });
}
