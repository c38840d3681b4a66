"""Reading GitHub workflows into jobs: tool versions, services and commands. Nothing is run."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from bot.languages.base.detector import Files
from bot.languages.base.manifests import Table, lookup, table
from bot.languages.base.steps import CLONE, UNKNOWN, Step
from bot.yamlfile import YamlError, load_yaml

WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
ACTION = re.compile(r"\.github/.+/action\.ya?ml")
CURRENT = "current"
"""Stands for a version such as `lts/*`, which depends on the day."""

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_VERSION = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9}){0,2}")
_MOVING_VERSION = re.compile(r"lts/(\*|-1)|latest|current|node")
_CALL = re.compile(r"\b(\w+)\(([^()]*)\)|\(([^()]*)\)")
_TEXT_TESTS = {"contains": str.__contains__, "startsWith": str.startswith, "endsWith": str.endswith}
_STATUSES = {"success": "true", "always": "true", "failure": "false", "cancelled": "false"}
_UNUSUAL = re.compile(
    r"windows|macos|\barm|pypy|graal|\bdev\b|\bmain\b|master|\bhead\b|nightly|beta|alpha|\drc|\dt\b"
    r"|lowest|oldest|\bmin(im(al|um))?\b|\bpre\b|postg|mysql|maria|oracle",
    re.IGNORECASE,
)
"""Matrix values that need more than a sandbox has, or that a project expects to break."""
_NOT_LINUX = re.compile(r"windows|macos", re.IGNORECASE)
_EXPORT = re.compile(r"""echo ["']?(\w+)=([^"'\s]*)["']? *>> *"?\$\{?GITHUB_ENV""")
_KNOWN = {"runner": {"os": "Linux"}, "github": {"workspace": CLONE}}
_DEEPEST_ACTION = 3
_MOST_VALUES = 100_000


@dataclass
class Container:
    """A service's container."""

    image: str
    env: Mapping[str, str]
    port: str
    """The port on which the job reaches it, if the workflow names one."""


@dataclass
class Job:
    source: str
    name: str = ""
    is_for_changes: bool = True
    """Whether it runs on pushes or pull requests, rather than on a schedule or a release."""
    containers: list[Container] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


def read_jobs(files: Files) -> Iterator[Job]:
    """Yield the jobs that run on Linux, each for one usual cell of its matrix."""
    for path in sorted(filter(WORKFLOW.fullmatch, files)):
        workflow = _document(files[path])
        for name in table(workflow, "jobs"):
            reader = _JobReader(files, path, workflow, name)
            if not _NOT_LINUX.search(reader.text(json.dumps(reader.given.get("runs-on", "")))):
                yield reader.read()


