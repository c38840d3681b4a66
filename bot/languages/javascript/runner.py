"""Running a JavaScript suite with the repository's own command, plus our reporter."""

import asyncio
import json
import posixpath
import re
import secrets
import shlex
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files as package_files
from itertools import zip_longest
from typing import ClassVar

from wcmatch import glob

from bot.languages.base.reports.fetch import (
    fetch_output,
    fetch_parsed,
    fetch_report,
    raise_if_timed_out,
)
from bot.languages.base.results import NoResult, Results, Selection, TimeLimits, is_under
from bot.languages.base.runner import Kind, PathPatternAdapter
from bot.languages.base.trees import Diff
from bot.languages.file_kinds import facts_of
from bot.languages.javascript import LANGUAGE, bun, tampering
from bot.languages.javascript.packages import CODE
from bot.languages.javascript.report import read_report
from bot.languages.javascript.scripts import without_files
from bot.workspace import Checkout
from sandbox.protocol import CommandResult

_NOT_TESTS = r"(?!(.*/)?_*(fixtures?|helpers?|support|mocks|snapshots|node_modules)_*/)"
_DECLARES_TESTS = re.compile(r"^(describe|suite|test|it)[.(]", re.MULTILINE)
_BORP = re.compile(r"(?<![^\s/])borp(?!\S)")
_THROUGH_NPM = re.compile(r"\bnpm (test|t|run|run-script)\b(?!.* --(\s|$))[^;&|]*$")
_MAY_SET_ISOLATION = re.compile(r"(^|/)(package\.json|(vite|vitest|node)\.[^/]*)$")
_NO_ISOLATION = re.compile(r"isolate\W+false|no-isolate|isolation\W+none")
_Parser = Callable[[bytes], Results]


class _JavaScript(PathPatternAdapter):
    MODULES = rf"^{_NOT_TESTS}(.*[./_-])?(test|spec)(-d)?{CODE}"
    SUPPORT = r"(^|/)(tests?|specs?|__(tests|mocks|snapshots|fixtures)__|test-?data)/|\.snap$"
    BUILD = r"^([jt]sconfig.*\.json|\.babelrc.*|(babel|rollup|tsup|vite|webpack)\.config\.\w+)$"
    REPORTER: ClassVar[str]
    NARROWS: ClassVar[bool] = True
    """Whether a file runs the same without the others, which may otherwise set up its globals."""
    NEEDS_FILES: ClassVar[bool] = False
    """Whether the runner gives no report if a file that it is given is missing."""

    @abstractmethod
    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        """Return the test command with our reporter added. It runs at least `files`, if given."""

    def reads(self, path: str) -> bool:
        return tampering.reads(path)

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        shipped, kinds = tampering.shipped(diff.base, self.folder), dict(super().classify(diff))
        for path, kind in kinds.items():
            if path in shipped:
                kinds[path] = "source"
            elif kind == "support" and re.match(_NOT_TESTS + f".*{CODE}", path):
                # The runner's settings may give tests any name.
                kinds[path] = "module" if _DECLARES_TESTS.search(diff.fix.text(path)) else kind
        return kinds

    def reach(self, diff: Diff, path: str) -> str:
        settings = (diff.fix.text(p) for p in diff.fix.entries if _MAY_SET_ISOLATION.search(p))
        is_off = any(map(_NO_ISOLATION.search, [self._command, *settings]))
        isolates = isinstance(self, Jest | Vitest | NodeTest | Ava | NodeTap)
        return path if isolates and not is_off else ""

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        return tampering.tampering_in(diff, kinds, self.folder, self._command)

    def _command_for(self, tests: Sequence[str]) -> str:
        return self._command_with(self._files([posixpath.join(self.folder, t) for t in tests]))

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        files = self._files(sorted(selection.names or ()))
        if files and self.NEEDS_FILES and not (files := await self._present(checkout, files)):
            return Results()
        # A monorepo's suites share a sandbox.
        folder = f"{checkout.sandbox.home}/.reprobot/javascript-{secrets.token_hex(4)}"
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
        raise_if_timed_out(ran, limits)
        parse = partial(
            read_report,
            root=checkout.root,
            redact=self.redact,
            seconds=limits.test,
            folder=self.folder,
            exit_code=ran.exit_code,
            output=self.message(ran.output),
        )
        results = await self._fetch(checkout, folder, ran, parse)
        return _filter_results(results, selection, self.folder)

    async def _fetch(
        self, checkout: Checkout, folder: str, ran: CommandResult, parse: _Parser
    ) -> Results:
        return await fetch_parsed(checkout, f"{folder}/report.jsonl", ran, parse)

    async def _present(self, checkout: Checkout, files: Sequence[str]) -> list[str]:
        """Return the files that the tree has. Base lacks a new test file."""
        listing = await checkout.sandbox.run(
            f'for each in {shlex.join(files)}; do [ -f "$each" ] && printf 1 || printf 0; done',
            timeout=60,
            cwd=f"{checkout.root}/{self.folder}",
        )
        return [file for file, mark in zip_longest(files, listing.output) if file and mark != "0"]

    def _command_with(self, files: Sequence[str], *options: str) -> str:
        """Return the test command with more options, narrowed to `files` where that is safe."""
        command, arguments = self._command, [*options]
        rest, patterns = without_files(command, self.suite.runner or "node")
        if files and self._can_name(files, patterns):
            command = rest if self.NARROWS else command
            arguments += self._filters(files)
        separator = ["--"] if arguments and _THROUGH_NPM.search(command) else []
        return f"{command} {shlex.join([*separator, *arguments])}".strip()

    def _files(self, names: Sequence[str]) -> list[str]:
        """Return the tests' files from the suite's folder; empty (run all) if one is no file."""
        paths = dict.fromkeys(name.partition("::")[0] for name in names)
        if not all(self.owns(path) and facts_of(path) is LANGUAGE for path in paths):
            return []
        return [path.removeprefix(f"{self.folder}/") for path in paths]

    def _can_name(self, files: Sequence[str], patterns: Sequence[str]) -> bool:
        """Check whether the command, which has these globs and folders, would run the files."""
        return not patterns or all(
            any(each in f"./{file}" for each in patterns)
            or glob.globmatch(file, patterns, flags=glob.GLOBSTAR | glob.BRACE | glob.EXTGLOB)
            for file in files
        )

    def _filters(self, files: Sequence[str]) -> list[str]:
        """Return the arguments that select these files."""
        return [f"./{file}" if file.startswith("-") else file for file in files]


