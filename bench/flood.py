"""Many clients that post signed deliveries over bare sockets, so as to cost next to nothing."""

import asyncio
import hmac
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Answer(NamedTuple):
    accepted: bool
    seconds: float


def flood(
    port: int, secret: str, bodies: Sequence[bytes], count: int, clients: int
) -> list[Answer]:
    """Post `count` `issue_comment` deliveries of `bodies`, with the ids flood-0, flood-1, ..."""
    requests = iter([_request(n, secret, bodies[n % len(bodies)]) for n in range(count)])

    async def together() -> list[list[Answer]]:
        return await asyncio.gather(*(_client(port, requests) for _ in range(clients)))

    return [answer for answers in asyncio.run(together()) for answer in answers]


def _request(number: int, secret: str, body: bytes) -> bytes:
    head = [
        "POST /webhook HTTP/1.1",
        "Host: 127.0.0.1",
        "Connection: close",
        "Content-Type: application/json",
        f"Content-Length: {len(body)}",
        "X-GitHub-Event: issue_comment",
        f"X-GitHub-Delivery: flood-{number}",
        f"X-Hub-Signature-256: sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}",
    ]
    return "\r\n".join([*head, "", ""]).encode() + body


async def _client(port: int, requests: Iterator[bytes]) -> list[Answer]:
    answers = []
    for request in requests:
        began = time.monotonic()
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request)
        response = await reader.read()
        writer.close()
        accepted = response.startswith(b"HTTP/1.1 202") and b'"stored"' in response
        answers.append(Answer(accepted, time.monotonic() - began))
    return answers
