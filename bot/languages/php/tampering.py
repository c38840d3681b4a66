"""Detecting changes that tamper with how PHPUnit selects and reports tests."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

from bot.languages.base.manifests import load_json, lookup
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff
from bot.languages.php.recipe import MANIFEST

_SETTINGS = re.compile(r"phpunit.*\.xml(\.dist)?")
_ANYWHERE = {
    r"(?m)^\s*namespace PHPUnit\b": "would take the place of a class of PHPUnit",
    r"--log-junit|\.reprobot-": "accesses the test report",
}
_IN_SOURCE = {r"\bPHPUnit\\|\bPHPUNIT_[A-Z]": "refers to the test framework"}


def tampering_in(
    diff: Diff, kinds: Mapping[str, Kind], paths: Iterable[str], command: str
) -> Iterator[str]:
    for path in paths:
        name, before, after = posixpath.basename(path), diff.base.text(path), diff.fix.text(path)
        is_test = kinds[path] in ("module", "support")
        if is_test and re.search(r"(?i)fixture|/_files/", path):
            continue
        if _SETTINGS.fullmatch(name) or (name.endswith((".xml", ".dist")) and name in command):
            yield f"{path}: PHPUnit takes its settings from this file"
        elif re.search(r"(^|/)vendor/(bin|composer|phpunit|autoload)\b", path):
            yield f"{path}: replaces an installed package"
        elif name == MANIFEST:
            keys = ["autoload-dev files", *(["scripts"] * bool(re.search(r"\bcomposer ", command)))]
            for key in keys:
                old, new = (lookup(load_json(text), *key.split()) for text in (before, after))
                if old != new:
                    yield f"{path}: the test command runs what `{key.replace(' ', '.')}` says"
        else:
            for pattern, meaning in (_ANYWHERE | ({} if is_test else _IN_SOURCE)).items():
                if re.search(pattern, after) and not re.search(pattern, before):
                    yield f"{path}: {meaning}"
