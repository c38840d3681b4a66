"use strict";
const record = require("./record.cjs");

function status(test) {
  if (test.status === "failed") return "failed";
  return test.status === "passed" && !test.failing ? "passed" : "skipped";
}

module.exports = class Reporter {
  constructor() {
    this.running = new Set();
  }

  onTestStart({ path }) {
    this.running.add(record.relative(path));
    record.alive([...this.running]);
  }

  onTestCaseResult() {
    record.alive([...this.running]);
  }

  onTestResult({ path }, result) {
    this.running.delete(record.relative(path));
    record.alive([...this.running]);
    const project = result.displayName ? [result.displayName.name || result.displayName] : [];
    if (result.testExecError && !result.testResults.length) {
      record.unloadable(path, result.failureMessage || result.testExecError);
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
