"""Fetching from and pushing to another repository, at a URL or on this machine.

Each function makes one attempt. `Mirror` does the retrying.
"""

import asyncio
import base64
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar

from bot.errors import ReprobotError, UsageError
from bot.git.entries import OBJECT_ID
from bot.git.process import Git, GitError, GitResult, GitTimeout, local_transport_option, readable
from bot.lease import require_lease
from bot.redaction import MASK
from bot.text import printable
from sandbox.retry import NO_RETRY, RetryPolicy

T = TypeVar("T")

TRANSFER_SECONDS = 1_800.0
SILENCE_SECONDS = 120
NEW_TOKEN_SECONDS = 10.0
"""How long a new token may take to reach all of GitHub's servers."""
_TOKEN_LIFE = timedelta(minutes=59)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://(?P<login>[^/]*@)?")
_NO_SUCH_REF = ("couldn't find remote ref", "not our ref")
_OUTAGE = re.compile(
    r"(error: |HTTP )(5\d\d|408|429)|Failed to connect|Couldn't connect|Could not resolve"
    r"|timed out|too slow|Connection reset|Empty reply|(Recv|Send) failure|transfer closed"
    r"|RPC failed; curl|HTTP/2 stream|non-properly terminated|SSL_ERROR_SYSCALL|unexpected eof"
    r"|early EOF|unexpected disconnect|bytes of \w+( header)? (are still expected|were received)"
    r"|remote: Internal Server Error|CONNECT tunnel failed, response 5"
)
_DENIED = re.compile(
    r"(error: |HTTP )40[134]|could not read Username|Authentication failed"
    r"|repository '.*' not found"
)
_CLIENT_ERROR = re.compile(r"HTTP 4(?!08|29)\d\d")  # git then also reports a lost connection
_WORKFLOW_TIMEOUT = "Unable to determine if workflow can be created or updated"
_SERVER_FAULT = re.compile(
    r"\[remote failure\]|\[remote rejected\] \((failure|failed|Internal Server Error"
    rf"|Service Unavailable|Bad Gateway|Gateway Time-?out|{_WORKFLOW_TIMEOUT}.*)\)"
)


class RemoteDown(GitError):
    """A transient network or server error."""

    is_transient = True


class TokenExpired(GitError):
    """The token has expired. Retrying needs a new one, so is left to the Remote's creator."""

    is_transient = True


class PushRefused(ReprobotError):
    """The remote received the push and rejected it."""

    code = "push_refused"


@dataclass(frozen=True)
class Remote:
    url: str
    """An HTTP or HTTPS URL, or a local path."""
    token: str | None = field(default=None, repr=False)
    retry: RetryPolicy = field(default=NO_RETRY, compare=False)
    minted_at: datetime | None = field(default=None, compare=False)
    """When the token was created, if it is a GitHub installation token."""

    def __post_init__(self) -> None:
        if (match := _URL.match(self.url)) and match["login"]:
            raise UsageError(
                "A repository's URL must not hold a user or a password, since other processes "
                "could read it. Clone the repository and give its path."
            )

    @property
    def is_local(self) -> bool:
        return not _URL.match(self.url)

    @property
    def token_age(self) -> timedelta | None:
        return datetime.now(UTC) - self.minted_at if self.minted_at else None

    async def retrying(self, what: str, attempt: Callable[[], Awaitable[T]]) -> T:
        """Call `attempt`, retrying by the retry policy while it raises RemoteDown."""

        async def with_lease() -> T:
            await require_lease()
            return await attempt()

        return await self.retry.call(
            with_lease,
            what=f"{what} {self.url}",
            is_transient=lambda error: isinstance(error, RemoteDown),
        )


def access_error_type(token_age: timedelta | None) -> type[GitError]:
    """Return the error for a 401, 403 or 404, given the token's age when it was sent."""
    if token_age is not None and token_age.total_seconds() < NEW_TOKEN_SECONDS:
        return RemoteDown
    return TokenExpired if token_age is not None and token_age > _TOKEN_LIFE else GitError


async def fetch(git: Git, remote: Remote, rev: str, into: str, *options: str) -> None:
    """Fetch `rev` into the ref `into`, and sync our tags with the remote's."""
    wanted = await resolve(remote, rev) if remote.is_local else await _validated_ref(git, rev)
    options = ("--quiet", "--prune", "--no-write-fetch-head", "--no-recurse-submodules", *options)
    refspecs = (f"+{wanted}:{into}", "+refs/tags/*:refs/tags/*")
    age = remote.token_age
    done = await _run_remote(git, remote, ("fetch", *options), refspecs)
    if done.status and any(phrase in done.errors for phrase in _NO_SUCH_REF):
        raise _not_found(remote, rev, has_commits=bool(await branches(git, remote, "")))
    if done.status and "from promisor remote" in done.errors:
        raise UsageError(
            f"{remote.url} is a partial clone, which lacks its older files. "
            "Clone it again without `--filter`; `--depth` is fine."
        )
    if done.status and remote.is_local and "corruption on the remote side" in done.errors:
        raise UsageError(f"{remote.url} is damaged. Clone it again.\n{readable(done.errors)}")
    _raise_if_failed(done, f"fetch from {remote.url}", age)


