"""Reading what tox, nox, Hatch and launchers such as `uv run` install and run. Nothing is run."""

import ast
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from bot.languages.base.detector import Files, within
from bot.languages.base.manifests import Table, load_toml, lookup, table
from bot.languages.base.steps import UNKNOWN, Step
from bot.languages.python import syntax
from bot.languages.python.manifests import strings, tox_sections
from bot.languages.python.steps import tox

_PYTHON = re.compile(r"python[\d.]*")
_PROGRAMS = ("pip", "uv", "tox", "nox", "hatch", "poetry", "pdm", "pipenv", "coverage")
_LAUNCHERS = ("uv", "poetry", "pdm", "pipenv", "coverage")
_TAKES_A_VALUE = re.compile(
    r"--(with[\w-]*|from|spec|python|(no-|only-)?group|extra|package|project|directory|resolution"
    r"|source|rcfile|include|omit|context|concurrency|data-file)|-[WX]"
)
_IN_A_VIRTUALENV = re.compile(r"(?:.*/)?\.?v?env/bin/(.+)")
_REPORT_OPTION = re.compile(r"--cov(-[\w-]+)?(=.*)?|--junit-?xml(=.*)?")
_REPORT_OPTION_WITH_VALUE = re.compile(r"--cov(-(report|config|fail-under|context))?|--junit-?xml")
_TASK_TABLES = {"pdm": ("pdm", "scripts"), "poe": ("poe", "tasks"), "task": ("taskipy", "tasks")}
_DEEPEST = 5


def expand(files: Files, step: Step) -> list[Step] | None:
    """Return the steps that a Python tool's call stands for. None for any other step."""
    here, program, (_, *arguments) = within(files, step.folder), step.program, step.words
    if installed := _IN_A_VIRTUALENV.fullmatch(step.words[0]):
        return [step.calling(installed[1], *arguments)]
    if _PYTHON.fullmatch(program):
        if arguments and re.fullmatch(r"-m\w+", arguments[0]):
            arguments[:1] = "-m", arguments[0][2:]
        rest = _after_options(arguments)
        if rest and _IN_A_VIRTUALENV.fullmatch(rest[0]):
            return [step.calling(*rest)]
        if rest[:1] == ["-m"] and rest[1:] and rest[1] in _PROGRAMS:
            return [step.calling(*rest[1:])]
        plain = ("python", *_without_reports(rest))
        return None if plain == step.words else [step.calling(*plain)]
    if program in ("pytest", "py.test"):
        return [step.calling("python", "-m", "pytest", *arguments)]
    if program == "uvx":
        return _launched(step, _after_options(arguments))
    if program in _TASK_TABLES and (called := _task(here, step)) is not None:
        return called
    if program in (*_LAUNCHERS, "pipx") and arguments[:1] == ["run"]:
        return _run_by_launcher(here, step)
    reader = {"tox": _tox, "nox": _nox, "hatch": _hatch}.get(program)
    return list(reader(here, step)) if reader else None


def _after_options(words: Sequence[str]) -> list[str]:
    """Return the words from the first that is neither an option nor its value, or from `-m`."""
    rest = list(words)
    while rest and rest[0].startswith("-") and rest[0] != "-m":
        del rest[: 2 if _TAKES_A_VALUE.fullmatch(rest[0]) else 1]
    return rest


def _without_reports(words: Sequence[str]) -> Iterator[str]:
    """Leave out pytest's options for coverage and JUnit reports, with their values."""
    for before, word in pairwise(["", *words]):
        is_value = _REPORT_OPTION_WITH_VALUE.fullmatch(before) and not word.startswith("-")
        if not (is_value or _REPORT_OPTION.fullmatch(word)):
            yield word


def _task(here: Files, step: Step) -> list[Step] | None:
    """Return the commands of a task in pyproject.toml, or None if the step calls no such task."""
    words = _after_options(step.words[2 if step.words[:2] == ("pdm", "run") else 1 :])
    tasks = table(load_toml(here.get("pyproject.toml", "")), "tool", *_TASK_TABLES[step.program])
    task = tasks.get(words[0]) if words else None
    if isinstance(command := lookup(task, "cmd") or lookup(task, "shell") or task, str):
        command = re.sub(r"\{args:?([^{}]*)\}", r"\1", command.strip())
        return step.script(f"{command} {shlex.join(words[1:])}", step.path("pyproject.toml"))
    return None


def _launched(step: Step, words: Sequence[str]) -> list[Step]:
    return [step.calling(*words)] if words else []


def _run_by_launcher(here: Files, step: Step) -> list[Step]:
    rest = _after_options(step.words[2:])
    options = step.words[2 : len(step.words) - len(rest)]
    if step.program == "coverage" or rest[:1] == ["-m"]:
        rest = ["python", *rest]
    if step.program != "uv":
        return _launched(step, rest)
    sync = step.calling("uv", "sync", *options)
    return [sync, step.calling("pip", "install", *sync.values("--with")), *_launched(step, rest)]


