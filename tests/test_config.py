import pytest

from bot.config import Config, label_in, parse_config
from bot.errors import ConfigError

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
