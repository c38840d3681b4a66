"""The repository inside a sandbox. Each method is one of the scripts in `scripts/`."""

import asyncio
import base64
import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import count
from pathlib import Path

from bot.errors import ReprobotError
from bot.git.entries import (
    CHANGE_BYTES,
    OBJECT_ID,
    BadChange,
    Entry,
    as_lines,
    check_path,
    check_size,
    parse_changes,
    records,
)
from bot.git.history import History, SnapshotHistory, can_reuse_snapshot, pack
from bot.git.mirror import Mirror, parse_batch
from bot.git.process import readable
from bot.workspace.externals import External, LargeFile, Submodule, bundle, outdated
from bot.workspace.recipe import FileRules, Prebuild
from sandbox.protocol import CommandResult, Sandbox

REPO = "repo"
STORE = ".reprobot/store"
UPLOAD_BYTES = 16_000_000
_REPORT_BYTES = 16_000_000
_SECONDS = 600


class CloneFailed(ReprobotError):
    code = "clone_failed"


@dataclass(frozen=True)
class Scan:
    """How the files differ from the checked-out tree, as the untrusted sandbox reports it."""

    entries: Mapping[str, Entry | None]
    renamed_from: Mapping[str, str]
    untracked: tuple[str, ...]
    missing: tuple[str, ...]
    """The named paths that do not exist."""
    fork: str
    """The latest commit that HEAD shares with base: an older one during a bisect."""


@dataclass(frozen=True)
class Clone:
    sandbox: Sandbox
    mirror: Mirror
    history: History
    tree: str
    rules: FileRules
    externals: Sequence[External] = ()
    prebuilds: Sequence[Prebuild] = ()

    async def switch(self) -> str:
        """Put the tree's files and the history in place. Returns the sandbox's PATH."""
        held, stamps = await self._contents()
        stale = outdated(stamps, self.externals)
        knows_more = held and not await can_reuse_snapshot(self.mirror, held, self.history)
        if (
            held
            and knows_more
            and (await self.mirror.git.attempt("cat-file", "-e", held.base)).status
        ):
            held = None  # the mirror cannot tell what that commit has
        with self.mirror.scratch() as folder:
            if path := await pack(self.mirror, self.history, self.tree, held, Path(folder)):
                await self._upload(path)
        result = await self._run(
            "switch",
            forget="" if held else "yes",
            prune="yes" if held and knows_more else "",
            shallow=as_lines(sorted(self.history.shallow)),
            tags=as_lines(f"{sha} {ref}" for ref, sha in self.history.tags.items()),
            excludes=as_lines(self.rules.leftovers),
            bytecode=[part for rule in self.rules.bytecode for part in rule],
            prebuilt=[
                as_lines(pathspecs)
                for each in self.prebuilds
                if each.outputs
                for pathspecs in (each.inputs, each.outputs)
            ],
            stale_externals=sorted(stale),
            differs="" if self.tree == await self.mirror.tree(self.history.base) else "yes",
        )
        _check(result, CloneFailed, "The repository could not be checked out in the sandbox")
        kept = stamps.keys() - stale
        if self.externals:
            await self._add_externals([each for each in self.externals if each.path not in kept])
        return result.output.splitlines()[-1]

    async def seal(self) -> None:
        """Prepare for a snapshot: ignore what set-up generated, and record what the clone holds."""
        ids = " ".join([self.history.base, *self.history.ids])
        stamps = json.dumps({each.path: each.stamp for each in self.externals})
        result = await self._run("seal", held=as_lines([ids, stamps]))
        _check(result, CloneFailed, "Set-up left the clone unusable")

    async def scan(self, named: Sequence[str] = ()) -> Scan:
        result = await self._run("scan", named=named)
        _check(result, BadChange, "The changed files could not be read")
        if result.omitted:
            raise BadChange("There are too many new files to list. Delete those not needed.")
        try:
            return _parse_scan(base64.b64decode(result.output.rpartition(":")[2]))
        except (ValueError, KeyError):
            raise BadChange("The sandbox's list of changed files was garbled.") from None

    async def export(self, shas: Sequence[str]) -> dict[str, bytes]:
        """Fetch the contents of blobs that a scan listed."""
        result = await self._run("export", blobs=as_lines(shas))
        _check(result, BadChange, "The changed files could not be read")
        output = await self.sandbox.read(f"{STORE}/export", limit=CHANGE_BYTES + 1)
        check_size(len(output))
        blobs = parse_batch(output)
        if blobs.keys() != set(shas):
            raise BadChange("The sandbox sent other contents than it listed.")
        return blobs

    async def _contents(self) -> tuple[SnapshotHistory | None, dict[str, str]]:
        """Read what `seal` recorded: the snapshot's history and its externals' stamps."""
        try:
            text = (await self.sandbox.read(f"{STORE}/held")).decode(errors="replace")
        except FileNotFoundError:
            return None, {}
        history, _, stamps = text.partition("\n")
        ids = OBJECT_ID.findall(history)
        return SnapshotHistory(ids[0], frozenset(ids)) if ids else None, _parse_stamps(stamps)

    async def _add_externals(self, new: Sequence[External]) -> None:
        if new:
            with self.mirror.scratch() as folder:
                await self._upload(await bundle(new, Path(folder)))
        large = [each for each in self.externals if isinstance(each, LargeFile)]
        result = await self._run(
            "externals",
            submodules=[w for e in new if isinstance(e, Submodule) for w in (e.path, e.id)],
            files=[w for e in new if isinstance(e, LargeFile) for w in (e.path, e.id, e.owner)],
            hidden=[each.path for each in large if not each.owner],
        )
        _check(result, CloneFailed, "Submodules and LFS files could not be put in the sandbox")

    async def _upload(self, path: Path) -> None:
        """Upload a file in parts, so that a large repository is never in memory all at once."""
        with await asyncio.to_thread(path.open, "rb") as file:
            for number in count():
                if not (part := await asyncio.to_thread(file.read, UPLOAD_BYTES)):
                    return
                await self.sandbox.write(f"{STORE}/upload.{number:06}", part)

    async def _run(self, script: str, **given: str | Sequence[str]) -> CommandResult:
        given |= {"store": STORE, "clone": REPO, "base": self.history.base, "tree": self.tree}
        variables = as_lines(f"{name}={_literal(value)}" for name, value in given.items())
        text = variables + resource("prelude.sh") + resource(f"{script}.sh")
        return await self.sandbox.run(text, timeout=_SECONDS, keep=_REPORT_BYTES)


