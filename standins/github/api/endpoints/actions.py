"""GitHub Actions: workflow runs, their jobs and the jobs' logs."""

from starlette.responses import RedirectResponse, Response

from standins.github.api.call import Call
from standins.github.api.endpoints.checks import find_run
from standins.github.api.routing import Routes
from standins.github.payloads import checks as payloads
from standins.github.refusal import Json, Refusal, found
from standins.github.state.checks import CheckRun, Suite

routes = Routes()
LINK_SECONDS = 60


@routes.on("GET ~/actions/runs/{id:int}/jobs", "actions")
def list_jobs(call: Call, id: int) -> Json:
    jobs = _workflow_run(call, id).runs
    return {"total_count": len(jobs), "jobs": [payloads.job(job) for job in call.page(jobs)]}


@routes.on("GET ~/actions/jobs/{id:int}", "actions")
def get_job(call: Call, id: int) -> Json:
    return payloads.job(_job(call, id))


@routes.on("GET ~/actions/runs/{id:int}/attempts/{attempt:int}/jobs", "actions")
def list_jobs_of_attempt(call: Call, id: int, attempt: int) -> Json:
    """List an attempt's jobs. A run here has only its first attempt."""
    return list_jobs(call, found(id if attempt == 1 else None))


@routes.on("GET ~/actions/jobs/{id:int}/logs", "actions")
def get_log(call: Call, id: int) -> Response:
    """Redirect to a job's log, which like a real one has a BOM and a timestamp on every line."""
    if call.token is None:
        raise Refusal(403, "Must have admin rights to Repository.")
    job = _job(call, id)
    time = f"{found(job.completed_at):%Y-%m-%dT%H:%M:%S}.0000000Z"
    lines = found(job.log).splitlines()
    text = "".join(f"{time} {line}\n" for line in lines).encode("utf-8-sig")
    link = call.github.downloads.sign(f"jobs/{id}/job-logs.txt", text, "text/plain", LINK_SECONDS)
    return RedirectResponse(link, 302)


def _workflow_run(call: Call, id: int) -> Suite:
    runs = (suite for suite in call.repo.checks.suites if suite.workflow and suite.run_id == id)
    return found(next(runs, None))


def _job(call: Call, id: int) -> CheckRun:
    run = find_run(call, id)
    return found(run if run.suite.workflow else None)
