"""Running a JavaScript suite with the repository's own command, plus our reporter."""

import json
import posixpath
import re
import secrets
import shlex
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files as package_files
from typing import ClassVar

from bot.languages.base.adapter import PathPatternAdapter, fetch_parsed, no_result
from bot.languages.base.results import Results, Selection, TimeLimits, is_under
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff
from bot.languages.javascript import tampering
from bot.languages.javascript.packages import CODE
from bot.languages.javascript.report import read_report
from bot.workspace import Checkout

_NOT_TESTS = r"(?!(.*/)?_*(fixtures?|helpers?|support|mocks|snapshots|node_modules)_*/)"
_THROUGH_NPM = re.compile(r"\bnpm (test|t|run|run-script)\b(?!.* --(\s|$))[^;&|]*$")
_MAY_SET_ISOLATION = re.compile(r"(^|/)(package\.json|(vite|vitest|node)\.[^/]*)$")
_NO_ISOLATION = re.compile(r"isolate\W+false|no-isolate|isolation\W+none")


class _JavaScript(PathPatternAdapter):
    MODULES = rf"^{_NOT_TESTS}(.*[./_-])?(test|spec)(-d)?{CODE}"
    SUPPORT = r"(^|/)(tests?|specs?|__(tests|mocks|snapshots|fixtures)__|test-?data)/|\.snap$"
    BUILD = r"^([jt]sconfig.*\.json|\.babelrc.*|(babel|rollup|tsup|vite|webpack)\.config\.\w+)$"
    REPORTER: ClassVar[str]

    @abstractmethod
    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        """Return the test command with our reporter added. It runs at least `files`, if given."""

    def reads(self, path: str) -> bool:
        return tampering.reads(path)

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        shipped = tampering.shipped(diff.base, self.folder)
        return {
            path: "source" if path in shipped else kind
            for path, kind in super().classify(diff).items()
        }

    def reach(self, diff: Diff, path: str) -> str:
        settings = (diff.fix.text(p) for p in diff.fix.entries if _MAY_SET_ISOLATION.search(p))
        is_off = any(map(_NO_ISOLATION.search, [self._command, *settings]))
        return path if isinstance(self, Jest | Vitest | NodeTest) and not is_off else ""

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        return tampering.tampering_in(diff, kinds, self.folder, self._command)

    def _command_for(self, tests: Sequence[str]) -> str:
        files = self._files([posixpath.join(self.folder, test) for test in tests])
        return self._command_with(*self._filters(files))

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        # A monorepo's suites share a sandbox.
        folder = f"{checkout.sandbox.home}/.reprobot/javascript-{secrets.token_hex(4)}"
        files = self._files(sorted(selection.names or ()))
        orders = {
            "root": checkout.root,
            "folder": folder,
            "report": f"{folder}/report.jsonl",
            "seconds": limits.test,
            "suiteSeconds": limits.suite + 60,
            "files": [f"{self.folder}/{file}".lstrip("/") for file in files],
            "done": sorted(selection.done),
        }
        await checkout.sandbox.write(f"{folder}/orders.json", json.dumps(orders).encode())
        for name in ("record.cjs", self.REPORTER):
            script = package_files(__package__).joinpath("reporters", name).read_bytes()
            await checkout.sandbox.write(f"{folder}/{name}", script)
        command = self.instrumented(f"{folder}/{self.REPORTER}", files)
        ran = await checkout.run(
            command, timeout=limits.suite, purpose=purpose, cwd=self.suite.path
        )
        if ran.timed_out:
            raise no_result(f"the tests took more than {limits.suite:g} seconds.", ran)
        parse = partial(
            read_report,
            root=checkout.root,
            redact=self.redact,
            seconds=limits.test,
            folder=self.folder,
            exit_code=ran.exit_code,
            output=self.message(ran.output),
        )
        results = await fetch_parsed(checkout, f"{folder}/report.jsonl", ran, parse)
        return _filter_results(results, selection, self.folder)

    def _command_with(self, *arguments: str) -> str:
        separator = ["--"] if arguments and _THROUGH_NPM.search(self._command) else []
        return f"{self._command} {shlex.join([*separator, *arguments])}".strip()

    def _files(self, names: Sequence[str]) -> list[str]:
        """Return the tests' files from the suite's folder; empty (run all) if one is no module."""
        paths = dict.fromkeys(name.partition("::")[0] for name in names)
        if not all(self.kind(path) == "module" for path in paths):
            return []
        return [path.removeprefix(f"{self.folder}/") for path in paths]

    def _filters(self, files: Sequence[str]) -> list[str]:
        """Return the arguments that select these files."""
        return [f"./{file}" if file.startswith("-") else file for file in files]


