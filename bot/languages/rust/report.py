"""Parsing the output of each test's process, of rustdoc and of the compiler into results."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from bot.languages.base.paths import join
from bot.languages.base.results import (
    Cause,
    LoadError,
    NoResult,
    ReportedStatus,
    Result,
    Results,
    unique_ids,
)
from bot.languages.base.shim import ShimRecord, read_calls
from bot.languages.rust.guest import DOCTEST
from bot.languages.rust.modules import locate
from bot.text import printable

_SUMMARY = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", re.M)
_FAILURE = re.compile(r"^---- ([^\n]*) stdout ----\n(.*?)(?=^---- |^failures:$|\Z)", re.M | re.S)
_NOISE = re.compile(r"^(note: run with `RUST_BACKTRACE|running 1 test).*\n?", re.MULTILINE)
_DOCTEST = re.compile(
    r"^test (?P<name>(?P<file>[^\n]{1,500}?) - (?P<item>[^\n]{0,500}?) ?\(line (?P<line>\d{1,9})\))"
    r"(?: - [a-z ]+)? \.\.\. (?P<status>ok|FAILED|ignored)",
    re.MULTILINE,
)
_STATUS: Mapping[str, ReportedStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
# No such field, trait, type, value, import, variant, method or associated item.
_MISSING_NAME = re.compile(r"E0(026|405|407|412|422|425|43[23]|437|531|559|560|576|599|609)")
_SYNTAX = re.compile(
    r"error(\[E07(58|6[2356])\])?: (expected|unexpected|unknown start|mismatched closing"
    r"|unterminated|.*unclosed delimiter)"
)


class _Line(ShimRecord):
    workspace: str = ""
    sources: dict[str, str] = Field(default_factory=dict)
    target: str = ""
    name: str = ""
    file: str = ""
    code: int = 0
    ending: str = ""
    output: str = ""


def read_report(report: bytes, folder: str, message: Callable[[str], str]) -> Results:
    """Parse the shim's report into results. Raises NoResult."""
    calls = read_calls(report, _Line)
    return sum((_Call(call, folder, message).results() for call in calls), Results())


class _Call:
    def __init__(self, lines: Sequence[_Line], folder: str, message: Callable[[str], str]) -> None:
        self._lines = lines
        self._folder = folder
        self._message = message
        self._workspace = lines[0].workspace
        self._sources = {path: text.encode() for path, text in lines[0].sources.items()}

    def results(self) -> Results:
        if not (built := self._lines_of_kind("built")):
            raise NoResult(f"Cargo exited with {self._lines[-1].code} before it built anything.")
        if built[0].code:
            return Results(load_errors=(self._build_error(),))
        tests = [*map(self._test, self._lines_of_kind("test")), *self._doctests()]
        ids = unique_ids(test.id for test in tests)
        tests = [replace(test, id=id, case=id) for test, id in zip(tests, ids, strict=True)]
        errors = [self._harness_error(line) for line in self._lines_of_kind("harness") if line.code]
        has_cause = errors or any(test.status == "failed" for test in tests)
        if self._lines[-1].code and not has_cause:
            said = "`cargo test` fails outside any test; see the command log."
            errors.append(LoadError(self._manifest, (), self._manifest, "other", said))
        return Results.of(tests, errors)

    @property
    def _manifest(self) -> str:
        return join(self._folder, "Cargo.toml")

    def _lines_of_kind(self, kind: str) -> list[_Line]:
        return [line for line in self._lines if line.kind == kind]

    def _test(self, line: _Line) -> Result:
        output = printable(line.output)
        counts = (_SUMMARY.findall(output) or [None])[-1]
        status: ReportedStatus = "failed"
        if counts == ("1", "0", "0") and not line.code:
            status, said = "passed", ""
        elif counts == ("0", "0", "1") and not line.code:
            status, said = "skipped", "".join(re.findall(r" \.\.\. ignored, (.*)", output))
        elif counts and (failure := _FAILURE.search(output)):
            said = failure[2]
        else:
            said = f"{line.ending}\n{output.replace(f'test {line.name} ... ', '').strip()}"
        file, is_separable = locate(line.target, line.name, self._sources)
        # A macro in the source made it, and any change to that file may have been to the test.
        code = "" if is_separable else _digest(self._sources.get(file, b""))
        text = self._message(_NOISE.sub("", said))
        return Result(f"{file}::{line.name}", status, file, "", text, code, is_separable)

    def _doctests(self) -> Iterator[Result]:
        """Yield the doctests' results in line order, so that an item's examples keep their ids."""
        text = printable("".join(line.output for line in self._lines_of_kind("doctests")))
        failures = dict(_FAILURE.findall(text))
        for found in sorted(_DOCTEST.finditer(text), key=lambda f: (f["file"], int(f["line"]))):
            # Older versions of Cargo give the path from the package's folder.
            places = [join(folder, found["file"]) for folder in (self._workspace, self._folder)]
            file = next((place for place in places if place in self._sources), places[0])
            said = self._message(_NOISE.sub("", failures.get(found["name"], "")))
            code = self._example(file, int(found["line"]))
            name = f"{file}::{found['item'] or 'crate'}{DOCTEST}"
            yield Result(name, _STATUS[found["status"]], file, "", said, code)

    def _example(self, file: str, line: int) -> str:
        """Return a digest of the doctest at that line, or of the file if none is found there."""
        if file not in self._sources:
            return ""
        lines = self._sources[file].split(b"\n")[line - 1 :]
        block = re.match(rb"[^\n`]*(`{3,}).*?\n[\s/!*]*\1", b"\n".join(lines[:500]), re.DOTALL)
        return _digest(block[0] if block else self._sources[file])

    def _harness_error(self, line: _Line) -> LoadError:
        said = self._message(f"it fails without listing its tests. {line.ending}\n{line.output}")
        return LoadError(line.target, f"{line.target}::", line.target, "other", said)

    def _build_error(self) -> LoadError:
        """Return one load error for the whole suite: Cargo runs nothing unless all of it builds."""
        hides = f"{self._folder}/" if self._folder else ""
        errors = self._lines_of_kind("error")
        errors = [line for line in errors if line.file] or errors
        if not errors:
            said = "the build fails, though not in the compiler; see the command log."
            return LoadError(self._manifest, hides, self._manifest, "other", said)
        file = join(self._workspace, errors[0].file) if errors[0].file else self._manifest
        said = self._message("".join(dict.fromkeys(error.output for error in errors)))
        id = file if errors[0].target == self._manifest else self._manifest
        return LoadError(id, hides, file, _cause(errors), said)


def _cause(errors: Sequence[_Line]) -> Cause:
    if any(_SYNTAX.match(error.output) for error in errors):
        return "syntax"
    # A lint that is denied, such as an unused import, may well follow from a missing name.
    faults = [error for error in errors if not error.name[:1].islower()]
    is_missing = faults and all(
        _MISSING_NAME.fullmatch(fault.name) or fault.output.startswith("error: cannot find ")
        for fault in faults
    )
    return "missing_name" if is_missing else "other"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
