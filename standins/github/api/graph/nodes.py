"""State as GraphQL objects. A callable field is evaluated only if a query asks for it."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from standins.github.api.graph.connection import Info, connection
from standins.github.payloads import issue as rest_issue
from standins.github.payloads import pull as rest_pull
from standins.github.payloads.repo import association
from standins.github.payloads.scalars import node_id, stamp
from standins.github.refusal import Json, found
from standins.github.state.app import allows
from standins.github.state.issue import Comment, Issue, IssueEvent, Post, Revision
from standins.github.state.pull import Pull, Review, ReviewComment
from standins.github.state.world import World

MUTATIONS_NEED = ("pull_requests", "contents")
EVENT_TYPES = {
    "closed": ("ClosedEvent", "CLOSED_EVENT"),
    "labeled": ("LabeledEvent", "LABELED_EVENT"),
    "renamed": ("RenamedTitleEvent", "RENAMED_TITLE_EVENT"),
    "reopened": ("ReopenedEvent", "REOPENED_EVENT"),
    "unlabeled": ("UnlabeledEvent", "UNLABELED_EVENT"),
}


def id_of(post: Post) -> str:
    return node_id(KINDS[type(post)][1], post.id)


def node(post: Post) -> Json:
    name, _, own_fields = KINDS[type(post)]
    edit = post.revisions[-1] if post.revisions else None
    return {
        "__typename": name,
        "id": id_of(post),
        "fullDatabaseId": str(post.id),
        "author": _actor(post.world, post.author),
        "authorAssociation": association(post.repo, post.author),
        "body": post.body or "",
        "isMinimized": post.hidden_as is not None,
        "createdAt": stamp(post.created_at),
        "updatedAt": stamp(post.updated_at),
        "editor": _actor(post.world, edit.editor) if edit else None,
        "lastEditedAt": stamp(edit.at) if edit else None,
        "userContentEdits": connection(post.revisions[::-1], partial(_revision, post.world)),
        **own_fields(post),
    }


def thread(first: ReviewComment) -> Json:
    def can_resolve(info: Info) -> bool:
        permissions = found(info.context.token).permissions
        return not first.resolved_by and all(
            allows(permissions, p, "write") for p in MUTATIONS_NEED
        )

    return {
        **_lines(first),
        "__typename": "PullRequestReviewThread",
        "id": node_id("PRRT", first.id),
        "diffSide": first.anchor.original.side,
        "isOutdated": first.outdated,
        "isResolved": first.resolved_by is not None,
        "resolvedBy": {"login": first.resolved_by} if first.resolved_by else None,
        "viewerCanResolve": can_resolve,
        "comments": connection([first, *first.replies], node),
    }


def _actor(world: World, login: str) -> Json | None:
    user = world.find_user(login)
    if user is None:
        return None
    kind = "Bot" if user.type == "Bot" else "User"
    return {"__typename": kind, "login": user.login.removesuffix("[bot]")}


def _revision(world: World, it: Revision) -> Json:
    return {
        "id": node_id("UCE", it.id),
        "createdAt": stamp(it.at),
        "editedAt": stamp(it.at),
        "editor": _actor(world, it.editor),
        "diff": it.body,
    }


def _issue(it: Issue) -> Json:
    return {
        "url": rest_issue.page_url(it),
        "number": it.number,
        "title": it.title,
        "state": it.state.upper(),
        "comments": connection(it.comments, node),
        "timelineItems": partial(_timeline, it),
    }


def _pull(it: Pull) -> Json:
    return {
        **_issue(it),
        "state": "MERGED" if it.merged else it.state.upper(),
        "isDraft": it.draft,
        "isCrossRepository": it.head_repo is not it.repo,
        "baseRefName": it.base,
        "headRefName": it.head,
        "headRefOid": it.head_sha,
        "reviews": connection(it.reviews_visible_to(it.world.bot), node),
        "reviewThreads": connection(it.threads, thread),
    }


def _comment(it: Comment) -> Json:
    return {"url": rest_issue.comment(it)["html_url"]}


def _review(it: Review) -> Json:
    url = rest_pull.review(it)["html_url"]
    return {"url": url, "state": it.state, "submittedAt": stamp(it.submitted_at)}


def _review_comment(it: ReviewComment) -> Json:
    return {
        **_lines(it),
        "url": rest_pull.review_comment(it)["html_url"],
        "diffHunk": it.anchor.original_place.hunk,
        "outdated": it.outdated,
        "replyTo": lambda _: node(it.in_reply_to) if it.in_reply_to else None,
        "pullRequestReview": lambda _: node(it.review),
    }


def _lines(it: ReviewComment) -> Json:
    return {
        "path": it.anchor.original.path,
        "line": it.anchor.line,
        "startLine": it.anchor.start_line,
        "originalLine": it.anchor.original.line,
        "originalStartLine": it.anchor.original.start_line,
    }


def _timeline(issue: Issue, info: Info, **arguments: Any) -> Json:
    kinds, since = arguments.pop("itemTypes", None), arguments.pop("since", None)
    items: list[tuple[str, Comment | IssueEvent]] = [("ISSUE_COMMENT", c) for c in issue.comments]
    items += [(EVENT_TYPES[event.event][1], event) for event in issue.events]
    chosen = [
        item
        for kind, item in sorted(items, key=lambda pair: pair[1].id)
        if (kinds is None or kind in kinds)
        and (since is None or item.created_at >= datetime.fromisoformat(since))
    ]
    return connection(chosen, partial(_timeline_item, issue.world))(info, **arguments)


def _timeline_item(world: World, it: Comment | IssueEvent) -> Json:
    if isinstance(it, Comment):
        return node(it)
    rename = it.details.get("rename", {})
    return {
        "__typename": EVENT_TYPES[it.event][0],
        "id": node_id("IE", it.id),
        "actor": _actor(world, it.actor),
        "createdAt": stamp(it.created_at),
        "label": it.details.get("label"),
        "previousTitle": rename.get("from"),
        "currentTitle": rename.get("to"),
    }


# For each kind of post: its type's name, the prefix of its id, and its own fields.
KINDS: dict[type[Post], tuple[str, str, Callable[[Any], Json]]] = {
    Issue: ("Issue", "I", _issue),
    Pull: ("PullRequest", "PR", _pull),
    Comment: ("IssueComment", "IC", _comment),
    Review: ("PullRequestReview", "PRR", _review),
    ReviewComment: ("PullRequestReviewComment", "PRRC", _review_comment),
}
