import json
import subprocess
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from bot.domain import Attachment, Check, Ending, LinkedIssue, Outcome, Post, Reason, Revision, Work
from bot.domain import events as e
from bot.domain.running import RunningCommand
from bot.report import status
from bot.report.run_log.log import RunLog
from bot.report.run_log.surroundings import PullRun, Surroundings
from bot.report.web import as_json, run_page, saved_page
from bot.report.web.plots import plots
from bot.store.run_list import Total
from bot.text import in_colour
from tests.report.rendering import Rendered
from tests.report.samples import (
    ON_THEIR_PULL,
    OUTCOME,
    PROOF,
    REDACT,
    SECRET,
    TASK,
    everywhere,
    ran,
    vary,
)
from tests.repos import Repo

HOSTILE = '</pre></title>"><script>alert(1)</script><img src=x> ![a](https://x.example/a) $ [b](javascript:c)'  # noqa: E501


def log_of(*events, outcome=OUTCOME, task=TASK):
    return RunLog("abc", task, events, outcome, REDACT, "acme/sums")


def page_of(*events, **options):
    return Rendered(run_page(log_of(*events, **options), "key"))


def attributes(page, tag, name):
    return [attrs[name] for each, attrs, _ in page.elements if each == tag and name in attrs]


def steps_of(*events):
    return json.loads(as_json(log_of(*events)))["steps"]


def replied(*content, usd=0.0, **more):
    return e.AssistantTurn(
        content=content, stop_reason="tool_use", usage=e.Usage(), cost_usd=usd, **more
    )


def exchange(name, result, failed=False, **given):
    call = {"type": "tool_use", "id": f"{name}{result}", "name": name, "input": given}
    answer = {"type": "tool_result", "tool_use_id": call["id"], "content": result}
    return replied(call), e.UserTurn(content=(answer | {"is_error": failed},))


def test_a_run_on_someone_elses_pull_request_links_to_it():
    log = replace(log_of(task=ON_THEIR_PULL), home="https://github.example/acme/sums")
    page = Rendered(run_page(log, "key"))

    assert "acme/sums#7" in page.texts("a")
    assert f"{log.home}/pull/7" in attributes(page, "a", "href")
    assert "The pull request, as the model saw it" in page.texts("summary")


def test_fetched_pages_are_named_without_their_text():
    page = Attachment(kind="page", name="a.md", url="https://docs.example/a", data=b"The text.")
    (step,) = steps_of(e.PagesFetched(urls=(page.url,), pages=(page,), left_out=("b, as gone",)))

    assert (step["title"], step["text"]) == ("Fetched 1 page", f"{page.url}\nb, as gone")


def test_a_posts_files_and_linked_issues_are_named():
    file = Attachment(kind="upload", name="sheet.csv", url="", data=b"a,secret,row")
    linked = LinkedIssue(reference="#1", title="Sums", posts=(TASK.body,), is_parent=True)
    body = TASK.body.model_copy(update={"attachments": (file,), "linked": (linked,)})
    html = run_page(log_of(task=TASK.model_copy(update={"body": body})), "key")

    assert "File: sheet.csv (12 Bytes)" in html
    assert "Parent: #1 Sums" in html
    assert "a,secret,row" not in html


def every_kind_of_step(value):
    outcome, events, task = everywhere(value)
    post = Post(author=value, role="writer", text=value, url=value)
    check = Check.of(value, [(value, 1, value)])
    events += [
        *exchange(value, value, **{value: [value, {value: value}]}),
        replied({"type": "text", "text": value}, {"type": "thinking", "thinking": value}),
        ran(f"{value} " * 40, f"\x1b[31m{value}\x1b[0m\n" * 30, blocked=(value,)),
        e.FileEdited(path=value, diff=f"+{value}\n" * 60),
        e.MaintainerMessage(key="", posts=(post,)),
        e.Proved(base="", tree="", proof=outcome.proof.with_checks(check)),
        e.SentBack(by="review", findings=check.findings, ending=Ending()),
    ]
    outcome = vary(outcome, proof=outcome.proof.with_checks(check))
    return log_of(*events, outcome=outcome, task=vary(task, body=post))


