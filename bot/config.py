"""A repository's .github/reprobot.yml.

Editors show the docstrings below: after a change, run scripts/config_schema.py.
"""

import difflib
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from bot.domain import Claim
from bot.errors import ConfigError
from bot.patterns import unquoted
from bot.text import decode
from bot.yamlfile import YamlError, YamlFile

PATHS = (".github/reprobot.yml", ".github/reprobot.yaml")
DEFAULT_LABEL = "agent"
RECIPE_KEYS = (
    *("versions", "system_packages", "python_packages"),
    *("setup", "build", "env", "services", "test"),
)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


T = TypeVar("T")
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_as_list)]
Text = Annotated[str, Field(min_length=1)]
Label = Annotated[Text, AfterValidator(lambda label: unquoted(label) or label)]
ProtectedPath = Annotated[Text, AfterValidator(lambda p: "*" if p in (".", "./", "/") else p)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Host = Annotated[str, Field(pattern=r"^(\*\.)?[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$")]
Package = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.+:=~-]*$")]
BranchPrefix = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+([./-][A-Za-z0-9_]+)*[/-]?$")]
PageAddress = Annotated[str, Field(pattern=r"^https?://[^\s/]+\S*$")]
Version = Annotated[str, Field(pattern=r"^\d+(\.\d+){0,2}$")]
ToolName = Literal["python", "node", "go", "rust", "java"]
RunnerName = Literal[
    "pytest",
    "unittest",
    "django",
    "vitest",
    "jest",
    "mocha",
    "node",
    "ava",
    "node-tap",
    "tape",
    "uvu",
    "bun",
    "go",
    "cargo",
    "ctest",
    "meson",
    "maven",
    "rspec",
    "minitest",
    "test-unit",
    "phpunit",
    "junit",
    "tap",
    "script",
]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _skip_blank_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v != "" or k not in cls.model_fields}


class Suite(_Section):
    """One way to run tests. What is left out is detected."""

    runner: RunnerName | None = None
    """Which kind of report the tests give."""
    command: Text | None = None
    """The command that runs the tests."""
    path: Text = "."
    """The folder in which the command runs."""
    paths: OneOrMore[Text] = ()
    """Folders, files or globs that hold test code and data, from the repository's root."""
    timeout: PositiveFloat | None = None
    """The time limit in seconds. A slower suite is narrowed to the tests nearest the change."""


class Service(_Section):
    """Something that the tests need running, such as a database."""

    start: Text
    """A command that starts the service, afresh for every tree."""
    ready: Text | None = None
    """A command that succeeds once the service is ready."""


class OwnCheck(_Section):
    """A linter, type checker or formatter of the repository's."""

    command: Text
    """The command to run. `{files}` stands for the changed files."""
    name: Text | None = None
    """The check's name in the pull request."""

    @model_validator(mode="before")
    @classmethod
    def _from_command(cls, data: Any) -> Any:
        return {"command": data} if isinstance(data, str) else data


class NetworkRules(_Section):
    allow: OneOrMore[Host] = ()
    """Hosts that stay reachable after set-up. Anything in the sandbox can be sent to them."""


class Budget(_Section):
    usd: PositiveFloat | None = None
    """What one run may spend on the model, in US dollars."""
    minutes: PositiveFloat | None = None
    """How many minutes one run may take, set-up included."""
    turns: PositiveInt | None = None
    """How many times one run may call the model."""


class Approve(_Section):
    """What waits for `/agent approve`."""

    plan: bool = False
    """The plan waits for approval."""
    push: bool = False
    """The push waits for approval."""
    commands: OneOrMore[Text] = ()
    """Commands that match one of these patterns wait for approval."""

    @model_validator(mode="before")
    @classmethod
    def _from_names(cls, data: Any) -> Any:
        """Expand the shorthand `approve: [plan, push]`. An item may be `commands: [...]`."""
        if not isinstance(data, str | list):
            return data
        items = [data] if isinstance(data, str) else data
        pairs = (item.items() if isinstance(item, dict) else [(str(item), True)] for item in items)
        merged: dict[str, Any] = {}
        for key, value in (pair for each in pairs for pair in each):
            if key == "commands" and isinstance(merged.get(key), str | list) and merged[key]:
                merged[key] = [*_as_list(merged[key]), *_as_list(value or [])]
            else:
                merged[key] = value
        return merged


