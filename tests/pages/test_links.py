import pytest

from bot.pages import addresses_in

A = "https://docs.example/a"


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (f"See {A}.", [A]),
        (f"(as in {A}), or **{A}**!", [A]),
        (f"{A}_(b) and ({A}_(b))", [f"{A}_(b)"]),
        (f"{A}/x_y_z?q=1&r=2#part", [f"{A}/x_y_z?q=1&r=2"]),
        (f"{A}/__init__.html", [f"{A}/__init__.html"]),
        (f"[https://shown.example]({A}) <{A}/b>", [A, f"{A}/b"]),
        (f"[the guide][1]\n\n[1]: {A}", [A]),
        (f"| x |\n|---|\n|{A}|", [A]),
        (f"`{A}`\n\n```\n{A}\n```\n\n    {A}", []),
        (f"![picture]({A})", []),
        (f"> A stranger said {A}\n> > {A}/b\n\nBut read {A}/c", [f"{A}/c"]),
        ("[mail](mailto:a@docs.example) [file](../a.md)", []),
    ],
)
def test_the_links_are_those_that_the_author_made(text, links):
    assert addresses_in(text) == links