def test_whatever_a_run_holds_stays_text():
    hostile, harmless = (
        Rendered(run_page(every_kind_of_step(v), "key")) for v in (HOSTILE, "word")
    )

    assert hostile.text().count("<script>alert(1)</script>") > 100
    assert hostile.texts("script") == harmless.texts("script")
    assert not hostile.texts("img")
    assert not [href for href in attributes(hostile, "a", "href") if "script" in href]


def test_no_secret_is_in_the_page_or_its_downloads():
    log = every_kind_of_step(f"a {SECRET} b")
    split = log_of(ran(output=f"\x1b[1m{SECRET[:9]}\x1b[0m{SECRET[9:]}"))

    for shown in (run_page(log, "key").encode(), as_json(log), log.patch, as_json(split)):
        assert b"[redacted]" in shown
        assert SECRET[9:].encode() not in shown
    assert SECRET[9:] not in run_page(split, "key")


def test_colours_are_kept_across_lines_and_other_codes_are_not():
    link = "\x1b]8;;https://x.example\x07"
    output = f"\x1b[1;31mone\ntwo\x1b[m {link}and \x1b[38;2;0;200;0mthree\x1b[38;5m\n"
    page = page_of(ran(output=in_colour(output)))

    painted = [(a["class"], *text) for _, a, text in page.elements if "fg" in a.get("class", "")]
    assert painted == [("bold fg1", "one\ntwo"), ("fg2", "three")]
    assert "x.example" not in page.text()


@pytest.mark.parametrize("lines", [["x" * 50_000], [f"line {n}" for n in range(500)]])
def test_long_output_is_folded_and_none_of_it_is_lost(lines):
    page = page_of(ran(output="\n".join(lines)))

    _issue, _command, *shown = page.texts("pre")
    assert "\n".join(shown).split("\n") == lines
    assert lines[0] in page.texts("details")[-1]


def test_what_a_command_changed_is_shown_as_a_diff_too():
    def patch(name, line):
        return f"diff --git {name.format('a')} {name.format('b')}\nindex 1\n@@ -1 +1 @@\n+{line}\n"

    edited, quoted = patch("{}/a b.py", "one"), patch('"{}/caf\\303\\251"', "two")
    steps = steps_of(
        e.FileEdited(path="a b.py", diff="+one"),
        e.WorkSaved(patch=edited.encode()),
        e.WorkSaved(patch=(edited + quoted).encode()),
        e.FileEdited(path="a b.py", diff="-one\n+three"),
        e.WorkSaved(patch=patch("{}/a b.py", "four").encode()),
    )

    assert [(s["subject"], s["text"]) for s in steps] == [
        ("a b.py", "+one"),
        ("café", "@@ -1 +1 @@\n+two"),
        ("a b.py", "-one\n+three"),
        ("a b.py", "@@ -1 +1 @@\n+four"),
        ("café", ""),
    ]


def test_a_call_is_one_step_whether_it_worked_or_was_refused():
    asked, answered = exchange("bash", "exit 1", failed=True, command=f"! {SECRET}")
    steps = steps_of(
        *(asked, ran("! [redacted]", exit_code=1), answered),
        *exchange("read", "1 a = 1", path="a.py"),
        *exchange("edit", "No match.", failed=True, path="a.py", old="b\nc", new=""),
    )

    assert [(s["kind"], s["subject"], s["failed"]) for s in steps] == [
        ("command", "! [redacted]", True),
        ("tool", "a.py", False),
        ("tool", "a.py", True),
    ]


