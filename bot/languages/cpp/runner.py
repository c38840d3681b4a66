"""Building a CMake project, and running its tests through CTest."""

import asyncio
import posixpath
import re
import shlex
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bot.languages.base.paths import join
from bot.languages.base.reports.fetch import (
    fetch_output,
    fetch_report,
    fresh_folder,
    no_result,
    raise_if_timed_out,
)
from bot.languages.base.reports.junit import Case, read_cases
from bot.languages.base.results import (
    LoadError,
    NoResult,
    Result,
    Results,
    Selection,
    TimeLimits,
    unique_ids,
    unnumbered,
)
from bot.languages.base.runner import Kind, PathPatternAdapter
from bot.languages.base.trees import Diff, Tree
from bot.languages.cpp import tampering
from bot.languages.cpp.cmake import ListfileVersions, commands, is_listfile
from bot.languages.cpp.report import (
    BuildFailure,
    RegisteredTest,
    Target,
    read_failures,
    read_listing,
    read_targets,
    with_dependents,
    with_failure_reasons,
)
from bot.workspace import Checkout
from bot.workspace.checkout import STEP_SECONDS

# CMake cannot compile a regular expression of much more than this.
_LONGEST_FILTER = 10_000
_ESCAPED_COLOUR = re.compile(r"\[NON-XML-CHAR-0x1B\](\[[\d;]*[A-Za-z])?")
_NAMED_AS_A_TEST = r"(tests?[._-][^/]*|[Tt]est[A-Z][^/]*|[^/]*([._-](unit)?tests?|[a-z\d]Tests?))"

_SECONDS = 300
# A failed build does not stop the command, and `ctest` only notes how it was called.
_SHIMS = r"""
cmake() {
  [ "$1" = --build ] || { command cmake "$@"; return; }
  LC_ALL=C.UTF-8 LANGUAGE=C MAKEFLAGS="-k -Otarget" command cmake "$@" ||
    touch "$REPROBOT_CTEST/failed"
}
ctest() {
  local each previous= folder=. kept=()
  for each; do
    [ "$previous" != --test-dir ] || folder=$each
    [[ $each == --stop-on-failure || $each == --schedule-random ]] || kept+=("$each")
    previous=$each
  done
  (cd "$folder" && pwd) >"$REPROBOT_CTEST/folder"
  { export -p; printf 'cd %q\n' "$PWD"; printf '%q ' exec ctest "${kept[@]}"; echo '"$@"'; } \
    >"$REPROBOT_CTEST/ctest"
}
unset BASH_ENV
"""
_DESCRIBE = r"""
cd "$REPROBOT_CTEST"
[ -f ctest ] || exit 3
build=$(cat folder)
while [[ $build == */* && ! -f $build/CMakeCache.txt ]]; do build=${build%/*}; done
: >targets
if [ -n "$build" ]; then
  api=$build/.cmake/api/v1
  mkdir -p "$api/query" && touch "$api/query/codemodel-v2" && cmake "$build" >/dev/null || exit 1
  shopt -s nullglob
  {
    sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "$build/CMakeCache.txt"
    printf '%s\n[' "$build"
    awk 'FNR == 1 && NR > 1 { print "," } 1' /dev/null "$api"/reply/target-*.json
    echo ']'
  } >targets
fi
[ ! -f failed ] || exit 4
"""
_NEVER_CALLED, _BUILD_FAILED = 3, 4


@dataclass(frozen=True)
class _Test:
    id: str
    name: str
    sources: tuple[str, ...]
    """The test files that it is built from or is passed, the likeliest to hold it first."""


class BuiltTests(PathPatternAdapter):
    """An adapter for tests that are registered in build files, as CMake's are."""

    MODULES = rf"(^|/){_NAMED_AS_A_TEST}\.(c|cc|cpp|cxx)$"
    SUPPORT = (
        rf"{PathPatternAdapter.SUPPORT}|(^|/)([Uu]nit_?[Tt]ests?|Tests?|[Tt]esting)/"
        rf"|(^|/)({_NAMED_AS_A_TEST}|tests?)\.(h|hh|hpp|c|cc|cpp|cxx|sh)$"
    )

    is_listfile = staticmethod(is_listfile)
    parse = staticmethod(commands)

    def classify(self, diff: Diff) -> Mapping[str, Kind]:
        kinds = dict(super().classify(diff))
        for path in kinds:
            versions = self._versions(path, diff.base, diff.fix)
            if versions and versions.differ_in_tests and not versions.differ_otherwise:
                kinds[path] = "support"
        return kinds

    def with_tests_of(
        self, host: Tree, donor: Tree, paths: Collection[str], *, is_forward: bool
    ) -> Mapping[str, bytes]:
        """Copy the donor's test registrations into the host's build files, to follow the tests."""
        versions = {path: self._versions(path, host, donor) for path in paths}
        return {path: v.grafted() for path, v in versions.items() if v and v.differ_in_tests}

    def _versions(self, path: str, host: Tree, donor: Tree) -> ListfileVersions | None:
        if not (self.is_listfile(path) and self.owns(path)):
            return None
        folder = posixpath.dirname(path)
        return ListfileVersions(
            host.data(path),
            donor.data(path),
            lambda word: self._is_test_code(join(folder, word)),
            self.parse,
        )

    def _is_test_code(self, path: str) -> bool:
        return any(self.kind(each) in ("module", "support") for each in (path, f"{path}/"))


