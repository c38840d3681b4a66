// Bun writes its own report, but only at the end, and cannot stop a test that spins.
const { afterEach, beforeEach } = require("bun:test");
const record = require("./record.cjs");

beforeEach(() => record.alive([record.relative(Bun.main)]));
afterEach(() => record.alive([]));
