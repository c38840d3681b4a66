"""Sandbox script (Python 3.8 or later) that wraps `cargo` and each test binary.

Stable Rust reports tests only as text, with no time limit. So `run_tests` gives each test a process
of its own, which leaves no doubt about whose output, crash or hang it is.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bot.languages.base.shim_guest import Orders, describe_exit, holds, show, watch

DOCTEST = " (doctest)"
_LISTED = re.compile(r"^(.+): test$", re.MULTILINE)
_UNUSUAL_LAYOUT = re.compile(r"#\[path\b|\binclude!")
_OUTPUT_BYTES = 20_000
_SOURCE_BYTES = 30_000_000


def shim(orders: Orders, arguments: list[str]) -> int:
    orders.remove_shim_from_path()
    os.environ["CARGO_NET_OFFLINE"] = "true"
    verb = next((word for word in arguments if word[:1] not in "+-"), "")
    if verb not in ("test", "t") or "--no-run" in arguments:
        os.execvp("cargo", ["cargo", *arguments])
    end = arguments.index("--") if "--" in arguments else len(arguments)
    # Without `--quiet`, which would leave doctests unnamed.
    own, tail = (
        [word for word in part if word not in ("-q", "--quiet", "--no-fail-fast")]
        for part in (arguments[:end], arguments[end + 1 :])
    )
    if orders.names is not None and all("::" in n and DOCTEST not in n for n in orders.names):
        tail += ["--skip", "(line"]
    runner = f"target.'cfg(all())'.runner={json.dumps([orders.watcher], ensure_ascii=False)}"
    options = ["--no-fail-fast", "--message-format=json", "--color=never", "--config", runner]
    sources = dict(_sources(orders))
    is_unusual = any(map(_UNUSUAL_LAYOUT.search, sources.values()))
    orders.report(kind="begin", workspace=_workspace(orders, own), sources=sources)
    output = Path(orders.folder, "cargo.out")
    Path(orders.folder, "layout").write_text("unusual" * is_unusual)
    # To a file, so that it holds every artifact by the time that a test binary starts.
    with output.open("wb") as file:
        code = subprocess.call(["cargo", *own, *options, "--", *tail], stdout=file)
    _report_output(orders, output)
    orders.report(kind="end", code=code)
    return code


def _sources(orders: Orders) -> Iterator[tuple[str, str]]:
    """Yield the tracked Rust files and their text, which the host uses to find each test's file."""
    listing = subprocess.run(["git", "ls-files", "-z", "*.rs"], capture_output=True, check=False)
    room = _SOURCE_BYTES
    for path in map(Path, os.fsdecode(listing.stdout).split("\0")):
        if path.is_file() and path.parts[0] != "vendor" and path.stat().st_size < room:
            room -= path.stat().st_size
            name = os.fsencode(orders.inside(str(path))).decode(errors="replace")
            yield name, path.read_bytes().decode(errors="replace")


def _workspace(orders: Orders, arguments: Sequence[str]) -> str:
    """Return the workspace folder, which the compiler's paths are relative to."""
    given = re.search(r"\0--manifest-path[=\0]([^\0]+)", "\0".join(arguments))
    command = ["cargo", "locate-project", "--workspace", "--message-format=plain"]
    command += [f"--manifest-path={given[1]}"] if given else []
    found = subprocess.run(command, capture_output=True, check=False)
    return orders.inside(os.path.dirname(os.fsdecode(found.stdout).strip()) or ".")


def _messages(output: Path) -> Iterator[dict[str, Any]]:
    """Yield Cargo's JSON messages until the build ends, then each line of the doctests' report."""
    is_building = True
    with output.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            message = {"reason": "text", "text": line}
            if is_building and line.startswith('{"'):
                with suppress(ValueError):
                    message = json.loads(line)
            is_building &= message.get("reason") != "build-finished"
            yield message


