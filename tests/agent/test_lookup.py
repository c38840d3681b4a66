"""The `search` and `symbols` tools, and the opening map, on a real mirror."""

from functools import partial

import pytest

from bot.agent.tools.lookup import Lookup
from bot.agent.tools.toolbox import Toolbox
from bot.domain import Post, Task
from bot.git import Mirror, Remote
from bot.run.converse import code_map
from tests.repos import Repo

pytestmark = pytest.mark.anyio

FILLER = "".join(f"def other_{n}():\n    return {n}\n\n\n" for n in range(12))
FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": (
        "from . import tax\n\n\nclass Cart:\n    def total(self):\n        return tax.add_tax(1)\n"
    ),
    "shop/tax.py": (
        f"{FILLER}def add_tax(price):\n    if price < 0:\n"
        "        raise ValueError('negative prices are refused')\n\n    return price\n"
    ),
    "shop/bill.py": "# No tax here, nor add_taxes.\nclass Bill:\n    def total(self): ...\n",
    "tests/test_tax.py": (
        "from shop.tax import add_tax\n\n\ndef test_negative_price():\n    add_tax(-1)\n"
    ),
    "tools/sync.cr": "module Sync\n  def self.upload_all\n  end\nend\nSync.upload_all\n",
}


@pytest.fixture
def fetched(tmp_path):
    async def fetched(files=FILES):
        mirror = await Mirror.open(tmp_path / "mirror")
        return mirror, await mirror.fetch(Remote(str(Repo(tmp_path / "repo", files).path)), "HEAD")

    return fetched


def asker(mirror, commit):
    lookup = Lookup(mirror, partial(mirror.tree, commit), "/home/repo")
    tools = Toolbox(lookup.search, lookup.symbols)

    async def ask(tool, **given):
        answer = await tools.call({"name": tool, "input": given})
        return f"FAILED {answer.text}" if answer.failed else answer.text

    return ask


async def test_search_shows_the_best_passage_with_its_lines_and_its_function(fetched):
    ask = asker(*await fetched())

    first = (await ask("search", query="refusing a negative price")).split("\n\n")[0]
    assert first.startswith("shop/tax.py, in add_tax (49-53)\n")
    assert "51\t        raise ValueError('negative prices are refused')\n52\t\n" in first
    assert "2\t  def self.upload_all" in await ask("search", query="uploading")
    for query in ("zebra", "", "((("):
        assert (await ask("search", query=query)).startswith("Nothing was found.")


async def test_a_file_has_an_outline_imports_and_importers(fetched):
    ask = asker(*await fetched())

    cart = await ask("symbols", path="/home/repo/shop/cart.py")
    assert "\n4-6 class Cart\n  5-6 def total(self)\n\nImports: shop/tax.py\n" in cart
    tax = await ask("symbols", path="./shop/tax.py")
    assert tax.endswith("Imported by: shop/cart.py\nImported by tests: tests/test_tax.py")
    assert "1 module Sync\n2 def self.upload_all\n" in await ask("symbols", path="tools/sync.cr")


async def test_a_name_has_definitions_and_whole_word_mentions(fetched):
    ask = asker(*await fetched())

    assert (await ask("symbols", name="add_tax")).split("\n") == [
        "Defined at:",
        "shop/tax.py:49-53 def add_tax(price)",
        "",
        "Mentioned on 3 other lines:",
        "shop/cart.py",
        "  6 return tax.add_tax(1)  [in Cart.total]",
        "tests/test_tax.py",
        "  1 from shop.tax import add_tax",
        "  5 add_tax(-1)  [in test_negative_price]",
    ]
    assert "bill.py:3" in await ask("symbols", name="total")
    assert "bill.py" not in await ask("symbols", name="Cart.total")
    assert "shop/" not in await ask("symbols", name="add_tax", path="tests/")
    assert "sync.cr:2 def self.upload_all" in await ask("symbols", name="upload_all")


async def test_a_wrong_call_gets_a_hint(fetched):
    ask = asker(*await fetched())

    assert await ask("symbols") == "FAILED Give a `path`, a `name`, or both."
    assert (await ask("symbols", path="taxs.py")).endswith("These are: shop/tax.py")
    assert "shop/bill.py, shop/cart.py" in await ask("symbols", path="shop")
    assert (await ask("symbols", path="../x.py")).startswith("FAILED ../x.py is not a file")
    assert (await ask("symbols", path="lib", name="total")).startswith("FAILED lib is not")
    assert (await ask("symbols", name="a(*.")).startswith("Nothing was found.")


async def test_answers_stay_short_and_say_what_they_leave_out(fetched):
    wide = "".join(f"def a_rather_long_name_{n}(): common('{'x' * 300}')\n" for n in range(600))
    many = {f"use{n}.py": "def common(): ...\n" + "common()\n" * 20 for n in range(50)}
    ask = asker(*await fetched({"wide.py": wide} | many))

    outline = await ask("symbols", path="wide.py")
    name = await ask("symbols", name="common")
    found = await ask("search", query="common name")
    assert max(map(len, (outline, name, found))) < 14_000
    assert "more do not fit.]" in outline
    assert "Definitions were sought in the likeliest 40 files" in name
    assert "And in: " in name


async def test_the_map_is_ranked_with_the_operators_embeddings(fetched):
    asked = []

    class Meaning:
        def similarities(self, query, passages):
            asked.append(query)
            return [0.0] * len(passages)

    body = Post(author="a", role="outsider", text="The total is wrong.")
    assert await code_map(*await fetched(), Task(title="Cart", body=body, number=1), Meaning())
    assert "total is wrong" in asked[0]


async def test_the_map_outlines_what_the_issue_is_about_and_names_its_tests(fetched):
    body = Post(author="a", role="outsider", text="A refund fails: negative prices are refused.")
    drawn = await code_map(*await fetched(), Task(title="Negative price", body=body, number=1))

    assert drawn.startswith("Likeliest files:\nshop/tax.py (53 lines)\n  49-53 def add_tax(price)")
    assert "other_" not in drawn
    assert "Nearest tests:\ntests/test_tax.py (5 lines)\n  4-5 def test_negative_price()" in drawn
