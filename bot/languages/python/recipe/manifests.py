"""Reading pyproject.toml, setup.cfg, setup.py and tox.ini, without running any of them."""

import ast
import configparser
import re
import tomllib
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from bot.languages.base.manifests import Table
from bot.languages.python import syntax
from bot.workspace.recipe import NoRecipe

Lists = dict[str, tuple[str, ...]]
"""Named lists of requirements: extras, or dependency groups."""
_FOR_SOME_ENVIRONMENTS = re.compile(r"[\w!{},. -]+:\s")


def parse_toml(text: str, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise NoRecipe(f"{path} is not valid TOML: {error}. Fix it and try again.") from None


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    """Parse INI, or return {} if it is invalid. The tool that owns the file reports the error."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def strings(value: object) -> tuple[str, ...]:
    """Return the lines of an INI value, the strings in a TOML array, or a TOML table's keys."""
    if isinstance(value, str):
        value = [re.sub(r"(^|\s)#.*", "", line).strip() for line in value.splitlines()]
    if not isinstance(value, list | dict):
        return ()
    return tuple(item for item in value if item and isinstance(item, str))


def lists(document: Table) -> Lists:
    return {name: strings(value) for name, value in document.items()}


def setup_py_lists(source: str) -> tuple[Lists, tuple[str, ...]]:
    """Return `extras_require` and `tests_require`, as far as they are literals in the file."""
    nodes = syntax.nodes(source)
    values = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}
    variables = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def follow(node: ast.expr | None) -> ast.expr | None:
        return variables.get(node.id) if isinstance(node, ast.Name) else node

    def items(node: ast.expr | None) -> tuple[str, ...]:
        node = follow(node)
        elements = node.elts if isinstance(node, ast.List | ast.Tuple) else []
        return strings([item.value for item in elements if isinstance(item, ast.Constant)])

    extras: Lists = {}
    match follow(values.get("extras_require")):
        case ast.Dict(keys, members):
            pairs = zip(keys, members, strict=True)
            extras = {str(k.value): items(v) for k, v in pairs if isinstance(k, ast.Constant)}
        case ast.Call(keywords=keywords):
            extras = {word.arg: items(word.value) for word in keywords if word.arg}
    return extras, items(values.get("tests_require"))


def tox_lists(settings: Table) -> Lists:
    """Return the `deps`, `extras` and `dependency_groups` common to every tox environment."""

    def common(key: str) -> list[str]:
        lines = (line.replace("{toxinidir}", ".") for line in strings(settings.get(key)))
        return [
            line for line in lines if "{" not in line and not _FOR_SOME_ENVIRONMENTS.match(line)
        ]

    def names(key: str) -> tuple[str, ...]:
        return tuple(re.findall(r"[\w.-]+", " ".join(common(key))))

    return {
        "deps": tuple(common("deps")),
        "extras": names("extras"),
        "dependency_groups": names("dependency_groups"),
    }


def is_requirement(text: str) -> bool:
    try:
        Requirement(text)
    except InvalidRequirement:
        return False
    return True