def _report_output(orders: Orders, output: Path) -> None:
    text = []
    for message in _messages(output):
        said, reason = message.get("message", {}), message.get("reason")
        if reason == "text":
            text.append(message["text"])
        elif reason == "build-finished":
            orders.report(kind="built", code=int(not message["success"]))
        elif reason == "compiler-message" and said["level"] == "error":
            places = [span["file_name"] for span in said["spans"] if span["is_primary"]]
            orders.report(
                kind="error",
                name=(said["code"] or {}).get("code", ""),
                file=places[0] if places else "",
                target=orders.inside(message.get("manifest_path", ".")),
                output=said["rendered"],
            )
            show(said["rendered"].encode())
    orders.report(kind="doctests", output="".join(text))
    show("".join(text).encode())


def run_tests(orders: Orders, command: list[str]) -> int:
    artifacts = _messages(Path(orders.folder, "cargo.out"))
    artifact = next((a for a in artifacts if a.get("executable") == command[0]), None)
    if not artifact:
        return _run_doctest(orders, command)
    target = orders.inside(artifact["target"]["src_path"])
    listing: list[bytes] = []
    watch([*command, "--list"], orders.seconds, listing.append)
    text = b"".join(listing).decode(errors="replace")
    names = _LISTED.findall(text)
    if not names and not re.search(r"^0 tests, ", text, re.MULTILINE):
        return _run(orders, command, kind="harness", target=target)
    is_unusual = bool(Path(orders.folder, "layout").read_text())
    kept = [word for word in command[1:] if word in ("--ignored", "--include-ignored")]
    codes = [
        _run(orders, [command[0], "--exact", name, *kept], kind="test", target=target, name=name)
        for name in names
        if _may_be_chosen(orders.names, target, name, is_unusual=is_unusual)
    ]
    return int(any(codes))


def _may_be_chosen(
    chosen: Sequence[str] | None, target: str, name: str, *, is_unusual: bool
) -> bool:
    """Check whether a test may be selected. Errs towards yes: only the host knows its file."""
    for each in ["."] if chosen is None else chosen:
        path, _, test = each.partition("::")
        module = re.sub(r"(/mod)?\.rs$", "", path).rpartition("/")[2]
        if test:
            if f"{name}::".startswith(re.sub(r"\[\d+\]$", "", test) + "::"):
                return True
        elif is_unusual or holds(path, target) or module in name.replace("r#", "").split("::"):
            return True
    return False


def _run(orders: Orders, command: Sequence[str], **record: str) -> int:
    output = bytearray()

    def keep(line: bytes) -> None:
        output.extend(line)
        del output[:-_OUTPUT_BYTES]

    code = watch(command, orders.seconds, keep)
    how = orders.too_long if code is None else f"The test binary {describe_exit(code)}."
    text = output.decode(errors="replace")
    if code == 0 and "\ntest result: ok. 1 passed" in text:
        text = text[text.rindex("\ntest result: ") :]
    orders.report(code=1 if code is None else code, ending=how, output=text, **record)
    if code != 0:
        print(f"{record['target']} {record.get('name', '')}: {how}\n{text}", file=sys.stderr)
    return int(code != 0)


def _run_doctest(orders: Orders, command: Sequence[str]) -> int:
    """Run one doctest or, from the 2024 edition on, a harness that runs many."""
    last = [b""]

    def on_line(line: bytes) -> bool:
        last[0] = line
        if not line.endswith(b" ... \n"):
            show(line)
        return line.startswith(b"test ")

    # With one thread, a harness names each test before it starts.
    code = watch(command, orders.seconds, on_line, {**os.environ, "RUST_TEST_THREADS": "1"})
    if code is not None:
        return 128 - code if code < 0 else code
    if started := re.fullmatch(rb"test (.*) \.\.\. \n", last[0]):
        show(b"test %s ... FAILED\n---- %s stdout ----\n" % (started[1], started[1]))
    show(f"{orders.too_long}\n\nfailures:\n".encode() if started else orders.too_long.encode())
    return 1