def test_time_and_cost_are_summed_by_stage_without_the_time_that_it_was_dead():
    def at(seconds):
        return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)

    log = log_of(
        e.StageBegan(stage="prepare", at=at(0)),
        e.StageBegan(stage="fix", at=at(5)),
        replied(usd=0.25, at=at(7)),
        e.Began(at=at(900)),
        e.StageBegan(stage="prove", at=at(901)),
        e.StageBegan(stage="fix", at=at(911)),
        replied(usd=0.5, at=at(915)),
        e.Ended(outcome=Outcome(kind="waiting"), at=at(915)),
        e.Ended(outcome=Outcome(kind="stopped"), at=at(9000)),
    )

    assert [tuple(stage.values()) for stage in log.public()["stages"]] == [
        ("prepare", 5, 0),
        ("fix", 7, 0.75),
        ("prove", 10, 0),
    ]


def test_a_held_push_reads_as_ready_and_once_published_no_longer_as_waiting():
    held = vary(OUTCOME, kind="waiting", reason=Reason(code="approve_push", detail=""))
    events = [e.Ended(outcome=held), e.MaintainerMessage(key=""), e.Published(outcome=OUTCOME)]

    page = page_of(events[0], outcome=held)
    assert "Waiting for approval" in page.texts("h2")[0]
    assert "unfinished" not in page.texts("section")[0]
    assert status(TASK, events, finished=True, redact=REDACT).startswith("### ✅ Proved")


def test_the_page_lists_every_test_where_the_description_lists_a_few():
    proof = vary(PROOF, already_failing=tuple(f"test_{n}" for n in range(300)))

    assert "test_299" in page_of(e.Proved(base="", tree="", proof=proof)).text()


def test_the_patch_of_unpushed_work_applies_byte_for_byte_without_its_binary_files(tmp_path):
    repo = Repo(tmp_path / "repo", {"a.txt": "one\r\n"})
    (repo.path / "a.txt").write_bytes(b"one\r\ncaf\xe9 \x1b\r\n")
    (repo.path / "b.bin").write_bytes(b"\0" + SECRET.encode())
    repo.git("add", ".")
    whole = subprocess.check_output(["git", "diff", "--cached", "--binary"], cwd=repo.path)
    repo.git("reset", "--hard")

    patch = log_of(e.WorkSaved(patch=whole), outcome=None).patch
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=repo.path, check=True)

    assert (repo.path / "a.txt").read_bytes() == b"one\r\ncaf\xe9 \x1b\r\n"
    assert patch.startswith(b"Left out: 1 binary file.")
    assert log_of(e.Pushed(patch=whole, commits=())).patch == whole


def test_the_page_and_the_json_name_the_commit_to_which_the_patch_applies():
    work = Work(base="b" * 40, test=b"", whole=b"+a")
    pushed = log_of(e.Ended(outcome=vary(OUTCOME, work=work)), e.Pushed(patch=b"+a", commits=()))
    unfinished = replace(log_of(e.WorkSaved(patch=b"+a"), outcome=None), start="c" * 40)
    merging = replace(unfinished, raw_task=vary(TASK, revision=Revision(merge="main")))

    bases = [log.public()["patch_base"] for log in (pushed, unfinished, merging)]
    assert bases == ["b" * 40, "c" * 40, None]
    assert f"The patch applies to commit {'b' * 12}." in Rendered(run_page(pushed, "key")).text()
    assert "applies to" not in run_page(merging, "key")


def test_a_masked_patch_says_so_and_applies_once_the_secret_is_put_back(tmp_path):
    repo = Repo(tmp_path / "repo", {"a.py": f"TOKEN = '{SECRET}'\n"})
    (repo.path / "a.py").write_text(f"TOKEN = '{SECRET}'\nb = 1\n")
    exact = subprocess.check_output(["git", "diff"], cwd=repo.path)
    repo.git("reset", "--hard")
    log = log_of(e.WorkSaved(patch=exact), outcome=None)

    warning = log.public()["patch_warning"]
    assert "may not apply" in warning
    assert warning in Rendered(run_page(log, "key")).text()
    assert log.patch.startswith(warning.encode())
    restored = log.patch.replace(b"[redacted]", SECRET.encode())
    subprocess.run(["git", "apply"], input=restored, cwd=repo.path, check=True)
    assert not log_of(e.WorkSaved(patch=b"+[redacted]"), outcome=None).public()["patch_warning"]


