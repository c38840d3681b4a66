"""Tests that the manual agrees with the code."""

import json
import re
import shlex
from pathlib import Path
from typing import get_args
from urllib.parse import unquote

import pytest
import typer
import yaml
from pydantic import BaseModel

from bot.agent.models.prices import read_price_list
from bot.cli.main import app
from bot.config import Config, parse_config
from bot.report.wording import ENDINGS, GATES
from bot.repositories import read_repositories
from bot.settings import Settings, variable
from tests.manual import PAGES, ROOT, fences, inline, name_of, table_rows, tokens, yaml_examples

CONFIGURATION = ROOT / "docs" / "configuration.md"
CLI = typer.main.get_command(app)


def test_every_setting_is_in_the_manual_and_the_reference_gives_its_default(monkeypatch):
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    words = {word for page in PAGES for word in re.findall(r"\w+", page.read_text())}
    assert set(map(variable, Settings.model_fields)) - words == set()

    rows = {row[0].strip("`"): row[1] for row in table_rows(CONFIGURATION)}
    wrong = {}
    for name, field in Settings.model_fields.items():
        default, given = field.get_default(call_default_factory=True), rows.get(variable(name), "")
        if isinstance(default, Path):
            default = f"~/{default.relative_to(Path.home())}"
        if default in (None, ""):
            # Words may say what happens without it, but no value may be promised.
            is_right = not re.fullmatch(r"`[^`]*`|[\d.]+", given)
        else:
            is_right = given == (f"`{default}`" if isinstance(default, str) else f"{default:g}")
        if not is_right:
            wrong[variable(name)] = (given, default)
    assert wrong == {}


def test_every_variable_in_the_manual_is_read_by_something():
    """Look for each variable in the settings, deployment files and sandbox environment."""
    known = set(map(variable, Settings.model_fields))
    for folder in ("deploy", "bot/languages", "bot/proof", "bot/workspace"):
        for path in (ROOT / folder).rglob("*"):
            if path.is_file() and path.suffix != ".pyc":
                known.update(re.findall(r"REPROBOT_\w+", path.read_text()))
    named = {(name_of(p), v) for p in PAGES for v in re.findall(r"REPROBOT_\w+", p.read_text())}
    assert sorted(each for each in named if each[1] not in known) == []


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for inner in get_args(annotation) for section in sections_in(inner)]


def test_every_key_of_reprobot_yml_is_in_the_reference():
    rows = table_rows(CONFIGURATION)
    rows = rows[rows.index(["Key", "Meaning"]) + 1 :]
    keys = [(set(re.findall(r"`(\w+)", row[0])), " ".join(row)) for row in rows]
    assert set().union(*(names for names, _ in keys)) == set(Config.model_fields)

    absent = [
        f"{key}.{inner}"
        for key, field in Config.model_fields.items()
        for section in sections_in(field.annotation)
        for inner in section.model_fields
        if not any(key in names and re.search(rf"[`.]{inner}`", row) for names, row in keys)
    ]
    assert absent == []


def test_every_reason_code_is_in_the_troubleshooting_table_and_no_other():
    released = json.loads((ROOT / "tests" / "released" / "released.json").read_text())
    rows = table_rows(ROOT / "docs" / "troubleshooting.md")
    explained = [
        code
        for codes, meaning, remedy in rows
        if meaning and remedy
        for code in re.findall(r"`(\w+)`", codes)
    ]
    assert sorted(explained) == sorted({*ENDINGS, *GATES, *released["strings"]["reason codes"]})


@pytest.mark.parametrize(("page", "kind", "text"), list(yaml_examples()), ids=lambda v: v[:24])
def test_a_yaml_example_parses_as_the_file_that_it_shows(page, kind, text, tmp_path):
    path = tmp_path / "example.yml"
    path.write_text(text)
    read = {
        "reprobot.yml": lambda: parse_config(text.encode(), page),
        "repositories.yml": lambda: read_repositories(path),
        "prices.yml": lambda: read_price_list(path).entries,
    }
    assert read.get(kind, lambda: yaml.safe_load(text))()


