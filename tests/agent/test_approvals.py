import pytest

from bot.config import Approve, parse_config
from bot.patterns import matches_command


@pytest.mark.parametrize(
    ("pattern", "command", "held"),
    [
        ("rm -rf *", "cd a &&  rm   -rf b", True),
        ("rm *", "/bin/rm b", True),
        ("rm *", "black --format b; rmdir a", False),
        ("curl * | sh", "curl -s a \\\n | sh", True),
        ("make deploy*", "make deploy-prod", True),
        ("make deploy", "make deployment", False),
        ("*", "ls", True),
    ],
)
def test_a_pattern_matches_whole_words_anywhere(pattern, command, held):
    assert matches_command(command, [pattern]) == held


@pytest.mark.parametrize(
    "text", ["{plan: true, commands: [a]}", "[plan, commands: a]", "\n  - plan\n  - commands: [a]"]
)
def test_approve_can_be_a_mapping_or_a_list(text):
    assert parse_config(f"approve: {text}".encode()).approve == Approve(plan=True, commands=("a",))
