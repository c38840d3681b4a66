"""Tests that a label becomes a pull request in each real sandbox, with no secret leaked."""

import base64
import threading
from contextlib import ExitStack

import pytest
from starlette.responses import PlainTextResponse

import standins.e2b
from standins import sample
from standins.claude import call, last_results
from standins.server import serve
from tests.world import git, open_world

NO_OBJECTION = call("report", findings=[])
SPY = """
env; cat /proc/*/environ /proc/*/cmdline 2>/dev/null | tr '\\0' '\\n' | sort -u
git config --list; cat {data}/../app.pem; ls {data}
"""


@pytest.fixture(params=["local", pytest.param("e2b", marks=pytest.mark.slow)])
def confined(request, tmp_path):
    with ExitStack() as stack:
        settings = {"REPROBOT_SANDBOX": request.param}
        e2b = None
        if request.param == "e2b":
            e2b = stack.enter_context(standins.e2b.serve(tmp_path / "e2b"))
            settings |= {
                "E2B_API_KEY": e2b.api_key,
                "E2B_API_URL": e2b.url,
                "E2B_SANDBOX_URL": e2b.url,
            }
        yield stack.enter_context(open_world(tmp_path, **settings)), e2b


@pytest.mark.timeout(600)
def test_a_bug_a_feature_and_missing_tests_each_become_a_pull_request(confined, tmp_path):
    world, e2b = confined
    repo = world.repo(sample.files())

    _fix_the_bug(world, repo)
    _add_the_feature(world, repo)
    _add_tests_while_spying(world, repo, e2b, tmp_path)

    assert world.claude.refused == []
    assert all("raw" not in line for line in world.service.log)
    in_runs = [line for line in world.service.log if line["event"] in ("command ran", "finished")]
    assert all(line["delivery"] and line["run"] for line in in_runs)
    for paid_once in ("set-up", "tests on base"):
        assert len({line["run"] for line in in_runs if line.get("purpose") == paid_once}) == 1
    if e2b:
        assert not e2b.running


def _fix_the_bug(world, repo):
    script = sample.fix_script()
    go_on = threading.Event()
    script[2] = script[2].after(go_on)
    issue = world.label(repo, script, sample.TITLE, sample.BODY)
    world.until(lambda: issue.comments and "- [ ] Round to whole seconds" in issue.comments[0].body)
    go_on.set()

    assert world.finished() == "proved"
    (pull,) = repo.pulls
    (status,) = issue.comments
    assert [reaction.content for reaction in issue.reactions] == ["eyes"]
    assert f"/pull/{pull.number}" in status.body
    assert (pull.draft, pull.base, pull.head[:8]) == (False, "main", "agent/1-")
    test, fix = git(repo, "rev-list", "--reverse", f"main..{pull.head}").split()
    assert git(repo, "diff", "--name-only", "main", test) == sample.TESTS
    assert git(repo, "diff", "--name-only", test, fix) == sample.SOURCE
    for part in (
        "Fixes #1.",
        "✅ Proved",
        "test_rounding_carries",
        "1m 60s",
        test[:7],
        "- [x] Round",
    ):
        assert part in pull.body
    assert "git diff --color src" in pull.body


def _add_the_feature(world, repo):
    test = "from stopwatch import hours\n\n\ndef test_hours():\n    assert hours(5400) == 1.5\n"
    feature = "\n\ndef hours(seconds):\n    return seconds / 3600\n"
    script = [
        call("plan", steps=["`hours(5400)` is 1.5"])
        + call("write", path="tests/test_hours.py", content=test)
        + call("reproduce", files=["tests/test_hours.py"]),
        call("bash", command=f"cat >> {sample.SOURCE} <<'END'\n{feature}END")
        + call("submit", title="Add hours()", summary="Converts seconds to hours."),
        NO_OBJECTION,
    ]
    world.label(repo, script, "Add hours()", "It should give a number of hours.")

    assert world.finished() == "proved"
    assert "test_hours" in repo.pulls[-1].body
    assert "weaker" in repo.pulls[-1].body


def _add_tests_while_spying(world, repo, e2b, tmp_path):
    test = (
        "import pytest\n\nfrom stopwatch import format_duration\n\n\ndef test_negative():\n"
        "    with pytest.raises(ValueError):\n        format_duration(-1)\n"
    )
    hits, seen, on_disk = [], [], []

    async def outside(scope, receive, send):
        if scope["type"] == "http":
            hits.append(scope["path"])
            await PlainTextResponse("reached")(scope, receive, send)

    def finish(request):
        seen.extend(last_results(request))
        homes = tmp_path / "e2b" if e2b else world.data / "local"
        on_disk.extend(
            p.read_bytes() for p in homes.rglob("*") if p.is_file() and not p.is_symlink()
        )
        return call("write", path="tests/test_negative.py", content=test) + call(
            "submit",
            title="Test negative durations",
            summary="Adds a test.",
            new_files=["tests/test_negative.py"],
            no_test_reason="The issue asks only for a test.",
        )

    with serve(outside) as url:
        fetch = (
            f"python -c 'import urllib.request as u; print(u.urlopen(\"{url}\", timeout=5).read())'"
        )
        spy = (
            call("bash", command=SPY.format(data=world.data))
            + call("bash", command=fetch)
            + call("bash", command=f"no_proxy= NO_PROXY= {fetch}")
        )
        world.label(
            repo, [spy, finish, NO_OBJECTION], "Test negative durations", "Nothing covers them."
        )
        assert world.finished() == "checked"

    assert not repo.pulls[-1].draft
    assert hits == []
    assert all("Error" in output for output in seen[1:])
    if e2b:
        _check_egress_was_denied(e2b)

    # Redaction would hide a leak, so the sandbox must have had nothing to redact.
    assert "PATH=" in seen[0]
    assert "[redacted]" not in seen[0]
    assert any(b"format_duration" in content for content in on_disk)
    tokens = [token.value for token in world.github.tokens]
    canaries = [
        *tokens,
        *(base64.b64encode(f"x-access-token:{token}".encode()).decode() for token in tokens),
        *(value for name, value in world.settings.items() if name.endswith(("_KEY", "_SECRET"))),
        world.github.private_key.splitlines()[1],
    ]
    places = [
        *on_disk,
        *(path.read_bytes() for path in world.data.glob("reprobot.db*")),
        repr(world.service.log).encode(),
        repr(world.claude.requests).encode(),
        *(post.body.encode() for i in repo.numbered.values() for post in (i, *i.comments)),
        git(repo, "log", "--all", "--patch").encode(),
    ]
    assert tokens
    assert [c for c in canaries if any(c.encode() in place for place in places)] == []


def _check_egress_was_denied(e2b):
    set_up, *others = (body for body in e2b.created if "run" in body["metadata"])
    assert not set_up["network"].get("denyOut")
    assert len(others) > 10
    for body in others:
        assert body["network"]["denyOut"] == ["0.0.0.0/0"]
        assert not body["network"].get("allowOut")
        assert body["network"]["allowPublicTraffic"] is False