def _parse_stamps(text: str) -> dict[str, str]:
    try:
        stamps = dict(json.loads(text))
        for path in stamps:
            check_path(path)
    except (ValueError, TypeError, AttributeError, BadChange):
        return {}
    return stamps


def _parse_scan(report: bytes) -> Scan:
    sections: dict[str, list[str]] = {}
    section: list[str] = []
    for record in records(report):
        if record.startswith("/"):
            section = sections[record] = []
        else:
            section.append(record)
    renames, (fork,) = sections["/renames"], sections["/fork"]
    return Scan(
        entries={change.path: change.new for change in parse_changes(sections["/changes"])},
        renamed_from=dict(zip(renames[1::2], renames[0::2], strict=True)),
        untracked=tuple(sections["/untracked"]),
        missing=tuple(sections["/missing"]),
        fork=fork,
    )


def _check(result: CommandResult, error: type[ReprobotError], problem: str) -> None:
    if result.timed_out:
        raise error(f"{problem} within {_SECONDS} s.")
    if result.exit_code:
        raise error(f"{problem}: {readable(result.output)}")


def _literal(value: str | Sequence[str]) -> str:
    """Quote a string or an array for Bash. Bytes that are not UTF-8 are escaped one by one."""
    if not isinstance(value, str):
        return f"({' '.join(map(_literal, value))})"
    return re.sub(
        "[\udc80-\udcff]", lambda byte: rf"'$'\x{os.fsencode(byte[0]).hex()}''", shlex.quote(value)
    )


@cache
def resource(name: str) -> str:
    return (files("bot.workspace") / "scripts" / name).read_text()