class Vitest(_JavaScript):
    REPORTER = "vitest.mjs"

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        return self._command_with(f"--reporter={reporter}", *self._filters(files))


class Jest(_JavaScript):
    MODULES = rf"{_JavaScript.MODULES}|^{_NOT_TESTS}(.*/)?__tests__/.*{CODE}"
    REPORTER = "jest.cjs"

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        # `--reporters` takes every word up to the next option.
        options = (f"--reporters={reporter}", "--bail=0", "--coverage=false", "--passWithNoTests")
        return self._command_with(*options, *self._filters(files))

    def _filters(self, files: Sequence[str]) -> list[str]:
        return [re.sub(r"[][\\*+?(){}|^$]", r"[\\\g<0>]", file) for file in super()._filters(files)]


class Mocha(_JavaScript):
    MODULES = rf"{_JavaScript.MODULES}|^{_NOT_TESTS}test/.*{CODE}"
    REPORTER = "mocha.cjs"

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        # File arguments would add to those in Mocha's settings, so the reporter selects the files.
        return self._command_with("--require", reporter)


class NodeTest(_JavaScript):
    MODULES = rf"{Mocha.MODULES}|^{_NOT_TESTS}(.*/)?test-[^/]*{CODE}"
    REPORTER = "node.mjs"

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        # Node.js takes no option after a file's name, and a script may hide where that is.
        option = f"--test-reporter={reporter}"
        command = re.sub(
            r" --test-reporter(-destination)?[= ]\S+", "", self._command_with(*self._filters(files))
        )
        if re.search(r" --test(?!\S)", command):
            return re.sub(r" --test(?!\S)", lambda _: f" --test {shlex.quote(option)}", command)
        return f'export NODE_OPTIONS="$NODE_OPTIONS "{shlex.quote(json.dumps(option))}; {command}'

    def _filters(self, files: Sequence[str]) -> list[str]:
        """Return the file arguments; none if the command has its own or one looks like a glob."""
        is_plain = self._command.endswith(" --test") and not re.search(r"[][*?{(]", "".join(files))
        return super()._filters(files) if is_plain else []

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        # Node.js runs nothing if a file is missing, as a new test file is on base.
        paths = self._files(sorted(selection.names or ()))
        check = " && ".join(f"test -f {shlex.quote(path)}" for path in paths)
        folder = f"{checkout.root}/{self.folder}"
        if paths and (await checkout.sandbox.run(check, timeout=60, cwd=folder)).exit_code:
            everything = await super().run(checkout, Selection(), limits, purpose)
            return _filter_results(everything, selection, self.folder)
        return await super().run(checkout, selection, limits, purpose)


def _filter_results(results: Results, selection: Selection, folder: str) -> Results:
    if (names := selection.names) is None:
        return results
    files = {name.partition("::")[0] for name in names}
    # What goes wrong in the suite as a whole concerns any of its tests.
    whole = {folder or "."} if any(not folder or is_under(f, folder) for f in files) else set()
    return replace(
        results,
        tests={
            test: result
            for test, result in results.tests.items()
            if selection.covers(test) or test == results.died_in
        },
        load_errors=tuple(
            e
            for e in results.load_errors
            if e.file in whole or any(is_under(e.id, f) for f in files)
        ),
    )