class _JobReader:
    def __init__(self, files: Files, path: str, workflow: Table, name: str) -> None:
        self._files, self._workflow = files, workflow
        self.given = table(workflow, "jobs", name)
        is_for_changes = bool(re.search(r"pull_request|push|_call", str(workflow.get("on"))))
        self._job = Job(path, name, is_for_changes)
        self._env: dict[str, str] = {}
        self._versions: dict[str, str] = {}
        self._context: dict[str, Any] = _KNOWN | {
            "env": self._env,
            "matrix": _usual_cell(table(self.given, "strategy", "matrix")),
            "inputs": _defaults(table(workflow, "on", "workflow_call", "inputs")),
        }

    def read(self) -> Job:
        for scope in (self._workflow, self.given):
            self._env |= self._texts(scope.get("env"))
        for service in table(self.given, "services").values():
            ports = re.search(r"([0-9]+):[0-9]+[/']", self.text(str(lookup(service, "ports"))))
            image, env = self.text(lookup(service, "image")), self._texts(lookup(service, "env"))
            self._job.containers.append(Container(image, env, ports[1] if ports else ""))
        keys = ("defaults", "run", "working-directory")
        folder = lookup(self.given, *keys) or lookup(self._workflow, *keys) or "."
        self._read_steps(self.given.get("steps"), self._job.source, folder, depth=0)
        return self._job

    def text(self, value: object) -> str:
        """Fill in a value's expressions."""
        text = value if isinstance(value, str) else ""
        return _EXPRESSION.sub(lambda found: self._evaluate(found[1]), text)

    def _texts(self, mapping: object) -> dict[str, str]:
        return {name: self.text(value) for name, value in table(mapping).items()}

    def _read_steps(self, steps: object, source: str, folder: str, depth: int) -> None:
        for step in map(table, steps if isinstance(steps, list) else ()):
            condition = _EXPRESSION.sub(r"\1", str(step.get("if", "true")))
            if self._evaluate(condition) in ("", "false"):
                continue
            inputs = self._texts(step.get("with"))
            if (action := self.text(step.get("uses"))).startswith("./"):
                self._read_action(action[2:].rstrip("/"), inputs, depth)
            self._read_versions(inputs)
            script = self.text(step.get("run"))
            env = {"GITHUB_WORKSPACE": CLONE, **self._env, **self._texts(step.get("env"))}
            shell = Step((), source, ".", env, dict(self._versions))
            start = self.text(step.get("working-directory") or folder)
            shell = replace(shell, folder=shell.path(start))
            self._job.steps += shell.script(script, source)
            self._env |= {name: shell.filled_in(value) for name, value in _EXPORT.findall(script)}

    def _read_action(self, folder: str, inputs: Mapping[str, str], depth: int) -> None:
        """Read the steps of one of the repository's own composite actions."""
        for path in (f"{folder}/action.yml", f"{folder}/action.yaml"):
            if path in self._files and depth < _DEEPEST_ACTION:
                action, outer = _document(self._files[path]), self._context["inputs"]
                self._context["inputs"] = _defaults(table(action, "inputs")) | dict(inputs)
                self._read_steps(lookup(action, "runs", "steps"), path, ".", depth + 1)
                self._context["inputs"] = outer

    def _read_versions(self, inputs: Mapping[str, str]) -> None:
        """Note inputs such as `node-version`, which is how set-up actions name a version."""
        for name, value in inputs.items():
            chosen = (
                _usual(value.split()).removeprefix("v").removesuffix(".x") if value.strip() else ""
            )
            if name.endswith("-version") and _VERSION.fullmatch(chosen):
                self._versions[name.removesuffix("-version")] = chosen
            elif name.endswith("-version") and _MOVING_VERSION.fullmatch(chosen):
                self._versions[name.removesuffix("-version")] = CURRENT

    def _evaluate(self, expression: str) -> str:
        """Evaluate names, literals, logic, equality and tests of text. Anything else is unknown."""
        expression = expression.strip()
        if innermost := _CALL.search(expression):
            value = re.sub(r"[()',]", "", self._call(*innermost.groups()))
            return self._evaluate(expression.replace(innermost[0], f"'{value}'", 1))
        if "||" in expression:
            *firsts, last = map(self._evaluate, expression.split("||"))
            return next((each for each in firsts if each not in ("", "false")), last)
        if "&&" in expression:
            values = [self._evaluate(part) for part in expression.split("&&")]
            return next((each for each in ("", "false", UNKNOWN) if each in values), values[-1])
        if found := re.fullmatch(r"(.+?)([=!])=(.+)", expression):
            left, right = (self._evaluate(found[side]).lower() for side in (1, 3))
            # A cell of an unknown matrix is taken to be none that a condition singles out.
            operands = "" if expression.startswith("matrix.") else left + right
            return _truth((left == right) == (found[2] == "="), operands)
        if expression.startswith("!"):
            value = self._evaluate(expression[1:])
            return _truth(value in ("", "false"), value)
        if re.fullmatch(r"'[^']*'|[\d.]+|true|false", expression):
            return expression.strip("'")
        keys = re.findall(r"[\w-]+", expression)
        if isinstance(value := lookup(self._context, *keys), str):
            return value
        return "" if keys[:1] == ["matrix"] and self._context["matrix"] else UNKNOWN

    def _call(self, function: str | None, arguments: str, bracketed: str) -> str:
        if not function:
            return self._evaluate(bracketed)
        values = [self._evaluate(each).lower() for each in arguments.split(",")]
        if function in _TEXT_TESTS and len(values) == 2:
            return _truth(_TEXT_TESTS[function](*values), "".join(values))
        return _STATUSES.get(function, UNKNOWN)


def _truth(holds: bool, operands: str) -> str:
    return UNKNOWN if UNKNOWN in operands else str(holds).lower()


def _document(text: str) -> Table:
    """Parse a file, or return {} for one that GitHub would not run either."""
    try:
        document = table(load_yaml(text))
    except YamlError:
        return {}
    # Aliases of aliases can make a short file stand for billions of values.
    return {} if list(islice(_values(document), _MOST_VALUES, _MOST_VALUES + 1)) else document


def _values(node: object) -> Iterator[object]:
    yield node
    if isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            yield from _values(each)


def _defaults(inputs: Table) -> dict[str, Any]:
    return {name: lookup(each, "default") for name, each in inputs.items()}


def _usual_cell(matrix: Table) -> dict[str, Any]:
    """Choose one combination of a matrix, with what its `include` adds to that."""
    lists = {key: values for key, values in matrix.items() if isinstance(values, list) and values}
    included = [each for each in lists.pop("include", ()) if isinstance(each, dict)]
    lists.pop("exclude", None)
    if not lists:
        return dict(_usual(included)) if included else {}
    cell = {key: _usual(values) for key, values in lists.items()}
    for each in included:
        if all(each[key] == cell[key] for key in each.keys() & lists.keys()):
            cell |= each
    return cell


def _usual(values: Sequence[Any]) -> Any:
    """Choose the first usual value. Of versions, the second newest: the newest may be a preview."""
    usual = [each for each in values if not _UNUSUAL.search(str(each))] or values
    by_version: dict[tuple[int, ...], Any] = {}
    for each in usual:
        if found := _VERSION.search(re.sub(r"ubuntu-\S+", "", str(each))):
            by_version.setdefault(tuple(map(int, found[0].split("."))), each)
    return by_version[sorted(by_version)[-2:][0]] if by_version else usual[0]
