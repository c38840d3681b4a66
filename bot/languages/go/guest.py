"""Sandbox script (Python 3.8 or later) that wraps `go` and each test binary.

Go has no time limit for one test, and a panic ends a whole package. So `run_tests` watches the
binary, reports which test hung or crashed it, and starts it again for the rest.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bot.languages.base.shim_guest import Orders, describe_exit, holds, show, watch

_OPTIONS = ("-json", "-count=1", "-timeout=0", "-failfast=false", "-shuffle=off")
MODULE = re.compile(r'^module\s+\(?\s*"?([^\s"]+)', re.MULTILINE)
_TEST = re.compile(r"^func\s+((?:Test|Example|Fuzz)\w*)\s*\(", re.MULTILINE)
_EXTERNAL = re.compile(r"^package\s+\w+_test\b", re.MULTILINE)
_EVENT = rb" *(?:=== (RUN|PAUSE|CONT)|--- (PASS|FAIL|SKIP):) +([^\s/]+)(/?)"
_OUTPUT_BYTES = 200_000
_NAMES_AT_ONCE = 1_000


def shim(orders: Orders, arguments: list[str]) -> int:
    orders.remove_shim_from_path()
    for place in (0, 1):
        if arguments[place : place + 1] == ["-C"] and "test" in arguments[:3]:
            os.chdir(arguments[place + 1])
            del arguments[place : place + 2]
    if arguments[:1] != ["test"]:
        os.execvp("go", ["go", *arguments])
    end = next((n for n, word in enumerate(arguments) if word == "-args"), len(arguments))
    own, tail = arguments[:end], arguments[end:]
    packages = dict(_packages(orders, Path(orders.root), ""))
    orders.report(kind="begin", folder=orders.inside("."), packages=packages)
    if orders.names is not None and "./..." in own:
        wanted = _wanted_packages(orders)
        place = own.index("./...")
        own[place : place + 1] = wanted
        if not wanted:
            orders.report(kind="end", code=0)
            return 0
    code = _record(orders, ["go", *own, *_OPTIONS, f"-exec='{orders.watcher}'", *tail])
    orders.report(kind="end", code=code)
    return code


def _record(orders: Orders, command: list[str]) -> int:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as go:
        for line in go.stdout or ():
            event = {"Output": line.decode(errors="replace")}
            if line.startswith(b'{"'):
                with suppress(ValueError):
                    event = json.loads(line)
            for noise in ("Time", "Elapsed"):
                event.pop(noise, None)
            output = event.get("Output", "")
            if not output.lstrip().startswith(("=== ", "--- PASS")):
                orders.report(kind="event", **event)
                show(output.encode(errors="replace"))
    return go.returncode


def _packages(orders: Orders, folder: Path, path: str) -> Iterator[tuple[str, object]]:
    """Yield each package's import path, with its folder and test files."""
    if (folder / "go.mod").is_file() and (module := MODULE.search(_text(folder / "go.mod"))):
        path = module[1]
    files = sorted(each.name for each in folder.glob("*_test.go"))
    if path and (files or (folder / "go.mod").is_file()):
        yield path, {"folder": orders.inside(str(folder)), "files": files}
    for child in _subfolders(folder):
        yield from _packages(orders, child, path and f"{path}/{child.name}")


def _subfolders(folder: Path) -> Iterator[Path]:
    """Yield the subfolders that `./...` enters."""
    for child in sorted(folder.iterdir()):
        is_hidden = child.name[0] in "._" or child.name in ("testdata", "vendor", "node_modules")
        if not is_hidden and child.is_dir() and not child.is_symlink():
            yield child


def _wanted_packages(orders: Orders, folder: Path = Path()) -> list[str]:
    own = orders.inside(str(folder))
    paths = [name.partition("::")[0] for name in orders.names or ()]
    is_wanted = any(holds(path, own) or os.path.dirname(path) == own for path in paths)
    found = [f"./{folder}"] if is_wanted and any(folder.glob("*_test.go")) else []
    children = (child for child in _subfolders(folder) if not (child / "go.mod").exists())
    return found + [each for child in children for each in _wanted_packages(orders, child)]


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""


def run_tests(orders: Orders, command: list[str]) -> int:
    folder = orders.inside(".")
    tests = _declared(Path(command[0]))
    orders.report(kind="tests", folder=folder, tests=tests)
    package = _Package(orders, command)
    names = [name for name in tests if package.is_asked_for(name)]
    if orders.names is not None:
        paths = {name: [os.path.join(folder, file) for file in tests[name]] for name in names}
        names = [name for name in names if _is_chosen(orders.names, name, paths[name])]
    package.run(names, is_everything=orders.names is None)
    return int(package.has_failed)


