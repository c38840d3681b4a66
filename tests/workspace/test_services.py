"""Tests of services, using small shell programs. test_django.py covers PostgreSQL."""

import os
import re

import pytest

from bot.config import Service
from bot.domain.events import CommandRan
from bot.workspace import Recipe, services
from tests.repos import Repo
from tests.sandbox.support import eventually
from tests.workspace.providers import shell

pytestmark = pytest.mark.anyio


@pytest.fixture
def having(prepare, tmp_path):
    def having(*given, **recipe):
        repo = Repo(tmp_path / "repo", {"README.md": "# shop\n"})
        return prepare(repo, Recipe(services=tuple(Service(**each) for each in given), **recipe))

    return having


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def test_each_tree_has_a_service_of_its_own_with_fresh_data(having, journal):
    server = {
        "start": 'echo "$GREETING" >>"$SERVICE_DATA/rows"; sleep 0.3\n'
        'echo $$ >"$SERVICE_DATA/pid"; ln -s "$SERVICE_DATA" ~/db; exec sleep 600  # a comment',
        "ready": 'test -e ~/db && kill -0 "$(cat "$SERVICE_DATA/pid")"',
    }
    loader = {"start": "echo loaded >>~/db/rows; touch state; echo done"}
    workspace = await having(
        server, loader, env={"GREETING": "it's $(up)"}, build=("echo built >>~/db/rows",)
    )

    for _ in range(2):
        async with workspace.checkout() as checkout:
            assert await checkout.build() is None
            assert await shell(checkout, "cat ~/db/rows") == "it's $(up)\nloaded\nbuilt"
            assert (await checkout.capture([])).untracked == ()
            pid, data = (await shell(checkout, "cat ~/db/pid; readlink ~/db")).splitlines()
            assert is_running(int(pid))
        await eventually(lambda pid=pid: not is_running(int(pid)))
        assert not os.path.exists(data)  # noqa: ASYNC240

    started = [each for each in journal.view.all(CommandRan) if each.purpose == "service"]
    assert [(each.command, each.output) for each in started] == 2 * [
        (server["start"], ""),
        (loader["start"], "done\n"),
    ]


@pytest.mark.parametrize(
    ("service", "expected"),
    [
        ({"start": "echo no room; false; sleep 600", "ready": "false"}, "exited with 1.*no room"),
        ({"start": "sleep 600", "ready": "echo refused; false"}, "not ready in 0.5 s .*: refused"),
        ({"start": "sleep 600"}, "keeps running needs `ready`"),
        ({"start": "touch ~/built", "ready": "true"}, "before it is started"),
    ],
)
async def test_a_service_that_does_not_come_up_is_named_and_nothing_is_built(
    having, monkeypatch, service, expected
):
    if service["start"] == "sleep 600":
        monkeypatch.setattr(services, "READY_SECONDS", 0.5)
    workspace = await having(service, build=("touch ~/built",))

    async with workspace.checkout() as checkout:
        failure = await checkout.build()
        await shell(checkout, "test ! -e ~/built")

    assert failure.exit_code
    assert failure.output.startswith(f"The service `{service['start']}` ")
    assert re.search(expected, failure.output, re.DOTALL)
