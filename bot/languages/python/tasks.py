"""Reading what tox, nox, Hatch and launchers such as `uv run` install and run. Nothing is run."""

import ast
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.languages.base.detector import Files
from bot.languages.base.manifests import Table, load_toml, lookup, table
from bot.languages.base.steps import UNKNOWN, Step
from bot.languages.python import syntax
from bot.languages.python.manifests import strings, tox_sections, within

_PYTHON = re.compile(r"python[\d.]*")
_PROGRAMS = ("pip", "uv", "tox", "nox", "hatch", "poetry", "pdm", "pipenv", "coverage")
_LAUNCHERS = ("uv", "poetry", "pdm", "pipenv", "coverage")
_TAKES_A_VALUE = re.compile(
    r"--(with[\w-]*|from|spec|python|(no-|only-)?group|extra|package|project|directory|resolution"
    r"|source|rcfile|include|omit|context|concurrency|data-file)|-[WX]"
)
_TOX_CONDITION = re.compile(r"([\w!{},. -]+):\s+(.*)")
_TOX_VALUE = re.compile(r"\{([^{}]*)\}")
_TOX_NAMES = {"envpython": "python", "env_python": "python", "/": "/", "packages": ""}
_TOX_NAMES |= dict.fromkeys(("toxinidir", "tox_root"), ".")
_ABOUT_COVERAGE = re.compile(r"--cov(-\w+)*(=.*)?|--junit-?xml=.*")
_DEEPEST = 5


def expand(files: Files, step: Step) -> list[Step] | None:
    """Return the steps that a Python tool's call stands for. None for any other step."""
    here, program, (_, *arguments) = within(files, step.folder), step.program, step.words
    if _PYTHON.fullmatch(program):
        rest = _after_options(arguments)
        if rest[:1] == ["-m"] and rest[1:] and rest[1] in _PROGRAMS:
            return [step.calling(*rest[1:])]
        plain = ("python", *(word for word in rest if not _ABOUT_COVERAGE.fullmatch(word)))
        return None if plain == step.words else [step.calling(*plain)]
    if program == "pytest":
        return [step.calling("python", "-m", "pytest", *arguments)]
    if program == "uvx":
        return _launched(step, _after_options(arguments))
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


def _launched(step: Step, words: Sequence[str]) -> list[Step]:
    return [step.calling(*words)] if words else []


def _run_by_launcher(here: Files, step: Step) -> list[Step]:
    rest = _after_options(step.words[2:])
    options = step.words[2 : len(step.words) - len(rest)]
    if step.program == "coverage" or rest[:1] == ["-m"]:
        rest = ["python", *rest]
    if step.program == "pdm" and rest:
        script = lookup(
            load_toml(here.get("pyproject.toml", "")), "tool", "pdm", "scripts", rest[0]
        )
        if isinstance(script := lookup(script, "cmd") or lookup(script, "shell") or script, str):
            return step.script(script, step.path("pyproject.toml"))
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
    chosen = [*step.values("-e"), step.env.get("TOXENV", "")][0].replace(UNKNOWN, "")
    for environment in chosen.split(","):
        settings = _ToxEnvironment(sections, environment, step)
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


class _ToxEnvironment:
    def __init__(self, sections: Table, name: str, step: Step) -> None:
        self._sections = sections
        self._settings = {**table(sections, "testenv"), **table(sections, f"testenv:{name}")}
        self._factors = {*name.split("-"), *name.replace(".", "").split("-")}
        self._step = step

    def lines(self, *spellings: str) -> list[str]:
        """Return a setting's lines that apply to this environment, with their values filled in."""
        return [line for key in spellings for line in self._lines(self._settings.get(key), 0)]

    def _lines(self, value: object, depth: int) -> Iterator[str]:
        if isinstance(value, dict):
            value = [f"{name}={text}" for name, text in value.items() if isinstance(text, str)]
        elif isinstance(value, list):
            value = [
                shlex.join(strings(each)) if isinstance(each, list) else each for each in value
            ]
        elif isinstance(value, str):
            value = value.replace("\\\n", " ")
        for line in strings(value):
            condition = _TOX_CONDITION.fullmatch(line)
            if condition and not self._applies(condition[1]):
                continue
            line = condition[2] if condition else line
            for _ in range(_DEEPEST):  # innermost first
                line = _TOX_VALUE.sub(lambda found: self._value(found[1], depth), line)
            yield from line.splitlines()

    def _applies(self, condition: str) -> bool:
        return any(
            all(
                (f.lstrip("!") in self._factors) != f.startswith("!")
                for f in each.strip().split("-")
            )
            for each in condition.split(",")
        )

    def _value(self, name: str, depth: int) -> str:
        kind, _, rest = name.partition(":")
        if kind in ("posargs", "tty"):
            return rest if kind == "posargs" else ""
        if kind == "env":
            variable, _, default = rest.partition(":")
            return self._step.env.get(variable, default)
        if (other := re.fullmatch(r"\[(.+)](\w+)", name)) and depth < _DEEPEST:
            return "\n".join(self._lines(lookup(self._sections, other[1], other[2]), depth + 1))
        return _TOX_NAMES.get(name, UNKNOWN)


def _nox(here: Files, step: Step) -> Iterator[Step]:
    """Yield a session's calls of `install` and `run`, with those arguments that are literals."""
    asked = step.values("-s", "-e", "--session", "--sessions") or ["test", "tests"]
    sessions = {re.split(r"[-(]", name)[0] for name in asked} | set(asked)
    for function in syntax.nodes(here.get("noxfile.py", "")):
        if isinstance(function, ast.FunctionDef) and function.name in sessions:
            calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
            for call in sorted(calls, key=lambda call: call.lineno):
                method = getattr(call.func, "attr", "")
                words = [str(each.value) for each in call.args if isinstance(each, ast.Constant)]
                if words and method in ("install", "run", "run_install", "run_always"):
                    start = ("pip", "install") if method == "install" else ()
                    yield replace(step, source=step.path("noxfile.py"), words=(*start, *words))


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
