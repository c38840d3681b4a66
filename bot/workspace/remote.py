"""Another repository, at a URL or on this machine, and how git reaches it."""

import asyncio
import base64
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from bot.errors import ReprobotError, UsageError
from bot.redaction import MASK
from bot.text import printable
from bot.workspace.entries import OBJECT_ID
from bot.workspace.git import Finished, Git, GitError, far_end, readable
from sandbox.retry import NO_RETRY, RetryPolicy

TRANSFER_SECONDS = 1_800.0
SILENCE_SECONDS = 120
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://(?P<login>[^/]*@)?")
_NO_SUCH_REF = ("couldn't find remote ref", "not our ref")


_OUTAGE = re.compile(
    r"(error: |HTTP )(5\d\d|429)|Failed to connect|Could not resolve|timed out|early EOF"
    r"|Connection reset|Empty reply"
)


class RemoteDown(GitError):
    """A transient fault of the network or the server."""

    is_transient = True


class PushRefused(ReprobotError):
    """The other side heard the push and said no."""

    code = "push_refused"


@dataclass(frozen=True)
class Remote:
    url: str
    """An HTTP or HTTPS URL, or a local path."""
    token: str | None = field(default=None, repr=False)
    retry: RetryPolicy = field(default=NO_RETRY, compare=False)
    minted_at: datetime | None = field(default=None, compare=False)
    """When the token was made, if it is one of GitHub's installation tokens."""

    def __post_init__(self) -> None:
        if (match := _URL.match(self.url)) and match["login"]:
            raise UsageError(
                "A repository's URL must not hold a user or a password, since other processes "
                "could read it. Clone the repository and give its path."
            )

    @property
    def is_local(self) -> bool:
        return not _URL.match(self.url)


async def fetch(git: Git, remote: Remote, rev: str, into: str, *options: str) -> None:
    """Bring `rev` into the ref `into`, and make our tags the same as the remote's."""
    wanted = await _resolve(remote, rev) if remote.is_local else await _checked(git, rev)
    options = ("--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules", *options)
    refspecs = (f"+{wanted}:{into}", "+refs/tags/*:refs/tags/*")
    done = await _talk(git, remote, ("fetch", *options), refspecs)
    if done.status and any(phrase in done.errors for phrase in _NO_SUCH_REF):
        raise _unknown(remote, rev) if await branches(git, remote, "") else _empty(remote)
    if done.status and "from promisor remote" in done.errors:
        raise UsageError(
            f"{remote.url} is a partial clone, which lacks its older files. "
            "Clone it again without `--filter`; `--depth` is fine."
        )
    _check(done, f"fetch from {remote.url}")


async def fetch_commit(git: Git, remote: Remote, commit: str, into: str) -> None:
    """Bring one commit into the ref `into`, with neither its history nor any tags."""
    options = ("--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head")
    done = await _talk(git, remote, ("fetch", *options), (f"+{commit}:{into}",))
    _check(done, f"fetch from {remote.url}")


async def find(remote: Remote, rev: str) -> tuple[Path, str]:
    """A local source's git folder, and the commit that `rev` names in it."""
    commit = await _resolve(remote, rev)
    found = await _inside(remote, "--path-format=absolute", "--git-common-dir")
    return Path(found.text), commit


async def branches(git: Git, remote: Remote, prefix: str) -> dict[str, str]:
    done = await _talk(git, remote, ("ls-remote", "--heads"))
    _check(done, f"list the branches of {remote.url}")
    lines = (line.partition("\trefs/heads/") for line in done.text.split("\n"))
    return {name: sha for sha, _, name in lines if name and name.startswith(prefix)}


