"""Running Maven offline, and reading the reports that Surefire leaves in each module."""

import asyncio
import posixpath
import re
import secrets
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from bot.languages.base.paths import join, stem
from bot.languages.base.reports.fetch import (
    fetch_cases,
    fetch_output,
    fetch_report,
    fresh_folder,
    no_result,
    raise_if_timed_out,
)
from bot.languages.base.reports.junit import Case
from bot.languages.base.results import LoadError, Result, Results, Selection, TimeLimits, unique_ids
from bot.languages.base.runner import Kind, PathPatternAdapter
from bot.languages.base.trees import Diff, Tree
from bot.languages.java import tampering
from bot.languages.java.pom import is_pom, with_test_dependencies
from bot.languages.java.recipe import MAIN_OUTPUT, OPTIONS, SOURCE
from bot.languages.java.report import MavenOutput, read_output
from bot.workspace import Checkout

# It finds this run's JVMs by a variable that they inherit. A test method is the outermost one
# that reflection calls, apart from the frameworks' own. Five equal samples span the time limit.
_WATCHDOG = r"""
method() {
  timeout 20 jstack "$1" 2>/dev/null | awk '
    /^"/ { if (found) exit; last = "" }
    $1 != "at" || $2 ~ /^java\.lang\.invoke\./ { next }
    $2 ~ /^(jdk\.internal|sun)\.reflect\./ && last != "" { found = last }
    { last = $2; sub(/\(.*/, "", last) }
    last ~ /^(java|jdk|sun|junit|org\.(junit|testng|apache\.maven\.surefire))\./ { last = "" }
    END { print found }'
}
declare -A seen count
while sleep "$1" && kill -0 "$2"; do
  for file in $(grep -lszx "REPROBOT_WATCHED=$3" /proc/[0-9]*/environ); do
    folder=${file%/*} pid=${file//[^0-9]/}
    [ "$(cat "$folder/comm")" = java ] && grep -qs surefirebooter "$folder/cmdline" || continue
    now=$(method "$pid")
    [[ -n $now && $now == "${seen[$pid]-}" ]] || count[$pid]=0
    seen[$pid]=$now count[$pid]=$((count[$pid] + 1))
    if [ "${count[$pid]}" -ge 5 ]; then
      echo "$now" >>"$4"
      kill -9 "$pid"
    fi
  done
done
"""
_SAMPLE_INTERVALS = 4

_REPORTS = "*/surefire-reports/*TEST-*.xml"
_TEST_OUTPUT = (":(glob)**/target/test-classes/**", ":(glob)**/target/generated-test-sources/**")
# Maven uses timestamps to decide what is up to date, and keeps the classes of deleted files.
_PREPARE = rf"""
git clean -fdxq -- "${{@:2}}"
find . -type f -path '{_REPORTS}' -delete
git ls-files -z --full-name -- '*.java' '*.kt' '*.groovy' '*.scala' >"$1"
"""
_HOLDS_TESTS = re.compile(rb"@(\w+\.)*(\w*Test|TestFactory|Theory|Property)\b|extends TestCase\b")
_IS_ABSTRACT = re.compile(rb"(?m)^(public )?(abstract class|interface) ")
_FRAMEWORK_FRAME = re.compile(r"(?m)^\s+at (java\.base/|org\.(junit|testng|apache\.maven)\.).*\n?")

_WHOLE_CLASS = "(whole class)"
_DEFAULT_INCLUDES = ("Test*", "*Test", "*Tests", "*TestCase")
# A class with more results than the maximum number of crashes must have run to completion.
_MOST_CRASHES = 4
_LONGEST_FILTER = 50_000


