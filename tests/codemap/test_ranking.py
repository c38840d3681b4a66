"""Tests of ranking files for an issue.

Files come in pairs that differ in only one signal, and a tie would put the wrong one first.
"""

import sys

import pytest

from bot.codemap import history, rank
from bot.codemap.embeddings import Embeddings
from bot.errors import UsageError

pytestmark = pytest.mark.anyio


async def ranked(found, title, text="", *, past=True, meaning=None):
    index, commit = found
    commits = await history.recent(index.mirror, commit) if past else []
    ranking = await rank(index, title, text, commits, meaning)
    return [path for path, _ in ranking.files], [path for path, _ in ranking.tests]


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        ('File "/v/p/a.py", line 1\nFile "/v/p/b.py", line 1', "x = 1", "x = 2"),
        ("Look at p/b.py.", "x = 1", "x = 2"),
        ("It says: quota exceeded", "x = 'exceeded quota'", "x = 'quota exceeded'"),
        ("`Cart` is wrong", "class cart: Cart", "class Cart: cart"),
    ],
)
async def test_what_an_issue_quotes_breaks_a_tie(indexed, text, a, b):
    files, _ = await ranked(await indexed({"p/a.py": a, "p/b.py": b}), "A bug", text)
    assert files[0] == "p/b.py"


async def test_a_function_without_a_keyword_is_found_by_parsing(indexed):
    files = {"a.c": "int other(void) { sum_all(); }\n", "b.c": "int sum_all(void) { other(); }\n"}
    assert (await ranked(await indexed(files), "sum_all overflows"))[0] == ["b.c", "a.c"]


async def test_what_the_best_file_imports_is_a_candidate(indexed):
    files = {"p/cart.py": "from p import b\n", "p/a.py": "x = 1\n", "p/b.py": "x = 2\n"}
    assert (await ranked(await indexed(files), "Cart"))[0] == ["p/cart.py", "p/b.py"]


async def test_history_counts_up_to_the_commit_and_no_further(repo, indexed):
    first = repo.commit({"a.py": "x = 1", "b.py": "x = 2"})
    repo.commit({"b.py": "x = 3", "tests/test_z.py": "x = 4"}, "Round the prices")
    found = await indexed()
    assert await ranked(found, "Prices are rounded") == (["b.py"], ["tests/test_z.py"])
    assert await ranked((found[0], first), "Prices are rounded") == ([], [])


async def test_tests_are_ranked_apart_and_documents_after_code(indexed):
    files = {
        "a.md": "discount",
        "cart.py": "discount",
        "tests/test_a.py": "x = 1",
        "tests/test_cart.py": "x = 2",
    }
    found = await indexed(files)
    assert await ranked(found, "Discount", past=False) == (
        ["cart.py", "a.md"],
        ["tests/test_cart.py"],
    )


async def test_meaning_finds_a_file_that_shares_no_word(indexed):
    class Thesaurus:
        """A fake embedding model. It shows that scores are used, not that a real one is good."""

        def similarities(self, query, passages):
            return [float("log in" in query and "authenticate" in each) for each in passages]

    found = await indexed({"a.py": "def paint(): ...", "b.py": "def authenticate(): ..."})
    assert (await ranked(found, "Cannot log in"))[0] == []
    assert (await ranked(found, "Cannot log in", meaning=Thesaurus()))[0] == ["b.py"]


def test_embeddings_without_their_extra_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(UsageError, match=r"huggingface_hub is not installed.*reprobot\[meaning\]"):
        Embeddings.load("any/model")
