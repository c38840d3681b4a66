"""A repository's .github/reprobot.yml.

Editors show the docstrings below: after a change, run scripts/config_schema.py.
"""

import difflib
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from bot.errors import ConfigError
from bot.text import decode

PATHS = (".github/reprobot.yml", ".github/reprobot.yaml")
DEFAULT_LABEL = "agent"
RECIPE_KEYS = ("system_packages", "setup", "build", "env", "services", "test")

T = TypeVar("T")
OneOrMore = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]
Text = Annotated[str, Field(min_length=1)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Host = Annotated[str, Field(pattern=r"^(\*\.)?[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$")]
Package = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9.+:=~-]*$")]
BranchPrefix = Annotated[str, Field(pattern=r"^[A-Za-z0-9_]+([./-][A-Za-z0-9_]+)*[/-]?$")]
RunnerName = Literal[
    "pytest",
    "unittest",
    "django",
    "vitest",
    "jest",
    "mocha",
    "node",
    "go",
    "cargo",
    "ctest",
    "maven",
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
    """The command that runs them."""
    path: Text = "."
    """The folder in which the command runs."""
    paths: OneOrMore[Text] = ()
    """Folders, files or globs that hold test code and data, from the repository's root."""
    timeout: PositiveFloat | None = None
    """In seconds. A suite that takes longer is narrowed to the tests nearest the change."""


class Service(_Section):
    """Something that the tests need running, such as a database."""

    start: Text
    """A command that starts it, afresh for every tree."""
    ready: Text | None = None
    """A command that succeeds once it is ready."""


class OwnCheck(_Section):
    """A linter, type checker or formatter of the repository's."""

    command: Text
    """`{files}` stands for the changed files."""
    name: Text | None = None
    """What the pull request calls it."""

    @model_validator(mode="before")
    @classmethod
    def _from_command(cls, data: Any) -> Any:
        return {"command": data} if isinstance(data, str) else data


class NetworkRules(_Section):
    allow: OneOrMore[Host] = ()
    """Hosts that stay in reach after set-up. Whatever the sandbox holds can be sent to them."""


class Budget(_Section):
    usd: PositiveFloat | None = None
    """What one run may spend on the model, in US dollars."""
    minutes: PositiveFloat | None = None
    """How long it may take, set-up included."""
    turns: PositiveInt | None = None
    """How many times it may call the model."""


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
        """`approve: [plan, push]`, in which an item may also be `commands: [...]`."""
        if not isinstance(data, str | list):
            return data
        items = [data] if isinstance(data, str) else data
        pairs = (item.items() if isinstance(item, dict) else [(str(item), True)] for item in items)
        return {key: value for each in pairs for key, value in each}


class Config(_Section):
    """How Reprobot works on this repository. What is left out is detected."""

    label: Text = DEFAULT_LABEL
    """The label that starts a run, in any case."""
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
    protected: OneOrMore[Text] = ()
    """Folders, files or globs that Reprobot may not change."""
    review: bool = True
    """Whether a second model reviews the change."""
    network: NetworkRules = NetworkRules()
    """What a sandbox may reach once set-up is over. By default, nothing."""
    approve: Approve = Approve()
    """What waits for `/agent approve`. `[plan, push]` is short for setting those two."""
    hold_ci: Literal["outsiders", "always", "never"] = "outsiders"
    """Whose issues have their pull request's CI held until a maintainer lets it run."""
    branch_prefix: BranchPrefix = "agent/"
    """What the names of Reprobot's branches begin with."""
    signed_commits: bool = False
    """Make commits through GitHub's API, which signs them."""
    budget: Budget = Budget()
    """Limits for one run. They can lower the operator's, never raise them."""
    instructions: str = ""
    """Text for the model, beside AGENTS.md."""

    @property
    def has_recipe(self) -> bool:
        return self.setup is not None or bool(self.test)


def parse_config(data: bytes, path: str = PATHS[0]) -> Config:
    """Raises ConfigError, which gives each mistake with its line."""
    try:
        root = yaml.compose(decode(data), yaml.BaseLoader)
        return Config.model_validate(_plain(root) or {} if root else {})
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise ConfigError(f"{path}, line {mark.line + 1 if mark else 1}: {problem}") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"{path} is not a text file: {error}") from None
    except ValidationError as error:
        mistakes = (f"{path}, line {_line(root, e['loc'])}: {_explain(e)}" for e in error.errors())
        raise ConfigError("\n".join(mistakes)) from None


def label_in(data: bytes) -> str:
    """The label that starts a run, even from a file with a mistake that the run will report."""
    try:
        return parse_config(data).label
    except ConfigError:
        found = re.search(r"""^label: *["']?([^"'#\n]*[^"'#\s])""", decode(data), re.MULTILINE)
        return found[1] if found else DEFAULT_LABEL


def _plain(node: yaml.Node, depth: int = 0) -> Any:
    """Every scalar stays a string, so that `3.10` and `no` mean what they say in `env`."""
    if depth > 5:
        raise yaml.MarkedYAMLError(
            problem="this is nested too deeply", problem_mark=node.start_mark
        )
    if isinstance(node, yaml.ScalarNode):
        return "" if node.style is None and node.value in ("~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth + 1) for item in node.value]
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        name = str(_plain(key, depth + 1))
        if name in mapping:
            raise yaml.MarkedYAMLError(
                problem=f"`{name}` is set twice", problem_mark=key.start_mark
            )
        mapping[name] = _plain(value, depth + 1)
    return mapping


def _line(node: Any, location: Sequence[int | str]) -> int:
    mark = node.start_mark
    for step in location:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            mark = node.start_mark
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == step:
                    node, mark = value, key.start_mark
    return int(mark.line) + 1


def _explain(error: ErrorDetails) -> str:
    keys = [step for step in error["loc"] if isinstance(step, str)]
    name = f"`{'.'.join(keys)}`" if keys else "the file"
    match error["type"]:
        case "extra_forbidden":
            known = [key for section in _Section.__subclasses__() for key in section.model_fields]
            guess = difflib.get_close_matches(keys[-1].lower(), set(known) - {keys[-1]}, n=1)
            return f"{name} is not a key here." + (f" Did you mean `{guess[0]}`?" if guess else "")
        case "model_type" | "dict_type":
            return f"{name} should be a mapping of `key: value` lines."
        case "string_type":
            return f"{name} should be text. Put quotes around a value that contains `: `."
        case "string_pattern_mismatch":
            kinds = {
                "network": "a host name, such as example.org",
                "env": "a variable's name",
                "branch_prefix": "the start of a branch's name, such as bots/",
            }
            kind = kinds.get(keys[0], "a package's name")
            return f"{name}: `{error['input']}` is not {kind}."
    return f"{name}: {error['msg']}, not `{error['input']}`."
