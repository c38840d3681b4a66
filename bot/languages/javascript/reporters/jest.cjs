"use strict";
const record = require("./record.cjs");

// Tests that run in Jest's own process see its arguments, and some parse them. Ours come last.
const ours = process.argv.findIndex((argument) => argument.includes(record.orders.folder));
if (ours > 0) process.argv.splice(ours);

function status(test) {
  if (test.status === "failed") return "failed";
  return test.status === "passed" && !test.failing ? "passed" : "skipped";
}

module.exports = class Reporter {
  constructor() {
    this.running = new Map();
  }

  reach(path, titles) {
    this.running.set(path, record.name(path, titles));
    record.alive([...this.running.values()]);
  }

  onTestStart({ path }) {
    this.reach(path, []);
  }

  onTestCaseStart({ path }, test) {
    this.reach(path, [...test.ancestorTitles, test.title]);
  }

  onTestCaseResult({ path }) {
    if (this.running.has(path)) this.reach(path, []);
  }

  onTestResult({ path }, result) {
    this.running.delete(path);
    record.alive([...this.running.values()]);
    const project = result.displayName ? [result.displayName.name || result.displayName] : [];
    if (result.testExecError && !result.testResults.length) {
      record.unloadable(path, result.failureMessage || result.testExecError);
    } else if (result.testExecError) {
      record.hookFailed(path, project, result.testExecError);
    }
    for (const test of result.testResults) {
      const named = record.identify(path, [...project, ...test.ancestorTitles, test.title]);
      record.finished(named, status(test), test.failureMessages.join("\n"));
    }
  }

  onRunComplete() {
    record.ended();
  }
};
