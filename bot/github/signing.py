"""Pushing through the git data API, which is the only way to have GitHub sign a commit."""

import base64
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from typing import Any
from urllib.parse import quote

from bot.github.repository import Repo
from bot.github.transport import GitHubError
from bot.workspace import Change, Mirror, PushRefused
from bot.workspace.ancestry import Commit

ENTRIES_AT_ONCE = 100
NOT_ACCESSIBLE = "Resource not accessible by integration"
"""All that the API says when a ref seems to change a workflow."""


async def push_signed(
    repo: Repo,
    mirror: Mirror,
    commits: Sequence[Commit],
    branch: str,
    *,
    exists: bool,
    may_force: Callable[[], Awaitable[bool]] | None,
) -> str:
    """Make the same commits there, oldest first, and return the new head. Raises PushRefused."""
    signed: dict[str, str] = {}
    for commit in commits:
        fields = {
            "tree": await _upload_tree(repo, mirror, commit),
            "parents": [signed.get(parent, parent) for parent in commit.parents],
            "message": commit.message,  # naming an author would leave it unsigned
        }
        signed[commit.sha] = await _create(repo, "commits", fields)
    head = signed[commits[-1].sha]
    try:
        if exists:
            path = f"{repo.path}/git/refs/heads/{quote(branch)}"
            force = may_force is not None and await may_force()
            await repo.client.request("PATCH", path, json={"sha": head, "force": force})
        else:
            fields = {"ref": f"refs/heads/{branch}", "sha": head}
            await repo.client.request("POST", f"{repo.path}/git/refs", json=fields)
    except GitHubError as error:
        if error.status not in (403, 422):
            raise
        raise PushRefused(str(error)) from None
    return head


async def _upload_tree(repo: Repo, mirror: Mirror, commit: Commit) -> str:
    # A merge's other parent is the base branch, from which it differs the least.
    tree = await mirror.tree(commit.parents[-1])
    changes = sorted(await mirror.changes(tree, commit.tree), key=lambda c: c.new is not None)
    entries = iter([await _upload_entry(repo, mirror, change) for change in changes])
    while some := list(islice(entries, ENTRIES_AT_ONCE)):
        tree = await _create(repo, "trees", {"base_tree": tree, "tree": some})
    if tree != commit.tree:
        raise PushRefused("GitHub's copy of the commit differs from the one that was proved.")
    return tree


async def _upload_entry(repo: Repo, mirror: Mirror, change: Change) -> dict[str, str | None]:
    entry = change.new
    if not entry:
        return {"path": change.path, "mode": "100644", "type": "blob", "sha": None}
    is_submodule = entry.mode == "160000"
    if not is_submodule:
        content = base64.b64encode((await mirror.blobs([entry.sha]))[entry.sha]).decode()
        await _create(repo, "blobs", {"content": content, "encoding": "base64"})
    kind = "commit" if is_submodule else "blob"
    return {"path": change.path, "mode": entry.mode, "type": kind, "sha": entry.sha}


async def _create(repo: Repo, kind: str, fields: dict[str, Any]) -> str:
    """An object that nothing refers to is harmless, so this may be repeated."""
    response = await repo.client.request("POST", f"{repo.path}/git/{kind}", json=fields)
    return str(response.json()["sha"])
