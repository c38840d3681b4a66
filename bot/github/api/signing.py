"""Pushing through the git data API, which is the only way to have GitHub sign a commit."""

import base64
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import quote

from bot.git import Change, Mirror, PushRefused
from bot.git.entries import SUBMODULE
from bot.git.merge import Commit
from bot.github.api.repository import Repo
from bot.github.transport import GitHubError

ENTRIES_AT_ONCE = 100

_TRANSIENT = re.compile(
    # An object that was just made has not reached every server, or the check of workflows was slow.
    r"(Object|SHA) does not exist|is not a valid (blob|tree)|Unable to determine if workflow"
    r"|with 409: (?!.*rule violations)",
    re.DOTALL,
)


async def push_signed(
    repo: Repo,
    mirror: Mirror,
    commits: Sequence[Commit],
    branch: str,
    *,
    was: str | None,
    read_head: Callable[[], Awaitable[str | None]],
) -> str:
    """Recreate the commits on GitHub, oldest first, and return the branch's new head.

    `was` is the expected current head, and `read_head` fetches the real one. Raises PushRefused.
    """
    signed: dict[str, str] = {}
    for commit in commits:
        fields = {
            "tree": await _upload_tree(repo, mirror, commit),
            "parents": [signed.get(parent, parent) for parent in commit.parents],
            "message": commit.message,  # naming an author would leave it unsigned
        }
        signed[commit.sha] = await _create(repo, "commits", fields)
    head = signed[commits[-1].sha]

    async def move_branch() -> None:
        # The API has no force-with-lease, and an earlier attempt may have worked, so check first.
        now = await read_head()
        if now != was:
            if now and await mirror.is_ancestor(head, now):
                return
            raise PushRefused(f"Someone else has changed `{branch}`.")
        if was:
            update = {"sha": head, "force": was != commits[0].parents[0]}
            await _send(repo, "PATCH", f"refs/heads/{quote(branch)}", update)
        else:
            await _send(repo, "POST", "refs", {"ref": f"refs/heads/{branch}", "sha": head})

    try:
        await repo.client.retrying(move_branch)
    except GitHubError as error:
        if error.is_transient or error.status not in (403, 409, 422):
            raise
        raise PushRefused(str(error)) from None
    await read_head()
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
    is_submodule = entry.mode == SUBMODULE
    if not is_submodule:
        content = base64.b64encode((await mirror.blobs([entry.sha]))[entry.sha]).decode()
        await _create(repo, "blobs", {"content": content, "encoding": "base64"})
    kind = "commit" if is_submodule else "blob"
    return {"path": change.path, "mode": entry.mode, "type": kind, "sha": entry.sha}


async def _create(repo: Repo, kind: str, fields: dict[str, Any]) -> str:
    """Create a git object and return its sha. Retries are safe: a stray object is harmless."""
    return str((await repo.client.retrying(partial(_send, repo, "POST", kind, fields)))["sha"])


async def _send(repo: Repo, method: str, path: str, fields: dict[str, Any]) -> Any:
    try:
        return (await repo.client.request(method, f"{repo.path}/git/{path}", json=fields)).json()
    except GitHubError as error:
        error.is_transient |= bool(_TRANSIENT.search(str(error)))
        raise
