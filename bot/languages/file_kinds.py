"""Classifying a file by its path: its language, and whether it is a test or lists dependencies.

The dependency files drive snapshot keys, approvals, audits and the detection of build files.
"""

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

from bot.languages import LANGUAGES, collect, joined
from bot.languages.base.language import Language, PackageManager

Role = Literal["lock", "manifest", "settings"]

_BY_SUFFIX = {suffix: each for each in LANGUAGES.values() for suffix in each.suffixes.split()}
_UNKNOWN = Language(name="")
OTHER_CODE_SUFFIXES = ("sql", "kts", "nim")
"""The suffixes that search counts as code, though no language has them."""
_NOT_CODE = re.compile(
    r"|txt|md|mdx|markdown|rst|adoc|tex|pdf|\d+|json\w?|ya?ml|toml|ini|cfg|conf|config|env|xml|xsd"
    r"|properties|[ct]sv|sql|proto|graphql|x?html?|s?css|sass|less|j2|jinja2?|tm?pl|template|erb"
    r"|hbs|ejs|twig|liquid|mustache|in|out|log|snap|golden|expected|diff|patch|dat|bin|pot?|mo"
    r"|png|jpe?g|gif|svg|ico|webp|woff2?|ttf|zip|gz|jar|pem|crt|key|lock|map|mk|cmake|typed|ipynb"
)
TEST_FOLDER = re.compile(r"(^|/)([Tt]ests?|specs?|t(?=/.*\.t$)|__tests__|[^/]+[._-]\w*[Tt]ests)/")
TEST_NAME = re.compile(
    r"(^|/)(test[_-][^/]+|[^/]+[._-]([Tt]ests?|spec|unittest|SUITE)|[^/]*[a-z\d](Tests?|Spec))"
    rf"\.\w+$|{joined(lambda each: each.test_files)}"
)
VENDORED_OR_FIXTURE = re.compile(
    r"(^|/)(node_modules|_?vendor(ed)?|third[_-]?party|3rdparty|extern(al)?|site-packages"
    r"|_*(test[_-]?)?fixtures?_*|test[_-]?data|subprojects|googletest[^/]*)/"
)
"""A pattern for the folders of vendored code and of test fixtures."""
SHOWCASE = re.compile(r"(^|/)(docs?|examples?|samples?|demos?|bench(es|marks?)?|\.[^/]+)/")
TOOLING = re.compile(r"(^|/)(scripts?|tools?|ci|hack|contrib)/")
_JVM_PACKAGES = re.compile(r"(?<=/)(java|kotlin|scala|groovy)/.*")


class DependencyFile(NamedTuple):
    language: str
    manager: PackageManager
    role: Role


def language_of(path: str) -> str | None:
    """Return a name from LANGUAGES, the suffix if that is unknown, or None for data and markup."""
    suffix = _suffix(path)
    return facts_of(path).name or (None if _NOT_CODE.fullmatch(suffix) else f".{suffix}")


def facts_of(path: str) -> Language:
    """Return the record of a file's language. It is an empty one if the suffix is unknown."""
    return _BY_SUFFIX.get(_suffix(path), _UNKNOWN)


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


def is_example_or_tooling(path: str) -> bool:
    """Check whether a file is among the docs, examples or developers' scripts."""
    folders = _JVM_PACKAGES.sub("", path)  # com/example/ is no example
    return bool(SHOWCASE.search(folders) or TOOLING.search(folders))


def looks_like_a_test(path: str) -> bool:
    return bool(TEST_FOLDER.search(path) or TEST_NAME.search(path))


def dependency_file(path: str) -> DependencyFile | None:
    """Return a file's language, package manager and role, or None if it affects no install."""
    parts = path.split("/")
    if not _any_name().fullmatch(parts[-1]) or "node_modules" in parts:
        return None
    return next((found for pattern, found in _rows() if pattern.search(path)), None)


def is_lock_file(path: str) -> bool:
    return bool((found := dependency_file(path)) and found.role == "lock")


@cache
def _rows() -> list[tuple[re.Pattern[str], DependencyFile]]:
    def roles(each: PackageManager) -> dict[Role, tuple[str, ...]]:
        return {"lock": each.locks, "manifest": each.manifests, "settings": each.settings}

    return [
        (re.compile(rf"(^|/)({_globs_to_regex(globs)})\Z"), DependencyFile(name, manager, role))
        for name, language in LANGUAGES.items()
        for manager in language.package_managers
        for role, globs in roles(manager).items()
        if globs
    ]


@cache
def _any_name() -> re.Pattern[str]:
    """Return a regex for the file name of any pattern, which quickly rules out most paths."""
    managers = collect(lambda language: language.package_managers)
    patterns = (p for m in managers for p in (*m.manifests, *m.locks, *m.settings))
    return re.compile(_globs_to_regex(pattern.rpartition("/")[2] for pattern in patterns))


def _globs_to_regex(patterns: Iterable[str]) -> str:
    return "|".join(re.escape(pattern).replace(r"\*", "[^/]*") for pattern in patterns)