def _installing(
    step: Step,
    source: str,
    requirements: Sequence[str],
    extras: Sequence[str],
    groups: Sequence[str],
) -> Step:
    """Return one `pip install` for what a tool would put in its environment."""
    words = [part for line in requirements for part in re.split(r"(?<=^-[rce])\s*", line)]
    words += [f".[{','.join(extras)}]"] if extras else []
    words += [f"--group={name}" for name in groups]
    known = (word for word in words if UNKNOWN not in word)
    return replace(step, source=source, words=("pip", "install", *known))


def _tox(here: Files, step: Step) -> Iterator[Step]:
    if "--notest" in step.words:
        return
    name, sections = tox_sections(here)
    source = step.path(name)
    for environment in tox.environments(sections, step):
        settings = tox.Environment(sections, environment, step)
        assigned = (
            line.split("=", 1) for line in settings.lines("setenv", "set_env") if "=" in line
        )
        shell = replace(step, env={**step.env, **{k.strip(): v.strip() for k, v in assigned}})
        extras, groups = (
            re.findall(r"[\w.-]+", " ".join(settings.lines(key)))
            for key in ("extras", "dependency_groups")
        )
        yield _installing(shell, source, settings.lines("deps"), extras, groups)
        folder = [*settings.lines("changedir", "change_dir"), "."][0]
        commands = settings.lines("commands_pre") + settings.lines("commands")
        script = "\n".join(line.lstrip("-! ") for line in commands)
        yield from replace(shell, folder=step.path(folder)).script(script, source)


def _nox(here: Files, step: Step) -> Iterator[Step]:
    """Yield a session's calls of `install` and `run`, with those arguments that are literals."""
    asked = step.values("-s", "-e", "--session", "--sessions") or ["test", "tests"]
    sessions = {re.split(r"[-(]", name)[0] for name in asked} | set(asked)
    nodes = syntax.nodes(here.get("noxfile.py", ""))
    lists = _named_lists(nodes[0]) if nodes else {}
    for function in nodes:
        if isinstance(function, ast.FunctionDef) and function.name in sessions:
            calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
            for call in sorted(calls, key=lambda call: call.lineno):
                method = getattr(call.func, "attr", "")
                given = [each for arg in call.args for each in lists.get(ast.unparse(arg), [arg])]
                words = [str(each.value) for each in given if isinstance(each, ast.Constant)]
                if words and method != "install" and not isinstance(given[0], ast.Constant):
                    words.insert(0, UNKNOWN)
                if words and method in ("install", "run", "run_install", "run_always"):
                    start = ("pip", "install") if method == "install" else ()
                    yield replace(step, source=step.path("noxfile.py"), words=(*start, *words))


def _named_lists(module: ast.AST) -> dict[str, list[ast.expr]]:
    """Return the items of each list that a module assigns at its top, by `*NAME`."""
    return {
        f"*{ast.unparse(node.targets[0])}": node.value.elts
        for node in ast.iter_child_nodes(module)
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.List | ast.Tuple)
    }


def _hatch(here: Files, step: Step) -> Iterator[Step]:
    name = "hatch.toml" if "hatch.toml" in here else "pyproject.toml"
    document, source = load_toml(here.get(name, "")), step.path(name)
    environments = table(document, "envs") or table(document, "tool", "hatch", "envs")
    settings: Table
    match [word for word in step.words[1:] if not word.startswith(("+", "-"))]:
        case ["test", *_]:
            chosen, command, settings = "hatch-test", "pytest", {}
        case ["run", target, *arguments]:
            chosen, _, script = target.rpartition(":")
            command, settings = shlex.join([script, *arguments]), table(environments, "default")
        case _:
            return
    settings = {**settings, **table(environments, chosen.partition(".")[0])}
    env = {key: text for key, text in table(settings, "env-vars").items() if isinstance(text, str)}
    shell = replace(step, env={**step.env, **env})
    listed = [*strings(settings.get("dependencies")), *strings(settings.get("extra-dependencies"))]
    extras, groups = strings(settings.get("features")), strings(settings.get("dependency-groups"))
    yield _installing(shell, source, listed, extras, groups)
    script = "\n".join(_hatch_script(table(settings, "scripts"), command, 0))
    yield from shell.script(re.sub(r"\{args:?([^{}]*)\}", r"\1", script), source)


def _hatch_script(scripts: Table, command: str, depth: int) -> Iterator[str]:
    """Yield the commands of a script, whose lines may begin with another's name."""
    name = command.lstrip("- ").partition(" ")[0]
    if name not in scripts or depth == _DEEPEST:
        yield command
        return
    for line in strings(scripts[name]):
        yield from _hatch_script(scripts, line, depth + 1)
