"""Webhook bodies for events, including where they differ from the REST API's JSON."""

from collections.abc import Callable
from typing import Any

from standins.github.payloads import account, checks, git, issue, pull
from standins.github.payloads.repo import brief, repository
from standins.github.payloads.scalars import ids
from standins.github.refusal import Json
from standins.github.state.app import Event
from standins.github.state.checks import CheckRun, Status
from standins.github.state.git import ZERO
from standins.github.state.git_repo import GitRepo
from standins.github.state.issue import Issue
from standins.github.state.pull import Review
from standins.github.state.push import Push
from standins.github.state.world import World


def webhook(event: Event) -> Json:
    payload: Json = {
        **({"action": event.action} if event.action else {}),
        **({"repository": repository(event.repo)} if event.repo else {}),
        "installation": ids("II", event.installation.id),
        "sender": account.user_or_ghost(event.installation.world, event.sender),
    }
    for key, part in event.parts.items():
        if event.repo and isinstance(part, Push):
            payload |= _push(event.repo, part)
        elif event.repo and isinstance(part, Status):
            payload |= _status(event.repo, part)
        else:
            payload[key] = _render(event, key, part)
    return payload


def ping(world: World, url: str, sender: str) -> Json:
    config = {"content_type": "json", "insecure_ssl": "0", "url": url}
    hook: Json = {"type": "App", "id": world.next_id(), "name": "web", "active": True}
    hook |= {"events": list(world.events), "config": config, "app_id": world.app_id}
    hook |= account.LONG_AGO
    who = account.user(world, sender)
    return {"zen": "Keep it logically awesome.", "hook_id": hook["id"], "hook": hook, "sender": who}


def _render(event: Event, key: str, part: Any) -> object:
    on_issue = event.name == "issue_comment"
    needs_author = on_issue or event.action == "closed"
    builders: dict[str, Callable[[Any], object]] = {
        "check_run": _check_run,
        "check_suite": checks.check_suite,
        "comment": issue.comment if on_issue else pull.review_comment,
        "installation": account.installation,
        "issue": _issue_with_author if needs_author else issue.issue,
        "label": issue.label,
        "pull_request": pull.pull if event.name == "pull_request" else pull.listed,
        "review": _review,
        "thread": pull.thread,
        "workflow": checks.workflow,
        "workflow_run": checks.workflow_run,
    }
    if key == "changes" and isinstance(part, Issue):
        return {"new_issue": issue.issue(part), "new_repository": repository(part.repo)}
    if key.startswith("repositories"):
        return [brief(repo) for repo in part]
    return builders[key](part) if key in builders else part


def _issue_with_author(it: Issue) -> Json:
    return issue.issue(it) | {"user": account.user_or_ghost(it.world, it.author)}


def _review(it: Review) -> Json:
    return pull.review(it) | {"state": it.state.lower(), "body": it.body}


def _check_run(it: CheckRun) -> Json:
    return checks.check_run(it) | {"check_suite": checks.check_suite(it.suite)}


def _push(repo: GitRepo, it: Push) -> Json:
    known = ["--ignore-missing", "--not", repo.default_branch if it.before == ZERO else it.before]
    commits = [
        git.simple_commit(commit)
        | {"distinct": True, "url": f"{repo.html_url}/commit/{commit.sha}"}
        for commit in ([it.head, *repo.git.log(it.after, *known)] if it.head else [])
    ]
    return {
        "ref": f"refs/heads/{it.branch}",
        "before": it.before,
        "after": it.after,
        "created": it.before == ZERO,
        "deleted": it.after == ZERO,
        "forced": it.forced,
        "base_ref": None,
        "compare": f"{repo.html_url}/compare/{it.before}...{it.after}",
        "head_commit": commits[0] if commits else None,
        "commits": commits[1:],
        "pusher": {"name": it.by, "email": None},
    }


def _status(repo: GitRepo, it: Status) -> Json:
    tip = git.pointer(repo, "commit", it.sha)
    return {
        **checks.status(repo, it),
        "name": repo.full_name,
        "sha": it.sha,
        "commit": git.commit(repo, repo.git.commit(it.sha)),
        "branches": [
            {"name": name, "commit": tip, "protected": name in repo.protected}
            for name, sha in repo.branches.items()
            if sha == it.sha
        ],
    }
