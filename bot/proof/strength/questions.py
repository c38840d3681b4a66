"""Deciding, from what was read and run, whether a proof is hollow or weak. Pure."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from bot.domain import Reason, Reproducer, Weakness
from bot.languages import joined, missing_names
from bot.languages.file_kinds import language_of
from bot.proof import wording
from bot.proof.strength.change import Change
from bot.proof.strength.mutants import MutationRun
from bot.proof.strength.reach import Reach
from bot.text import listed

_READS_FUNCTION = re.compile(joined(lambda each: each.source_readers))
READS_FILE = re.compile(
    r"(?i)\b(read_?(text|bytes|file|to_string|string|all|lines)\w*|file_get_contents|ParseFile"
    r"|include_(str|bytes)|File\.read|open|exists\w*|is_file)!?\(|go:embed"
)
_RUNS_FILE = re.compile(r"\b(import|from|require\w*|\w*[mM]ock|spawn\w*|exec\w*|fork|subprocess)\b")
_HANDLES_FILES = re.compile(r"(?i)open|read|load|path|dir|glob|file|embed|copy|include_|template")


def read_as_text(change: Change, loaded: Collection[str] = ()) -> list[str]:
    """Return the changed files that the new tests read, but for those that the product `loaded`."""
    text, found = change.test_text, []
    for path in change.source:
        code = change.code.get(path)
        functions = (
            "|".join(re.escape(s.function) for s in code.sites if s.function) if code else ""
        )
        as_string = rf"\b({functions})\.toString\(\)|\bString\(([\w.]+\.)?({functions})\)"
        if path in loaded:
            continue
        takes_function = functions and re.search(as_string, text)
        if (
            takes_function
            or (code and _READS_FUNCTION.search(text))
            or _opens(text, posixpath.basename(path))
        ):
            found.append(path)
    return found


def _opens(code: str, name: str) -> bool:
    """Check whether code names a file in a string, other than to import or run it, and reads."""
    named = re.compile(rf"""(["'`/]|embed ){re.escape(name)}(["'`]|$)""")
    lines = code.split("\n")
    return any(
        named.search(line)
        and not _RUNS_FILE.search(line)
        and READS_FILE.search(" ".join(lines[i:][:5]))
        for i, line in enumerate(lines)
    )


def loads_as_text(path: str, lines: Sequence[str]) -> bool:
    """Check whether these lines of the product, which name a file or its folder, may read it."""
    if not language_of(path) and any(posixpath.basename(path) in line for line in lines):
        return True
    return any(_HANDLES_FILES.search(line) and not _RUNS_FILE.search(line) for line in lines)


def not_exercised(reach: Reach, reproducers: Sequence[Reproducer]) -> Reason | None:
    """Object if it is certain that no reproducer runs or loads anything that changed."""
    change = reach.change
    if reach.unknown or any(each.by_load_error for each in reproducers):
        return None
    reads = bool(read_as_text(change))
    if not change.places:
        has_docs = any(code.has_docs for code in change.code.values())
        detail = "Only comments or layout changed in the source, which fixes nothing."
        return None if has_docs and not reads else Reason(code="not_exercised", detail=detail)
    in_functions = [place for place in change.places if place[1].function is not None]
    # Loading a file does not count for a test that goes on to read it.
    if reach.reached.intersection((reads and in_functions) or change.places):
        return None
    results = reach.results
    is_unmoved = results and all(results.status(each.id) == "passed" for each in reproducers)
    if not (is_unmoved or reads):
        return None
    heading = (
        "The tests that go from failing to passing run none of the changed statements, and "
        "reading source as text does not count. A test has to call the code and check its result:"
    )
    return wording.reason("not_exercised", heading, reach.unreached)


def weaknesses(
    reach: Reach, reproducers: Sequence[Reproducer], run: MutationRun, read: Sequence[str]
) -> Iterator[Weakness]:
    """Yield each weakness of a proof whose tests `read` these files as text. Blocks."""
    if read:
        detail = f"A new test reads {listed(read, 3)}, rather than only running it."
        yield Weakness(code="reads_source", detail=detail)
    if _fail_on_missing_names(reach, reproducers) and not _pin_new_code(reach, run):
        detail = (
            "Without the fix, the tests fail only because a name or an argument does not exist, "
            "and no mutation showed that they check what the new code does."
        )
        yield Weakness(code="missing_name", detail=detail)
    if run.having("caught"):
        return
    if run.mutants:
        detail = f"The reproducers pass with every mutation of the fix: {len(run.mutants)} tried."
        yield Weakness(code="no_mutant_caught", detail=detail)
    elif _share_of_logic_reached(reach) == 0:
        detail = "The reproducers load the changed code, but call none of its changed functions."
        yield Weakness(code="no_mutant_caught", detail=detail)


def _fail_on_missing_names(reach: Reach, reproducers: Sequence[Reproducer]) -> bool:
    change = reach.change
    supplied = {word for code in change.code.values() for word in code.new_words}
    supplied |= {site.function for _, site in change.places if site.function}
    if all(each.by_load_error or supplied & missing_names(each.failure) for each in reproducers):
        return True
    # However the failure is worded: the tests use a new name, and reach no change to old code.
    new = {each.name for _, each in change.new_definitions}
    is_known = bool(reach.results or not change.places)
    old_code = (site for _, site in reach.reached if site.function not in (None, *new))
    return is_known and not (new.isdisjoint(re.findall(r"\w+", change.test_text)) or any(old_code))


def _pin_new_code(reach: Reach, run: MutationRun) -> bool:
    """Check whether the tests run most of a feature's code, and catch most of its mutants."""
    is_checked = any(mutant.mutation.is_logic for mutant in run.having("caught"))
    share = _share_of_logic_reached(reach)
    most_caught = 2 * len(run.having("survived")) <= len(run.mutants)
    return is_checked and most_caught and (share is None or share > 1 / 2)


def _share_of_logic_reached(reach: Reach) -> float | None:
    """Return the share of the changed functions that ran, if any changed and it is known."""
    changed = {(p, s.function) for p, s in reach.change.places if s.function is not None}
    ran = changed & {(path, site.function) for path, site in reach.reached}
    return len(ran) / len(changed) if changed and reach.reached else None