def commands(command=CLI, words=()):
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*words, name))


def flags(command):
    return [p.opts for p in command.params if p.opts[0].startswith("-") and not p.hidden]


def synopses():
    """Return the words of each synopsis at the top of docs/commands.md, by command."""
    lines = fences(ROOT / "docs" / "commands.md", "")[0].replace("\n ", " ").splitlines()
    return {line.split()[1]: set(re.findall(r"[\w-]+", line)) for line in lines}


def test_the_synopsis_has_every_command_and_flag_and_no_other():
    shown = synopses()
    assert set(shown) == set(CLI.commands)
    for name, words in shown.items():
        family = list(commands(CLI.commands[name], (name,)))
        real = [spellings for _, command in family for spellings in flags(command)]
        missing = [path[-1] for path, _ in family if path[-1] not in words]
        missing += [spellings[0] for spellings in real if words.isdisjoint(spellings)]
        invented = {word for word in words if word.startswith("-") and word != "-"}
        assert (name, missing, invented.difference(*real)) == (name, [], set())


def command_lines(program):
    """Yield each use of `program`: its page, its arguments, and whether it is in a shell block."""
    start = rf"(?:^|&& |; |\| |\$ )(?:\w+=\S+ |sudo )*(?:\S*/bin/)?{program}(?: +([^#|;&<>]*)|$)"
    for page in PAGES:
        blocks = "".join(fences(page, "sh", "bash", "console")).replace("\\\n", " ")
        lines = [(line.strip(), True) for line in blocks.splitlines()]
        lines += [(span.content, False) for span in inline(page, "code_inline")]
        for line, is_whole in lines:
            for arguments in re.findall(start, line):
                yield name_of(page), shlex.split(arguments), is_whole


def parse(command, arguments, is_whole):
    """Parse arguments as the CLI would, running nothing. A mention in prose may be incomplete."""
    arguments = [word for word in arguments if word != "--help"]
    inner = getattr(command, "commands", None)
    if inner and arguments and not arguments[0].startswith("-"):
        assert arguments[0] in inner, f"there is no command {arguments[0]}"
        parse(inner[arguments[0]], arguments[1:], is_whole)
    elif is_whole and arguments:
        command.make_context("reprobot", list(arguments))
    else:
        named = {word.partition("=")[0] for word in arguments if re.match(r"--?\w", word)}
        assert not named.difference(*flags(command)), "there is no such flag"


def test_every_command_line_is_one_that_the_cli_takes():
    lines, refused = list(command_lines("reprobot")), []
    for page, arguments, is_whole in lines:
        try:
            parse(CLI, arguments, is_whole)
        except Exception as error:
            refused.append((page, shlex.join(arguments), str(error)))
    assert refused == []
    assert sum(is_whole for *_, is_whole in lines) > 3


def test_every_make_target_exists():
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    in_a_users_repository = {("docs/checks.md", "deps")}
    named = {
        (page, word)
        for page, arguments, _ in command_lines("make")
        for word in arguments
        if re.fullmatch(r"\w[\w-]*", word)
    }
    assert ("README.md", "demo") in named
    assert {each for each in named if each[1] not in targets} - in_a_users_repository == set()


def anchors(page):
    """Return the anchors that GitHub makes from a page's headings."""
    found = []
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(each.content for each in heading.children)
            found.append(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if n else name for name in found for n in range(found.count(name))}


def test_every_relative_link_leads_somewhere():
    broken = []
    for page in PAGES:
        links = [t.attrs.get("href") or t.attrs["src"] for t in inline(page, "link_open", "image")]
        for link in (each for each in links if not re.match(r"\w+:", each)):
            path, _, anchor = unquote(link).partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((name_of(page), link))
    assert broken == []
