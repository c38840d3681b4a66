import pytest
from starlette.responses import HTMLResponse, JSONResponse

from bot.doctor.service import check_service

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
