"""What CI says of a commit, and the check run in which we say what the proof does."""

import re
from contextlib import suppress
from dataclasses import dataclass

import httpx

from bot.domain import FailedCheck, Frozen
from bot.github.downloads import download
from bot.github.models import Body
from bot.github.repository import Repo
from bot.github.transport import survivable
from bot.github.webhooks import CHECK_NAME
from bot.text import clip, printable

LONGEST_LOG = 12_000
LARGEST_DOWNLOAD = 50_000_000
_KEPT_BYTES = 1_000_000
_LONGEST_SUMMARY = 16_000  # GitHub's limit is 65,535 bytes
_STAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


class _Output(Frozen):
    title: Body = ""
    summary: Body = ""
    text: Body = ""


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


class _Status(Frozen):
    context: str
    state: str
    description: Body = ""


@dataclass(frozen=True)
class Check:
    name: str
    pending: bool
    failed: bool
    says: str
    job: int | None = None
    """Set for GitHub Actions, whose logs can be read."""


class Checks:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._client = repo.client

    async def of(self, commit: str) -> list[Check]:
        """Everyone's but ours."""
        path = f"{self._repo.path}/commits/{commit}/status"
        statuses = await self._client.get_all(_Status, path, under="statuses")
        return [
            *(_from_run(run) for run in await self._runs(commit) if run.name != CHECK_NAME),
            *(
                Check(
                    s.context, s.state == "pending", s.state in ("failure", "error"), s.description
                )
                for s in statuses
            ),
        ]

    async def explain(self, check: Check) -> FailedCheck:
        log = ""
        with survivable("read a job's log"), suppress(httpx.HTTPError):
            log = await self._log(check.job) if check.job else ""
        return FailedCheck(name=check.name, log=clip(printable(log or check.says), LONGEST_LOG))

    async def report_once(
        self, commit: str, key: str, *, passed: bool, title: str, summary: str
    ) -> None:
        async def find() -> _CheckRun | None:
            return next((run for run in await self._runs(commit) if run.external_id == key), None)

        fields = {
            "name": CHECK_NAME,
            "head_sha": commit,
            "external_id": key,
            "conclusion": "success" if passed else "failure",
            "output": {
                "title": title,
                "summary": summary if len(summary) <= _LONGEST_SUMMARY else title,
            },
        }
        await self._client.create(_CheckRun, f"{self._repo.path}/check-runs", fields, find=find)

    async def _runs(self, commit: str) -> list[_CheckRun]:
        path = f"{self._repo.path}/commits/{commit}/check-runs"
        return await self._client.get_all(_CheckRun, path, under="check_runs")

    async def _log(self, job: int) -> str:
        path = f"{self._repo.path}/actions/jobs/{job}/logs"
        response = await self._client.request("GET", path, follow=False)
        tail, size = b"", 0
        async with download(response.headers.get("location", "")) as chunks:
            async for chunk in chunks:
                tail, size = (tail + chunk)[-_KEPT_BYTES:], size + len(chunk)
                if size > LARGEST_DOWNLOAD:
                    break
        return failing_part(tail.decode(errors="replace"))


def failing_part(log: str) -> str:
    """What leads up to the last error. A job's clean-up, which follows it, tells nothing."""
    log = _STAMP.sub("", log)
    error = log.rfind("##[error]")
    end = log.find("\n", error) if error >= 0 else -1
    return (log[:end] if end >= 0 else log)[-LONGEST_LOG:]


def _from_run(run: _CheckRun) -> Check:
    return Check(
        name=run.name,
        pending=run.status != "completed",
        failed=run.conclusion in ("failure", "timed_out"),
        says="\n\n".join(filter(None, dict(run.output).values())),
        job=run.id if run.app and run.app.slug == "github-actions" else None,
    )
