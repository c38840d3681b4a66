"""Parsing JUnit XML. The code under test wrote it, so it is untrusted."""

from dataclasses import dataclass, field
from xml.parsers import expat

from bot.languages.base.results import REPORT_BYTES, NoResult, ReportedStatus

_MOST_CASES = 500_000
_MAX_DEPTH = 100
_LONGEST_NAME = 1_000
_LONGEST_DETAIL = 20_000
_ROOTS = ("testsuites", "testsuite")
# Surefire calls a test flaky when it failed and then passed on a retry.
_FAILURES = ("failure", "error", "flakyFailure", "flakyError", "rerunFailure", "rerunError")
_NOT_RUN = ("notrun", "disabled", "skipped", "skip", "ignored", "pending", "todo")
_FAILED = ("fail", "failed", "failure", "error")
_CUT_SHORT = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
)


@dataclass(frozen=True)
class Case:
    suite: str
    """The names of the enclosing suites, outermost first, joined by ` > `."""
    classname: str
    name: str
    file: str
    status: ReportedStatus
    message: str
    """The reason for the failure or skip, not yet redacted."""
    output: str = ""
    """The test's output. Empty if it passed."""
    suite_file: str = ""
    """The file of the innermost suite that names one."""


def read_cases(data: bytes) -> list[Case]:
    """Parse a report's test cases, ignoring its totals, which can be wrong. Raises NoResult."""
    if len(data) > REPORT_BYTES:
        raise NoResult(f"the report is over {REPORT_BYTES // 1_000_000} MB.")
    if not data.strip():
        raise NoResult("the report is empty.")
    reader = _Reader()
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_doctype
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.text
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        how = "cut short" if expat.ErrorString(error.code) in _CUT_SHORT else "not well-formed XML"
        raise NoResult(f"the report is {how}: {error}.") from None
    except (LookupError, ValueError) as error:
        raise NoResult(f"the report's encoding cannot be read: {error}.") from None
    return reader.cases


def _refuse_doctype(*_: object) -> None:
    """Reject a DOCTYPE, the only place to declare entities, so none expands or reads a file."""
    raise NoResult("the report has a DOCTYPE, which could expand entities or read other files.")


@dataclass
class _Draft:
    suite: str
    file: str
    attributes: dict[str, str]
    depth: int
    marks: set[str] = field(default_factory=set)
    summary: str = ""
    detail: str = ""
    output: str = ""

    def status(self) -> ReportedStatus:
        said = {self.attributes.get(key, "").lower() for key in ("status", "result")}
        # node:test gives a to-do that fails both marks.
        if "skipped" in self.marks:
            return "skipped"
        if self.marks or said.intersection(_FAILED):
            return "failed"
        return "skipped" if said.intersection(_NOT_RUN) else "passed"

    def case(self) -> Case:
        status, detail = self.status(), self.detail.strip()
        return Case(
            suite=self.suite,
            classname=self.attributes.get("classname", "")[:_LONGEST_NAME],
            name=self.attributes.get("name", "")[:_LONGEST_NAME],
            file=self.attributes.get("file", self.file)[:_LONGEST_NAME],
            status=status,
            message=detail if self.summary in detail else f"{self.summary}\n{detail}".strip(),
            output="" if status == "passed" else self.output.strip(),
            suite_file=self.file,
        )


class _Reader:
    """A streaming parser that holds one test at a time, never the whole document."""

    def __init__(self) -> None:
        self.cases: list[Case] = []
        self._open: list[str] = []
        self._suites = [("", "")]
        self._draft: _Draft | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._check(tag)
        self._open.append(tag)
        names, file = self._suites[-1]
        if tag == "testsuite":
            names = " > ".join(filter(None, (names, attributes.get("name"))))[:_LONGEST_NAME]
            self._suites.append((names, attributes.get("file", file)[:_LONGEST_NAME]))
        elif tag == "testcase":
            self._draft = _Draft(names, file, attributes, len(self._open))
        elif self._draft and tag in (*_FAILURES, "skipped"):
            self._draft.marks.add(tag)
            summary = attributes.get("message", "").strip()[:_LONGEST_DETAIL]
            self._draft.summary = self._draft.summary or summary

    def text(self, text: str) -> None:
        if not (draft := self._draft) or len(self._open) == draft.depth:
            return
        if self._open[-1] in ("system-out", "system-err"):
            draft.output = (draft.output + text)[-_LONGEST_DETAIL:]
        elif self._open[draft.depth] in draft.marks:
            draft.detail = (draft.detail + text)[:_LONGEST_DETAIL]

    def end(self, tag: str) -> None:
        self._open.pop()
        if tag == "testsuite":
            self._suites.pop()
        elif tag == "testcase" and self._draft:
            self.cases.append(self._draft.case())
            self._draft = None

    def _check(self, tag: str) -> None:
        if not self._open and tag not in _ROOTS:
            raise NoResult(f"the report is not JUnit XML: it starts with <{tag[:50]}>.")
        if len(self._open) == _MAX_DEPTH:
            raise NoResult(f"the report nests elements more than {_MAX_DEPTH} deep.")
        if tag == "testcase" and self._draft:
            raise NoResult("the report has one <testcase> inside another.")
        if tag == "testcase" and len(self.cases) == _MOST_CASES:
            raise NoResult(f"the report has more than {_MOST_CASES:,} tests.")