@pytest.mark.parametrize(
    ("later", "successor"),
    [
        ([], None),
        ([("answered", OUTCOME.commits.head)], None),
        ([("failed", None)], None),
        ([("unfinished", OUTCOME.commits.head)], None),
        ([("proved", OUTCOME.commits.head)], "0"),
        ([("unfinished", "pushed")], "0"),
        ([("failed", "pushed")], "0"),
        ([("proved", "pushed"), ("unproved", "again"), ("answered", "again")], "1"),
    ],
)
def test_a_run_is_outdated_by_a_later_verdict_or_push(later, successor):
    now = datetime.now(UTC)
    runs = [PullRun(str(n), "k", "Revision", s, now, head) for n, (s, head) in enumerate(later)]
    earlier = PullRun("old", "k", "The fix", "proved", now, "other")
    around = Surroundings(runs=(earlier, earlier._replace(id="abc"), *runs))
    page = Rendered(run_page(log_of(), "key", around=around))

    links = [a["href"] for tag, a, text in page.elements if text == ["See the newer run"]]
    assert links == ([f"../{successor}/k"] if successor else [])
    assert ("out of date" in page.texts("h2")[0]) == bool(successor)


def test_a_running_command_is_redacted_and_one_that_a_dead_worker_left_is_not_shown():
    left, began = RunningCommand(by="model", command="left"), e.Began()
    around = Surroundings(commands=(left, RunningCommand(by="model", command=f"echo {SECRET}")))
    page = Rendered(run_page(log_of(began, outcome=None), "key", around=around))

    assert page.texts("code") == ["echo [redacted]"]


def test_an_ended_run_has_the_time_that_its_description_gives():
    began = e.Began(at=datetime(2030, 1, 1, tzinfo=UTC))
    published = e.Published(outcome=OUTCOME, at=began.at + timedelta(seconds=200))

    assert "3 min 12 s" in page_of(began, published).texts("li")


def test_harness_commands_are_folded_unless_they_went_wrong():
    harness = {"by": "harness", "purpose": "set-up"}
    page = page_of(ran(**harness), ran(exit_code=1, **harness), ran())

    classes = [each.split()[2:] for each in attributes(page, "li", "class") if "step" in each]
    assert classes == [["routine"], ["bad"], []]


@pytest.mark.parametrize("purpose", ["tests without the fix", "mutant at a.py:3", "mypy on base"])
def test_a_failure_that_is_only_a_measurement_is_not_shown_as_one(purpose):
    measured = ran(by="harness", purpose=purpose, exit_code=1)
    page, (step,) = page_of(measured), steps_of(measured)

    assert (step["failed"], step["exit_code"]) == (False, 1)
    assert attributes(page, "li", "class")[-1] == "step command routine"
    assert "error" not in attributes(page, "b", "class")


def test_a_calls_numbers_are_named():
    (step,) = steps_of(*exchange("read", "1 a = 1", path="a.py", offset=1, limit=240))

    assert step["subject"] == "a.py · offset 1 · limit 240"


def test_a_saved_page_needs_nothing_else():
    page = Rendered(saved_page(log_of(e.WorkSaved(patch=b"+a"), outcome=None)))

    assert {href[:5] for href in attributes(page, "a", "href")} == {"#time", "#stag", "data:"}
    assert not attributes(page, "div", "data-since")


def test_the_merge_rate_counts_only_decided_pull_requests_and_long_periods_go_by_week():
    first = date(2030, 1, 1)
    pulls = ["merged", "merged", "merged", "closed", "open", None]
    points = [Total(first + timedelta(3 * n), "proved", 0.5, pull) for n, pull in enumerate(pulls)]

    outcomes, merges, spend = plots(points, first, first + timedelta(89))

    assert [plot.headline for plot in (outcomes, merges, spend)] == ["6 runs", "75%", "$3.00"]
    assert len(merges.bars) == 13
    assert [bar.reading for bar in merges.bars[:3]] == ["3 of 3 merged", "0 of 1 merged", ""]
    assert [bar.pieces[0].height for bar in spend.bars[:3]] == [100, 66.67, 33.33]
