"""Probes have to compile in each language, and mark only the statements that run."""

import subprocess

import pytest

from bot.languages import syntax
from bot.languages.changed import changed_code
from bot.languages.changed.sites import with_probes

runners = pytest.mark.runners
C = "int main(void) {\nint x = 0;\nif (x) {\nx = 2;\n}\nreturn x;\n}\n"
SCRIPT = "let x = 0\nif (x) {\nx = 2\n}\nString(x)\n"
PROGRAMS = [
    (
        "a.py",
        '"""Doc."""\nfrom __future__ import annotations\nx = 0\nif x: x = 2\n',
        "python3 a.py",
    ),
    pytest.param("a.cjs", f'"use strict"\n{SCRIPT}', "node a.cjs", marks=runners),
    pytest.param("a.c", C, "cc -Wall -Werror a.c && ./a.out", marks=runners),
    pytest.param("a.cpp", C, "c++ -Wall -Werror a.cpp && ./a.out", marks=runners),
    pytest.param("a.rb", "x = nil\nif x\nx = 2\nend\n", "ruby a.rb", marks=runners),
    pytest.param(
        "a.php",
        "<?php\nfunction f($x) {\nif ($x) {\n$x = 2;\n}\n}\nf(0);",
        "php a.php",
        marks=runners,
    ),
    pytest.param(
        "A.java",
        "class A { A() { super(); }\npublic static void main(String[] a) {\n"
        "int x = 0;\nif (x > 0) {\nx = 2;\n}\n} }\n",
        "java A.java",
        marks=runners,
    ),
]


@pytest.mark.parametrize(("path", "code", "command"), PROGRAMS)
def test_every_statement_but_the_one_that_is_skipped_leaves_its_mark(tmp_path, path, code, command):
    data = code.encode()
    marks = {site: tmp_path / str(site.offset) for site in changed_code(path, b"", data).sites}
    dialect = syntax.grammar_of(path).dialect
    (tmp_path / path).write_bytes(with_probes(dialect, data, {s: str(m) for s, m in marks.items()}))
    subprocess.run(["sh", "-c", command], cwd=tmp_path, check=True)
    missed = [code[site.offset :].lstrip("$")[:5] for site, m in marks.items() if not m.exists()]
    assert (missed, len(marks) > 1) == (["x = 2"], True)
