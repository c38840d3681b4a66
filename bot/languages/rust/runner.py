"""The adapter for `cargo test`."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence

from bot.languages.base.results import Results, unnumbered
from bot.languages.base.runner import Kind
from bot.languages.base.shim import Shimmed
from bot.languages.base.trees import Diff, Tree
from bot.languages.rust import syntax, tampering
from bot.languages.rust.guest import DOCTEST
from bot.languages.rust.report import read_report
from bot.languages.rust.transplant import transplant, transplant_manifest
from bot.patterns import matches

_PLAIN = re.compile(r"cargo test( -(?!- )[^\s;&|]+| -p \S+)*")


class CargoTest(Shimmed):
    TOOL = "cargo"
    GUEST_PACKAGE = __package__

    def reads(self, path: str) -> bool:
        is_ours = path.endswith((".rs", tampering.MANIFEST)) or bool(tampering.CONFIG.search(path))
        return is_ours and not path.startswith("vendor/")

    def test_modules(self, tree: Tree) -> Iterator[str]:
        files = (path for path in tree.entries if path.endswith(".rs") and self.owns(path))
        return (path for path in files if self.holds_tests(tree.data(path)))

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        # Beyond this suite's folder too: a workspace has files at its root that concern it.
        kinds = tampering.classify(diff)
        for path in diff.paths:
            if matches(path, self.suite.paths) and kinds.get(path) != "module":
                kinds[path] = "module" if self.holds_tests(diff.fix.data(path)) else "support"
        return kinds

    def reach(self, diff: Diff, path: str) -> str:
        package, name = posixpath.split(posixpath.dirname(path))
        is_program = name == "tests" and posixpath.join(package, tampering.MANIFEST) in diff.fix
        return path if is_program else ""

    def holds_tests(self, data: bytes) -> bool:
        return syntax.holds_tests(data)

    def with_tests_of(
        self, host: Tree, donor: Tree, paths: Collection[str], *, is_forward: bool
    ) -> Mapping[str, bytes]:
        code = {path for path in paths if path.endswith(".rs")}
        grafted = dict(transplant(host, donor, code, with_new_modules=is_forward))
        for path in paths:
            if posixpath.basename(path) == tampering.MANIFEST and path in host and path in donor:
                own, theirs = host.data(path), donor.data(path)
                data = transplant_manifest(own, theirs, with_new_dependencies=is_forward)
                grafted |= {path: data} if data != own else {}
        return grafted

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        return tampering.tampering_in(diff, kinds)

    def _command_for(self, tests: Sequence[str]) -> str:
        names = [unnumbered(test.partition("::")[2]) for test in tests]
        if not _PLAIN.fullmatch(self._command) or not all(names) or DOCTEST in "".join(names):
            return self._command
        return f"{self._command} --no-fail-fast -- --exact {shlex.join(dict.fromkeys(names))}"

    def read(self, report: bytes) -> Results:
        return read_report(report, self.folder, self.message)
