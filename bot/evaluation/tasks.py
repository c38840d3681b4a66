"""Reading a file of tasks in SWE-bench's format, and locating their repositories."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
)

from bot.domain import Frozen
from bot.errors import UsageError
from bot.git import Remote
from bot.text import decode, printable

_CONTENT = re.compile(r"\S")
_ON_GITHUB = re.compile(r"(\w[\w-]*)/(?!\.\.?$)([\w.-]+)", re.ASCII)


def _parse_id_list(value: object) -> object:
    """Parse a list of test ids, which the published data sets hold as a string of JSON."""
    if not isinstance(value, str):
        return () if value is None else value
    try:
        return json.loads(value) if value.strip() else ()
    except ValueError:
        raise ValueError("it should be a list of test ids, or that list as JSON") from None


def _commit_id(value: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{7,40}", value):
        raise ValueError("it should be a commit's id, since a branch or tag can move")
    return value.lower()


def _with_final_newline(patch: str | None) -> object:
    """Make a patch end with a newline, since git refuses one that does not."""
    if isinstance(patch, str) and patch.strip():
        return patch.removesuffix("\n") + "\n"
    return "" if patch is None or isinstance(patch, str) else patch


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Ids = Annotated[tuple[Name, ...], BeforeValidator(_parse_id_list)]
Patch = Annotated[str, BeforeValidator(_with_final_newline)]


class Problem(Frozen):
    """The part of a task that a run is given."""

    instance_id: Name
    repo: Name
    base_commit: Annotated[Name, AfterValidator(_commit_id)]
    problem_statement: Name


class Answers(Frozen):
    """The part of a task that only grading may read: the reference patch and the hidden tests."""

    patch: Patch = ""
    test_patch: Patch = ""
    fail_to_pass: Ids = Field((), validation_alias=AliasChoices("FAIL_TO_PASS", "fail_to_pass"))
    pass_to_pass: Ids = Field((), validation_alias=AliasChoices("PASS_TO_PASS", "pass_to_pass"))

    @property
    def has_tests(self) -> bool:
        return bool(self.test_patch or self.fail_to_pass or self.pass_to_pass)


class Instance(Frozen):
    problem: Problem
    answers: Answers

    @property
    def id(self) -> str:
        return self.problem.instance_id


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def read_tasks(path: Path) -> list[Instance]:
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise UsageError(f"The tasks file {path} cannot be read: {error.strerror}.") from None
    instances: dict[str, Instance] = {}
    for place, row in _rows(text, path):
        instance = _instance(row, place)
        if instances.setdefault(instance.id, instance) is not instance:
            raise UsageError(f"{place}: an earlier task is also named {printable(instance.id)}.")
    if not instances:
        raise UsageError(f"{path} has no tasks. Write one JSON object on each line.")
    return list(instances.values())


def _rows(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each task's location and JSON value, from JSON Lines, an array or indented objects."""
    decoder, end, line, counted = json.JSONDecoder(), 0, 1, 0
    while start := _CONTENT.search(text, end):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise UsageError(
                f"{path}, line {error.lineno}, column {error.colno} is not JSON: "
                f"{error.msg.removesuffix(' at')}. Write one JSON object on each line."
            ) from None
        if isinstance(value, list):
            yield from ((f"{path}, item {n}", row) for n, row in enumerate(value, 1))
        else:
            yield f"{path}, line {line}", value


def _instance(row: Any, place: str) -> Instance:
    if not isinstance(row, dict):
        raise UsageError(f"{place}: a task should be a JSON object.")
    try:
        return Instance(problem=Problem.model_validate(row), answers=Answers.model_validate(row))
    except ValidationError as error:
        mistakes = (
            f"{place}: `{each['loc'][0]}`: {each['msg'].removeprefix('Value error, ')}."
            for each in error.errors()
        )
        raise UsageError("\n".join(dict.fromkeys(mistakes))) from None


@dataclass(frozen=True)
class Origin:
    name: str
    """The name as in repositories.yml: `owner/name`, or a clone's absolute path."""
    remote: Remote


def find_origin(repo: str, *, beside: Path, clones: Path | None, github_url: str) -> Origin:
    """Resolve a task's `repo` to a local clone or, unless `clones` is given, to GitHub.

    A relative path starts from `beside`.
    """
    named = _ON_GITHUB.fullmatch(repo)
    places = [beside / Path(repo).expanduser()] if repo.isprintable() else []
    if named and clones:
        forms = (f"{named[1]}__{named[2]}", repo, named[2])
        places = [clones / f"{form}{end}" for form in forms for end in ("", ".git")] + places
    for place in places:
        if (place / ".git").exists() or (place / "objects").is_dir():
            return Origin(str(place.resolve()), Remote(str(place.resolve())))
    if not named:
        raise UsageError(
            f"The repo `{printable(repo)}` is neither owner/name on GitHub nor the path of a "
            f"clone. A relative path starts from {beside}."
        )
    if clones:
        raise UsageError(
            f"{clones} has no clone of {repo}. Clone it as {places[0]}, or leave out --clones."
        )
    return Origin(repo, Remote(f"{github_url}/{repo}.git"))
