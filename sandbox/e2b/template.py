"""Building an E2B template from a Dockerfile."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from e2b import (
    ApiParams,
    AsyncTemplate,
    BuildInfo,
    TemplateBuildStatus,
    TemplateClass,
    TemplateException,
)

from sandbox.e2b.errors import translated
from sandbox.e2b.provider import retried
from sandbox.protocol import SandboxError
from sandbox.retry import RetryPolicy

CPUS = 2
MEMORY_MB = 4096
POLL_SECONDS = 0.5
_FINAL_STATUSES = (TemplateBuildStatus.READY, TemplateBuildStatus.ERROR)


def parse(dockerfile: str, folder: Path) -> TemplateClass:
    """Parse a Dockerfile whose COPY reads from `folder`. Raises ValueError if it is rejected."""
    with redirect_stdout(sys.stderr):  # the SDK prints its warnings
        try:
            steps = AsyncTemplate(folder).from_dockerfile(dockerfile)
            AsyncTemplate.to_json(steps)  # reads the files that are to be copied
        except (TemplateException, OSError) as error:
            raise ValueError(str(error)) from error
    return steps


async def build(
    steps: TemplateClass,
    name: str,
    api: ApiParams,
    show: Callable[[str], None],
    *,
    cache: bool,
    retry: RetryPolicy,
) -> None:
    """Build a template, polling with retries. The SDK's own wait gives up at one failed request."""
    request = partial(
        AsyncTemplate.build_in_background,
        steps,
        name,
        cpu_count=CPUS,
        memory_mb=MEMORY_MB,
        skip_cache=not cache,
        **api,
    )
    with translated(f"start building the template {name}"):
        started = await retried(request, retry)
    with translated(f"report on the build of {name}, which may still finish"):
        failure = await _follow(started, api, show, retry)
    if failure is not None:
        raise SandboxError(
            f"E2B could not build the template {name}: {failure.rstrip('.')}. The step's output is "
            "above. Fix the step, or try again if a download failed. Earlier builds are unharmed."
        )


async def _follow(
    started: BuildInfo, api: ApiParams, show: Callable[[str], None], retry: RetryPolicy
) -> str | None:
    """Show the build's log until the build ends. Return the reason if it failed, else None."""
    shown = 0
    while True:
        ask = partial(AsyncTemplate.get_build_status, started, shown, **api)
        report = await retried(ask, retry)
        shown += len(report.log_entries)
        for entry in report.log_entries:
            if entry.level != "debug":
                show(entry.message.rstrip())
        if report.log_entries:
            continue  # the log comes a page at a time, even after the build has ended
        if report.status in _FINAL_STATUSES:
            reason = report.reason.message if report.reason else "it gave no reason"
            return None if report.status == TemplateBuildStatus.READY else reason
        await asyncio.sleep(POLL_SECONDS)