class Vitest(_JavaScript):
    REPORTER = "vitest.mjs"

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        return self._command_with(files, f"--reporter={reporter}")


class Jest(_JavaScript):
    MODULES = rf"{_JavaScript.MODULES}|^{_NOT_TESTS}(.*/)?__tests__/.*{CODE}"
    REPORTER = "jest.cjs"

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        # `--reporters` takes every word up to the next option.
        options = (f"--reporters={reporter}", "--bail=0", "--coverage=false", "--passWithNoTests")
        return self._command_with(files, *options)

    def _filters(self, files: Sequence[str]) -> list[str]:
        return [re.sub(r"[][\\*+?(){}|^$]", r"[\\\g<0>]", file) for file in super()._filters(files)]


class Mocha(_JavaScript):
    MODULES = rf"{_JavaScript.MODULES}|^{_NOT_TESTS}test/.*{CODE}"
    REPORTER = "mocha.cjs"
    NARROWS = False

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        # File arguments would add to those in Mocha's settings, so the reporter selects the files.
        return self._command_with((), "--require", reporter)


class NodeTest(_JavaScript):
    MODULES = rf"{Mocha.MODULES}|^{_NOT_TESTS}(.*/)?test-[^/]*{CODE}"
    REPORTER = "node.mjs"
    NEEDS_FILES = True

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        if _BORP.search(self._command):  # a launcher of node:test, with options of its own
            return self._command_with(files, f"--reporter={reporter}")
        # Node.js takes no option after a file's name, and a script may hide where that is.
        option = f"--test-reporter={reporter}"
        command = re.sub(r" --test-reporter(-destination)?[= ]\S+", "", self._command_with(files))
        if re.search(r" --test(?!\S)", command):
            return re.sub(r" --test(?!\S)", lambda _: f" --test {shlex.quote(option)}", command)
        return _with_node_option(command, "--test-reporter", reporter)

    def _can_name(self, files: Sequence[str], patterns: Sequence[str]) -> bool:
        """Refuse a name that looks like a glob, or is of a helper in which tests are declared."""
        is_last = re.search(r"( --test|\bborp)( [^;&|<>]*)?$", self._command)
        are_tests = patterns or all(re.search(self.MODULES, file) for file in files)
        are_literal = not re.search(r"[][*?{(]", "".join(files))
        return bool(is_last and are_tests and are_literal) and super()._can_name(files, patterns)


class _Preloaded(_JavaScript):
    """An adapter for a runner that takes no reporter. Ours is preloaded, and selects the files."""

    MODULES = (
        r"^(?!(.*/)?_(?!_tests__/))"  # `_name` is a helper
        rf"({NodeTest.MODULES}|{_NOT_TESTS}(.*/)?(tests?|__tests__)/.*{CODE})"
    )

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        return _with_node_option(self._command, "--require", reporter)


class Ava(_Preloaded):
    REPORTER = "ava.cjs"

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        return _with_node_option(self._command_with(files), "--require", reporter)


class NodeTap(_Preloaded):
    REPORTER = "tap.cjs"


class Tape(_Preloaded):
    REPORTER = "tape.cjs"
    NARROWS = False


class Uvu(_Preloaded):
    REPORTER = "uvu.cjs"

    def _can_name(self, files: Sequence[str], patterns: Sequence[str]) -> bool:
        return False  # its arguments are one folder and one regex


class Bun(_JavaScript):
    REPORTER = "bun.cjs"
    NEEDS_FILES = True

    def instrumented(self, reporter: str, files: Sequence[str]) -> str:
        xml = f"--reporter-outfile={posixpath.dirname(reporter)}/report.xml"
        return self._command_with(files, f"--preload={reporter}", "--reporter=junit", xml)

    async def _fetch(
        self, checkout: Checkout, folder: str, ran: CommandResult, parse: _Parser
    ) -> Results:
        try:
            xml = await fetch_report(checkout, f"{folder}/report.xml", ran)
        except NoResult:
            return await super()._fetch(checkout, folder, ran, parse)  # the watchdog's, if any
        output = await fetch_output(checkout, ran)
        return await asyncio.to_thread(lambda: parse(bun.as_report(xml, output, self.folder)))

    def _filters(self, files: Sequence[str]) -> list[str]:
        return [f"./{file}" for file in files]  # a path, where a bare name is a substring


def _with_node_option(command: str, name: str, path: str) -> str:
    """Add an option to NODE_OPTIONS, also where the command sets that variable itself."""
    option = shlex.quote(f"{name}={json.dumps(path, ensure_ascii=False)} ")
    command = re.sub(r"(?<!\S)NODE_OPTIONS=", lambda found: found[0] + option, command)
    return f'export NODE_OPTIONS={option}"$NODE_OPTIONS"; {command}'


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
