import re
import sys

import pytest

from bot.config import Config, label_in, parse_config
from bot.errors import ConfigError

TOO_DEEP = sys.getrecursionlimit() // 2  # PyYAML makes two calls for each level
TEXT = """\
# Réglages
label: robot
setup: pip install -e .
env:
  PYTHON: 3.10
  DEBUG: no
test:
  command: pytest -q
budget:
  usd: 1.5
"""


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_it_reads_the_same_however_it_was_saved(encoding, line_end):
    config = parse_config(TEXT.replace("\n", line_end).encode(encoding))

    assert (config.label, config.setup) == ("robot", ("pip install -e .",))
    assert config.env == {"PYTHON": "3.10", "DEBUG": "no"}
    assert (config.test[0].command, config.budget.usd) == ("pytest -q", 1.5)


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "budget:\nsetup: ~\n"])
def test_an_empty_file_or_key_means_the_default(text):
    assert parse_config(text.encode()) == Config()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label: a\nsteup: x\n", "line 2: `steup` is not a key here. Did you mean `setup`?"),
        ("budget:\n  turns: 3\n  usd: lots\n", "line 3: `budget.usd`"),
        ("budget:\n  usd: -1\n", "line 2: `budget.usd`: Input should be greater than 0"),
        ("setup:\n  - a\n  - echo b: c\n", "line 3: `setup` should be text. Put quotes"),
        ("test:\n  - path: a\n  - runner: nose\n", "line 3: `test.runner`"),
        ("network:\n  allow: https://a.test/\n", "line 2: `network.allow`: `https://a.test/` is"),
        ("env:\n\tA: b\n", "line 2: "),
        ("label: a\nlabel: b\n", "line 2: `label` is set twice"),
        ("- a\n", "line 1: the file should be a mapping"),
        ("setup: &a [*a]\n", "line 1: this is nested too deeply"),
    ],
)
def test_a_mistake_is_reported_with_its_line(text, message):
    with pytest.raises(ConfigError) as raised:
        parse_config(text.encode())
    assert f".github/reprobot.yml, {message}" in str(raised.value)


def test_the_label_is_found_even_beside_a_mistake():
    assert label_in(b'label: "fix me" # ours\nsetup: [\n') == "fix me"
    assert label_in(b"setup: [\n") == "agent"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("protected:\n  - *.lock\n", "line 2: .*quotes around a value that begins with `\\*`"),
        ("protected: *lock\n", "line 1: .*quotes around a value that begins with `\\*`"),
        ("protected: [app/[id]]\n", "line 1: .*quotes around a value that has brackets"),
        ("protected:\n  - {a,b}/c\n", "line 2: .*quotes around a value that has brackets"),
        ('protected: "db\\migrations"\n', "line 1: .*single quotes"),
        ("label:\xa0agent\nreview: no\n", "line 1: .*no-break space"),
        ("budget:\n\xa0\xa0usd: 1\n", "line 2: .*no-break space"),
        ("label:agent\nreview: no\n", "line 1: .*space after the colon"),
        ("env:\n\tA: b\n", "line 2: .*spaces in place of the tab"),
        ("```yaml\nlabel: a\n```\n", "line 1: this is Markdown's code fence"),
        ("approve: true\n", "line 1: `approve` takes `plan`, `push` and `commands`, not `true`"),
        ("label: [a, b]\n", "line 1: `label` takes one value, not a list"),
        ("usd: 2\n", "line 1: `usd` is not a key here. It goes under `budget`"),
        ("label: a\n---\nreview: no\n", "line 3: .*second document"),
        pytest.param("setup: " + "[" * TOO_DEEP, "line 1: this is nested too deeply", id="deep"),
    ],
)
def test_a_refusal_begins_with_its_cause(text, message):
    with pytest.raises(ConfigError, match=rf"^\.github/reprobot\.yml, {message}"):
        parse_config(text.encode())


@pytest.mark.parametrize("typed", ["“agent”", "\u2018agent\u2019", '"agent "', "agent\xa0"])
@pytest.mark.parametrize("rest", ["", "setup: ["])
def test_a_label_loses_curly_quotes_and_outer_spaces(typed, rest):
    assert label_in(f"label: {typed}\n{rest}".encode()) == "agent"


def test_commands_that_are_listed_twice_all_wait():
    assert parse_config(b"approve: [commands: a, commands: [b]]").approve.commands == ("a", "b")


def test_a_closing_rule_is_not_a_second_document():
    assert parse_config(b"---\nlabel: a\n---\n").label == "a"


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        ("protected:\n  -\xa0migrations\n".encode(), "line 2: .*no-break space"),
        ("env:\n  TZ: “UTC”\n".encode(), "line 2: .*curly quotes"),
        (b"protected: !keep\n", "line 1: .*begins with `!`"),
        ("instructions: Настройки".encode("cp1251"), "not UTF-8, and was read as cp1252"),
        ("instructions: Größe".encode() + b" it\x92s", "not UTF-8.*Save it as UTF-8"),
    ],
)
def test_what_parses_but_may_be_misread_gets_a_warning(data, warning):
    (found,) = parse_config(data).warnings
    assert re.search(warning, found)


def test_a_clean_file_has_no_warnings():
    assert parse_config(f"{TEXT}instructions: Say “a”\xa0or “b”.\n".encode()).warnings == ()


@pytest.mark.parametrize(
    ("typed", "warning"),
    [("true", "takes labels, such as `bug`"), ("No", "takes labels"), ("bug, crash", "one label")],
)
def test_triage_that_is_typed_as_a_switch_or_a_bare_list_gets_a_warning(typed, warning):
    (found,) = parse_config(f"attempts: 2\ntriage: {typed}\n".encode()).warnings
    assert re.search(f"line 2: .*{warning}", found)
    assert parse_config(b"triage: [bug, 'type: crash']").warnings == ()