class _Classes:
    """An index of source files, for turning the names of classes into test ids."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name = defaultdict(list)
        for path in paths:
            self._by_name[stem(path)].append(path)

    def file(self, qualified: str, module: str | None = None) -> str:
        """Return the source file of a class, or an empty string if no file is named after it."""
        outer = qualified.partition("$")[0].replace(".", "/")
        paths = self._by_name.get(posixpath.basename(outer), [])
        prefix = f"{module}/" if module else ""

        def distance(path: str) -> tuple[bool, bool, int]:
            is_package = f"/{posixpath.splitext(path)[0]}".endswith(f"/{outer}")
            return not is_package, not path.startswith(f"{prefix}src/test/"), len(path)

        return min((path for path in paths if path.startswith(prefix)), key=distance, default="")

    def test_id(self, qualified: str, method: str, module: str | None = None) -> tuple[str, str]:
        """Return the id and the file of a test method."""
        if file := self.file(qualified, module):
            return "::".join([file, *qualified.split("$")[1:], method]), file
        return f"{join(module or '', 'pom.xml')}::{qualified}::{method}", ""


class Maven(PathPatternAdapter):
    DEFAULT_COMMAND = "mvn test"
    MODULES = rf"(^|/)src/test/(.*/)?(Test[^/]*|[^/]*(Tests?|TestCase)){SOURCE}$"
    SUPPORT = r"^(?!(.*/)?src/main/)(.*/)?(tests?|src/it)/"

    def reads(self, path: str) -> bool:
        return is_pom(path) or self.kind(path) == "module"

    def test_modules(self, tree: Tree) -> Iterator[str]:
        return (path for path in super().test_modules(tree) if _has_tests(tree, path))

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        return {
            path: "support" if kind == "module" and not _has_tests(diff.fix, path) else kind
            for path, kind in super().classify(diff).items()
        }

    def with_tests_of(
        self, host: Tree, donor: Tree, paths: Collection[str], *, is_forward: bool
    ) -> Mapping[str, bytes]:
        """Give base the fix's new test dependencies."""
        poms = [path for path in paths if is_forward and is_pom(path) and self.owns(path)]
        edited = {path: with_test_dependencies(host.data(path), donor.data(path)) for path in poms}
        return {path: data for path, data in edited.items() if data}

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        """Yield signs of tampering, also outside the suite's folder, where a parent POM may be."""
        return tampering.tampering_in(diff)

    def command(self, tests: Sequence[str] = ()) -> str:
        if not tests:
            return self.in_folder(self._command)
        patterns = dict.fromkeys(_method_pattern(t) for t in tests if self.owns(t) and "::" in t)
        lenient = "-DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false"
        only = shlex.quote(f"-Dtest={','.join(patterns)}")
        return self.in_folder(f"{self._command} {only} {lenient}") if patterns else ""

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        folder, scratch = posixpath.join(checkout.root, self.folder), await fresh_folder(checkout)
        classes = await _prepare(checkout, folder, scratch)
        pattern = pattern_for(selection)
        options = ["--offline", "--fail-at-end", *OPTIONS, *([f"-Dtest={pattern}"] * bool(pattern))]
        env = {"REPROBOT_WATCHED": secrets.token_hex(8), "REPROBOT_SCRATCH": scratch}
        watch = (
            f'bash "$REPROBOT_SCRATCH/watchdog" {limits.test / _SAMPLE_INTERVALS:g} $$ '
            '"$REPROBOT_WATCHED" "$REPROBOT_SCRATCH/hung" >/dev/null 2>&1 &'
        )
        command = f"{watch}\n{self._command} {shlex.join(options)}"
        ran = await checkout.run(
            command, timeout=limits.suite, purpose=purpose, cwd=self.suite.path, env=env
        )
        raise_if_timed_out(ran, limits)
        output = await asyncio.to_thread(read_output, await fetch_output(checkout, ran))
        if output.failure:
            raise no_result(f"the build failed: {output.failure[:500]}", ran)
        reports = await fetch_cases(checkout, folder, _REPORTS, ran)
        deaths = await self._hangs_and_crashes(checkout, scratch, output, classes, limits)
        if output.died and not deaths:
            raise no_result("the JVM died outside any test.", ran)
        if not (reports or output.compile_errors or deaths) and (ran.exit_code or not pattern):
            raise no_result(f"Maven exited with {ran.exit_code} and wrote no report.", ran)
        tests, errors = await asyncio.to_thread(self.read, reports, classes)
        return Results.of(
            [*(test for test in tests if selection.covers(test.id)), *deaths],
            [*self._compile_errors(output), *errors],
            died_in=deaths[0].id if deaths else None,
        )

    def read(
        self, reports: Mapping[str, Sequence[Case]], classes: _Classes
    ) -> tuple[list[Result], list[LoadError]]:
        """Convert Surefire reports, keyed by path from the suite's folder, to results."""
        named, errors = [], []
        for path, cases in reports.items():
            module = join(self.folder, f"/{path}".rpartition("/surefire-reports/")[0][1:], "..")
            for case in cases:
                holder = case.classname or case.suite
                test_id, file = classes.test_id(holder, case.name or holder, module)
                if case.name not in ("", holder, "initializationError"):
                    named.append((self.message(test_id), file, case))
                elif case.status == "failed":
                    hides = test_id.removesuffix(case.name or holder)
                    message = self._failure_message(case)
                    errors.append(LoadError(hides[:-2], hides, file, "other", message))
        ids = unique_ids(test_id for test_id, _, _ in named)
        return [
            Result(each, case.status, file, each, self._failure_message(case))
            for each, (_, file, case) in zip(ids, named, strict=True)
        ], errors

    def _failure_message(self, case: Case) -> str:
        return self.message(_FRAMEWORK_FRAME.sub("", case.message))

    def _compile_errors(self, output: MavenOutput) -> Iterator[LoadError]:
        """Yield load errors, with missing names last so that others explain an absent test."""
        for error in sorted(output.compile_errors, key=lambda each: each.cause == "missing_name"):
            file, message = self.message(error.file), self.message(error.message)
            if self.kind(file) in ("module", "support"):
                hides = "".join(file.partition("src/test/")[:2])
                yield LoadError(file, hides, file, error.cause, message)
            else:
                yield LoadError(file, self.folder, file, "other", message)

    async def _hangs_and_crashes(
        self,
        checkout: Checkout,
        scratch: str,
        output: MavenOutput,
        classes: _Classes,
        limits: TimeLimits,
    ) -> list[Result]:
        """Return failures for tests that hung or crashed the JVM; their class leaves no report."""
        hung = b""
        with suppress(OSError):
            hung = await checkout.sandbox.read(f"{scratch}/hung", limit=10_000)
        found = []
        for frame in hung.decode(errors="replace").split():
            holder, _, method = frame.rpartition(".")
            # An inherited test is reported under the class that was running.
            if output.crashed and not holder.startswith(output.crashed):
                holder = output.crashed
            found.append((classes.test_id(holder, method), f"Timed out after {limits.test:g} s."))
        if output.died and output.crashed and not found:
            why = "The JVM crashed or exited while this class ran."
            found = [(classes.test_id(output.crashed, _WHOLE_CLASS), why)]
        return [Result(each, "failed", file, each, why) for (each, file), why in found]


