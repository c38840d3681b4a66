"""Checks that GitHub's deliveries reach the service.

They go by requests to its public URL, by the App's webhook settings and by GitHub's own record.
"""

import hmac
import uuid
from collections.abc import Sequence

from bot.doctor.checkup import Checkup, Diagnosis
from bot.doctor.plain_http import HttpResponse, send_request
from bot.github.api.deliveries import ACCEPTED_STATUS, Attempt
from bot.github.models import Hook
from bot.github.setup import webhook_url
from bot.report.figures import count
from bot.settings import Settings, reveal

_PING = b'{"zen":"reprobot doctor"}'
_NO_RESPONSE = (
    "Nothing could be reached there. Start `reprobot serve`, and check the name, the firewall, "
    "and the tunnel or proxy in front of it."
)
_UNREACHABLE = (
    f"{_NO_RESPONSE} If only this machine cannot reach its own public address, go by "
    "github.deliveries."
)
_NOT_OURS = "REPROBOT_PUBLIC_URL has to lead to `reprobot serve`, with no redirect and no login."
_PAGE = "On the App's settings page,"
_REDELIVER = "Then redeliver one, under Advanced on the App's settings page."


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
    remedy = _remedy_for_status(answer.status) if answer.status in (502, 503, 530) else _NOT_OURS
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
    return _remedy_for_status(status)


async def _post(url: str, secret: str) -> HttpResponse:
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": "ping",
        "X-GitHub-Delivery": f"doctor-{uuid.uuid4()}",
        "X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), _PING, 'sha256').hex()}",
    }
    return await send_request(webhook_url(url), _PING, headers)


def check_hook(hook: Hook | None, public_url: str | None) -> Diagnosis:
    if not hook:
        remedy = f"{_PAGE} make the webhook active, and give its URL and secret."
        return Diagnosis("failed", "The App has no webhook.", remedy)
    wanted = webhook_url(public_url or "https://YOUR-HOST")
    goes = f"GitHub sends deliveries to {hook.url or 'no address'}"
    move = f"{_PAGE} set the webhook's URL to {wanted}"
    if not hook.url:
        return Diagnosis("failed", f"{goes}.", move)
    if public_url and hook.url.partition("?")[0].casefold() != wanted.casefold():
        detail = f"{goes}, but REPROBOT_PUBLIC_URL is {public_url}."
        return Diagnosis("failed", detail, f"{move} or correct the setting.")
    if hook.content_type != "json":
        remedy = "Set `content_type` to `json`, with GitHub's `PATCH /app/hook/config`."
        return Diagnosis("failed", f"{goes} as `{hook.content_type or 'form'}`, not JSON.", remedy)
    if not hook.secret:
        remedy = f"{_PAGE} enter REPROBOT_WEBHOOK_SECRET as the webhook's secret."
        return Diagnosis("failed", f"{goes} unsigned, so each is refused.", remedy)
    if not hook.url.partition("?")[0].endswith("/webhook"):
        return Diagnosis("warning", f"{goes}, which is right only for a relay.", move)
    if hook.insecure_ssl in ("1", 1):
        remedy = f"{_PAGE} enable SSL verification."
        return Diagnosis("warning", f"{goes} without checking its certificate.", remedy)
    return Diagnosis("passed", f"{goes}, signed and as JSON.")


def check_deliveries(latest: Sequence[Attempt]) -> Diagnosis:
    """Diagnose recent deliveries. The newest decides, as older failures may have been fixed."""
    latest = [each for each in latest if not _is_from_set_up(each)]
    if not latest:
        remedy = "Start `reprobot serve`, open an issue in a repository, and run this again."
        return Diagnosis("inconclusive", "GitHub has made no delivery lately.", remedy)
    failures = [each for each in latest if each.status_code != ACCEPTED_STATUS]
    if not failures:
        return Diagnosis("passed", f"The last {_count_deliveries(latest)} reached Reprobot.")
    newest = failures[0]
    detail = (
        f"{len(failures)} of the last {_count_deliveries(latest)} did not get Reprobot's "
        f"{ACCEPTED_STATUS}. The latest of those, `{newest.event}` at "
        f"{newest.delivered_at:%F %R %Z}, got "
        f"{newest.status_code or 'no answer'}: {' '.join((newest.status or '').split())[:200]}."
    )
    if newest is not latest[0]:
        remedy = f"If it happens again: {_delivery_remedy(newest)}"
        return Diagnosis("warning", f"{detail} Those since have arrived.", remedy)
    was_taken = 200 <= newest.status_code < 300
    return Diagnosis(
        "warning" if was_taken else "failed", detail, f"{_delivery_remedy(newest)} {_REDELIVER}"
    )


def _is_from_set_up(attempt: Attempt) -> bool:
    """Check whether a delivery is an expected result of set-up, and so should be ignored.

    Set-up answers the first ping, and the App is installed before `serve` is running.
    """
    if attempt.event == "ping":
        return attempt.status_code == 200
    is_unheard = attempt.status_code == 0 or attempt.status_code >= 502
    return is_unheard and (attempt.event, attempt.action) == ("installation", "created")


def _count_deliveries(attempts: Sequence[Attempt]) -> str:
    return count(len(attempts), "delivery", "deliveries")


def _delivery_remedy(attempt: Attempt) -> str:
    """Return the remedy for a failed delivery, going by its status text before its code.

    GitHub may give a status code of its own to an attempt that got no response.
    """
    said = (attempt.status or "").lower()
    if "timed out" in said or "timeout" in said:
        return _remedy_for_status(504)
    if any(word in said for word in ("certificate", "tls", "ssl")):
        return "GitHub does not trust the address's certificate. Renew it, and send the full chain."
    return _remedy_for_status(0 if "connect" in said else attempt.status_code)


def _remedy_for_status(status: int) -> str:
    """Return the cause and remedy for an HTTP status from the webhook; 0 means no response."""
    match status:
        case 0:
            return _NO_RESPONSE
        case 401:
            return (
                "The secrets differ. Make the App's webhook secret and REPROBOT_WEBHOOK_SECRET the "
                "same, and restart `reprobot serve`."
            )
        case 400:
            return "The body could not be read. The log of `reprobot serve` gives the cause."
        case 403 | 407 | 413:
            return "Something in front of Reprobot rejected it. Let POST /webhook through."
        case 404 | 405:
            return "The address is wrong, or its tunnel has closed. It has to end in /webhook."
        case 408 | 504:
            return "The answer took over GitHub's 10 seconds. Check the load, and the database."
        case 502 | 503 | 530:
            return "A proxy or tunnel answered, but not Reprobot behind it. Start `reprobot serve`."
        case _ if 200 <= status < 300:
            return "Something other than Reprobot answered. Unless that is a relay, fix the URL."
        case _ if 300 <= status < 400:
            return "GitHub follows no redirect. Give the address that it leads to."
    return "Look in the logs of `reprobot serve`, and of any proxy in front of it."
