"""What most adapters share: recognizing tests by their paths, and fetching a report."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

from bot.config import Suite
from bot.languages.base.paths import join
from bot.languages.base.results import NoResult
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff, Tree
from bot.languages.file_kinds import dependency_file
from bot.patterns import matches
from bot.redaction import Redactor
from bot.text import clip, printable
from bot.workspace import Checkout
from sandbox.protocol import CommandResult

REPORT_BYTES = 60_000_000
LONGEST_MESSAGE = 1_500


@dataclass(frozen=True)
class Adapter:
    """The base class of runner adapters, for one suite in its folder."""

    suite: Suite
    env: Mapping[str, str]
    redact: Redactor

    DEFAULT_COMMAND: ClassVar[str] = ""

    @property
    def folder(self) -> str:
        return join(self.suite.path)

    @property
    def _command(self) -> str:
        return (self.suite.command or self.DEFAULT_COMMAND).strip()

    def owns(self, name: str) -> bool:
        return not self.folder or name.startswith(f"{self.folder}/")

    def holds_tests(self, data: bytes) -> bool:
        return False

    def with_tests_of(
        self, host: Tree, donor: Tree, paths: Collection[str], *, is_forward: bool
    ) -> Mapping[str, bytes]:
        return {}

    def in_folder(self, command: str) -> str:
        """Wrap a command so that a person can run it from the repository's root."""
        return f"(cd {shlex.quote(self.folder)} && {command})" if self.folder else command

    def message(self, text: str) -> str:
        """Redact and clip a failure message, so that it can be stored and shown."""
        return clip(self.redact(printable(text)).strip(), LONGEST_MESSAGE)


class PathPatternAdapter(Adapter):
    """An adapter that classifies files by a subclass's regexes, on paths from its folder."""

    MODULES: ClassVar[str]
    SUPPORT: ClassVar[str] = r"(^|/)(tests?|specs?|__tests__|testdata|test-?data)/"
    BUILD: ClassVar[str] = r"(?!)"
    """A regex for the names of build files, beyond those of the package managers."""

    def reads(self, path: str) -> bool:
        return False

    def kind(self, path: str) -> Kind | None:
        inside = path.removeprefix(f"{self.folder}/") if self.owns(path) else ""
        if re.search(self.MODULES, inside):
            return "module"
        if matches(path, self.suite.paths) or re.search(self.SUPPORT, inside):
            return "support"
        is_build = dependency_file(path) or re.search(self.BUILD, posixpath.basename(path))
        return "build" if is_build else None

    def test_modules(self, tree: Tree) -> Iterator[str]:
        return (path for path in tree.entries if self.kind(path) == "module")

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        return {path: kind for path in diff.paths if (kind := self.kind(path))}

    def may_leak(self, module: bytes) -> bool:
        return True

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterable[str]:
        return ()


async def fetch_report(checkout: Checkout, path: str, ran: CommandResult) -> bytes:
    """Read a report from the sandbox. Raise NoResult if it is missing, unreadable or too big."""
    try:
        data = await checkout.sandbox.read(path, limit=REPORT_BYTES + 1)
    except FileNotFoundError:
        how = "ran out of time" if ran.timed_out else f"exited with {ran.exit_code}"
        raise no_result(f"the command {how} and wrote no report.", ran) from None
    except OSError as error:
        raise no_result(f"the report cannot be read: {error.strerror or error}.", ran) from None
    if len(data) > REPORT_BYTES:
        raise no_result(f"the report is over {REPORT_BYTES // 1_000_000} MB.", ran)
    return data


def no_result(cause: str, ran: CommandResult) -> NoResult:
    output = clip(ran.output.strip(), 2_000) or "(nothing)"
    return NoResult(f"{cause} The command printed:\n{output}", timed_out=ran.timed_out)
