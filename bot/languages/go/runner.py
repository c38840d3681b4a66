"""The adapter for `go test`."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from bot.languages.base.results import Results
from bot.languages.base.runner import Kind
from bot.languages.base.shim import Shimmed
from bot.languages.base.trees import Diff
from bot.languages.go import tampering
from bot.languages.go.report import read_report
from bot.patterns import matches

_PLAIN = re.compile(r"go test( -[^\s;&|]+)* \./\.\.\.")


class GoTest(Shimmed):
    TOOL = "go"
    GUEST_PACKAGE = __package__
    MODULES = r"^(?!(.*/)?(testdata/|vendor/|[._])).*_test\.go$"
    SUPPORT = rf"^(?!(.*/)?vendor/).*?({tampering.SUPPORT})"

    def reads(self, path: str) -> bool:
        return path.endswith((".go", "go.mod")) and "/vendor/" not in f"/{path}"

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        kinds = dict(super().classify(diff))
        guessed = [p for p in kinds if kinds[p] == "support" and not matches(p, self.suite.paths)]
        shipped = tampering.shipped(diff.base) | tampering.shipped(diff.fix) if guessed else set()
        return kinds | dict.fromkeys(shipped.intersection(guessed), "source")

    def reach(self, diff: Diff, path: str) -> str:
        return posixpath.dirname(path)  # each package's tests are a program of their own

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        return tampering.tampering_in(diff, kinds)

    def _command_for(self, tests: Sequence[str]) -> str:
        if not _PLAIN.fullmatch(self._command) or not all("::" in test for test in tests):
            return self._command
        files, names = zip(*(test.split("::", 1) for test in tests), strict=True)
        pattern = "|".join(dict.fromkeys(name.partition("/")[0] for name in names))
        # With `...`, a package of a module further down is no error.
        folders = dict.fromkeys(posixpath.join(".", posixpath.dirname(f), "...") for f in files)
        options = ["-run", f"^({pattern})$", *folders]
        return self._command.removesuffix("./...") + shlex.join(options)

    def read(self, report: bytes) -> Results:
        return read_report(report, self.message)
