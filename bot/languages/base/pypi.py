"""Installing a tool from PyPI, for any language, at the version that the repository asks for."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bot.languages.base.language import HOOK_FILES, Linter
from bot.languages.base.manifests import load_toml
from bot.yamlfile import YamlError, load_yaml

LISTS = (
    r"pyproject\.toml|setup\.cfg|tox\.ini|(uv|poetry|pdm)\.lock"
    r"|(requirements/[^/]*|[^/]*requirements[^/]*)\.txt"
)
_REQUIREMENT = re.compile(
    r"""(?:^\s*|["'])([A-Za-z][\w.-]*(?:\[[\w,-]*\])?(?: *[<>=~!]=? *[\d][\w.*]*,?)*)"""
    r"""\s*(?=$|["';#\\])""",
    re.MULTILINE,
)
LAUNCHERS = "checks/bin"
"""The folder in `$HOME` for the programs that only the model calls."""
_PYTHON = '"$(command -v python || command -v python3)"'


def install(name: str, requirements: list[str]) -> str:
    """Return a set-up command that installs a tool apart from the project's own packages.

    It is kept as one tar file, since every tree copies it. A failure must not fail set-up; it shows
    later as a check that was not run.
    """
    wanted = f'--target "$HOME/checks/{name}" {shlex.join(requirements)}'
    return (
        f"cd; {{ if command -v uv >/dev/null; then uv pip install --no-cache --python {_PYTHON} "
        f"{wanted}; else {_PYTHON} -m pip install --no-cache-dir {wanted}; fi && "
        f"tar -C checks -cf checks/{name}.tar {name}; }} || true; rm -rf checks/{name}"
    )


def unpack(name: str) -> str:
    folder = f"$HOME/checks/{name}"
    return (
        f'[ -d "{folder}" ] || tar -C "$HOME/checks" -xf "{folder}.tar"; '
        f'export PATH="{folder}/bin:$PATH" PYTHONPATH="{folder}${{PYTHONPATH:+:$PYTHONPATH}}"'
    )


def add_launchers(name: str) -> str:
    """Return a command that makes `NAME` and `python -m NAME` run an installed tool.

    It is run in LAUNCHERS. The tool is unpacked when it is first called, so an unused one costs
    nothing. The module comes last in the virtualenv's path, and cannot be imported.
    """
    program = f'#!/bin/sh\n{unpack(name)}; exec "$HOME/checks/{name}/bin/{name}" "$@"'
    module = (
        "import os, sys\n"
        "if __name__ != '__main__':\n"
        "    raise ModuleNotFoundError('No module named %r' % __name__, name=__name__)\n"
        "os.execv(__file__[:-3], [__file__[:-3]] + sys.argv[1:])"
    )
    return (
        f'if [ -f "$HOME/checks/{name}.tar" ]; then '
        f"printf '%s\\n' {shlex.quote(program)} >{name}; chmod +x {name}; "
        f"printf '%s\\n' {shlex.quote(module)} >{name}.py; "
        'for site in "$HOME"/venv/lib/*/site-packages; do '
        '[ ! -d "$site" ] || pwd >"$site/zz-checks.pth"; done; fi'
    )


def is_project(name: str, files: Mapping[str, str]) -> bool:
    """Check whether the repository is itself the package of this name."""
    own = re.compile(rf"""^name *= *["']?{re.escape(name)}["']?\s*$""", re.MULTILINE)
    return any(own.search(files.get(path, "")) for path in ("pyproject.toml", "setup.cfg"))


def requirements(tool: Linter, files: Mapping[str, str], ci_words: Iterable[str]) -> list[str]:
    """Return the pip requirements for a tool and its plugins.

    A pre-commit hook's version wins, since contributors are held to it; then a lock file's, then
    one that CI's commands name, then a manifest's.
    """
    chosen = {tool.package: tool.package}
    hooked = list(_from_hooks(tool.package, files))
    in_ci = (each for word in ci_words for each in _parsed(word.replace("@", "==")))
    listed = [*_from_manifests(files), *(each for each in in_ci if each.specifier)]
    for each in listed:
        name = canonicalize_name(each.name)
        wanted = name == tool.package or re.fullmatch(tool.plugins, name)
        if wanted and (each.specifier or name not in chosen):
            chosen[name] = f"{name}{each.specifier}"
    chosen |= {name: pin for name, pin in _from_lock_files(files).items() if name in chosen}
    chosen |= {canonicalize_name(each.name): str(each) for each in hooked}
    return list(chosen.values())


def _from_hooks(package: str, files: Mapping[str, str]) -> Iterator[Requirement]:
    for text in (text for path, text in files.items() if re.fullmatch(HOOK_FILES, path)):
        with suppress(YamlError, LookupError, TypeError, AttributeError):
            for repo in load_yaml(text)["repos"]:
                hooks = [h for h in repo["hooks"] if re.fullmatch(f"{package}(-.+)?", h["id"])]
                if hooks and (version := _version(repo.get("rev", ""), text)):
                    yield from _parsed(f"{package}=={version}")
                for extra in (d for hook in hooks for d in hook.get("additional_dependencies", ())):
                    yield from _parsed(extra)


def _version(rev: str, text: str) -> str:
    """Return a hook's version. `autoupdate --freeze` moves it from `rev` to a comment."""
    frozen = (
        re.search(rf"{re.escape(rev)}['\"]? +# *(?:frozen: *)?(v?\d\S*)", text) if rev else None
    )
    found = re.fullmatch(r"v?(\d+\.[\w.]+)", frozen[1] if frozen else rev)
    return found[1] if found else ""


def _from_lock_files(files: Mapping[str, str]) -> dict[str, str]:
    packages: list[Any] = []
    for text in (text for path, text in files.items() if path.endswith(".lock")):
        packages += load_toml(text).get("package", [])
    pins = (f"{p.get('name')}=={p.get('version')}" for p in packages if isinstance(p, dict))
    return {canonicalize_name(each.name): str(each) for pin in pins for each in _parsed(pin)}


def _from_manifests(files: Mapping[str, str]) -> Iterator[Requirement]:
    for path, text in sorted(files.items()):
        if re.fullmatch(LISTS, path) and not path.endswith(".lock"):
            for found in _REQUIREMENT.findall(text):
                yield from _parsed(found)


def _parsed(text: str) -> Iterator[Requirement]:
    with suppress(InvalidRequirement):
        yield Requirement(text)