async def push(git: Git, remote: Remote, commit: str, branch: str, replacing: str | None) -> None:
    ref = await _checked(git, f"refs/heads/{branch}")
    lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
    done = await _talk(git, remote, ("push", "--porcelain", *lease), (f"{commit}:{ref}",))
    if refusal := re.search(r"^!\t.*\t(\[(?:remote )?rejected\].*)", done.text, re.MULTILINE):
        said = re.findall(r"^remote: *(.*?) *$", done.errors, re.MULTILINE)
        reason = readable("\n".join([refusal[1], *said]))
        raise PushRefused(f"The push to `{branch}` was refused: {reason}")
    _check(done, f"push to {remote.url}")


async def _talk(
    git: Git, remote: Remote, command: tuple[str, ...], refspecs: tuple[str, ...] = ()
) -> Finished:
    address = remote.url
    if remote.is_local:
        found = await _inside(remote, "--path-format=absolute", "--git-common-dir")
        address = found.text
        command = (*command, far_end("receive-pack" if command[0] == "push" else "upload-pack"))
    done = await git.attempt(
        *command, "--", address, *refspecs, env=_environment(remote), deadline=TRANSFER_SECONDS
    )
    return _without_token(done, remote.token) if remote.token else done


def _environment(remote: Remote) -> dict[str, str]:
    settings = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": str(SILENCE_SECONDS)}
    if remote.token and not remote.is_local:
        settings[f"http.{remote.url}.extraHeader"] = f"Authorization: Basic {_basic(remote.token)}"
        # After a redirect git would go on sending the header, to whichever host it was sent to.
        settings["http.followRedirects"] = "false"
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def _basic(token: str) -> str:
    return base64.b64encode(f"x-access-token:{token}".encode()).decode()


def _without_token(done: Finished, token: str) -> Finished:
    """A server may quote the request in its complaint, and git repeats what the server says."""
    if done.status:
        for secret in (_basic(token), token):
            output = done.output.replace(secret.encode(), MASK.encode())
            done = replace(done, output=output, errors=done.errors.replace(secret, MASK))
    return done


def _check(done: Finished, action: str) -> None:
    if done.status and "could not read Username" in done.errors:
        raise GitError(f"Could not {action}: it needs a token, or did not accept the one given.")
    if done.status:
        kind = RemoteDown if _OUTAGE.search(done.errors) else GitError
        raise kind(f"Could not {action}: {readable(done.errors)}")


async def _checked(git: Git, ref: str) -> str:
    if (
        ref.startswith("-")
        or (await git.attempt("check-ref-format", "--allow-onelevel", ref)).status
    ):
        raise UsageError(f"git does not allow `{printable(ref)}` as the name of a branch or tag.")
    return ref


async def _resolve(remote: Remote, rev: str) -> str:
    # In two steps, since a suffix would become part of the pattern in `:/pattern`.
    verify = ("--verify", "--quiet", "--end-of-options")
    found = await _inside(remote, *verify, rev)
    if not found.status:
        found = await _inside(remote, *verify, f"{found.text}^{{commit}}")
    if not found.status and OBJECT_ID.fullmatch(found.text):
        return found.text
    if (await _inside(remote, "--show-object-format")).text == "sha256":
        raise UsageError(f"{remote.url} uses SHA-256 ids. Only SHA-1 repositories are supported.")
    raise _unknown(remote, rev) if (await _inside(remote, "--all")).text else _empty(remote)


async def _inside(remote: Remote, *args: str) -> Finished:
    """`git rev-parse` in a local source."""
    folder = Path(remote.url)
    if not await asyncio.to_thread(folder.is_dir):
        raise UsageError(f"{remote.url} is not a git repository: there is no such folder.")
    done = await Git(folder).attempt("rev-parse", *args)
    if "not a git repository" in done.errors or "cannot change to" in done.errors:
        raise UsageError(f"{remote.url} is not a git repository. Give the path of a clone.")
    return done


def _unknown(remote: Remote, rev: str) -> UsageError:
    return UsageError(
        f"Unknown revision `{printable(rev)}` in {remote.url}. Give a branch, tag or commit of it."
    )


def _empty(remote: Remote) -> UsageError:
    return UsageError(f"{remote.url} has no commits yet. Commit something first.")
