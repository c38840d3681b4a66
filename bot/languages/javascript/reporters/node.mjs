// node:test runs each file in a process of its own, and reports a file itself only when it has no
// test to blame or to show.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import record from "./record.cjs";

function pathOf({ file = "." }) {
  return file.startsWith("file:") ? fileURLToPath(file) : resolve(file);
}

function isFile(data) {
  return data.nesting === 0 && resolve(data.name) === pathOf({ file: data.file ?? data.name });
}

// Any other file that passes with no test to show has exited early with code 0.
function isPlainScript(file) {
  return !/["']node:test["']/.test(readFileSync(file, "utf8"));
}

function finishFile(type, { name }, errors) {
  const error = errors.get(resolve(name)) ?? "Its process ended with an error.";
  if (type === "test:fail" && error.includes("ERR_ASSERTION") && isPlainScript(name)) {
    record.finished(record.identify(name, ["(the file)"]), "failed", error);
  } else if (type === "test:fail") {
    record.unloadable(name, error);
  } else if (isPlainScript(name)) {
    record.finished(record.identify(name, ["(the file)"]), "passed");
  }
}

function finishTest(type, data, titles) {
  const isSkipped = data.skip !== undefined || data.todo !== undefined;
  const status = isSkipped ? "skipped" : type === "test:pass" ? "passed" : "failed";
  const test = record.identify(pathOf(data), [...titles.slice(0, data.nesting), data.name]);
  const error = data.details?.error;
  record.finished(test, status, error?.cause ?? error);
}

// A failed `before` fails the suite's tests, so it needs no report of its own.
function failSuite(data, titles) {
  const error = data.details.error;
  if (data.todo !== undefined || error?.failureType === "subtestsFailed") return;
  if (error?.failureType === "cancelledByParent" || /before hook/.test(error?.message)) return;
  record.hookFailed(pathOf(data), [...titles.slice(0, data.nesting), data.name], error?.cause ?? error);
}

// Track the titles of the current test in each running file.
function follow(running, type, data) {
  const titles = running.get(pathOf(data));
  const isStart = type === "test:dequeue";
  if (!isFile(data)) titles?.splice(data.nesting, Infinity, ...(isStart ? [data.name] : []));
  else if (isStart) running.set(resolve(data.name), []);
  else running.delete(resolve(data.name));
}

export default async function* report(events) {
  const titles = [];
  const errors = new Map();
  const running = new Map();
  for await (const { type, data } of events) {
    if (type === "test:stderr") {
      errors.set(pathOf(data), `${errors.get(pathOf(data)) ?? ""}${data.message}`.slice(-8000));
    } else if (type === "test:start") {
      titles.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:dequeue" || type === "test:complete") {
      follow(running, type, data);
      record.alive([...running].map((each) => record.name(...each)));
    } else if (type === "test:pass" || type === "test:fail") {
      if (isFile(data)) finishFile(type, data, errors);
      else if (data.details?.type !== "suite") finishTest(type, data, titles);
      else if (type === "test:fail") failSuite(data, titles);
    }
  }
  record.ended();
  yield "";
}
