"""Tests that the JSON schema accepts and refuses the same configs as the parser."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft7Validator

from bot.config import parse_config
from bot.errors import ConfigError
from scripts import config_schema
from tests import manual

SCHEMA = json.loads(config_schema.PATH.read_text())
VALIDATOR = Draft7Validator(SCHEMA)

GOOD = [
    "",
    "label:\nsetup: ~\ntest: ''",
    "label: 2026",
    "setup: make",
    "setup: []",
    "setup: [true, make]",
    "env: {PYTHON: 3.10, DEBUG: no, EMPTY: }",
    "system_packages: [g++, libpq-dev=15.1]",
    "services: {start: redis-server}",
    "test: [{}, {runner: go, paths: a, timeout: '0.5'}]",
    "checks: [mypy, {name: Types, command: tsc}]",
    "review: 'No'",
    "network: {allow: '*.example.org'}",
    "approve: plan",
    "approve: [plan, push, commands: 'make deploy*']",
    "budget: {usd: 1.5, turns: '60'}",
]
BAD = [
    "[label]",
    "lable: agent",
    "lable:",
    "label: [a]",
    "setup: ['']",
    "setup:\n  - echo a: b",
    "env: {1A: x}",
    "env: {A: [x]}",
    "system_packages: Redis",
    "services: redis-server",
    "services: {start: , ready: x}",
    "test: pytest",
    "test: {runner: nose}",
    "test: {timeout: 0}",
    "checks: {name: Types}",
    "review: maybe",
    "network: {allow: 'https://example.org'}",
    "approve: [commands]",
    "approve: true",
    "hold_ci: sometimes",
    "budget: {usd: $2}",
    "budget: {turns: 1.5}",
]
EXAMPLES = [text for _, kind, text in manual.yaml_examples() if kind == "reprobot.yml"]
SCALARS = [None, "", "x", "a b", "plan", "go", "never", "OFF", "2", "0", "-1", "1e3", "2.0"]
SCALARS += [True, False, 0, 1, 3, -1, 0.5]


def verdicts(text):
    """Return whether the parser accepts the text, and whether the schema does."""
    try:
        parses = bool(parse_config(text.encode()))
    except ConfigError:
        parses = False
    return parses, VALIDATOR.is_valid(yaml.safe_load(text))


def test_the_committed_schema_is_current_and_valid():
    Draft7Validator.check_schema(SCHEMA)
    assert config_schema.PATH.read_text() == config_schema.as_text(), "Run scripts/config_schema.py"


def test_both_accept_the_shorthands_and_the_manuals_examples():
    assert len(EXAMPLES) > 5
    assert [text for text in GOOD + EXAMPLES if verdicts(text) != (True, True)] == []


def test_both_refuse_mistakes():
    assert [text for text in BAD if verdicts(text) != (False, False)] == []


def test_they_agree_on_every_scalar_under_every_key():
    inner = [key for each in SCHEMA["definitions"].values() for key in each["properties"]]
    places = [lambda v, key=key: {key: v} for key in SCHEMA["properties"]]
    places += [
        lambda v, key=key, name=name: {key: {name: v}}
        for key, field in SCHEMA["properties"].items()
        for section, definition in SCHEMA["definitions"].items()
        if f"/{section}" in json.dumps(field)
        for name in definition["properties"]
    ]
    assert len(places) == len(SCHEMA["properties"]) + len(inner)
    texts = [json.dumps(place(v)) for place in places for s in SCALARS for v in (s, [s])]
    assert [text for text in texts if len(set(verdicts(text))) > 1] == []


KEYS = st.sampled_from(["command", "start", "allow", "plan", "commands", "usd", "paths", "A"])
VALUES = st.recursive(
    st.sampled_from(SCALARS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize("key", ["test", "services", "checks", "approve", "env"])
@settings(max_examples=40)
@given(value=VALUES)
def test_they_agree_on_any_nesting(key, value):
    parser, schema = verdicts(json.dumps({key: value}))
    assert parser == schema