class Config(_Section):
    """How Reprobot works on this repository. What is left out is detected."""

    label: Label = DEFAULT_LABEL
    """The label that starts a run, in any case."""
    claims: dict[Label, Claim] = {}
    """The claim that each label names, if a writer adds it, such as `performance: refactor`."""
    versions: dict[ToolName, Version] = {}
    """The version of each tool to use, such as `python: 3.12`, if the sandbox can get it."""
    python_packages: OneOrMore[Text] = ()
    """More for pip to install in set-up: `pytest-django`, `.[all]`, `-r FILE`, `--group NAME`."""
    setup: OneOrMore[Text] | None = None
    """Commands that install what the tests need. They run once, with the network open."""
    build: OneOrMore[Text] | None = None
    """Commands to run before the tests in every tree, with no network."""
    env: dict[Variable, str] = {}
    """Variables for every command. `$HOME` and `$PATH` are expanded. Do not put secrets here."""
    system_packages: OneOrMore[Package] = ()
    """Debian packages to unpack before set-up."""
    services: OneOrMore[Service] = ()
    """What the tests need running, such as a database."""
    test: OneOrMore[Suite] = ()
    """One suite of tests, or a list."""
    checks: OneOrMore[OwnCheck] | None = None
    """The repository's linters and type checker, in place of those detected."""
    protected: OneOrMore[ProtectedPath] = ()
    """Folders, files or globs that Reprobot may not change."""
    review: bool = True
    """Whether a second model reviews the change."""
    network: NetworkRules = NetworkRules()
    """What a sandbox may reach once set-up is over. By default, nothing."""
    approve: Approve = Approve()
    """What waits for `/agent approve`. `[plan, push]` is short for setting those two."""
    hold_ci: Literal["outsiders", "always", "never"] = "outsiders"
    """When CI waits for a maintainer. `outsiders`: if a bot or non-writer wrote to the run."""
    triage: OneOrMore[Label] = ()
    """Labels, such as `bug`, that mark a new issue as a report to reproduce without being asked."""
    prove_pulls: bool = False
    """Prove every pull request, without being asked."""
    branch_prefix: BranchPrefix = "agent/"
    """The prefix of the names of Reprobot's branches."""
    signed_commits: bool = False
    """Make commits through GitHub's API, which signs them."""
    sign_off: bool = False
    """Add the App's `Signed-off-by` line to each commit, for a repository that requires the DCO."""
    attempts: PositiveInt = 1
    """How many times a run may try. A stuck or unproved one starts afresh, in the same budget."""
    docs: OneOrMore[PageAddress] = ()
    """Public pages that the host fetches, as text, for the model to read."""
    budget: Budget = Budget()
    """Limits for one run. They can lower the operator's, never raise them."""
    instructions: str = ""
    """Text for the model, beside AGENTS.md."""

    _warnings: tuple[str, ...] = PrivateAttr(())

    @property
    def warnings(self) -> tuple[str, ...]:
        """Warnings about parts of the file that parse, but are probably mistakes."""
        return self._warnings

    @property
    def has_recipe(self) -> bool:
        return self.setup is not None or bool(self.test)


_SECTIONS: dict[str, type[_Section]] = {
    "test": Suite,
    "services": Service,
    "checks": OwnCheck,
    "network": NetworkRules,
    "budget": Budget,
    "approve": Approve,
}


def parse_config(data: bytes, path: str = PATHS[0]) -> Config:
    """Return the file's config. Raises ConfigError, which gives each mistake with its line."""
    try:
        file = YamlFile(data, path)
        config = Config.model_validate(file.value)
    except YamlError as error:
        raise ConfigError(str(error)) from None
    except ValidationError as error:
        mistakes = (file.at(each["loc"], _explain(each)) for each in error.errors())
        raise ConfigError(file.explain(*mistakes)) from None
    config._warnings = (*file.warnings, *_triage_warnings(config, file))
    return config


def label_in(data: bytes) -> str:
    """Return the label that starts a run, even from an invalid file, which the run will report."""
    try:
        return parse_config(data).label
    except ConfigError:
        found = re.search(
            r"""^label:[^\S\n]*["']?([^"'#\n]*[^"'#\s])""", decode(data), re.MULTILINE
        )
        return unquoted(found[1]) if found else DEFAULT_LABEL


def _triage_warnings(config: Config, file: YamlFile) -> Iterator[str]:
    """Yield a warning for each `triage` label that looks like a switch, or like several labels."""
    for label in config.triage:
        if label.lower() in ("true", "false", "yes", "no", "on", "off"):
            yield file.at(["triage"], f"`triage` takes labels, such as `bug`, not `{label}`.")
        elif "," in label:
            yield file.at(["triage"], f"`{label}` is one label. For several, write [{label}].")


def _explain(error: ErrorDetails) -> str:
    keys = [step for step in error["loc"] if isinstance(step, str) and step != "[key]"]
    name = f"`{'.'.join(keys)}`" if keys else "the file"
    match error["type"]:
        case "extra_forbidden" if keys[0] == "approve":
            return f"`approve` takes `plan`, `push` and `commands`, not `{keys[-1]}`."
        case "extra_forbidden":
            return f"{name} is not a key here. {_advice_on_key(keys)}"
        case "model_type" | "dict_type":
            return f"{name} should be a mapping of `key: value` lines."
        case _ if isinstance(error["input"], list):
            return f"{name} takes one value, not a list. Put quotes around text in brackets."
        case "string_type":
            return f"{name} should be text. Put quotes around a value that has `: ` or braces."
        case "missing":
            return f"{name} is missing."
        case _ if isinstance(error["input"], dict):
            return f"{name} takes one value, not `key: value` lines."
        case "string_pattern_mismatch":
            kinds = {
                "network": "a host name, such as example.org",
                "env": "a variable's name",
                "versions": "a version, such as 3.12",
                "branch_prefix": "the start of a branch's name, such as bots/",
                "docs": "a page's address, such as https://example.org/guide",
            }
            kind = kinds.get(keys[0], "a package's name")
            return f"{name}: `{error['input']}` is not {kind}."
    return f"{name}: {error['msg']}, not `{error['input']}`."


def _advice_on_key(keys: list[str]) -> str:
    """Say where an unknown key belongs, or else which key of its section was meant."""
    *above, key = keys
    known = _SECTIONS.get(above[0], Config).model_fields if above else Config.model_fields
    if guess := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8):
        return f"Did you mean `{guess[0]}`?"
    if key in Config.model_fields:
        return "It goes at the top level, with no indentation."
    if home := next((name for name, each in _SECTIONS.items() if key in each.model_fields), None):
        return f"It goes under `{home}`, indented."
    return f"The keys are {', '.join(known)}."