async def fetch_commit(git: Git, remote: Remote, commit: str, into: str) -> None:
    """Fetch one commit into the ref `into`, without its history or any tags."""
    options = ("--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head")
    age = remote.token_age
    done = await _run_remote(git, remote, ("fetch", *options), (f"+{commit}:{into}",))
    _raise_if_failed(done, f"fetch from {remote.url}", age)


async def git_folder(remote: Remote) -> Path:
    """Return a local source's git folder."""
    found = await _rev_parse(remote, "--path-format=absolute", "--git-common-dir")
    return Path(found.text)


async def branches(git: Git, remote: Remote, prefix: str) -> dict[str, str]:
    age = remote.token_age
    done = await _run_remote(git, remote, ("ls-remote", "--heads"))
    _raise_if_failed(done, f"list the branches of {remote.url}", age)
    lines = (line.partition("\trefs/heads/") for line in done.text.split("\n"))
    return {name: sha for sha, _, name in lines if name and name.startswith(prefix)}


async def push(git: Git, remote: Remote, commit: str, branch: str, replacing: str | None) -> None:
    ref = await _validated_ref(git, f"refs/heads/{branch}")
    lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
    age = remote.token_age
    done = await _run_remote(git, remote, ("push", "--porcelain", *lease), (f"{commit}:{ref}",))
    if refusal := re.search(r"^!\t.*\t(\[[a-z ]+\].*)", done.text, re.MULTILINE):
        said = re.findall(r"^remote: *(.*?) *$", done.errors, re.MULTILINE)
        reason = readable("\n".join([refusal[1], *said]))
        if _WORKFLOW_TIMEOUT in reason:
            reason += "\nIn a repository with very many branches and tags this can last."
        if _SERVER_FAULT.match(refusal[1]):
            raise RemoteDown(f"The server failed on the push to `{branch}`: {reason}")
        raise PushRefused(f"The push to `{branch}` was refused: {reason}")
    _raise_if_failed(done, f"push to {remote.url}", age)


async def _run_remote(
    git: Git, remote: Remote, command: tuple[str, ...], refspecs: tuple[str, ...] = ()
) -> GitResult:
    """Run a git command against the remote. A timeout raises RemoteDown."""
    address = remote.url
    if remote.is_local:
        address = str(await git_folder(remote))
        program = "receive-pack" if command[0] == "push" else "upload-pack"
        command = (*command, local_transport_option(program))
    try:
        done = await git.attempt(
            *command, "--", address, *refspecs, env=_environment(remote), deadline=TRANSFER_SECONDS
        )
    except GitTimeout as error:
        raise RemoteDown(str(error)) from None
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


def _without_token(done: GitResult, token: str) -> GitResult:
    """Redact the token from a failed command's output, as a server may echo the request."""
    if done.status:
        for secret in (_basic(token), token):
            output = done.output.replace(secret.encode(), MASK.encode())
            done = replace(done, output=output, errors=done.errors.replace(secret, MASK))
    return done


def _raise_if_failed(done: GitResult, action: str, token_age: timedelta | None) -> None:
    if not done.status:
        return
    cause = readable(done.errors)
    if "could not read Username" in cause:
        cause = "it needs a token, or did not accept the one given."
    if _DENIED.search(done.errors):
        raise access_error_type(token_age)(f"Could not {action}: {cause}")
    is_outage = _OUTAGE.search(done.errors) and not _CLIENT_ERROR.search(done.errors)
    raise (RemoteDown if is_outage else GitError)(f"Could not {action}: {cause}")


async def _validated_ref(git: Git, ref: str) -> str:
    if (
        ref.startswith("-")
        or (await git.attempt("check-ref-format", "--allow-onelevel", ref)).status
    ):
        raise UsageError(f"git does not allow `{printable(ref)}` as the name of a branch or tag.")
    return ref


async def resolve(remote: Remote, rev: str) -> str:
    """Return the commit that `rev` names in a local source."""
    # In two steps, since a suffix would become part of the pattern in `:/pattern`.
    verify = ("--verify", "--quiet", "--end-of-options")
    found = await _rev_parse(remote, *verify, rev)
    if not found.status:
        found = await _rev_parse(remote, *verify, f"{found.text}^{{commit}}")
    if not found.status and OBJECT_ID.fullmatch(found.text):
        return found.text
    if (await _rev_parse(remote, "--show-object-format")).text == "sha256":
        raise UsageError(f"{remote.url} uses SHA-256 ids. Only SHA-1 repositories are supported.")
    raise _not_found(remote, rev, has_commits=bool((await _rev_parse(remote, "--all")).text))


async def _rev_parse(remote: Remote, *args: str) -> GitResult:
    """Run `git rev-parse` in a local source."""
    folder = Path(remote.url)
    if not await asyncio.to_thread(folder.is_dir):
        raise UsageError(f"{remote.url} is not a git repository: there is no such folder.")
    done = await Git(folder).attempt("rev-parse", *args)
    if "not a git repository" in done.errors or "cannot change to" in done.errors:
        raise UsageError(f"{remote.url} is not a git repository. Give the path of a clone.")
    return done


def _not_found(remote: Remote, rev: str, *, has_commits: bool) -> UsageError:
    if not has_commits:
        return UsageError(f"{remote.url} has no commits yet. Commit something first.")
    return UsageError(
        f"Unknown revision `{printable(rev)}` in {remote.url}. Give a branch, tag or commit of it."
    )
