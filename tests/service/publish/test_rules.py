"""Tests of reading a repository's rules before spending, and of pushing through faults."""

import pytest

from bot.doctor.github_reading import RepositoryReadCheck
from bot.errors import ReprobotError
from bot.git import PushRefused
from bot.github.api.rules import Rule, Rules
from bot.github.transport import GitHubError
from sandbox.retry import NO_RETRY

pytestmark = pytest.mark.anyio
FEATURES = {"operator": "regex", "pattern": "^(feature|fix)/"}
STAFF = {"operator": "ends_with", "pattern": "@acme.example"}
OBSTACLES = {
    "creating it is restricted": lambda repo: repo.add_ruleset(creation=None),
    "the name must match": lambda repo: repo.add_ruleset(branch_name_pattern=FEATURES),
    "author's address must end": lambda repo: repo.add_ruleset(commit_author_email_pattern=STAFF),
    "committer's address must end": lambda repo: repo.add_ruleset(committer_email_pattern=STAFF),
    "Pull requests are turned off": lambda repo: setattr(repo, "has_pull_requests", False),
    "beside one named agent": lambda repo: repo.commit("agent", {}, by="maintainer"),
}


@pytest.mark.parametrize("words", OBSTACLES)
async def test_what_would_refuse_the_work_is_found_first_and_by_doctor(scene, words):
    OBSTACLES[words](scene.repo)
    run = await scene.begin()

    with pytest.raises(ReprobotError, match=words) as raised:
        await run.check()
    diagnosis = await RepositoryReadCheck(run.active.repo).rules()

    assert raised.value.code in ("repository_rules", "branch_name")
    assert (diagnosis.status, words in diagnosis.detail) == ("failed", True)
    with pytest.raises(ReprobotError):
        await run.publish()


@pytest.mark.parametrize(
    ("purpose", "rule"),
    [("review", "update"), ("review", "pull_request"), ("update", "required_linear_history")],
)
async def test_a_rule_against_later_pushes_stops_only_those(scene, purpose, rule):
    scene.repo.add_ruleset(**{rule: None})
    first = await scene.begin()
    await first.check()
    await first.publish()
    scene.commit({"later": "1"})
    run = await scene.begin(purpose=purpose)

    with pytest.raises(ReprobotError, match="By a ruleset"):
        await run.check()
    with pytest.raises(PushRefused):
        await run.publish()
    assert (await RepositoryReadCheck(run.active.repo).rules()).status == "warning"


async def test_a_prefix_or_a_bypass_gets_past_the_rules(scene):
    scene.commit({}, "agent")
    scene.commit({}, "fix/1-it-breaks/old")
    scene.configure("branch_prefix: fix/")
    scene.repo.add_ruleset(branch_name_pattern=FEATURES)
    scene.repo.add_ruleset(bypass="always", creation=None)
    scene.repo.add_ruleset("main", creation=None, update=None)
    run = await scene.begin()

    await run.check()
    await run.publish()

    assert scene.pull.head == "fix/1-it-breaks-2"
    assert (await RepositoryReadCheck(run.active.repo).rules()).status == "passed"


@pytest.mark.parametrize("cause", ["plan", "old server"])
async def test_rules_that_cannot_be_read_stop_nothing(scene, cause):
    if cause == "plan":
        scene.repo.plan_has_rulesets = False
    else:
        scene.github.faults.fail("GET", "*/rules/*", 404, times=None)
    run = await scene.begin()

    await run.check()
    await run.publish()

    assert scene.pull.head == "agent/1-it-breaks"
    assert (await RepositoryReadCheck(run.active.repo).rules()).status == "inconclusive"


@pytest.mark.parametrize("where", ["main", "agent/*", "classic protection"])
async def test_commits_are_signed_when_a_rule_asks(scene, where):
    scene.configure("hold_ci: always")
    if where == "classic protection":
        scene.repo.require_signatures = True
    else:
        scene.repo.add_ruleset(where, required_signatures=None)

    await scene.publish()
    assert scene.pull.head_sha in scene.repo.verified
    await scene.release()
    assert (scene.pull.head_sha in scene.repo.verified, scene.repo.pushes[-1].forced) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    ("parameters", "forbids"),
    [
        ({"operator": "regex", "pattern": "^([a-z0-9]+/?)*$"}, True),  # `re` would never finish
        ({"operator": "regex", "pattern": r"\C("}, False),
        ({"operator": "regex", "pattern": "a{3}"}, False),
        ({"operator": "starts_with", "pattern": "agent/", "negate": True}, True),
        ({"operator": "contains", "pattern": "/"}, False),
        ({"operator": "sounds_like", "pattern": "x"}, False),
    ],
)
def test_a_pattern_forbids_only_what_it_surely_does(parameters, forbids):
    rule = Rule(type="branch_name_pattern", parameters=parameters)
    rules = Rules(f"agent/{'a' * 60}-2", (rule,), needs_signatures=False)
    assert bool(rules.obstacles("", signed=False, exists=False)) == forbids


async def test_signed_work_behind_a_changed_workflow_is_moved(scene):
    scene.configure("signed_commits: true")
    run = await scene.begin()
    tip = scene.commit({".github/workflows/ci.yml": "on: push"})
    await run.publish()
    assert scene.repo.sha(f"{scene.pull.head}~") == tip == scene.proved[-1]


@pytest.mark.parametrize("fault", ["409", "502 after the write", "lag", "workflow check"])
async def test_a_signed_push_and_its_release_survive(scene, fault):
    def inject():
        faults, repo = scene.github.faults, scene.repo
        match fault:
            case "409":
                faults.fail("P*", "*/git/refs*", 409)
            case "502 after the write":
                faults.fail("P*", "*/git/refs*", 502, after_write=True)
            case "lag":
                repo.object_lag = 2
            case _:
                repo.push_refusals += ["Unable to determine if workflow can be created"] * 5

    scene.configure("signed_commits: true\nhold_ci: always")
    inject()
    await scene.publish()
    inject()

    assert "CI is released" in await scene.release()
    assert [p.starts_ci for p in scene.repo.pushes if p.branch != "main"] == [False, True]


async def test_a_retried_force_push_does_not_overwrite_a_commit_made_meanwhile(scene):
    scene.configure("signed_commits: true\nhold_ci: always")
    await scene.publish()
    fault, theirs = scene.github.faults.fail("PATCH", "*/git/refs/*", 502), []
    refusal = fault.refusal

    def push_then_fail():
        theirs.append(scene.commit({"theirs": "1"}, scene.pull.head))
        return refusal()

    fault.refusal = push_then_fail
    await scene.release()

    assert scene.pull.head_sha == theirs[0]


async def test_the_check_run_is_not_lost_to_an_outage(scene):
    run = await scene.begin()
    run.active.repo.client.retry = NO_RETRY
    scene.github.faults.fail("POST", "*/check-runs", 503)
    with pytest.raises(GitHubError):
        await run.publish()

    await run.publish()

    assert [check.sha for check in scene.repo.checks.runs] == [scene.pull.head_sha]
