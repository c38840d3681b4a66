// Loaded with --require, since Mocha gives up at a file that cannot load before it has a reporter.
"use strict";
const { resolve } = require("path");
const record = require("./record.cjs");
const Mocha = require(require.resolve("mocha", { paths: [process.cwd()] }));

const { loadFiles, loadFilesAsync } = Mocha.prototype;
const { run } = Mocha.Runner.prototype;
const { clone } = Mocha.Test.prototype;
const NAME = Symbol("name");
const finished = new Set();

// Tests see Mocha's arguments, and some parse them.
const ours = process.argv.findIndex((argument) => argument.includes(record.orders.folder));
if (ours > 0) process.argv.splice(ours - 1, 2);

function giveUp(mocha, file, error) {
  record.unloadable(file, error);
  mocha.suite.suites = mocha.suite.suites.filter((suite) => suite.file !== file);
  mocha.suite.tests = mocha.suite.tests.filter((test) => test.file !== file);
}

function* oneByOne(mocha) {
  const files = mocha.files;
  for (const file of files) {
    mocha.files = [file];
    record.alive([record.relative(file)]);
    yield resolve(file);
  }
  mocha.files = files;
}

Mocha.prototype.loadFiles = function (done) {
  for (const file of oneByOne(this)) {
    try {
      loadFiles.call(this);
    } catch (error) {
      giveUp(this, file, error);
    }
  }
  if (done) done();
};

if (loadFilesAsync) {
  Mocha.prototype.loadFilesAsync = async function (...options) {
    for (const file of oneByOne(this)) {
      await loadFilesAsync.apply(this, options).catch((error) => giveUp(this, file, error));
    }
  };
  Mocha.prototype.parallelMode = function () {
    return this;
  };
}

Mocha.Suite.prototype.bail = function () {
  return arguments.length ? this : false;
};

// A retry is a clone.
Mocha.Test.prototype.clone = function () {
  return Object.assign(clone.call(this), { [NAME]: this[NAME] });
};

function nameTests(suite, titles, done) {
  for (const test of suite.tests) {
    test[NAME] = record.identify(test.file || suite.file || ".", [...titles, test.title]);
  }
  // A file that is not chosen is still loaded, for the root hooks and globals that it may set up.
  suite.tests = suite.tests.filter((test) => record.isChosen(test.file || ".") && !done.has(test[NAME].id));
  for (const inner of suite.suites) nameTests(inner, [...titles, inner.title], done);
}

function finish(test, status, error) {
  if (!test || !test[NAME]) return;
  finished.add(test[NAME].id);
  record.finished(test[NAME], status, error);
}

// Mocha says nothing of the tests that a failed hook keeps from running.
function fail(runnable, error) {
  if (runnable.type === "test") return finish(runnable, "failed", error);
  finish(runnable.ctx && runnable.ctx.currentTest, "failed", error);
  runnable.parent.eachTest((test) => {
    if (test[NAME] && !finished.has(test[NAME].id) && !test.isPending()) finish(test, "failed", error);
  });
}

Mocha.Runner.prototype.run = function (...options) {
  Mocha.Runner.prototype.run = run; // a test may run a Mocha of its own
  this.once("start", () => nameTests(this.suite, [], new Set(record.orders.done)));
  this.on("hook", (hook) => record.alive([`${record.relative(hook.file || ".")}::${hook.title}`]));
  this.on("test", (test) => {
    if (!test[NAME]) return;
    record.started(test[NAME]);
    record.alive([test[NAME].id]);
  });
  this.on("hook end", () => this.test && this.test[NAME] && record.alive([this.test[NAME].id]));
  this.on("pass", (test) => finish(test, "passed"));
  this.on("pending", (test) => finish(test, "skipped"));
  this.on("fail", fail);
  this.once("end", record.ended);
  return run.apply(this, options);
};
