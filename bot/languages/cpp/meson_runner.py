"""Building a Meson project, and running its tests."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from bot.languages.base.paths import join
from bot.languages.base.reports.fetch import (
    fetch_output,
    fetch_parsed,
    no_result,
    raise_if_timed_out,
)
from bot.languages.base.results import (
    LoadError,
    NoResult,
    Result,
    Results,
    Selection,
    TimeLimits,
    is_under,
    unnumbered,
    with_exit_code,
)
from bot.languages.base.runner import Kind
from bot.languages.base.trees import Diff
from bot.languages.cpp import meson
from bot.languages.cpp.meson_report import (
    MesonTest,
    Target,
    read_failures,
    read_log,
    read_targets,
    read_tests,
)
from bot.languages.cpp.report import BuildFailure
from bot.languages.cpp.runner import BuiltTests
from bot.workspace import Checkout
from bot.workspace.checkout import STEP_SECONDS
from sandbox.protocol import CommandResult

_LINKED = ("executable", "static library", "shared library", "shared module")
_SETTINGS = {
    r"\b(add_test_setup|exe_wrapper)\b": "decides how tests are run",
    r"(?<!U)NDEBUG\b": "can turn the tests' `assert` off",
}


class Meson(BuiltTests):
    DEFAULT_COMMAND = "meson test -C build"
    BUILD = r"^(meson\.(build|options)|meson_options\.txt)$"

    parse = staticmethod(meson.statements)

    def is_listfile(self, path: str) -> bool:
        return posixpath.basename(path) == meson.BUILD_FILE

    def reads(self, path: str) -> bool:
        return self.is_listfile(path)

    def objections(self, diff: Diff, kinds: Mapping[str, Kind]) -> Iterator[str]:
        for path in filter(self.owns, diff.paths):
            if re.search(rf"--(native|cross)-file[ =]\S*{re.escape(path)}", self._command):
                yield f"{path}: the test command takes its settings from this file"
            old, new = ({*map(str, self.parse(t.text(path)))} for t in (diff.base, diff.fix))
            for pattern, meaning in _SETTINGS.items() if self.is_listfile(path) else ():
                changed = filter(re.compile(pattern).search, sorted(old ^ new))
                yield from (f"{path}: `{each}` {meaning}" for each in changed)

    def _command_for(self, tests: Sequence[str]) -> str:
        names = [unnumbered("".join(test.split("::")[1:2])) for test in tests]
        return f"{self._command} {_only(names)}".strip()

    async def run(
        self, checkout: Checkout, selection: Selection, limits: TimeLimits, purpose: str
    ) -> Results:
        if not (call := meson.TEST_CALL.search(self._command)):
            raise NoResult("the `meson` runner needs a `test.command` that ends with `meson test`.")
        inside = join(self.folder, meson.build_folder(self._command))
        build = posixpath.normpath(posixpath.join(checkout.root, inside))
        configured, built = await self._build(checkout, build)
        info = f"{build}/meson-info/intro"
        targets = await fetch_parsed(checkout, f"{info}-targets.json", configured, read_targets)
        top = join(self.folder, meson.BUILD_FILE)

        def rank(path: str) -> int:
            is_made = bool(inside) and is_under(path, inside)
            return 2 if is_made else {"module": 0, "support": 1}.get(self.kind(path) or "", 2)

        read = partial(read_tests, targets=targets, root=checkout.root, rank=rank, top=top)
        tests = await fetch_parsed(checkout, f"{info}-tests.json", configured, read)
        errors, unbuilt = [], []
        if built.exit_code:
            failures = [*read_failures(await fetch_output(checkout, built))]
            if not failures:
                raise no_result("the build failed.", built)
            gone = await self._unbuildable(checkout, targets)
            unbuilt = [test for test in tests if gone & test.needs]
            hides = tuple(f"{test.files[0]}::" for test in unbuilt)
            errors = [self._error(f, targets, build, checkout.root, hides) for f in failures]
            errors.sort(key=lambda each: each.cause == "missing_name")
        wanted = [test for test in tests if test not in unbuilt and _is_chosen(test, selection)]
        if not wanted:
            return Results.of((), errors)
        log = f"{build}/meson-logs/reprobot"
        only = "" if wanted == tests else _only([test.name for test in wanted])
        ran = await checkout.run(
            f"{call[0]} --no-rebuild --logbase reprobot {only}".strip(),
            after=f"rm -f {shlex.quote(log)}*\n",
            timeout=limits.suite,
            purpose=purpose,
            cwd=self.suite.path,
        )
        raise_if_timed_out(ran, limits)
        # A test setup adds its name to the log's.
        await checkout.sandbox.run(f"cat {shlex.quote(log)}*.json >{shlex.quote(log)}", timeout=60)
        cases = await fetch_parsed(checkout, log, ran, lambda data: [*read_log(data, tests)])
        if not cases and ran.exit_code:
            raise no_result(f"Meson exited with {ran.exit_code} and ran no test.", ran)
        found = (
            Result(
                name, case.status, test.files[0], name, self.message(case.message, checkout.root)
            )
            for test, case in cases
            if test in wanted and (name := self.message(case.name))
        )
        results = Results.of(found, errors)
        code = 0 if only else ran.exit_code
        return with_exit_code(results, code, self.folder, self.message(ran.output))

    async def _build(self, checkout: Checkout, build: str) -> tuple[CommandResult, CommandResult]:
        """Configure and compile. The saved options go first, as they keep old defaults."""
        run = partial(checkout.run, timeout=STEP_SECONDS, cwd=self.suite.path)
        before = meson.before_tests(self._command)
        saved = shlex.quote(f"{build}/meson-private/coredata.dat")
        forget = f"rm -f {saved}\n" if "meson setup" in before else ""
        configured = await run(before or "true", purpose="configure", role="build", after=forget)
        if configured.exit_code or configured.timed_out:
            raise no_result("the build could not be set up.", replace(configured, timed_out=False))
        built = await run(
            meson.compiling(self._command),
            purpose="compile",
            role="build",
            env={"LC_ALL": "C.UTF-8"},
        )
        if built.timed_out:
            raise no_result("the build ran out of time.", replace(built, timed_out=False))
        return configured, built

    async def _unbuildable(self, checkout: Checkout, targets: Sequence[Target]) -> set[str]:
        """Link everything again, and return what is then missing, so no stale program is run."""
        paths = [path for each in targets if each.type in _LINKED for path in each.filename]
        listing = f"{checkout.sandbox.home}/.reprobot-linked"
        await checkout.sandbox.write(listing, "".join(f"{path}\n" for path in paths).encode())
        quoted = shlex.quote(listing)
        ran = await checkout.run(
            f"xargs -d '\\n' rm -f <{quoted}; {meson.compiling(self._command)} >/dev/null\n"
            f'while read -r each; do [ -e "$each" ] || echo "$each"; done <{quoted}',
            timeout=STEP_SECONDS,
            purpose="link",
            role="build",
            cwd=self.suite.path,
        )
        if ran.timed_out:
            raise no_result("the build ran out of time.", replace(ran, timed_out=False))
        gone = (await fetch_output(checkout, ran)).splitlines()
        return {posixpath.join(checkout.root, path) for path in gone}

    def _error(
        self,
        failure: BuildFailure,
        targets: Sequence[Target],
        build: str,
        root: str,
        hides: tuple[str, ...],
    ) -> LoadError:
        made = [each for each in targets if f"{build}/{failure.target}" in each.filename]
        named = [failure.file] if failure.file else [p for each in made for p in each.sources]
        paths = [posixpath.relpath(posixpath.join(build, path), root) for path in named]
        file = self.message(next(filter(self._is_test_code, paths), [*paths, meson.BUILD_FILE][0]))
        cause = failure.cause if self._is_test_code(file) else "other"
        return LoadError(file, hides, file, cause, self.message(failure.message, root))


def _is_chosen(test: MesonTest, selection: Selection) -> bool:
    has_a_case = any(is_under(name, test.id) for name in selection.names or ())
    return has_a_case or any(map(selection.covers, (test.id, *test.files)))


def _only(names: Sequence[str]) -> str:
    """Return the arguments that select these tests. The colon says that no project is named."""
    return shlex.join(f":{name}" for name in dict.fromkeys(names)) if all(names) else ""
