import json
import sys

import pytest

from bot.languages.base.results import (
    LoadError,
    NoResult,
    Result,
    Results,
    Selection,
    filter_to_selection,
)
from bot.languages.base.shim_guest import watch
from tests.languages.base.recording import adapter
from tests.languages.go.projects import RECORDED as GO
from tests.languages.rust.projects import RECORDED as CARGO
from tests.proof.detected import CONFIG, detected, results_of
from tests.proof.samples import Special


@pytest.mark.parametrize("recorded", [GO, CARGO], ids=["go", "cargo"])
@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda report: b"", "is empty"),
        (lambda report: report[:-5], "cut short"),
        (lambda report: report[: report.rindex(b'{"kind": "end"')], "cut short"),
        (lambda report: report.partition(b"\n")[2], "lacks its beginning"),
        (lambda report: report + b"\xff\n", "malformed"),
        (lambda report: b"[" * 100_000 + b"\n", "line 1 of the report is malformed"),
        (lambda report: report + b'{"kind": "end", "code": []}\n', "malformed"),
        (lambda report: b'{"kind": "begin"}\n{"kind": "end", "code": 1}\n', "exited with 1 before"),
    ],
)
def test_a_corrupt_report_gives_no_result_with_the_cause(recorded, corrupt, cause):
    with pytest.raises(NoResult, match=cause):
        adapter(recorded.runner).read(corrupt(recorded.report("medley")))


def test_a_selection_keeps_its_tests_and_the_errors_that_hide_them():
    tests = [Result(id, "passed", "", id) for id in ("a/x.go::A", "a/x.go::A/b", "a/x.go::AB")]
    errors = [LoadError(f, (f"{f}/x.go::", f"{f}/y.go::"), f, "other", "") for f in "bc"]

    kept = filter_to_selection(
        Results.of(tests, errors), Selection(frozenset({"a/x.go::A", "b/y.go::B"}))
    )

    assert (list(kept.tests), kept.load_errors) == (["a/x.go::A", "a/x.go::A/b"], (errors[0],))


def test_a_process_that_prints_but_makes_no_progress_is_killed():
    assert watch(["yes"], 0.1, lambda line: False) is None


def test_a_child_that_keeps_the_output_open_is_not_waited_for(tmp_path):
    lines, done = [], tmp_path / "done"
    script = f"(until [ -e {done} ]; do sleep 0.1; done) & printf 'a\\nb'; exit 3"
    try:
        assert (watch(["sh", "-c", script], 200, lines.append), lines) == (3, [b"a\n", b"b\n"])
    finally:
        done.touch()


@pytest.mark.anyio
async def test_the_shim_gets_between_a_script_and_the_tool_and_then_steps_aside(
    tmp_path, run_context
):
    """Replace `go` with a script that prints how it was called."""
    fake = (
        f"#!{sys.executable}\nimport shutil, sys\nprint(sys.argv[1:], shutil.which('go'))\nexit(2)"
    )
    suite = {"runner": "go", "command": "sh check.sh"}
    config = {"setup": "true", "env": {"PATH": "$HOME/repo/own:$PATH"}, "test": suite}
    files = {CONFIG: json.dumps(config), "check.sh": "go vet; go test -race ./... -args -v"}
    bench = await detected(tmp_path, run_context, files)

    with pytest.raises(NoResult, match="exited with 2 before it tested any package") as raised:
        await results_of(bench, {"own/go": Special("100755", fake)})

    vet, test = str(raised.value).splitlines()[-2:]
    assert vet.startswith("['vet'] ")
    assert test.startswith("['test', '-race', './...', '-json', '-count=1', ")
    assert "/watch'\", '-args', '-v'] " in test
    assert test.endswith("/repo/own/go")
    with pytest.raises(NoResult, match="wrote no report"):
        await results_of(bench, {"check.sh": "true"})
