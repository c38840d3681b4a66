// node-tap runs each file in a process of its own. This reads each one's TAP with tap's own parser.
"use strict";
const { ChildProcess } = require("child_process");
const { existsSync } = require("fs");
const { resolve } = require("path");
const record = require("./record.cjs");

const bin = record.attach(/\/tap\/(bin\/run\.js|dist\/esm\/run\.mjs)$/);
const isBefore18 = /\.js$/.test(bin);
const { spawn } = ChildProcess.prototype;
const running = new Map();
const unfinished = new Set();

function describe({ name, diag }) {
  const { type, diff, stack } = diag || {};
  const frames = String(stack || "").trim().replace(/^(?=.)/gm, "    at ");
  return [type ? `${type}: ${name}` : name, diff, frames].filter(Boolean).join("\n");
}

// A subtest is a test, and its assertions are part of it. Outside any subtest, each one is a test.
function follow(parser, file, titles) {
  const level = { titles, errors: [], open: null };
  const reach = (names) => {
    running.set(file, record.name(file, names));
    record.alive([...running.values()]);
  };
  reach(titles);
  parser.on("child", (child) => {
    child.once("line", () => (level.open = follow(child, file, [...titles, child.name])));
  });
  parser.on("assert", (point) => {
    const [subtest, isSkipped] = [level.open, point.skip || point.todo];
    const error = point.ok || isSkipped ? "" : (subtest && subtest.errors[0]) || describe(point);
    const { tapCaught, signal } = point.diag || {};
    level.open = null;
    if (error) level.errors.push(error);
    if (subtest || isSkipped || !(titles.length || tapCaught || signal)) {
      const test = record.identify(file, [...titles, point.name || "(unnamed)"]);
      record.finished(test, isSkipped ? "skipped" : error ? "failed" : "passed", error);
    } else if (!titles.length) {
      level.thrown = level.thrown || error;
    }
    reach(titles);
  });
  return level;
}

function watch(child, file) {
  const parser = newParser();
  const top = follow(parser, file, []);
  let stderr = "";
  child.stdout.on("data", (data) => parser.write(data));
  child.stderr.on("data", (data) => {
    stderr = `${stderr}${data}`.slice(-8000);
    process.stderr.write(data);
  });
  const finish = (code, signal) => {
    if (!unfinished.delete(finish)) return;
    parser.write("\n");
    parser.end();
    const why = `${stderr}\nThe file's process ended early, with ${signal || `code ${code}`}.`.trim();
    for (let test = top.open; test; test = test.open) {
      record.finished(record.identify(file, test.titles), "failed", test.errors[0] || why);
    }
    const isUnexplained = !top.open && !top.errors.length && (code || signal || (parser.count && !parser.ok));
    if (top.thrown || isUnexplained) record.unloadable(file, top.thrown || why);
    running.delete(file);
    record.alive([...running.values()]);
  };
  unfinished.add(finish);
  child.prependListener("close", finish);
}

function newParser() {
  const paths = [isBefore18 ? bin : require.resolve("@tapjs/core", { paths: [bin] })];
  const exported = require(require.resolve("tap-parser", { paths }));
  return new (exported.Parser || exported)();
}

function testFile({ args, cwd = "." }) {
  const isValue = (place) => /^(-r|--require|--import|--(experimental-)?loader)$/.test(args[place - 1]);
  const paths = args.map((argument) => resolve(cwd, argument));
  return paths.find((path, place) => path !== process.execPath && !isValue(place) && existsSync(path));
}

function spawnTest(options) {
  const file = options.envPairs.some((pair) => pair.startsWith("TAP_CHILD_ID=")) && testFile(options);
  if (!file) return spawn.call(this, options);
  if (!record.isChosen(file)) return spawn.call(this, { ...options, file: "echo", args: ["echo", "1..0"] });
  const stdio = Array.isArray(options.stdio) ? [...options.stdio] : Array(3).fill(options.stdio);
  stdio[2] = "pipe";
  const result = spawn.call(this, { ...options, stdio });
  watch(this, file);
  return result;
}

if (bin) {
  const noCoverage = isBefore18 ? ["--no-coverage", "--no-check-coverage"] : ["--disable-coverage", "--allow-empty-coverage"];
  process.argv.push("--no-bail", ...noCoverage);
  ChildProcess.prototype.spawn = spawnTest;
  process.once("exit", () => {
    for (const finish of unfinished) finish(null, "a timeout"); // tap does not wait for those that it kills
    record.ended();
  });
}
