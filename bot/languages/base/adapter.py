"""What most adapters share: recognizing tests by their paths, and fetching a report."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from bot.languages.base.results import NoResult
from bot.languages.base.runner import Kind, Runner
from bot.languages.base.trees import Diff, Tree
from bot.languages.file_kinds import dependency_file
from bot.patterns import matches
from bot.text import clip
from bot.workspace import Checkout
from sandbox.protocol import CommandResult

REPORT_BYTES = 60_000_000


class PathPatternAdapter(Runner):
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
