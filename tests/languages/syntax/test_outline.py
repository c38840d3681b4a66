import pytest

from bot.languages.syntax import Parsed, parse

SAMPLES = {
    "a.py": (
        "import os.path as p\nfrom . import b, c\nfrom ..d import *\nLIMIT = 1\n"
        "class Stack:\n    @final\n    def push(self):\n        import late\n",
        ["variable LIMIT 4-4", "class Stack 5-8", "method Stack.push 7-8"],
        ["os.path", ".b", ".c", "..d", "late"],
    ),
    "a.js": (
        "const b = require('./b')\nexport * from 'c'\nexport const add = (x) =>\n  x\n"
        "Stack.prototype.push = function () {}\n"
        "describe('sums', () => {\n  it('adds', () => {})\n})",
        ["function add 3-4", "method Stack.push 5-5", "test sums 6-8", "test sums.adds 7-7"],
        ["./b", "c"],
    ),
    "a.ts": (
        "import type { B } from './b.js'\ninterface Shape {\n  area(): number\n}\n"
        "type Id = string\nexport abstract class Stack<T> {\n  push = (x: T) => <T>x\n}\n",
        [
            *("interface Shape 2-4", "declaration Shape.area 3-3", "type Id 5-5"),
            *("class Stack 6-8", "method Stack.push 7-7"),
        ],
        ["./b.js"],
    ),
    "a.tsx": ("function App(): Node {\n  return <b>it's</b>\n}\n", ["function App 1-3"], []),
    "a.go": (
        'package a\nimport (\n  x "example.com/m/b"\n)\ntype Stack[T any] struct{}\n'
        "func (s *Stack[T]) Push() {\n}\n",
        ["type Stack 5-5", "method Stack.Push 6-7"],
        ["example.com/m/b"],
    ),
    "a.rb": (
        "require 'b'\nrequire_relative 'c'\nclass Shop::Stack\n  def empty?\n  end\nend\n"
        "it 'adds' do\nend\n",
        ["class Shop.Stack 3-6", "method Stack.empty? 4-5", "test adds 7-8"],
        ["b", "./c"],
    ),
    "a.php": (
        "<?php\nuse Shop\\Cart as C;\nclass Stack {\n  const MAX = 1;\n  function push() {}\n}\n",
        ["class Stack 3-6", "variable Stack.MAX 4-4", "method Stack.push 5-5"],
        ["Shop\\Cart"],
    ),
    "a.rs": (
        "mod b;\nuse crate::{c::{self, D as E}, f::*};\nstruct Stack<T>(T);\n"
        "impl<T> Stack<T> {\n    fn push() {}\n}\n",
        ["struct Stack 3-3", "impl Stack 4-6", "method Stack.push 5-5"],
        ["self::b", "crate::c", "crate::c::D", "crate::f"],
    ),
    "A.java": (
        "import b.C;\nclass Stack {\n  @Override\n  void push() {\n  }\n}\n",
        ["class Stack 2-6", "method Stack.push 4-5"],
        ["b.C"],
    ),
    "a.c": (
        '#include "b.h"\n#define TWICE(x) (2 * x)\nint pop(void);\nchar **push(int x)\n{\n}\n',
        ["macro TWICE 2-2", "declaration pop 3-3", "function push 4-6"],
        ["b.h"],
    ),
    "a.h": (
        "#include <vector>\nnamespace n {\nclass Stack {};\nint &Stack::top() {\n}\n}\n",
        ["module n 2-6", "class n.Stack 3-3", "method Stack.top 4-5"],
        ["vector"],
    ),
}


def summary(parsed):
    return [
        f"{d.kind} {d.parent + '.' if d.parent else ''}{d.name} {d.line}-{d.end}"
        for d in parsed.definitions
    ]


@pytest.mark.parametrize("path", SAMPLES)
def test_each_language_gives_its_definitions_and_imports(path):
    text, definitions, imports = SAMPLES[path]
    parsed = parse(path, text.encode())
    assert (summary(parsed), list(parsed.imports)) == (definitions, imports)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_a_signature_is_one_line_whatever_the_encoding_and_line_ends(encoding):
    text = "# é\r\ndef f(\r\n    a,\r\n) -> int:  # why\r\n    def g(): pass\r\n"
    outer, inner = parse("a.py", text.encode(encoding)).definitions
    assert (outer.line, outer.heading, outer.local) == (2, "def f(a) -> int", False)
    assert inner.local


def test_another_language_or_a_huge_file_gives_nothing():
    assert parse("a.ex", b"def f\nend\n") == Parsed()
    assert parse("a.py", b"def f(): pass\n" * 100_000) == Parsed()


def test_a_file_that_crashes_or_stalls_a_grammar_costs_only_its_own_outline(monkeypatch):
    monkeypatch.setattr("bot.languages.parser_process.LEAST_SECONDS", 0.1)
    deep = "".join(" " * depth + "if a:\n" for depth in range(700)) + " " * 700 + 'f"{a}"\n'
    assert parse("a.py", deep.encode()) == Parsed()
    assert parse("a.ts", b"function f() {}\n" + b"/* " * 20_000) == Parsed()
    assert summary(parse("a.py", b"def f(): pass")) == ["function f 1-1"]
