"""Reading a commit's CI results, and posting the check run that reports the proof."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import httpx

from bot.domain import FailedCheck, Frozen
from bot.github.api.actions import download_tail, failing_part, log_link
from bot.github.api.repository import Repo
from bot.github.models import Body
from bot.github.transport import GitHubError, best_effort
from bot.github.webhooks import CHECK_NAME, FAILED_CONCLUSIONS, FAILED_STATES
from bot.report.github.check_run import CheckReport
from bot.text import clip, printable
from sandbox.retry import RetryPolicy

LONGEST_LOG = 12_000
LOG_RETRY = RetryPolicy(minutes=0.5, first_wait=0.5, longest_wait=5)
"""The retry policy for a job log that is missing or fails to download."""
ANNOTATIONS_A_REQUEST = 50


class _Output(Frozen):
    title: Body = ""
    summary: Body = ""
    text: Body = ""
    annotations_count: int = 0


class _App(Frozen):
    slug: str = ""


class _CheckRun(Frozen):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    external_id: Body = ""
    output: _Output = _Output()
    app: _App | None = None


class _Annotation(Frozen):
    path: str
    start_line: int | None = None
    annotation_level: Body = ""
    message: Body = ""


class _Status(Frozen):
    context: str
    state: str
    description: Body = ""


@dataclass(frozen=True)
class CiCheck:
    name: str
    pending: bool
    failed: bool
    output: str
    job: int | None = None
    """The job id, set only for GitHub Actions, whose logs can be read."""
    run: int | None = None
    """The check run id, for reading annotations. None for a commit status."""
    fails_on_base: bool = False


class Checks:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._client = repo.client

    async def of(self, commit: str) -> list[CiCheck]:
        """Return a commit's check runs and statuses, except our own check run."""
        path = f"{self._repo.path}/commits/{commit}/status"
        statuses = await self._client.get_all(_Status, path, under="statuses")
        return [
            *(_from_run(run) for run in await self._runs(commit) if run.name != CHECK_NAME),
            *(
                CiCheck(s.context, s.state == "pending", s.state in FAILED_STATES, s.description)
                for s in statuses
            ),
        ]

    async def failures(self, results: Collection[CiCheck], bases: Collection[str]) -> list[CiCheck]:
        """Return the failed checks. Those that fail on one of `bases` too say so, and come last."""
        failed = [check for check in results if check.failed]
        if not failed:
            return []
        inherited = {check.name for base in bases for check in await self.of(base) if check.failed}
        marked = (replace(check, fails_on_base=check.name in inherited) for check in failed)
        return sorted(marked, key=lambda check: check.fails_on_base)

    async def explain(self, check: CiCheck) -> FailedCheck:
        """Return the check's log, or else its output and annotations, which may be empty."""
        log = ""
        if check.job:
            with best_effort("read a job's log"), suppress(httpx.HTTPError):
                read = partial(self._log, check.job)
                log = await LOG_RETRY.call(read, what="read a job's log", is_transient=_is_missing)
        if not log.strip():
            log = f"{check.output}\n\n{await self._annotations(check)}".strip()
        log = clip(printable(log), LONGEST_LOG)
        return FailedCheck(name=check.name, log=log, fails_on_base=check.fails_on_base)

    async def _annotations(self, check: CiCheck) -> str:
        found: list[_Annotation] = []
        if check.run:
            with best_effort("read a check's annotations"):
                path = f"{self._repo.path}/check-runs/{check.run}/annotations"
                found = await self._client.get_all(_Annotation, path)
        found.sort(key=lambda each: each.annotation_level != "failure")
        return "\n".join(
            f"{each.path}:{each.start_line}: {each.annotation_level}: {each.message}"
            for each in found
        )

    async def report_once(self, commit: str, key: str, report: CheckReport) -> None:
        """Create our check run unless it exists, and add the annotations that it still lacks."""

        async def find() -> _CheckRun | None:
            return next((run for run in await self._runs(commit) if run.external_id == key), None)

        path = f"{self._repo.path}/check-runs"
        fields = {"name": CHECK_NAME, "head_sha": commit, "external_id": key, **_fields(report, 0)}
        run = await self._client.create(_CheckRun, path, fields, find=find)

        async def add_batch() -> None:
            # An update appends, and a failed one may have arrived, so count them each time.
            sent = (await self._client.get(_CheckRun, f"{path}/{run.id}")).output.annotations_count
            if sent < len(report.annotations):
                await self._client.request("PATCH", f"{path}/{run.id}", json=_fields(report, sent))

        for _ in report.annotations[ANNOTATIONS_A_REQUEST::ANNOTATIONS_A_REQUEST]:
            await self._client.retrying(add_batch)

    async def _runs(self, commit: str) -> list[_CheckRun]:
        path = f"{self._repo.path}/commits/{commit}/check-runs"
        return await self._client.get_all(_CheckRun, path, under="check_runs")

    async def _log(self, job: int) -> str:
        link = await log_link(self._client, self._repo.path, job)
        return failing_part(await download_tail(link), LONGEST_LOG)


def _fields(report: CheckReport, sent: int) -> dict[str, Any]:
    """Return a check run's fields, with the batch of annotations that follows the first `sent`."""
    annotations = [
        {
            "path": each.path,
            "start_line": each.line,
            "end_line": each.line,
            "annotation_level": each.level,
            "title": each.title,
            "message": each.message,
        }
        for each in report.annotations[sent : sent + ANNOTATIONS_A_REQUEST]
    ]
    return {
        "conclusion": report.conclusion,
        "output": {"title": report.title, "summary": report.summary, "annotations": annotations},
        "actions": [asdict(button) for button in report.buttons],
        **({"details_url": report.url} if report.url else {}),
    }


def _is_missing(error: Exception) -> bool:
    is_unknown = isinstance(error, GitHubError) and error.status == 404
    return is_unknown or isinstance(error, httpx.HTTPError)


def _from_run(run: _CheckRun) -> CiCheck:
    return CiCheck(
        name=run.name,
        pending=run.status != "completed",
        failed=run.conclusion in FAILED_CONCLUSIONS,
        output="\n\n".join(filter(None, (run.output.title, run.output.summary, run.output.text))),
        job=run.id if run.app and run.app.slug == "github-actions" else None,
        run=run.id,
    )
