import pytest

from bot.checks.scope import could_matter, only_follows_up, out_of_scope_findings
from bot.git.edits import Edit


def edit(path, before, after):
    return Edit(path, before.encode(), after.encode())


@pytest.mark.parametrize(
    ("path", "before", "after", "flagged"),
    [
        ("a.py", "f('a',b)\n", 'f(\n    "a",\n    b,\n)\n', True),
        ("a.js", "f( a )\n", "f(a);\n", True),
        ("a.snap", "1\n", "2\n", True),
        ("a.snap", "1\n", "1\n2\n", False),
        ("a.py", "if a:\n    b\n    c\n", "if a:\n    b\nc\n", False),
        ("a.js", "f('a b')\n", "f('ab')\n", False),
        ("a.go", "a int\nb()\n", "a    int\nb()\nlong int\n", False),
        ("a.yml", "a:\nb:\n", "a:\n  b:\n", False),
    ],
)
def test_reformatting_and_regenerated_snapshots_are_flagged(path, before, after, flagged):
    assert bool(list(out_of_scope_findings(edit(path, before, after)))) == flagged


@pytest.mark.parametrize(
    ("path", "before", "after", "matters"),
    [
        (
            "a.py",
            "def f(a):\n    return a\n",
            'def f(a: int):\n    """A."""\n    return a\n',
            False,
        ),
        ("a.py", "a = 1\n", "a = 2\n", True),
        ("a.py", "def f():\n    g()\n", "def f():\n    g()\n    return None\n", False),
        ("a.rs", "f();\n", "// Why.\nf();\n", False),
        ("a.c", "*a = 1;\n", "*a = 2;\n", True),
    ],
)
def test_only_a_hunk_that_a_test_could_need_is_undone(path, before, after, matters):
    change = edit(path, before, after)
    assert [could_matter(change, hunk) for hunk in change.hunks] == [matters]


def test_using_a_name_that_the_fix_gave_to_old_code_is_no_stray_but_a_second_fix_is():
    moved = edit("a.py", "a\nb\nf(max(c, d))\n", "a\nn = max(c, d)\nb\nf(n)\n")
    assert [only_follows_up(moved, hunk) for hunk in moved.hunks] == [False, True]
    twice = edit("a.py", "f(10)\nb\ng(10)\n", "f(0)\nb\ng(0)\n")
    assert not any(only_follows_up(twice, hunk) for hunk in twice.hunks)


def test_dropping_a_name_that_the_fix_left_unused_is_no_stray_but_dropping_a_guard_is():
    unused = edit("a.py", "s = d.decode()\na\nf(s)\n", "a\ng(d)\n")
    assert [only_follows_up(unused, hunk) for hunk in unused.hunks] == [True, False]
    guard = edit("a.py", "check(d)\na\nf(d)\n", "a\ng(d)\n")
    assert not any(only_follows_up(guard, hunk) for hunk in guard.hunks)
