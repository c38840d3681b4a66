from datetime import UTC, datetime

import pytest
from starlette.responses import HTMLResponse, JSONResponse

from bot.doctor.service import check_deliveries, check_hook, check_service
from bot.github.api.deliveries import Attempt
from bot.github.models import Hook

pytestmark = pytest.mark.anyio


async def test_nothing_there_fails(checkup, configure, dead_url):
    await check_service(checkup, configure(REPROBOT_PUBLIC_URL=dead_url))

    assert "reprobot serve" in checkup.said("service.health", "failed")


async def test_a_page_that_answers_200_to_everything_is_not_the_service(
    checkup, configure, answering
):
    url = answering(lambda _: HTMLResponse("It works!" * 100_000))

    await check_service(checkup, configure(REPROBOT_PUBLIC_URL=url))

    assert "not Reprobot" in checkup.said("service.health", "failed")


@pytest.mark.parametrize(("ping", "words"), [(401, "another REPROBOT_WEBHOOK"), (202, "wrong sig")])
async def test_a_ping_has_to_be_taken_for_its_signature(checkup, configure, answering, ping, words):
    codes = {"/healthz": 200, "/readyz": 503, "/webhook": ping}
    url = answering(lambda request: JSONResponse({"status": "ok"}, codes[request.url.path]))

    await check_service(checkup, configure(REPROBOT_PUBLIC_URL=url, REPROBOT_WEBHOOK_SECRET="s"))

    assert "503" in checkup.said("service.ready", "failed")
    assert words in checkup.said("service.ping", "failed")


def attempt(code, said="", event="issues"):
    what = {"id": 1, "guid": "g", "event": event, "action": "created"}
    return Attempt(**what, delivered_at=datetime.now(UTC), status_code=code, status=said)


@pytest.mark.parametrize(
    ("latest", "status", "words"),
    [
        ([], "inconclusive", "open an issue"),
        ([attempt(503, event="installation"), attempt(200, event="ping")], "inconclusive", "Start"),
        ([attempt(401), attempt(202)], "failed", "secrets differ"),
        ([attempt(202), attempt(401)], "warning", "secrets differ"),
        ([attempt(404)], "failed", "end in /webhook"),
        ([attempt(0, "timed out")], "failed", "10 seconds"),
        ([attempt(502, "failed to connect to host")], "failed", "Nothing could be reached"),
        ([attempt(502, "Invalid HTTP Response: 502")], "failed", "A proxy or tunnel answered"),
        ([attempt(308)], "failed", "no redirect"),
        ([attempt(200, "OK")], "warning", "relay"),
    ],
)
def test_a_failed_delivery_is_explained(latest, status, words):
    found = check_deliveries(latest)
    assert (found.status, words in found.remedy) == (status, True)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, "passed"),
        ({"url": ""}, "failed"),
        ({"content_type": "form"}, "failed"),
        ({"secret": None}, "failed"),
        ({"insecure_ssl": 1}, "warning"),
        ({"url": "https://bot.example/"}, "warning"),
    ],
)
def test_the_webhook_has_to_be_signed_json(change, status):
    good = {"url": "https://bot.example/webhook", "content_type": "json", "secret": "***"}
    assert check_hook(Hook(**good | change), None).status == status