def _has_tests(tree: Tree, path: str) -> bool:
    data = tree.data(path)
    return bool(_HOLDS_TESTS.search(data)) and not _IS_ABSTRACT.search(data)


async def _prepare(checkout: Checkout, folder: str, scratch: str) -> _Classes:
    await checkout.sandbox.write(f"{scratch}/watchdog", _WATCHDOG.encode())
    checked = {path for each in checkout.recipe.prebuilds for path in each.outputs}
    stale = [path for path in (*MAIN_OUTPUT, *_TEST_OUTPUT) if path not in checked]
    script = f"set -e -- {shlex.join([f'{scratch}/sources', *stale])}\n{_PREPARE}"
    ran = await checkout.sandbox.run(script, cwd=folder, timeout=120)
    if ran.exit_code:
        raise no_result("earlier builds' classes could not be removed.", ran)
    listing = await fetch_report(checkout, f"{scratch}/sources", ran)
    return _Classes(listing.decode(errors="replace").split("\0"))


def pattern_for(selection: Selection) -> str:
    """Return the `-Dtest` pattern, by whole classes: Surefire's own case names select nothing."""
    files = {name.partition("::")[0] for name in selection.names or ()}
    wanted = []
    if all(re.search(f"{SOURCE}$", file) for file in files):
        wanted = [form for file in sorted(files) for form in (stem(file), f"{stem(file)}$*")]
    if len(",".join(wanted)) > _LONGEST_FILTER:
        wanted = []
    unwanted = sorted(_exclusions(selection.done))
    return ",".join([*(wanted or (_DEFAULT_INCLUDES if unwanted else ())), *unwanted])


def _method_pattern(test_id: str) -> str:
    """Return the `Class#method` pattern for a test, or for one case of a parameterised test."""
    file, *inner, name = test_id.split("::")
    holder = "$".join([stem(file), *inner] if re.search(f"{SOURCE}$", file) else inner)
    method = re.match(r"[\w$]+(?=$|[\[({])", name)
    return f"{holder}#{method[0]}{'*' if name[method.end() :] else ''}" if method else holder


def _exclusions(done: Iterable[str]) -> set[str]:
    by_file = defaultdict(list)
    for test_id in done:
        by_file[test_id.partition("::")[0]].append(test_id)
    patterns = set()
    for file, ids in by_file.items():
        # Two packages may each have a class of this name.
        found = re.search(rf"src/test/\w+/(.+/)[^/]+{SOURCE}$", file)
        package = found[1] if found else ""
        for pattern in map(_method_pattern, ids):
            is_finished = len(ids) > _MOST_CRASHES
            patterns.add(f"!{package}{pattern.partition('#')[0] if is_finished else pattern}")
    return patterns
