// uvu has no reporter interface, names no test that passes, and stops at a file that cannot load.
"use strict";
const { dirname } = require("path");
const { pathToFileURL } = require("url");
const record = require("./record.cjs");

const bin = record.attach(/\/uvu\/bin\.js$/);
const { bind } = Function.prototype;
const done = new Set(record.orders.done);

async function runHooks(hooks, state) {
  for (const hook of hooks) await hook(state);
}

function describe(error) {
  return error && error.details ? `${error.name}: ${error.message}\n${error.details}\n${error.stack}` : error;
}

// Make a suite record its tests. uvu itself ignores an error in a `before` or `after` hook.
function instrument(suite, file, titles) {
  const { before, after, bEach, aEach } = suite;
  const named = (suite.only.length ? suite.only : suite.tests).map((test) => {
    return { ...test, identity: record.identify(file, [...titles, test.name]) };
  });
  const chosen = named.filter(({ identity }) => record.isChosen(file) && !done.has(identity.id));
  const recorded = ({ name, handler, identity }) => ({
    name,
    async handler(state) {
      record.started(identity);
      record.alive([identity.id]);
      try {
        await runHooks([...bEach, handler], state).finally(() => runHooks(aEach, state));
      } catch (error) {
        record.finished(identity, "failed", describe(error));
        throw error;
      }
      record.finished(identity, "passed");
    },
  });
  const guarded = (hooks, report) => async (state) => {
    record.alive([record.name(file, titles)]);
    await runHooks(chosen.length ? hooks : [], state).catch((error) => {
      report(error);
      throw error;
    });
  };
  const failAll = (error) => chosen.forEach(({ identity }) => record.finished(identity, "failed", error));
  Object.assign(suite, { only: [], bEach: [], aEach: [], tests: chosen.map(recorded) });
  suite.before = [guarded(before, failAll)];
  suite.after = [guarded(after, (error) => record.hookFailed(file, titles, error))];
}

// A suite's tests leave uvu's closures only when its `run()` binds them to a function `runner`.
async function load({ name, file }, isRequired) {
  const queued = [name];
  globalThis.UVU_INDEX = globalThis.UVU_QUEUE.push(queued) - 1;
  Function.prototype.bind = function (self, suite, title) {
    if (this.name === "runner" && suite && suite.bEach) instrument(suite, file, title ? [title] : []);
    return bind.apply(this, arguments);
  };
  record.alive([record.relative(file)]);
  try {
    await (isRequired ? require(file) : import(pathToFileURL(file)));
  } catch (error) {
    record.unloadable(file, error);
    queued.length = 1;
  }
  Function.prototype.bind = bind;
}

if (bin) {
  const finder = require(`${dirname(bin)}/parse`);
  const { parse } = finder;
  finder.parse = async (folder, pattern, options) => {
    const found = await parse(folder, pattern, options);
    options.bail = false;
    Object.assign(globalThis, { UVU_DEFER: 1, UVU_QUEUE: globalThis.UVU_QUEUE || [] });
    for (const suite of found.suites) await load(suite, found.requires);
    globalThis.UVU_QUEUE.push([null, () => (record.ended(), [true, 0, 0, 0])]);
    return { ...found, suites: [] };
  };
}
