"""Signed webhook deliveries from a background thread, as unreliable as a test asks for."""

import hmac
import itertools
import json
import random
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

from standins.github.refusal import Json

UNREACHABLE = 0
TIMEOUT_SECONDS = 10


@dataclass(eq=False)
class Delivery:
    """One webhook delivery attempt. `status` is None while pending, and 0 if it got no response."""

    id: int
    guid: str
    event: str
    payload: Json = field(repr=False)
    redelivery: bool = False
    status: int | None = None
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    response: str = ""
    delivered_at: datetime | None = None
    duration: float = 0

    @property
    def action(self) -> str | None:
        return self.payload.get("action")

    @property
    def kind(self) -> str:
        """The event and its action, such as `issues.labeled` or `push`."""
        return f"{self.event}.{self.action}" if self.action else self.event

    @property
    def body(self) -> bytes:
        return json.dumps(self.payload, ensure_ascii=False, separators=(",", ":")).encode()


@dataclass
class DeliveryFault:
    kind: str
    times: int | None
    chance: float


class Webhooks:
    """The delivery queue. `kind` is a glob for `Delivery.kind`; `times=None` means no limit."""

    def __init__(self, target: Callable[[], tuple[str | None, str]], app_id: int) -> None:
        self.deliveries: list[Delivery] = []
        self._target = target
        self.app_id = app_id
        self._ids = itertools.count(2**61 + 1)  # too big for a float or a 32-bit column
        self._queue: list[Delivery] = []
        self._sending = self._holding = self._closed = False
        self._drops: list[DeliveryFault] = []
        self._duplicates: list[DeliveryFault] = []
        self._reorders: list[DeliveryFault] = []
        self._random = random.Random(0)
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="github-webhooks", daemon=True)
        self._thread.start()

    @property
    def held(self) -> list[Delivery]:
        with self._changed:
            return list(self._queue)

    def hold(self) -> None:
        """Pause deliveries until `release`."""
        with self._changed:
            self._holding = True

    def release(self, first: Iterable[Delivery] = ()) -> None:
        """Resume sending, with `first` at the front, as in `release(reversed(webhooks.held))`."""
        with self._changed:
            waiting = [delivery for delivery in first if delivery in self._queue]
            self._queue = list(dict.fromkeys([*waiting, *self._queue]))
            self._holding = False
            self._changed.notify_all()

    def drop(self, kind: str = "*", *, times: int | None = 1, chance: float = 1) -> None:
        """Make upcoming deliveries fail without reaching the App. They can be redelivered."""
        self._drops.append(DeliveryFault(kind, times, chance))

    def duplicate(self, kind: str = "*", *, times: int | None = 1, chance: float = 1) -> None:
        self._duplicates.append(DeliveryFault(kind, times, chance))

    def reorder(self, kind: str = "*", *, times: int | None = 1, chance: float = 1) -> None:
        """Put upcoming deliveries at the front of the queue."""
        self._reorders.append(DeliveryFault(kind, times, chance))

    def seed(self, seed: int) -> None:
        self._random.seed(seed)

    def redeliver(self, delivery: Delivery) -> Delivery:
        with self._changed:
            again = self._record(delivery.guid, delivery.event, delivery.payload, redelivery=True)
            self._queue.append(again)
            self._changed.notify_all()
            return again

    def wait(self, timeout: float = 30) -> list[Delivery]:
        """Block until the queue is empty or paused, and return every delivery so far."""
        with self._changed:
            if not self._changed.wait_for(lambda: not (self._sending or self._can_send()), timeout):
                raise TimeoutError(f"Webhooks were still being sent after {timeout} s.")
            return list(self.deliveries)

    def send(self, event: str, payload: Json) -> Delivery:
        with self._changed:
            delivery = self._record(str(uuid.uuid4()), event, payload)
            if self._draw_fault(self._drops, delivery):
                delivery.delivered_at, delivery.status = datetime.now(UTC), UNREACHABLE
                return delivery
            overtakes = self._draw_fault(self._reorders, delivery)
            self._queue.insert(0 if overtakes else len(self._queue), delivery)
            if self._draw_fault(self._duplicates, delivery):
                self._queue.append(self._record(delivery.guid, event, payload))
            self._changed.notify_all()
            return delivery

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join(TIMEOUT_SECONDS)

    def _record(self, guid: str, event: str, payload: Json, redelivery: bool = False) -> Delivery:
        self.deliveries.append(Delivery(next(self._ids), guid, event, payload, redelivery))
        return self.deliveries[-1]

    def _draw_fault(self, mishaps: list[DeliveryFault], delivery: Delivery) -> bool:
        for mishap in mishaps:
            applies = mishap.times != 0 and fnmatchcase(delivery.kind, mishap.kind)
            if applies and self._random.random() < mishap.chance:
                mishap.times = None if mishap.times is None else mishap.times - 1
                return True
        return False

    def _can_send(self) -> bool:
        return bool(self._queue) and not self._holding

    def _run(self) -> None:
        while True:
            with self._changed:
                self._sending = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._closed or self._can_send())
                if self._closed:
                    return
                delivery, self._sending = self._queue.pop(0), True
            self._deliver(delivery)

    def _deliver(self, delivery: Delivery) -> None:
        url, secret = self._target()
        body, started = delivery.body, time.monotonic()
        delivery.headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/stand-in",
            "X-GitHub-Delivery": delivery.guid,
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Hook-Installation-Target-ID": str(self.app_id),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            "X-Hub-Signature": "sha1=" + hmac.digest(secret.encode(), body, "sha1").hex(),
            "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
        }
        status, delivery.response = _post(url, body, delivery.headers)
        delivery.delivered_at, delivery.duration = datetime.now(UTC), time.monotonic() - started
        delivery.status = status


def _post(url: str | None, body: bytes, headers: dict[str, str]) -> tuple[int, str]:
    if url is None:
        return UNREACHABLE, "No webhook_url is set."
    target = urlsplit(url)
    if target.hostname not in ("127.0.0.1", "::1", "localhost"):
        return UNREACHABLE, "The stand-in reaches only loopback. Add this address to `tunnels`."
    try:
        with closing(HTTPConnection(target.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("POST", target.path or "/", body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode(errors="replace")
    except (OSError, HTTPException) as error:
        return UNREACHABLE, str(error)
