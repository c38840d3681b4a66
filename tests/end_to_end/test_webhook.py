import hmac
import json
import socket

import httpx
import pytest


def post(world, body, event="issues", **headers):
    digest = hmac.digest(world.github.webhook_secret.encode(), body, "sha256").hex()
    headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={digest}"} | headers
    headers = {name: value for name, value in headers.items() if value is not None}
    return httpx.post(world.github.webhook_url, content=body, headers=headers)


@pytest.mark.parametrize("signature", [None, "", "sha256=" + "0" * 64, "sha256=é".encode()])
def test_a_bad_or_missing_signature_is_401(world, signature):
    assert post(world, b"{}", **{"X-Hub-Signature-256": signature}).status_code == 401


def test_a_sha1_signature_is_not_enough(world):
    sha1 = "sha1=" + hmac.digest(world.github.webhook_secret.encode(), b"{}", "sha1").hex()
    headers = {"X-Hub-Signature": sha1, "X-Hub-Signature-256": sha1}
    assert post(world, b"{}", **headers).status_code == 401


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff",
        b"[" * 100_000,
        b'{"action": "labeled", "installation": {"id": 1}}',
    ],
    ids=["empty", "cut", "list", "binary", "deep", "incomplete"],
)
def test_malformed_json_is_400(world, body):
    assert post(world, body).status_code == 400


@pytest.mark.parametrize(("event", "action"), [("ping", None), ("issues", "pinned"), ("", [])])
def test_an_event_that_we_do_not_handle_is_202_and_no_work(world, event, action):
    response = post(world, json.dumps({"action": action}).encode(), event)
    assert (response.status_code, response.json()) == (202, {"status": "ignored"})


def test_a_body_declared_too_large_is_413_before_it_is_sent(world):
    with socket.create_connection(("127.0.0.1", httpx.URL(world.service.url).port), 10) as peer:
        peer.sendall(b"POST /webhook HTTP/1.1\r\nHost: x\r\nContent-Length: 26214401\r\n\r\n")
        assert peer.recv(100).startswith(b"HTTP/1.1 413")


def test_a_body_that_turns_out_too_large_is_413(world):
    chunks = (b" " * 2**20 for _ in range(26))
    assert httpx.post(world.github.webhook_url, content=chunks, timeout=30).status_code == 413