class CTest(BuiltTests):
    DEFAULT_COMMAND = "ctest"
    BUILD = r"^(.*\.cmake\.in|CMakePresets\.json)$"

    def reads(self, path: str) -> bool:
        return is_listfile(path) or posixpath.basename(path) in tampering.PRESETS

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        return tampering.tampering_in(diff, filter(self.owns, diff.paths), self._command)

    def _command_for(self, tests: Sequence[str]) -> str:
        ours = [test.partition("::")[2] for test in tests]
        # A number in brackets may be ours, to keep repeated names apart.
        names = [form for name in ours for form in (unnumbered(name), name)]
        ends_in_ctest = re.search(r"\bctest\b[^;&|\n]*$", self._command)
        options = _filter_options(names) if all(names) and ends_in_ctest else []
        return f"{self._command} {shlex.join(options)}".strip()

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        steps = _BuildSteps(checkout, await fresh_folder(checkout))
        targets, failures = await steps.build(self._command, self.suite.path)
        stale = with_dependents({failure.target for failure in failures}, targets)
        listed = await steps.listing(stale)
        gone = {path for target in stale for path in target.artifacts}
        unbuilt = {t for t in listed if stale and (not t.command or gone.intersection(t.command))}
        tests = self._identified(listed, targets, checkout.root, await _changed(checkout))
        wanted = {
            test
            for test, each in zip(tests, listed, strict=True)
            if each not in unbuilt and any(map(selection.covers, (test.id, *test.sources)))
        }
        options = [] if len(wanted) == len(tests) else _filter_options(test.name for test in wanted)
        cases = await steps.run(options, limits, purpose) if wanted else []
        listfiles = {target.listfile for target in stale} | {test.listfile for test in unbuilt}
        errors = self._errors(failures, targets, _id_prefix(listfiles - {""}))
        return Results.of(self._results(tests, wanted, cases, checkout.root), errors)

    def _identified(
        self,
        listed: Sequence[RegisteredTest],
        targets: Sequence[Target],
        root: str,
        changed: Collection[str],
    ) -> list[_Test]:
        makers = {path: target for target in targets for path in target.artifacts}
        names, sources = [], []
        for test in listed:
            used = [makers[word] for word in test.command if word in makers]
            listfiles = (test.listfile, *(target.listfile for target in used))
            listfile = next(filter(None, listfiles), "")
            if not listfile or listfile.startswith("../") or not self.owns(listfile):
                listfile = join(self.folder, "CMakeLists.txt")
            names.append(self.message(f"{listfile}::{test.name}"))
            files = [path for target in used for path in target.sources]
            files += (w.removeprefix(f"{root}/") for w in test.command if w not in makers)
            own = [path for path in files if path[:1] != "/" and self._is_test_code(path)]
            own.sort(key=lambda path: (self.kind(path) != "module", path not in changed))
            sources.append(tuple(own))
        return list(map(_Test, unique_ids(names), (test.name for test in listed), sources))

    def _results(
        self, tests: Sequence[_Test], wanted: Collection[_Test], cases: Sequence[Case], root: str
    ) -> Iterator[Result]:
        """Match report cases to tests. The report has only names, in the order of the listing."""
        reported: defaultdict[str, deque[Case]] = defaultdict(deque)
        for case in cases:
            reported[case.name].append(case)
        for test in tests:
            found = reported[test.name].popleft() if reported[test.name] else None
            if found and test in wanted:
                text = "" if found.status == "passed" else f"{found.output}\n{found.message}"
                message = self.message(_ESCAPED_COLOUR.sub("", text), root)
                file = test.sources[0] if test.sources else ""
                yield Result(test.id, found.status, file, test.id, message)

    def _errors(
        self, failures: Sequence[BuildFailure], targets: Sequence[Target], hides: str
    ) -> Iterator[LoadError]:
        """Yield load errors, with missing names last so that others explain an absent test."""
        by_name = {target.name: target for target in targets}
        for failure in sorted(failures, key=lambda each: each.cause == "missing_name"):
            target = by_name[failure.target]
            own = [*filter(self._is_test_code, target.sources), *target.sources, target.listfile]
            file = self.message(failure.file or own[0])
            cause = failure.cause if self._is_test_code(file) else "other"
            yield LoadError(file, hides, file, cause, self.message(failure.message))


