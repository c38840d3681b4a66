"""Tests of git over HTTP, against git's own server program on loopback."""

import asyncio
import base64
import os
import socket
import subprocess

import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from bot.errors import UsageError
from bot.git import GitError, PushRefused, Remote
from standins.server import serve
from tests.repos import ENV, Repo

pytestmark = pytest.mark.anyio

TOKEN = "canary-token-0123456789"
BASIC = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class Host:
    def __init__(self, root):
        self.root = root
        self.paths = []

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            response = await self.answer(Request(scope, receive))
            await response(scope, receive, send)

    async def answer(self, request):
        path, given = request.url.path, request.headers.get("authorization")
        self.paths.append(path)
        if path.startswith("/moved"):
            return RedirectResponse(str(request.url).replace("moved", "repo"), 301)
        if path.startswith("/tattler"):
            return PlainTextResponse(f"No use: {given}, that is {TOKEN}", 403)
        if given != f"Basic {BASIC}":
            return Response(status_code=401, headers={"WWW-Authenticate": "Basic"})
        env = ENV | {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "REMOTE_USER": "app",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": request.url.query,
            "CONTENT_TYPE": request.headers.get("content-type", ""),
        }
        options = {"input": await request.body(), "env": env, "capture_output": True}
        done = await asyncio.to_thread(subprocess.run, ["git", "http-backend"], **options)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        return Response(body, headers=dict(h.split(": ", 1) for h in head.decode().split("\r\n")))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    host = Host(tmp_path_factory.mktemp("hosted"))
    host.repo = Repo(host.root / "repo", {"a.txt": "one\n"}, branch="rel/#1+a,b")
    host.repo.git("tag", "v1")
    Repo(host.root / "empty")
    with serve(host) as host.url:
        yield host


@pytest.fixture
def silent_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener, Remote(f"http://127.0.0.1:{listener.getsockname()[1]}/repo", TOKEN)


async def test_the_token_opens_the_way_and_is_kept_nowhere(mirror, host, tmp_path, monkeypatch):
    spy = tmp_path / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/argv\nPATH=${{PATH#*:}} exec git "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("GIT_TRACE_CURL", str(tmp_path / "trace"))
    monkeypatch.setenv("GIT_TRACE_REDACT", "0")
    remote = Remote(f"{host.url}/repo", TOKEN)

    head = await mirror.fetch(remote, "refs/heads/rel/#1+a,b")
    await mirror.push(remote, head, "agent/1")

    assert await mirror.branches(remote, "agent/") == {"agent/1": host.repo.git("rev-parse", "v1")}
    assert await mirror.read("v1", "a.txt") == b"one\n"
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert remote.url.encode() in written
    assert TOKEN.encode() not in written
    assert BASIC.encode() not in written
    assert TOKEN not in repr(remote)


async def test_a_refused_push_gives_the_servers_reason(mirror, host):
    hook = host.repo.path / ".git/hooks/update"
    hook.write_text('#!/bin/sh\n[ "$1" != refs/heads/agent/no ] || { echo Not here; exit 1; }\n')
    hook.chmod(0o755)
    remote = Remote(f"{host.url}/repo", TOKEN)
    with pytest.raises(PushRefused, match=r"(?s)agent/no.*hook declined.*Not here"):
        await mirror.push(remote, await mirror.fetch(remote, "HEAD"), "agent/no")


async def test_a_bad_token_ends_in_an_error_and_no_prompt(mirror, host, tmp_path, monkeypatch):
    askpass = tmp_path / "askpass"
    askpass.write_text(f"#!/bin/sh\ntouch {tmp_path}/asked\n")
    askpass.chmod(0o755)
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login x-access-token password {TOKEN}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_ASKPASS", str(askpass))
    monkeypatch.setenv("SSH_ASKPASS", str(askpass))
    for token in ("expired-token", None):
        with pytest.raises(GitError, match="needs a token"):
            await mirror.fetch(Remote(f"{host.url}/repo", token), "HEAD")
    assert not (tmp_path / "asked").exists()


async def test_an_error_that_quotes_the_token_is_masked(mirror, host):
    with pytest.raises(GitError, match=r"No use: Basic \[redacted\], that is \[redacted\]"):
        await mirror.branches(Remote(f"{host.url}/tattler", TOKEN), "")


async def test_the_token_does_not_follow_a_redirect(mirror, host):
    host.paths.clear()
    with pytest.raises(GitError, match="301"):
        await mirror.fetch(Remote(f"{host.url}/moved", TOKEN), "HEAD")
    assert host.paths == ["/moved/info/refs"]


async def test_what_is_not_at_a_url_is_named(mirror, host):
    for name, rev, message in [
        ("repo", "refs/heads/nope", "Unknown revision `refs/heads/nope`"),
        ("repo", "refs/heads/*", "does not allow"),
        ("empty", "refs/heads/main", "no commits"),
    ]:
        with pytest.raises(UsageError, match=message):
            await mirror.fetch(Remote(f"{host.url}/{name}", TOKEN), rev)


def test_a_url_may_not_hold_a_password():
    with pytest.raises(UsageError, match="must not hold") as error:
        Remote(f"https://user:{TOKEN}@example.invalid/repo")
    assert TOKEN not in str(error.value)


async def test_a_silent_server_meets_the_deadline(mirror, silent_server, monkeypatch):
    monkeypatch.setattr("bot.git.remote.TRANSFER_SECONDS", 0.2)
    with pytest.raises(GitError, match="did not finish"):
        await mirror.fetch(silent_server[1], "HEAD")


async def test_a_cancelled_fetch_disconnects_and_frees_the_mirror(mirror, silent_server, host):
    listener, remote = silent_server
    loop = asyncio.get_running_loop()
    fetch = asyncio.create_task(mirror.fetch(remote, "HEAD"))
    connection, _ = await loop.sock_accept(listener)
    fetch.cancel()
    with connection:
        async with asyncio.timeout(20):
            while await loop.sock_recv(connection, 4096):
                pass
            head = await mirror.fetch(Remote(str(host.repo.path)), "HEAD")
    assert fetch.cancelled()
    assert head == host.repo.git("rev-parse", "HEAD")
