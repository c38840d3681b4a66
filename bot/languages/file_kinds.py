"""Detecting a file's language, and whether it is a test or the product, from its path. Pure.

This covers more languages than there are runners, so that tests which nothing runs are noticed.
"""

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from bot.config import RunnerName


class Language(NamedTuple):
    """A language, or several that are built and tested together, such as Java and Kotlin."""

    suffixes: str
    runners: tuple[RunnerName, ...] = ()
    tools: str = ""
    """The programs that run tests in this language and in no other."""


LANGUAGES: Mapping[str, Language] = {
    "Python": Language("py pyi pyx pxd", ("pytest", "unittest", "django"), "pytest nose2"),
    "JavaScript": Language(
        "js jsx mjs cjs ts tsx mts cts vue svelte coffee",
        ("vitest", "jest", "mocha", "node"),
        "vitest jest mocha ava tape jasmine karma",
    ),
    "Go": Language("go", ("go",), "gotestsum go-junit-report"),
    "Rust": Language("rs", ("cargo",), "nextest"),
    "Java": Language("java kt scala groovy clj cljc", ("maven",), "gradle gradlew mvn mvnw sbt"),
    "C": Language("c h cc cpp cxx hh hpp hxx inl cu m mm f90", ("ctest",)),
    "Shell": Language("sh bash zsh bats", ("ctest",), "bats shellspec"),
    "Ruby": Language("rb rake", tools="rspec rails"),
    "PHP": Language("php phpt", tools="phpunit pest"),
    "C#": Language("cs fs vb", tools="dotnet"),
    "Elixir": Language("ex exs erl hrl", tools="mix rebar3"),
    "Swift": Language("swift", tools="swift"),
    "Perl": Language("pl pm t"),
    "Dart": Language("dart", tools="dart flutter"),
    "Haskell": Language("hs lhs", tools="cabal"),
    "OCaml": Language("ml mli", tools="dune"),
    "Lua": Language("lua", tools="busted"),
    "Julia": Language("jl", tools="julia"),
    "R": Language("r"),
    "Zig": Language("zig"),
    "PowerShell": Language("ps1 psm1"),
}
_BY_SUFFIX = {suffix: name for name, each in LANGUAGES.items() for suffix in each.suffixes.split()}
_NOT_CODE = re.compile(
    r"|txt|md|mdx|markdown|rst|adoc|tex|pdf|\d+|json\w?|ya?ml|toml|ini|cfg|conf|config|env|xml|xsd"
    r"|properties|[ct]sv|sql|proto|graphql|x?html?|s?css|sass|less|j2|jinja2?|tm?pl|template|erb"
    r"|hbs|ejs|twig|liquid|mustache|in|out|log|snap|golden|expected|diff|patch|dat|bin|pot?|mo"
    r"|png|jpe?g|gif|svg|ico|webp|woff2?|ttf|zip|gz|jar|pem|crt|key|lock|map|mk|cmake|typed|ipynb"
)
TEST_FOLDER = re.compile(r"(^|/)([Tt]ests?|specs?|t(?=/.*\.t$)|__tests__|[^/]+[._-]\w*[Tt]ests)/")
TEST_NAME = re.compile(
    r"(^|/)(test[_-][^/]+|[^/]+[._-]([Tt]ests?|spec|unittest|SUITE)|[^/]*[a-z\d](Tests?|Spec))"
    r"\.\w+$|\.(t|bats|phpt)$"
)
VENDORED_OR_FIXTURE = re.compile(
    r"(^|/)(node_modules|_?vendor(ed)?|third[_-]?party|3rdparty|extern(al)?|site-packages"
    r"|_*(test[_-]?)?fixtures?_*|test[_-]?data)/"
)
"""A pattern for the folders of vendored code and of test fixtures."""
SHOWCASE = re.compile(r"(^|/)(docs?|examples?|samples?|demos?|bench(es|marks?)?|\.[^/]+)/")
TOOLING = re.compile(r"(^|/)(scripts?|tools?|ci|hack|contrib)/")
_JVM_PACKAGES = re.compile(r"(?<=/)(java|kotlin|scala|groovy)/.*")


def language_of(path: str) -> str | None:
    """Return a name from LANGUAGES, the suffix if that is unknown, or None for data and markup."""
    suffix = posixpath.splitext(path)[1][1:].lower()
    return _BY_SUFFIX.get(suffix) or (None if _NOT_CODE.fullmatch(suffix) else f".{suffix}")


def is_example_or_tooling(path: str) -> bool:
    """Check whether a file is among the docs, examples or developers' scripts."""
    folders = _JVM_PACKAGES.sub("", path)  # com/example/ is no example
    return bool(SHOWCASE.search(folders) or TOOLING.search(folders))


def looks_like_a_test(path: str) -> bool:
    return bool(TEST_FOLDER.search(path) or TEST_NAME.search(path))
