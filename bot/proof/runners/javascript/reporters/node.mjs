// node:test runs each file in a process of its own, and reports a file itself only when it has no
// test to blame or to show.
import { resolve } from "node:path";
import record from "./record.cjs";

function isFile(data) {
  return data.nesting === 0 && resolve(data.name) === resolve(data.file ?? data.name);
}

function status(type, data) {
  if (data.skip !== undefined || data.todo !== undefined) return "skipped";
  return type === "test:pass" ? "passed" : "failed";
}

export default async function* report(events) {
  const titles = [];
  const errors = new Map();
  const running = new Set();
  for await (const { type, data } of events) {
    const file = data?.file && record.relative(data.file.replace(/^file:\/\//, ""));
    if (type === "test:stderr") {
      errors.set(file, `${errors.get(file) ?? ""}${data.message}`.slice(-8000));
    } else if (type === "test:dequeue" && isFile(data)) {
      running.add(file);
    } else if (type === "test:complete" && isFile(data)) {
      running.delete(file);
    } else if (type === "test:start") {
      titles.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:fail" && isFile(data)) {
      record.unloadable(data.name, errors.get(file) ?? "Its process ended with an error.");
    } else if (type === "test:pass" && isFile(data)) {
      record.finished(record.identify(data.name, ["(the file)"]), "passed");
    } else if ((type === "test:pass" || type === "test:fail") && data.details?.type !== "suite") {
      const path = (data.file ?? ".").replace(/^file:\/\//, "");
      const test = record.identify(path, [...titles.slice(0, data.nesting), data.name]);
      const error = data.details?.error;
      record.finished(test, status(type, data), error?.cause ?? error);
    }
    if (!["test:stdout", "test:stderr"].includes(type)) record.alive([...running]);
  }
  record.ended();
  yield "";
}
