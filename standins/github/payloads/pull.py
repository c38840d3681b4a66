"""Pull requests and their reviews."""

from standins.github.payloads.account import user, user_or_ghost
from standins.github.payloads.issue import (
    issue_or_pull,
    issue_url,
    page_url,
    post,
    pull_pages,
    pull_url,
    reactions,
)
from standins.github.payloads.repo import api_url, repository
from standins.github.payloads.scalars import links, node_id, stamp
from standins.github.refusal import Json
from standins.github.state.issue import IssueTracker
from standins.github.state.pull import Pull, Review, ReviewComment

MERGEABLE_STATES = {None: "unknown", True: "clean", False: "dirty"}


def listed(it: Pull) -> Json:
    """Return a pull request's shorter JSON, as used in lists and review events."""
    url = pull_url(it)
    related = {
        "issue": issue_url(it),
        "comments": f"{issue_url(it)}/comments",
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{api_url(it.repo)}/pulls/comments{{/number}}",
        "statuses": f"{api_url(it.repo)}/statuses/{it.head_sha}",
    }
    return {
        **post(it, "PR", url),
        **issue_or_pull(it),
        **pull_pages(it),
        **{f"{name}_url": target for name, target in related.items()},
        **links(self=url, html=page_url(it), **related),
        "user": user_or_ghost(it.world, it.author),
        "head": _head_or_base(it.head_repo, it.head, it.head_sha),
        "base": _head_or_base(it.repo, it.base, it.base_sha),
        "draft": it.draft,
        "merged_at": stamp(it.merged_at),
        "merge_commit_sha": it.merge_commit_sha,
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
    }


def pull(it: Pull) -> Json:
    return {
        **listed(it),
        "merged": it.merged,
        "merged_by": user(it.world, it.merged_by),
        "mergeable": it.mergeable,
        "mergeable_state": MERGEABLE_STATES[it.mergeable],
        "maintainer_can_modify": False,
        "comments": len(it.comments),
        "review_comments": len(it.review_comments),
        "commits": len(it.commits),
        "changed_files": len(it.files),
        "additions": sum(file.count("+") for file in it.files),
        "deletions": sum(file.count("-") for file in it.files),
    }


def minimal(it: Pull) -> Json:
    """Return a pull request's minimal JSON, as used inside check runs and suites."""
    repo = {"id": it.repo.id, "name": it.repo.name, "url": api_url(it.repo)}
    return {
        "id": it.id,
        "number": it.number,
        "url": pull_url(it),
        "head": {"ref": it.head, "sha": it.head_sha, "repo": repo},
        "base": {"ref": it.base, "sha": it.base_sha, "repo": repo},
    }


def review(it: Review) -> Json:
    url, page = pull_url(it.pull), f"{page_url(it.pull)}#pullrequestreview-{it.id}"
    common = post(it, "PRR", url)
    return {
        **{key: common[key] for key in ("id", "node_id", "user", "author_association")},
        **links(html=page, pull_request=url),
        **({"submitted_at": stamp(it.submitted_at)} if it.submitted_at else {}),
        "body": it.body or "",
        "state": it.state,
        "commit_id": it.commit,
        "html_url": page,
        "pull_request_url": url,
    }


def review_comment(it: ReviewComment) -> Json:
    url = f"{api_url(it.repo)}/pulls/comments/{it.id}"
    page = f"{page_url(it.pull)}#discussion_r{it.id}"
    anchor, original = it.anchor, it.anchor.original
    return {
        **post(it, "PRRC", url),
        **reactions(it, url),
        **links(self=url, html=page, pull_request=pull_url(it.pull)),
        **({"in_reply_to_id": it.in_reply_to.id} if it.in_reply_to else {}),
        "html_url": page,
        "pull_request_url": pull_url(it.pull),
        "pull_request_review_id": it.review.id,
        "path": original.path,
        "subject_type": "line" if original.line else "file",
        "diff_hunk": anchor.original_place.hunk,
        "side": original.side,
        "start_side": (original.start_side or original.side) if original.start_line else None,
        "commit_id": anchor.commit,
        "line": anchor.line,
        "start_line": anchor.start_line,
        "position": anchor.position,
        "original_commit_id": anchor.original_commit,
        "original_line": original.line or 1,
        "original_start_line": original.start_line,
        "original_position": anchor.original_place.position,
    }


def thread(first: ReviewComment) -> Json:
    comments = [review_comment(each) for each in (first, *first.replies)]
    return {"node_id": node_id("PRRT", first.id), "comments": comments}


def _head_or_base(repo: IssueTracker, branch: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": user_or_ghost(repo.world, repo.owner),
        "repo": repository(repo),
    }
