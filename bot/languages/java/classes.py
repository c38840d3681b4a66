"""Converting between Java classes, test ids and Surefire's `-Dtest` patterns. Pure."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from bot.languages.base.paths import join
from bot.languages.base.results import Selection

SOURCE = r"\.(java|kt|groovy|scala)"
WHOLE_CLASS = "(whole class)"
_DEFAULT_INCLUDES = ("Test*", "*Test", "*Tests", "*TestCase")
# A class with more results than the maximum number of crashes must have run to completion.
_MOST_CRASHES = 4
_LONGEST_FILTER = 50_000


class Classes:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name = defaultdict(list)
        for path in paths:
            self._by_name[_stem(path)].append(path)

    def file(self, qualified: str, module: str | None = None) -> str:
        """Return the source file of a class, or an empty string if no file is named after it."""
        outer = qualified.partition("$")[0].replace(".", "/")
        paths = self._by_name.get(posixpath.basename(outer), [])
        prefix = f"{module}/" if module else ""

        def distance(path: str) -> tuple[bool, bool, int]:
            is_package = f"/{posixpath.splitext(path)[0]}".endswith(f"/{outer}")
            return not is_package, not path.startswith(f"{prefix}src/test/"), len(path)

        return min((path for path in paths if path.startswith(prefix)), key=distance, default="")

    def test_id(self, qualified: str, method: str, module: str | None = None) -> tuple[str, str]:
        """Return the id and the file of a test method."""
        if file := self.file(qualified, module):
            return "::".join([file, *qualified.split("$")[1:], method]), file
        return f"{join(module or '', 'pom.xml')}::{qualified}::{method}", ""


def pattern_for(selection: Selection) -> str:
    """Return the `-Dtest` pattern, by whole classes: Surefire's own case names select nothing."""
    files = {name.partition("::")[0] for name in selection.names or ()}
    wanted = []
    if all(re.search(f"{SOURCE}$", file) for file in files):
        wanted = [form for file in sorted(files) for form in (_stem(file), f"{_stem(file)}$*")]
    if len(",".join(wanted)) > _LONGEST_FILTER:
        wanted = []
    unwanted = sorted(_exclusions(selection.done))
    return ",".join([*(wanted or (_DEFAULT_INCLUDES if unwanted else ())), *unwanted])


def method_pattern(test_id: str) -> str:
    """Return the `Class#method` pattern for a test, or for one case of a parameterised test."""
    file, *inner, name = test_id.split("::")
    holder = "$".join([_stem(file), *inner] if re.search(f"{SOURCE}$", file) else inner)
    method = re.match(r"[\w$]+(?=$|[\[({])", name)
    return f"{holder}#{method[0]}{'*' if name[method.end() :] else ''}" if method else holder


def _exclusions(done: Iterable[str]) -> set[str]:
    by_file = defaultdict(list)
    for test_id in done:
        by_file[test_id.partition("::")[0]].append(test_id)
    patterns = set()
    for file, ids in by_file.items():
        # Two packages may each have a class of this name.
        found = re.search(rf"src/test/\w+/(.+/)[^/]+{SOURCE}$", file)
        package = found[1] if found else ""
        for pattern in map(method_pattern, ids):
            is_finished = len(ids) > _MOST_CRASHES
            patterns.add(f"!{package}{pattern.partition('#')[0] if is_finished else pattern}")
    return patterns


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
