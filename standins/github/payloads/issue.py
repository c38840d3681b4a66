"""JSON for issues and their comments, labels, reactions and events."""

from urllib.parse import quote

from standins.github.payloads.account import user, user_or_ghost, via_app
from standins.github.payloads.repo import api_url, association
from standins.github.payloads.scalars import ids, stamp, urls
from standins.github.refusal import Json
from standins.github.state.issue import REACTIONS, Comment, Issue, IssueEvent, Label, Post, Reaction
from standins.github.state.pull import Pull
from standins.github.state.world import World


def issue_url(it: Issue) -> str:
    return f"{api_url(it.repo)}/issues/{it.number}"


def pull_url(it: Pull) -> str:
    return f"{api_url(it.repo)}/pulls/{it.number}"


def page_url(it: Issue) -> str:
    return f"{it.repo.html_url}/{'pull' if isinstance(it, Pull) else 'issues'}/{it.number}"


def post(it: Post, prefix: str, url: str) -> Json:
    return {
        **ids(prefix, it.id),
        "url": url,
        "body": it.body,
        "user": user(it.world, it.author),
        "author_association": association(it.repo, it.author),
        "created_at": stamp(it.created_at),
        "updated_at": stamp(it.updated_at),
    }


def reactions(it: Post, url: str) -> Json:
    given = [reaction.content for reaction in it.reactions]
    counts = {content: given.count(content) for content in REACTIONS}
    return {"reactions": {"url": f"{url}/reactions", "total_count": len(given), **counts}}


def issue_or_pull(it: Issue) -> Json:
    return {
        "number": it.number,
        "title": it.title,
        "state": it.state,
        "html_url": page_url(it),
        "labels": labels(it),
        "locked": it.locked,
        "closed_at": stamp(it.closed_at),
        "assignees": [],
        **dict.fromkeys(["active_lock_reason", "assignee", "milestone"]),
    }


def issue(it: Issue) -> Json:
    url = issue_url(it)
    payload = {
        **post(it, "PR" if isinstance(it, Pull) else "I", url),
        **issue_or_pull(it),
        **reactions(it, url),
        **urls(url, "comments events labels timeline"),
        **via_app(it.world, it.author),
        "repository_url": api_url(it.repo),
        "comments": len(it.comments),
        "state_reason": None if isinstance(it, Pull) else it.state_reason,
    }
    if it.parent:
        payload["parent_issue_url"] = issue_url(it.parent)
    if isinstance(it, Pull):
        marker = {"url": pull_url(it), "merged_at": stamp(it.merged_at), **pull_pages(it)}
        payload |= {"draft": it.draft, "pull_request": marker}
    return payload


def pull_pages(it: Pull) -> Json:
    page = page_url(it)
    return {"html_url": page, "diff_url": f"{page}.diff", "patch_url": f"{page}.patch"}


def comment(it: Comment) -> Json:
    url = f"{api_url(it.repo)}/issues/comments/{it.id}"
    minimized = {"reason": it.hidden_as} if it.hidden_as else None
    return {
        **({"minimized": minimized} if it.world.reports_minimized else {}),
        **post(it, "IC", url),
        **reactions(it, url),
        **via_app(it.world, it.author),
        "html_url": f"{page_url(it.issue)}#issuecomment-{it.id}",
        "issue_url": issue_url(it.issue),
    }


def label(it: Label) -> Json:
    return {
        **ids("LA", it.id),
        "url": f"{api_url(it.repo)}/labels/{quote(it.name, safe='')}",
        "name": it.name,
        "color": it.color,
        "description": it.description,
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def labels(it: Issue) -> list[Json]:
    return [label(it.repo.labels[name.casefold()]) for name in it.labels]


def reaction(world: World, it: Reaction) -> Json:
    return {
        **ids("REA", it.id),
        "user": user(world, it.author),
        "content": it.content,
        "created_at": stamp(it.created_at),
    }


def event(on: Issue, it: IssueEvent) -> Json:
    return {
        **ids("IE", it.id),
        **via_app(on.world, it.actor),
        "url": f"{api_url(on.repo)}/issues/events/{it.id}",
        "event": it.event,
        "actor": user_or_ghost(on.world, it.actor),
        "created_at": stamp(it.created_at),
        "commit_id": None,
        "commit_url": None,
        **it.details,
    }
