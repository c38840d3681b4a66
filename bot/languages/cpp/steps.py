"""Running a CTest command in steps: build, describe the targets, list the tests, run them."""

import asyncio
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.languages.base.adapter import fetch_report, no_result
from bot.languages.base.junit import Case, read_cases
from bot.languages.base.results import NoResult, TimeLimits
from bot.languages.cpp.report import (
    BuildFailure,
    RegisteredTest,
    Target,
    failures,
    read_listing,
    read_targets,
    with_failure_reasons,
)
from bot.languages.generic.reports import fetch_output
from bot.workspace import Checkout
from bot.workspace.checkout import STEP_SECONDS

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
class BuildSteps:
    """The steps of one CTest run. Each may raise NoResult."""

    checkout: Checkout
    scratch: str

    async def build(self, command: str, cwd: str) -> tuple[list[Target], list[BuildFailure]]:
        checkout, env = self.checkout, {"REPROBOT_CTEST": self.scratch}
        await checkout.sandbox.write(f"{self.scratch}/shims", _SHIMS.encode())
        script = f'. "$REPROBOT_CTEST/shims"; {command}'
        ran = await checkout.run(script, timeout=STEP_SECONDS, purpose="compile", cwd=cwd, env=env)
        if ran.timed_out:
            raise no_result("the build ran out of time.", replace(ran, timed_out=False))
        await checkout.sandbox.write(f"{self.scratch}/describe", _DESCRIBE.encode())
        described = await checkout.run(
            'bash "$REPROBOT_CTEST/describe"', timeout=_SECONDS, purpose="list targets", env=env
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
        found = list(failures(await fetch_output(checkout, ran)))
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
        if ran.timed_out:
            raise no_result(f"the tests ran out of time after {limits.suite:g} s.", ran)
        try:
            data = await fetch_report(self.checkout, path, ran)
        except NoResult as error:
            raise NoResult(f"{error}\nCTest writes reports from CMake 3.21 on.") from None
        cases = await asyncio.to_thread(read_cases, data)
        return with_failure_reasons(cases, await fetch_output(self.checkout, ran))

    @property
    def _ctest(self) -> str:
        return shlex.join(["bash", f"{self.scratch}/ctest"])
