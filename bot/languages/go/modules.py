"""Reading go.mod and go.work."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from bot.languages.base.detector import Files

_IGNORED = re.compile(r"(^|/)(testdata/|vendor/|node_modules/|[._])")
_INSTALLS = ("go", "toolchain", "require", "replace", "exclude", "use", "tool")


def declared(path: str, text: str) -> set[str]:
    return {" ".join(words) for words in directives(text) if words[0] in _INSTALLS}


def directives(text: str) -> Iterator[list[str]]:
    """Yield each directive as words. A line inside a block gets the block's verb in front."""
    block: list[str] = []
    for line in text.splitlines():
        words = [word.strip('"`') for word in re.findall(r"[()]|[^\s()]+", line.split("//")[0])]
        if words[1:] == ["("]:
            block = words[:1]
        elif words == [")"]:
            block = []
        elif words:
            yield [*block, *(word for word in words if word not in ("(", ")"))]


def arguments(text: str, verb: str) -> list[str]:
    return [words[1] for words in directives(text) if words[0] == verb and words[1:]]


def folders(files: Files) -> list[str]:
    """Return the module folders that Go's own tools would see, outermost first. The root is `.`."""
    manifests = (path for path in files if posixpath.basename(path) == "go.mod")
    found = [posixpath.dirname(path) or "." for path in manifests if not _IGNORED.search(path)]
    if "go.work" in files:
        used = set(map(posixpath.normpath, arguments(files["go.work"], "use")))
        found = [folder for folder in found if folder in used]
    return sorted(found, key=lambda folder: (folder != ".", folder))


def test_files(files: Files) -> list[str]:
    return [path for path in files if path.endswith("_test.go") and not _IGNORED.search(path)]


def needs(files: Files, folders: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Map each module's folder to those of the modules that it depends on.

    Under a go.work, a module may import any other without saying so.
    """
    if "go.work" in files:
        return {folder: (*folders[:i], *folders[i + 1 :]) for i, folder in enumerate(folders)}
    places: dict[str, set[int]] = {}
    for place, folder in enumerate(folders):
        for name in arguments(files[_manifest(folder)], "module"):
            places.setdefault(name, set()).add(place)

    def of(folder: str) -> tuple[str, ...]:
        required = arguments(files[_manifest(folder)], "require")
        found = sorted({place for name in required for place in places.get(name, ())})
        return tuple(folders[place] for place in found if folders[place] != folder)

    return {folder: of(folder) for folder in folders}


def _manifest(folder: str) -> str:
    return posixpath.normpath(f"{folder}/go.mod")
