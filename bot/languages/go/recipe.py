"""Building a Go recipe from the config and the repository's modules."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from bot.config import Config, Suite
from bot.languages.base.detector import Files
from bot.languages.base.folders import nearest, run_in, validate_suite_path
from bot.languages.go import modules
from bot.workspace.recipe import Recipe

# `go vet` is a linter, whose complaint would look like a package that cannot be built.
_COMMAND = "go test -vet=off ./..."
# Compiling the standard library takes longer than most suites. Errors surface when tests run.
_WARM_UP = "go list -e -export -deps -test ./... >/dev/null || true"


def is_manifest(path: str) -> bool:
    return path == ".go-version" or posixpath.basename(path) in ("go.mod", "go.work")


def weight(files: Files) -> int:
    return 1 + len(modules.test_files(files)) if modules.folders(files) else 0


def detect(files: Files, config: Config) -> Recipe | None:
    folders = modules.folders(files)
    if not (config.test or folders):
        return None
    known = set(folders)
    tested = {nearest(path, known) for path in modules.test_files(files)}
    default = [folder for folder in folders if folder in tested] or folders[:1]
    suites = [
        suite.model_copy(
            update={"runner": "go", "command": suite.command or _COMMAND, "path": path}
        )
        for suite in config.test or [Suite()]
        for path in _paths(files, suite, default)
    ]
    return Recipe(
        setup=tuple(_setup(files, _used(suites, folders)))
        if config.setup is None
        else config.setup,
        build=config.build or (),
        # Without `-modcacherw`, the downloads could not be deleted along with a sandbox.
        env={"GOFLAGS": "-modcacherw", "GOTOOLCHAIN": _toolchain(files)} | config.env,
        suites=tuple(suites),
        needs={} if config.setup else {"go": "golang-go"},
        packages=modules.needs(files, folders) if folders[1:] else {},
    )


def _paths(files: Files, suite: Suite, default: list[str]) -> list[str]:
    path = validate_suite_path(files, suite.path)
    return [path] if suite.command or path != "." else default or [path]


def _used(suites: Sequence[Suite], folders: Sequence[str]) -> list[str]:
    """Return the modules that the suites run in. A repository's own command may enter any below."""
    known = set(folders)
    own = {nearest(suite.path, known) for suite in suites}
    custom = {suite.path for suite in suites if suite.command != _COMMAND}
    return [folder for folder in folders if folder in own or nearest(folder, custom)]


def _setup(files: Files, folders: Sequence[str]) -> Iterator[str]:
    for folder in folders:
        vendored = posixpath.normpath(f"{'.' if 'go.work' in files else folder}/vendor/modules.txt")
        # Either one fetches the toolchain that go.mod asks for.
        yield run_in(folder, "go version" if vendored in files else "go mod download")
        yield run_in(folder, _WARM_UP)


def _toolchain(files: Files) -> str:
    """Return GOTOOLCHAIN. Go can fetch versions from 1.21 on; go.mod may ask for a later one."""
    pin = re.fullmatch(r"(?:go|v)?(1\.(\d+)\.\d+)", files.get(".go-version", "").strip())
    return f"go{pin[1]}+auto" if pin and int(pin[2]) >= 21 else "auto"
