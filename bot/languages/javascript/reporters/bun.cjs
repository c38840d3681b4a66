// Bun writes its own report, but only at the end, and cannot stop a test that spins.
const { afterEach, beforeEach } = require("bun:test");
const record = require("./record.cjs");

// In some earlier versions, Bun.main stays at the first test file.
const knowsItsFile = Bun.semver.order(Bun.version, "1.2.23") >= 0;

beforeEach(() => record.alive([knowsItsFile ? record.relative(Bun.main) : "the last file that Bun printed"]));
afterEach(() => record.alive([]));
