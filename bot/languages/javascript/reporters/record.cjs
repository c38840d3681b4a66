// The report that every reporter here writes: a line of JSON for each event, as it happens.
"use strict";
const fs = require("fs");
const path = require("path");
const { Worker, isMainThread } = require("worker_threads");

const orders = JSON.parse(fs.readFileSync(path.join(__dirname, "orders.json"), "utf8"));
// Taken now, since tests replace these with mocks.
const { writeSync } = fs;
const { stringify } = JSON;
const root = fs.realpathSync(orders.root);
const start = process.cwd();
const LONGEST_MESSAGE = 8000;
const SECONDS_TO_EXIT = 5;

// On a thread of its own, since a test that spins blocks the main one.
const WATCHDOG = `
  const { parentPort, workerData } = require("worker_threads");
  let timer;
  parentPort.on("message", ({ seconds, running }) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const line = JSON.stringify({ event: "stalled", running });
      require("fs").appendFileSync(workerData, line + "\\n");
      process.kill(process.pid, "SIGKILL");
    }, seconds * 1000);
  });`;

let report, watchdog;
const ids = new Set();
const repeats = new Map();

function write(event) {
  report = report || fs.openSync(orders.report, "a");
  writeSync(report, stringify(event) + "\n");
}

function watch(running, seconds) {
  if (!watchdog) {
    watchdog = new Worker(WATCHDOG, { eval: true, execArgv: [], env: {}, workerData: orders.report });
    watchdog.unref();
  }
  watchdog.postMessage({ seconds, running });
}

function relative(file) {
  return path.relative(root, path.resolve(start, file));
}

// Escape invisible characters, so that names which differ only in those stay distinct.
function spelledOut(name) {
  const escape = (character) => `\\u{${character.codePointAt(0).toString(16)}}`;
  return name.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, escape);
}

function name(file, titles) {
  return relative(file) + (titles.length ? `::${spelledOut(titles.join(" > "))}` : "");
}

function describe(error) {
  if (!error || typeof error !== "object") return String(error || "").slice(0, LONGEST_MESSAGE);
  const [stack, message] = [String(error.stack || ""), String(error.message || "")];
  const text = stack.includes(message) ? stack : `${error.name || "Error"}: ${message}\n${stack}`;
  return text.slice(0, LONGEST_MESSAGE);
}

// A reporter in NODE_OPTIONS is loaded by npm and other launchers too, and must not reach the tests.
function attach(script) {
  const main = isMainThread && fs.existsSync(process.argv[1] || "") && fs.realpathSync(process.argv[1]);
  if (!main || !script.test(main)) return null;
  const isOurs = (option) => option.includes(orders.folder);
  process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/--require="[^"]*" ?/g, (o) => (isOurs(o) ? "" : o));
  return main;
}

module.exports = {
  orders,
  relative,
  name,
  /** Return the path of this process's script if it matches the runner's, or else null. */
  attach,
  isChosen: (file) => !orders.files.length || orders.files.includes(relative(file)),
  /** Call it once for each test, in the file's order: a repeated name gets a number. */
  identify(file, titles) {
    const plain = name(file, titles);
    let [id, count] = [plain, repeats.get(plain) || 1];
    while (ids.has(id)) id = `${plain}[${++count}]`;
    ids.add(id);
    repeats.set(plain, count);
    return { id, case: plain, file: relative(file) };
  },
  /** Reset the watchdog, which blames these tests or files if it times out. */
  alive: (running) => watch(running, running.length ? orders.seconds : orders.suiteSeconds),
  started: (test) => write({ event: "started", ...test }),
  finished: (test, status, error) =>
    write({ event: "finished", ...test, status, message: describe(error) }),
  unloadable: (file, error) =>
    write({ event: "unloadable", file: relative(file), message: describe(error) }),
  /** Record a failure outside any test, in a group of tests or a whole file. */
  hookFailed: (file, titles, error) =>
    write({ event: "hook", id: name(file, titles), file: relative(file), message: describe(error) }),
  unhandled: (error) => write({ event: "unhandled", message: describe(error) }),
  ended() {
    write({ event: "ended" });
    watch([], SECONDS_TO_EXIT); // a test may have left a server listening
  },
};
