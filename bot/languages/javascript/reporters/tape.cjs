// tape's TAP names no file, and it stops at the first exception. This follows its tests instead.
"use strict";
const Module = require("module");
const { dirname, isAbsolute } = require("path");
const record = require("./record.cjs");

const bin = record.attach(/\/tape\/bin\/tape$/);
const done = new Set(record.orders.done);
const open = [];
let loading = ".";
let isExiting = false;

function describe({ name, error, operator, expected, actual, at }) {
  if (error instanceof Error && operator === "error") return error;
  const values = require("util").inspect({ operator, expected, actual });
  return `${name}\n${values}\n    at ${at}`;
}

function resume() {
  const { identity } = open[open.length - 1] || {};
  if (identity) record.started(identity);
  record.alive(identity ? [identity.id] : []);
}

function abort(test, error) {
  test.error(error instanceof Error ? error : new Error(String(error)));
  if (!test.calledEnd) test.end();
}

function follow(test, file, titles) {
  const identity = record.identify(file, titles);
  const [entry, errors, body] = [{ test, identity }, [], test._cb];
  const isSkipped = !body || test._skip || test._todo;
  if (!record.isChosen(file) || done.has(identity.id)) return (test._skip = true);
  test._cb = body && ((...given) => {
    try {
      return body.apply(test, given);
    } catch (error) {
      abort(test, error);
    }
  });
  test.on("test", (inner) => follow(inner, file, [...titles, inner.name]));
  test.once("prerun", () => open.push(entry) && resume());
  test.on("result", (result) => {
    if (typeof result === "string" || result.ok || result.todo || isExiting) return;
    errors.push(describe(result));
    if (!open.includes(entry)) record.finished(identity, "failed", errors[0]);
  });
  test.once("end", () => {
    if (isExiting) return;
    open.splice(open.indexOf(entry), 1);
    record.finished(identity, errors.length ? "failed" : isSkipped ? "skipped" : "passed", errors[0]);
    resume();
  });
}

// Load a file of tests, or record why it cannot be.
function guarded(file, load) {
  const fail = (error) => record.unloadable(file, error);
  loading = file;
  record.alive([record.relative(file)]);
  try {
    const loaded = load(file);
    return loaded instanceof Promise ? loaded.catch(fail) : loaded;
  } catch (error) {
    fail(error);
  }
}

if (bin) {
  const { prototype } = require(`${dirname(bin)}/../lib/results`);
  const [{ push }, { _load }] = [prototype, Module];
  prototype.push = function (test) {
    follow(test, loading, [test.name]);
    return push.call(this, test);
  };
  Module._load = function (request, parent) {
    const load = () => _load.apply(this, arguments);
    if (!parent || parent.filename !== bin) return load();
    if (request === "./import-or-require") return (file) => guarded(file, load());
    return isAbsolute(request) ? guarded(request, load) : load();
  };
  process.on("uncaughtException", (error) => {
    if (process.listenerCount("uncaughtException") > 1) return;
    if (open.length) abort(open[open.length - 1].test, error);
    else record.unhandled(error);
  });
  process.once("exit", () => {
    isExiting = true;
    if (!open.length) record.ended();
  });
}