def _id_prefix(listfiles: Collection[str]) -> str:
    if len(listfiles) == 1:
        return f"{min(listfiles)}::"
    return posixpath.commonpath([*listfiles]) if listfiles else ""


def _filter_options(names: Iterable[str]) -> list[str]:
    pattern = "|".join(re.sub(r"[][\\^$.|?*+()]", r"\\\g<0>", name) for name in sorted({*names}))
    return ["-R", f"^({pattern})$"] if 0 < len(pattern) < _LONGEST_FILTER else []


async def _changed(checkout: Checkout) -> set[str]:
    """Return the changed files. CTest cannot tell a test's file, and a changed one is likeliest."""
    ran = await checkout.sandbox.run("git diff --name-only -z HEAD", cwd=checkout.root, timeout=60)
    return set(ran.output.split("\0"))


@dataclass(frozen=True)
class _BuildSteps:
    """The steps of one CTest run: build, list the tests, run them. Each may raise NoResult."""

    checkout: Checkout
    scratch: str

    async def build(self, command: str, cwd: str) -> tuple[list[Target], list[BuildFailure]]:
        checkout, env = self.checkout, {"REPROBOT_CTEST": self.scratch}
        await checkout.sandbox.write(f"{self.scratch}/shims", _SHIMS.encode())
        script = f'. "$REPROBOT_CTEST/shims"; {command}'
        ran = await checkout.run(
            script, timeout=STEP_SECONDS, purpose="compile", role="build", cwd=cwd, env=env
        )
        if ran.timed_out:
            raise no_result("the build ran out of time.", replace(ran, timed_out=False))
        await checkout.sandbox.write(f"{self.scratch}/describe", _DESCRIBE.encode())
        described = await checkout.run(
            'bash "$REPROBOT_CTEST/describe"',
            timeout=_SECONDS,
            purpose="list targets",
            role="build",
            env=env,
        )
        if described.exit_code == _NEVER_CALLED:
            raise no_result(f"the command exited with {ran.exit_code} and never ran `ctest`.", ran)
        if described.exit_code not in (0, _BUILD_FAILED):
            cause = "CMake could not list the targets."
            raise no_result(cause, replace(described, timed_out=False))
        data = await fetch_report(checkout, f"{self.scratch}/targets", ran)
        targets = await asyncio.to_thread(read_targets, data, checkout.root)
        if described.exit_code != _BUILD_FAILED:
            return targets, []
        found = list(read_failures(await fetch_output(checkout, ran)))
        if not found or {each.target for each in found} - {each.name for each in targets}:
            raise no_result("the build failed.", ran)
        return targets, found

    async def listing(self, stale: Sequence[Target]) -> list[RegisteredTest]:
        """List the tests, after deleting stale programs so that set-up's builds do not run."""
        remove = shlex.join(["rm", "-f", "--", *(path for t in stale for path in t.artifacts)])
        path = f"{self.scratch}/listing"
        ran = await self.checkout.sandbox.run(
            f"{remove} && {self._ctest} --show-only=json-v1 >{shlex.quote(path)}", timeout=_SECONDS
        )
        ran = replace(ran, timed_out=False)
        if ran.exit_code:
            raise no_result("CTest could not list the tests.", ran)
        data = await fetch_report(self.checkout, path, ran)
        return await asyncio.to_thread(read_listing, data, self.checkout.root)

    async def run(self, options: Sequence[str], limits: TimeLimits, purpose: str) -> list[Case]:
        path = f"{self.scratch}/report.xml"
        options = ["--output-junit", path, "--timeout", f"{limits.test:g}", *options]
        command = f"{self._ctest} {shlex.join(options)}"
        ran = await self.checkout.run(command, timeout=limits.suite, purpose=purpose)
        raise_if_timed_out(ran, limits)
        try:
            data = await fetch_report(self.checkout, path, ran)
        except NoResult as error:
            raise NoResult(f"{error}\nCTest writes reports from CMake 3.21 on.") from None
        cases = await asyncio.to_thread(read_cases, data)
        return with_failure_reasons(cases, await fetch_output(self.checkout, ran))

    @property
    def _ctest(self) -> str:
        return shlex.join(["bash", f"{self.scratch}/ctest"])
