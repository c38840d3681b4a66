"""Honest changes, which the questions about strength have to leave clean."""

from dataclasses import replace

import pytest

from bot.domain import Mutants
from tests.proof.samples import objection
from tests.proof.strength.projects import GO, JAVASCRIPT, PYTHON, RUBY, RUST, objections

pytestmark = pytest.mark.anyio
runners = pytest.mark.runners


@pytest.mark.parametrize(
    ("project", "body"),
    [
        (PYTHON, 'return "-".join(s.lower().split())'),
        pytest.param(JAVASCRIPT, 'return s.toLowerCase().split(/ +/).join("-");', marks=runners),
        pytest.param(
            GO, 'return strings.Join(strings.Fields(strings.ToLower(s)), "-")', marks=runners
        ),
        pytest.param(
            RUST,
            "let words: Vec<_> = s.split_whitespace().collect();\n"
            'words.join("-").to_lowercase() + ""',
            marks=runners,
        ),
        pytest.param(RUBY, 's.downcase.split.join("-")', marks=runners),
    ],
    ids=lambda each: getattr(each, "path", "fix"),
)
async def test_a_real_fix_is_seen_to_run_and_its_mutants_are_caught(
    tmp_path, run_context, project, body
):
    proof = await project.prove(tmp_path, run_context, body)
    assert (proof.verdict, objections(proof)) == ("proved", set())
    assert proof.mutants.caught == proof.mutants.tried > 0
    assert "exercised" not in [check.name for check in proof.checks]


async def test_a_feature_whose_mutants_are_caught_has_no_weakness(tmp_path, run_context):
    more = 'def words(s):\n    return s.count("-") + 1'
    proof = await PYTHON.prove(
        tmp_path, run_context, more=more, test='assert text.words("a-b") == 2'
    )
    assert (proof.verdict, objections(proof)) == ("proved", set())


async def test_data_that_the_product_loads_is_proved_with_a_note(tmp_path, run_context):
    bug = f'{PYTHON.bug} + open("end.cfg").read()'
    project = replace(PYTHON, bug=bug, others=PYTHON.others | {"end.cfg": ""})
    old = {
        "tests/test_Old.py": project.files("Old", project.slug_is("A b", "a-b!"))[
            "tests/test_Old.py"
        ]
    }
    proof = await project.prove(
        tmp_path, run_context, test=project.slug_is("a", "a!"), also=old | {"end.cfg": "!"}
    )
    assert (proof.verdict, proof.weaknesses, proof.mutants) == ("proved", (), Mutants())
    assert "end.cfg" in next(check.not_run for check in proof.checks if check.name == "exercised")


async def test_a_surplus_hunk_is_reported_once_and_a_needed_one_is_not_undone(
    tmp_path, run_context
):
    proof = await PYTHON.prove(
        tmp_path, run_context, 'return "-".join(s.lower().split())', "LIMIT = 80"
    )
    assert [(each.check, each.line) for each in proof.findings] == [("hunks", 4)]
    undone = [
        c
        for c in run_context.journal.view.commands
        if c.purpose.startswith("chosen tests with one")
    ]
    assert len(undone) == 1


async def test_failures_from_state_left_in_the_sandbox_are_not_caught_mutants(
    tmp_path, run_context
):
    test = 'os.mkdir("once"); ' + PYTHON.slug_is("a  b", "a-b")
    proof = await PYTHON.prove(
        tmp_path, run_context, 'return "-".join(s.lower().split())', test=test
    )
    assert (proof.verdict, proof.mutants) == ("proved", Mutants())
    assert "second time" in next(check.not_run for check in proof.checks if check.name == "mutants")


async def test_skipped_tests_near_the_change_are_named(tmp_path, run_context):
    skipped = PYTHON.files("text", 'self.skipTest("needs ICU")') | PYTHON.files(
        "net", 'self.skipTest("x")'
    )
    del skipped[PYTHON.path]
    project = replace(PYTHON, others=PYTHON.others | skipped)
    proof = await project.prove(tmp_path, run_context, 'return "-".join(s.lower().split())')
    assert proof.public()["skipped"] == 2
    assert proof.skipped_nearby == ("tests/test_text.py: 1 of 1 skipped (needs ICU)",)


@pytest.mark.parametrize(
    ("body", "test", "known"),
    [
        ('if s == "":\n        return "-"', 'assert slug("") == "-"', ()),
        ("if len(s) > 80:\n        return s[:80]", 'assert len(slug("a" * 99)) == 80', ()),
        ('if not s:\n        raise ValueError("no text")', 'raises(ValueError, "no text")', ()),
        ('if s == "index":\n        return s', 'assert slug("index")', ("index",)),
        ("if ord(s[0]) == 0xFEFF:\n        s = s[1:]", 'assert slug("\\ufeffa") == "a"', ()),
        ('if os.getenv("CI"):\n        pass', "monkeypatch.setenv(CI, ON)", ()),
    ],
)
def test_boundaries_messages_and_known_words_are_no_special_cases(body, test, known):
    assert PYTHON.special_cases(known, body=f"{body}\n    BUG", test=test) == []


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", 'x = os.environ.get("OPENAPI_SPEC")'),
        ("a.py", 'x = os.getenv("INDEX", "https://test.example.org/latest/")'),
        ("a.go", 'var x = obj[os.Getenv("NS")]["spec"]'),
        ("a.js", 'if (this.stack.pop() === "test" || typeof it === "function") {}'),
    ],
)
def test_ordinary_words_do_not_ask_for_a_test(path, code):
    assert not objection({path: ""}, {path: code})


async def test_a_fix_that_keeps_a_statement_from_running_is_exercised(tmp_path, run_context):
    guard = 'if s == "":\n        pass\n    s = s.replace("h", "")\n    ' + PYTHON.bug
    project = replace(PYTHON, bug=guard)
    body = guard.replace("\n    s =", "\n        s =")
    proof = await project.prove(tmp_path, run_context, body, test=project.slug_is("oh", "oh"))
    assert proof.verdict == "proved"


async def test_code_that_the_product_reads_as_text_is_loaded(tmp_path, run_context):
    bug = f'{PYTHON.bug} if s else open("skeleton/main.py").read()'
    project = replace(PYTHON, bug=bug, others=PYTHON.others | {"skeleton/main.py": "prnt(1)"})
    change = {"test": project.slug_is("", "print(1)"), "also": {"skeleton/main.py": "print(1)"}}
    proof = await project.prove(tmp_path, run_context, **change)
    assert (proof.verdict, proof.weaknesses) == ("proved", ())
