"""Building a Go recipe from the config and the repository's go.mod and go.work files."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from bot.config import Config, Suite
from bot.languages.base.detector import Files, filled_in, run_in, validate_suite_path
from bot.languages.base.paths import join, nearest, parent
from bot.workspace.recipe import Prebuild, Recipe, expand

# `go vet` is a linter, whose complaint would look like a package that cannot be built.
_COMMAND = "go test -vet=off ./..."
# Compiling the standard library takes longer than most suites. Errors surface when tests run.
_WARM_UP = "go list -e -export -deps -test ./... >/dev/null || true"
_LINK = "$HOME/.pinned-go"
_IGNORED = re.compile(r"(^|/)(testdata/|vendor/|node_modules/|[._])")
_INSTALLS = ("go", "toolchain", "require", "replace", "exclude", "use", "tool")


def is_manifest(path: str) -> bool:
    return path == ".go-version" or posixpath.basename(path) in ("go.mod", "go.work")


def weight(files: Files) -> int:
    return 1 + len(_test_files(files)) if _module_folders(files) else 0


def declared(path: str, text: str) -> set[str]:
    return {" ".join(words) for words in _directives(text) if words[0] in _INSTALLS}


def detect(files: Files, config: Config) -> Recipe | None:
    folders = _module_folders(files)
    if not (config.test or folders):
        return None
    known = set(folders)
    tested = {nearest(path, known) for path in _test_files(files)}
    default = [folder for folder in folders if folder in tested] or folders[:1]
    suites = [
        filled_in(suite, "go", suite.command or _COMMAND, path)
        for suite in config.test or [Suite()]
        for path in _paths(files, suite, default)
    ]
    used = _used(suites, folders)
    setup = list(_setup(files, used))
    # Without `-modcacherw`, the downloads could not be deleted along with a sandbox.
    env = {"GOFLAGS": "-modcacherw", "GOTOOLCHAIN": _toolchain(files)} | config.env
    if (version := config.versions.get("go")) and config.setup is None:
        setup.insert(0, _use_version(version))
        path = {"PATH": f"{_LINK}/bin:$PATH"}
        env |= {"GOTOOLCHAIN": "auto"} | path | expand(config.env, home="$HOME", path=path["PATH"])
    prebuilds = (Prebuild(run_in(folder, _WARM_UP)) for folder in used)
    return Recipe(
        setup=tuple(setup) if config.setup is None else config.setup,
        prebuilds=tuple(prebuilds) if config.setup is None else (),
        build=config.build or (),
        env=env,
        suites=tuple(suites),
        needs={} if config.setup else {"go": "golang-go"},
        packages=_needs(files, folders) if folders[1:] else {},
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
        vendored = join("." if "go.work" in files else folder, "vendor/modules.txt")
        # Either one fetches the toolchain that go.mod asks for.
        yield run_in(folder, "go version" if vendored in files else "go mod download")
        yield run_in(folder, _WARM_UP)


def _use_version(version: str) -> str:
    """Return a command that links `_LINK` to this Go: Debian's, or one that Go 1.21+ fetches."""
    release = version if version.count(".") == 2 else f"{version}.0"
    return (
        f"go version | grep -q ' go{version}[. ]' || {{ root=/usr/lib/go-{version}; "
        f'{{ [ -d "$root" ] || root=$(GOTOOLCHAIN=go{release} go env GOROOT); }} && '
        f'ln -sfn "$root" "{_LINK}"; }} || true; go version'
    )


def _toolchain(files: Files) -> str:
    """Return GOTOOLCHAIN. Go can fetch versions from 1.21 on; go.mod may ask for a later one."""
    pin = re.fullmatch(r"(?:go|v)?(1\.(\d+)\.\d+)", files.get(".go-version", "").strip())
    return f"go{pin[1]}+auto" if pin and int(pin[2]) >= 21 else "auto"


def _directives(text: str) -> Iterator[list[str]]:
    """Yield each directive as words. A line inside a block gets the block's verb in front."""
    block: list[str] = []
    for line in text.splitlines():
        words = [word.strip('"`') for word in re.findall(r"[()]|[^\s()]+", line.split("//")[0])]
        if words[1:] == ["("]:
            block = words[:1]
        elif words == [")"]:
            block = []
        elif bare := [word for word in words if word not in ("(", ")")]:
            yield [*block, *bare]


def _arguments(text: str, verb: str) -> list[str]:
    return [words[1] for words in _directives(text) if words[0] == verb and words[1:]]


def _module_folders(files: Files) -> list[str]:
    """Return the module folders that Go's own tools would see, outermost first. The root is `.`."""
    manifests = (path for path in files if posixpath.basename(path) == "go.mod")
    found = [parent(path) for path in manifests if not _IGNORED.search(path)]
    if "go.work" in files:
        used = set(map(posixpath.normpath, _arguments(files["go.work"], "use")))
        found = [folder for folder in found if folder in used]
    return sorted(found, key=lambda folder: (folder != ".", folder))


def _test_files(files: Files) -> list[str]:
    return [path for path in files if path.endswith("_test.go") and not _IGNORED.search(path)]


def _needs(files: Files, folders: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Map each module's folder to those of the modules that it depends on.

    Under a go.work, a module may import any other without saying so.
    """
    if "go.work" in files:
        return {folder: (*folders[:i], *folders[i + 1 :]) for i, folder in enumerate(folders)}
    places: dict[str, set[int]] = {}
    for place, folder in enumerate(folders):
        for name in _arguments(files[join(folder, "go.mod")], "module"):
            places.setdefault(name, set()).add(place)

    def of(folder: str) -> tuple[str, ...]:
        required = _arguments(files[join(folder, "go.mod")], "require")
        found = sorted({place for name in required for place in places.get(name, ())})
        return tuple(folders[place] for place in found if folders[place] != folder)

    return {folder: of(folder) for folder in folders}
