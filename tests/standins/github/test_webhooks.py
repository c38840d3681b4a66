import json

import httpx
import pytest
from githubkit.webhooks import verify
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from standins import server
from standins.github import serve
from tests.standins.github.test_api import Scene


class Receiver:
    def __init__(self):
        self.received, self.status = [], 202

    async def receive(self, request):
        self.received.append((request.headers, await request.body()))
        return Response(status_code=self.status)

    @property
    def titles(self):
        return [json.loads(body)["issue"]["title"] for _, body in self.received]


@pytest.fixture(scope="module")
def listening():
    receiver = Receiver()
    with server.serve(
        Starlette(routes=[Route("/hook", receiver.receive, methods=["POST"])])
    ) as url:
        yield receiver, f"{url}/hook"


@pytest.fixture
def receiver(listening):
    listening[0].__init__()
    return listening[0]


@pytest.fixture
def api(listening, receiver, tmp_path):
    with (
        serve(tmp_path, permissions={"issues": "write"}, events=["issues"]) as github,
        httpx.Client(base_url=github.url, trust_env=False, verify=False) as http,
    ):
        github.webhook_url = listening[1]
        yield Scene(github, http)


def open_issues(api, titles):
    for title in titles:
        api.repo.open_issue("stranger", title, None)


def test_only_subscribed_events_are_sent_and_they_are_signed(api, receiver):
    api.repo.open_issue("stranger", "Größe 🐛", None).comment("stranger", "Unheard")
    api.github.create_repo("other/repo", {}, installed=False).open_issue("stranger", "Too", None)
    [delivery] = api.new_deliveries()
    [(headers, body)] = receiver.received
    assert verify(api.github.webhook_secret, body, headers["x-hub-signature-256"])
    assert (headers["x-github-event"], headers["x-github-delivery"]) == ("issues", delivery.guid)
    assert json.loads(body)["installation"]["id"] == api.repo.installation.id
    assert delivery.status == 202


def test_deliveries_can_be_held_reordered_dropped_and_duplicated(api, receiver):
    webhooks = api.github.webhooks
    webhooks.hold()
    open_issues(api, "abc")
    assert [delivery.status for delivery in webhooks.wait()] == [None] * 3
    webhooks.release(reversed(webhooks.held))
    webhooks.wait()
    webhooks.hold()
    webhooks.drop("issues.closed")
    webhooks.drop("issues.opened")
    webhooks.duplicate()
    open_issues(api, "de")
    webhooks.reorder()
    open_issues(api, "f")
    webhooks.release()
    dropped, original, copy = webhooks.wait()[3:6]
    assert receiver.titles == list("cbafee")
    assert (dropped.status, copy.guid) == (0, original.guid)


def test_failed_deliveries_are_listed_and_sent_again_only_on_request(api, receiver):
    receiver.status = 500
    api.github.webhooks.drop()
    open_issues(api, "ab")
    dropped, failed = api.new_deliveries()
    first = api.as_app("GET /app/hook/deliveries?per_page=1")
    second = api.as_app(f"GET {first.links['next']['url']}")
    assert [each["status_code"] for each in first.json() + second.json()] == [500, 0]
    assert "next" not in second.links
    failures = api.as_app("GET /app/hook/deliveries?status=failure").json()
    assert [each["id"] for each in failures] == [failed.id]
    receiver.status = 202
    api.as_app(f"POST /app/hook/deliveries/{dropped.id}/attempts")
    [again] = api.new_deliveries()
    assert (again.guid, again.redelivery, again.status) == (dropped.guid, True, 202)
    assert receiver.titles == ["b", "a"]


def test_a_delivery_to_a_stopped_server_fails_and_later_ones_continue(api, listening):
    with server.serve(Starlette()) as api.github.webhook_url:
        pass
    open_issues(api, "a")
    api.github.webhooks.wait()
    api.github.webhook_url = listening[1]
    open_issues(api, "b")
    assert [delivery.status for delivery in api.new_deliveries()] == [0, 202]
