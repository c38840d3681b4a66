"""Commits, trees, refs and files."""

import re
from urllib.parse import quote

from standins.github.payloads.account import user
from standins.github.payloads.repo import api_url
from standins.github.payloads.scalars import node_id, stamp
from standins.github.refusal import Json
from standins.github.state.diff import FileChange
from standins.github.state.git import Commit, Identity, TreeEntry
from standins.github.state.git_repo import SIGNATURE, GitRepo

NOREPLY = re.compile(r"\d+\+(.+)@users\.noreply\.github\.com")


def pointer(repo: GitRepo, kind: str, sha: str) -> Json:
    return {"sha": sha, "url": f"{api_url(repo)}/git/{kind}s/{sha}"}


def git_commit(repo: GitRepo, it: Commit) -> Json:
    verified = it.sha in repo.verified
    return {
        **_commit_pointer(repo, it.sha),
        "node_id": node_id("C", it.sha),
        "message": it.message,
        "author": _identity(it.author),
        "committer": _identity(it.committer),
        "tree": pointer(repo, "tree", it.tree),
        "parents": [_commit_pointer(repo, parent) for parent in it.parents],
        "verification": {
            "verified": verified,
            "reason": "valid" if verified else "unsigned",
            "signature": SIGNATURE if verified else None,
            "payload": None,
            "verified_at": stamp(it.committer.date) if verified else None,
        },
    }


def commit(repo: GitRepo, it: Commit) -> Json:
    """Return a commit's JSON in the form that includes its author's and committer's accounts."""
    inner = git_commit(repo, it)
    url = f"{api_url(repo)}/commits/{it.sha}"
    return {
        **{key: inner.pop(key) for key in ("sha", "node_id", "html_url", "parents")},
        "url": url,
        "comments_url": f"{url}/comments",
        "commit": {**inner, "comment_count": 0},
        "author": _account(repo, it.author),
        "committer": _account(repo, it.committer),
    }


def simple_commit(it: Commit) -> Json:
    return {
        "id": it.sha,
        "tree_id": it.tree,
        "message": it.message,
        "timestamp": stamp(it.committer.date),
        "author": {"name": it.author.name, "email": it.author.email},
        "committer": {"name": it.committer.name, "email": it.committer.email},
    }


def ref(repo: GitRepo, name: str, sha: str) -> Json:
    return {
        "ref": name,
        "node_id": node_id("REF", name),
        "url": f"{api_url(repo)}/git/{quote(name)}",
        "object": {"type": "commit", **pointer(repo, "commit", sha)},
    }


def tree_entry(repo: GitRepo, it: TreeEntry) -> Json:
    size = {} if it.size is None else {"size": it.size}
    return {"path": it.path, "mode": it.mode, "type": it.type, **size} | pointer(
        repo, it.type, it.sha
    )


def content(repo: GitRepo, revision: str, it: TreeEntry) -> Json:
    url = f"{api_url(repo)}/contents/{quote(it.path)}?ref={quote(revision, safe='')}"
    git_url = pointer(repo, it.type, it.sha)["url"]
    html_url = f"{repo.html_url}/{it.type}/{quote(revision)}/{quote(it.path)}"
    return {
        "type": {"040000": "dir", "120000": "symlink", "160000": "submodule"}.get(it.mode, "file"),
        "name": it.path.rpartition("/")[2],
        "path": it.path,
        "sha": it.sha,
        "size": it.size or 0,
        "url": url,
        "git_url": git_url,
        "html_url": html_url,
        "download_url": None,
        "_links": {"self": url, "git": git_url, "html": html_url},
    }


def file_change(repo: GitRepo, head: str, it: FileChange) -> Json:
    return {
        **({"patch": it.patch} if it.patch else {}),
        **({"previous_filename": it.previous_path} if it.status == "renamed" else {}),
        "filename": it.path,
        "status": it.status,
        "sha": it.sha,
        "additions": it.count("+"),
        "deletions": it.count("-"),
        "changes": it.count("+") + it.count("-"),
        "blob_url": f"{repo.html_url}/blob/{head}/{quote(it.path)}",
        "raw_url": f"{repo.html_url}/raw/{head}/{quote(it.path)}",
        "contents_url": f"{api_url(repo)}/contents/{quote(it.path)}?ref={head}",
    }


def _commit_pointer(repo: GitRepo, sha: str) -> Json:
    return {**pointer(repo, "commit", sha), "html_url": f"{repo.html_url}/commit/{sha}"}


def _identity(it: Identity) -> Json:
    return {"name": it.name, "email": it.email, "date": stamp(it.date)}


def _account(repo: GitRepo, it: Identity) -> Json | None:
    match = NOREPLY.fullmatch(it.email)
    return user(repo.world, match[1]) if match else None
