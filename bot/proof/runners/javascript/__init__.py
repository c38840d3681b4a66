"""The adapters for JavaScript and TypeScript."""

from bot.proof.runners.javascript.adapters import Jest, Mocha, NodeTest, Vitest

__all__ = ["Jest", "Mocha", "NodeTest", "Vitest"]
