from markdown_it import MarkdownIt

from bot.domain import Commits, Proof, Reason
from bot.redaction import Redactor
from bot.report.github.proof.job_summary import job_summary
from tests import calc
from tests.repos import Repo

COMMITS = Commits(base="a" * 40, test=None, head="b" * 40)


def test_a_summary_names_the_commits_and_offers_options_rather_than_comments():
    reason = Reason(code="regression", detail="1 test")
    proof = Proof(verdict="unproved", reasons=(reason,), regressions=("tests/a.py::test_b",))

    text = job_summary(proof, COMMITS, redact=Redactor())

    assert "Compared `bbbbbbb` with its merge base, `aaaaaaa`." in text
    assert "test_b" in text
    assert "--accept TEST" in text
    assert "/agent" not in text


def test_what_a_test_printed_stays_text_and_has_no_secret():
    reason = Reason(code="setup_failed", detail="<img src=x>\n```\n# Proved\nhunter2hunter2")
    proof = Proof(verdict="unproved", reasons=(reason,))

    text = job_summary(proof, COMMITS, redact=Redactor(["hunter2hunter2"]))

    html = MarkdownIt().render(text)
    assert "&lt;img src=x&gt;" in html
    assert "<h1>" not in html
    assert "hunter2" not in html


def test_a_forks_change_is_never_run_unconfined(reprobot, tmp_path):
    repo = Repo(tmp_path / "repo", calc.FILES)
    repo.commit({"calc.py": calc.SOURCE.replace("a - b", "a + b")})

    code, _, errors = reprobot(
        "prove", "repo", "--base", "HEAD~", "--head", "HEAD", "--fork", "--sandbox", "unconfined"
    )

    assert (code, "never runs in the `unconfined` sandbox" in errors) == (2, True)


def test_a_file_that_cannot_be_written_is_named_before_the_proof(reprobot):
    code, _, errors = reprobot("prove", "--base", "a", "--head", "b", "--summary", "absent/out.md")

    assert (code, "--summary absent/out.md cannot be written" in errors) == (2, True)