def _declared(binary: Path) -> dict[str, list[str]]:
    """Map test names to their files, in run order. A package and its `_test` may share a name."""
    texts = {path.name: _text(path) for path in sorted(Path().glob("*_test.go"))}
    tests: dict[str, list[str]] = {}
    for file in sorted(texts, key=lambda file: bool(_EXTERNAL.search(texts[file]))):
        for name in _TEST.findall(texts[file]):
            tests.setdefault(name, []).append(file)
    tests.pop("TestMain", None)
    if shared := [name for name, files in tests.items() if len(files) > 1]:
        # Build constraints may have left some out. The binary names those that it was made from.
        image = binary.read_bytes()
        for name in shared:
            tests[name] = [f for f in tests[name] if os.fsencode(f"/{f}\0") in image] or tests[name]
    return tests


def _is_chosen(chosen: Sequence[str], name: str, files: Sequence[str]) -> bool:
    for each in chosen:
        path, _, test = each.partition("::")
        if test.partition("/")[0] in ("", name) and any(holds(path, file) for file in files):
            return True
    return False


class _Attempt:
    """One run of a test binary, tracking which top-level tests are running or finished."""

    def __init__(self, *, is_framed: bool) -> None:
        self._event = re.compile((b"\x16" if is_framed else b"^") + _EVENT)
        self._room = _OUTPUT_BYTES
        self.running: list[str] = []
        self.finished: set[str] = set()
        self.last_failed = False
        self.is_complete = False

    def on_line(self, line: bytes) -> bool:
        self.is_complete |= line.lstrip(b"\x16") in (b"PASS\n", b"FAIL\n")
        if not (found := self._event.search(line)):
            self._room -= len(line)
            if self._room > 0 or line.startswith(b"\x16"):
                show(line)
            return False
        show(line)
        self._room, self.is_complete = _OUTPUT_BYTES, False
        step, result, name = found[1], found[2], found[3].decode(errors="replace")
        if not found[4]:
            self.running = [each for each in self.running if each != name]
            self.running += [name] if step in (b"RUN", b"CONT") else []
            self.finished |= {name} if result else set()
            self.last_failed = result == b"FAIL"
        return True


class _Package:
    def __init__(self, orders: Orders, command: list[str]) -> None:
        self._orders = orders
        self._command = command
        given = [word[len("-test.run=") :] for word in command if word.startswith("-test.run=")]
        self._filter = (given or [""])[-1].partition("/")
        self.has_failed = False

    def is_asked_for(self, name: str) -> bool:
        try:
            return bool(re.search(self._filter[0], name))
        except re.error:
            return True

    def run(self, names: list[str], *, is_everything: bool = False) -> None:
        while names or is_everything:
            batch = names if is_everything else names[:_NAMES_AT_ONCE]
            attempt, code = self._attempt(None if is_everything else batch)
            if attempt.is_complete or not (attempt.running or attempt.finished):
                settled = set(batch)
            elif attempt.last_failed and code is not None:  # a panic, which Go has reported
                settled = attempt.finished
            else:
                self._report_culprits(attempt.running, code)
                settled = attempt.finished | set(attempt.running)
            if not (is_everything or settled.intersection(batch)):
                return
            names, is_everything = [name for name in names if name not in settled], False

    def _attempt(self, names: Sequence[str] | None) -> tuple[_Attempt, int | None]:
        only = [f"-test.run=^({'|'.join(names)})${''.join(self._filter[1:])}"] if names else []
        options = [w for w in self._command[1:] if not (names and w.startswith("-test.run="))]
        attempt = _Attempt(is_framed="-test.v=test2json" in options)
        code = watch([self._command[0], *only, *options], self._orders.seconds, attempt.on_line)
        if code is None and not attempt.running:
            show(f"It timed out after {self._orders.seconds:g} seconds.\n".encode())
        self.has_failed |= code != 0
        return attempt, code

    def _report_culprits(self, suspects: Sequence[str], code: int | None) -> None:
        """Report which running test hung or crashed the binary.

        Parallel tests are retried one by one. If none fails alone, they are all reported.
        """
        codes = {name: self._attempt([name]) for name in suspects} if len(suspects) > 1 else {}
        guilty = {name: code for name, (attempt, code) in codes.items() if not attempt.finished}
        for name, how in (guilty or dict.fromkeys(suspects, code)).items():
            why = self._orders.too_long if how is None else f"The test binary {describe_exit(how)}."
            self._orders.report(kind="died", folder=self._orders.inside("."), Test=name, Output=why)
