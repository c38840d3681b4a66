"""Checks of the running service, made through its public URL."""

import hmac
import uuid

from bot.doctor.checkup import Checkup, Diagnosis
from bot.doctor.github.webhook import remedy_for_status
from bot.doctor.plain_http import HttpResponse, send_request
from bot.github.api.deliveries import ACCEPTED_STATUS
from bot.settings import Settings, reveal

_PING = b'{"zen":"reprobot doctor"}'
_UNREACHABLE = (
    f"{remedy_for_status(0)} If only this machine cannot reach its own public address, go by "
    "github.deliveries."
)
_NOT_OURS = "REPROBOT_PUBLIC_URL has to lead to `reprobot serve`, with no redirect and no login."


async def check_service(checkup: Checkup, settings: Settings) -> None:
    url = settings.public_url
    if not url:
        remedy = "Set REPROBOT_PUBLIC_URL to the address at which GitHub reaches `reprobot serve`."
        checkup.record("service.health", Diagnosis("skipped", "There is no public URL.", remedy))
    elif await checkup.run("service.health", _health(url), _UNREACHABLE):
        await checkup.run("service.ready", _ready(url), _UNREACHABLE)
        await checkup.run("service.ping", _ping(url, reveal(settings.webhook_secret)), _UNREACHABLE)
    else:
        checkup.skip("service.ready", "service.ping", after="service.health")


async def _health(url: str) -> Diagnosis:
    answer = await send_request(f"{url}/healthz")
    if _is_ok(answer):
        return Diagnosis("passed", f"Reprobot answers at {url}.")
    remedy = remedy_for_status(answer.status) if answer.status in (502, 503, 530) else _NOT_OURS
    return Diagnosis("failed", f"{url}/healthz answered {answer}, which is not Reprobot.", remedy)


async def _ready(url: str) -> Diagnosis:
    answer = await send_request(f"{url}/readyz")
    if _is_ok(answer):
        return Diagnosis("passed", "It can reach its database.")
    remedy = "Check the service's REPROBOT_DATABASE_URL, and its log."
    return Diagnosis("failed", f"{url}/readyz answered {answer}.", remedy)


def _is_ok(answer: HttpResponse) -> bool:
    return answer.status == 200 and '"status":"ok"' in answer.text.replace(" ", "")


async def _ping(url: str, secret: str) -> Diagnosis:
    """Check that a signed ping is accepted and a forged one refused. A ping starts no run."""
    if not secret:
        return Diagnosis(
            "skipped", "There is no secret to sign with.", "Set REPROBOT_WEBHOOK_SECRET."
        )
    signed = await _post(url, secret)
    if signed.status != ACCEPTED_STATUS:
        return Diagnosis("failed", f"A signed ping got {signed}.", _ping_remedy(signed.status))
    forged = await _post(url, uuid.uuid4().hex)
    if forged.status != 401:
        return Diagnosis("failed", f"A ping with a wrong signature got {forged}.", _NOT_OURS)
    return Diagnosis("passed", "It takes a ping signed with this secret, and refuses another.")


def _ping_remedy(status: int) -> str:
    if status == 401:
        return "The service has another REPROBOT_WEBHOOK_SECRET. Restart it with this one."
    return remedy_for_status(status)


async def _post(url: str, secret: str) -> HttpResponse:
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": "ping",
        "X-GitHub-Delivery": f"doctor-{uuid.uuid4()}",
        "X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), _PING, 'sha256').hex()}",
    }
    return await send_request(f"{url}/webhook", _PING, headers)
