"""A bare repository on disk, through git's plumbing."""

import hashlib
import os
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

ZERO = "0" * 40
Files = Mapping[str, str | bytes | None]  # None deletes


class GitError(Exception):
    pass


@dataclass(frozen=True)
class Identity:
    name: str
    email: str
    date: datetime

    def __str__(self) -> str:
        return f"{self.name} <{self.email}> {int(self.date.timestamp())} +0000"


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Identity
    committer: Identity
    message: str


@dataclass(frozen=True)
class TreeEntry:
    path: str
    mode: str  # "0" removes the path, when writing a tree
    sha: str
    size: int | None = None

    @property
    def type(self) -> str:
        return {"040000": "tree", "160000": "commit"}.get(self.mode, "blob")


@dataclass(frozen=True)
class Git:
    path: Path

    def attempt(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        return self._start(["git", *args], stdin, env)

    def http_backend(self, cgi: Mapping[str, str], body: bytes) -> bytes:
        """Answer a CGI request. The program is started without `git`, which saves a process."""
        return self._start([f"{_programs()}/git-http-backend"], body, cgi).stdout

    def _start(
        self, command: list[str], stdin: bytes, env: Mapping[str, str] | None
    ) -> subprocess.CompletedProcess[bytes]:
        isolated = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            **(env or {}),
        }
        return subprocess.run(command, input=stdin, env=isolated, capture_output=True)

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.returncode:
            raise GitError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return self.run(*args, stdin=stdin, env=env).decode(errors="replace").removesuffix("\n")

    def create(self, default_branch: str) -> None:
        self.path.mkdir(parents=True)
        self.run("init", "--bare", "--template=", f"--initial-branch={default_branch}")
        with (self.path / "config").open("a") as config:
            config.write("[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n")
            config.write("[receive]\nhideRefs = refs/pull\nautogc = false\n")

    def resolve(self, revision: str, kind: str = "commit") -> str | None:
        done = self.attempt("rev-parse", "--verify", "--end-of-options", f"{revision}^{{{kind}}}")
        return None if done.returncode else done.stdout.decode().strip()

    def refs(self, prefix: str = "refs/") -> dict[str, str]:
        """Return the SHA of each ref under `prefix`, keyed by its name without the prefix.

        Most requests need them, so they are read from their files unless git has packed them.
        """
        if (self.path / "packed-refs").exists():
            listing = self.text("for-each-ref", "--format=%(refname) %(objectname)", prefix)
            pairs = (line.split(" ") for line in listing.split("\n") if line)
            return {name.removeprefix(prefix): sha for name, sha in pairs}
        folder = self.path / prefix
        files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
        return {
            path.relative_to(folder).as_posix(): path.read_text().strip()
            for path in sorted(files, key=str)
        }

    def set_ref(self, ref: str, sha: str) -> None:
        self.run("update-ref", *(("-d", ref) if sha == ZERO else (ref, sha)))

    def merge_base(self, one: str, other: str) -> str | None:
        return self.attempt("merge-base", one, other).stdout.decode().strip() or None

    def merged_tree(self, one: str, other: str) -> str | None:
        """Merge two commits and return the tree, or None if they conflict. Needs git 2.38."""
        done = self.attempt("merge-tree", "--write-tree", one, other)
        if done.returncode > 1:
            raise GitError(f"git merge-tree failed: {done.stderr.decode(errors='replace')}")
        return None if done.returncode else done.stdout.decode().strip()

    def log(self, *revisions: str) -> list[Commit]:
        """Return the commits that `revisions` select, oldest first."""
        layout = "--format=%H%n%T%n%P%n%an%n%ae%n%at%n%cn%n%ce%n%ct%n%B"
        records = self.text("log", "-z", "--reverse", "--topo-order", layout, *revisions)
        return [_commit(record) for record in records.split("\0") if record]

    def commit(self, sha: str) -> Commit:
        return self.log("-1", sha)[0]

    def entries(self, tree: str, *paths: str, recursive: bool = False) -> list[TreeEntry]:
        options = ("-r", "-t") if recursive else ()
        records = self.text("ls-tree", "-z", "--long", *options, tree, "--", *paths).split("\0")
        return [_entry(record) for record in records if record]

    def blob(self, sha: str) -> bytes:
        return self.run("cat-file", "blob", sha)

    def write_blob(self, content: str | bytes) -> str:
        data = content.encode() if isinstance(content, str) else content
        stored = b"blob %d\0%s" % (len(data), data)
        sha = hashlib.sha1(stored).hexdigest()
        path = self.path / "objects" / sha[:2] / sha[2:]
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(zlib.compress(stored, 1))
        return sha

    def write_tree(self, base: str | None, entries: Iterable[TreeEntry]) -> str:
        lines = (line for entry in entries for line in self._index_lines(base, entry))
        listing = "".join(f"{line}\0" for line in lines)
        with tempfile.TemporaryDirectory(dir=self.path) as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            if base:
                self.run("read-tree", base, env=env)
            self.run("update-index", "-z", "--index-info", stdin=listing.encode(), env=env)
            return self.text("write-tree", env=env)

    def write_files(self, base: str | None, files: Files) -> str:
        modes = {e.path: e.mode for e in self.entries(base, recursive=True)} if base else {}
        entries = (
            TreeEntry(path, "0", ZERO)
            if content is None
            else TreeEntry(path, modes.get(path, "100644"), self.write_blob(content))
            for path, content in files.items()
        )
        return self.write_tree(base, entries)

    def write_commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        author: Identity,
        committer: Identity | None = None,
        signature: str | None = None,
    ) -> str:
        headers = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        headers += [f"author {author}", f"committer {committer or author}"]
        if signature:
            headers.append("gpgsig " + signature.replace("\n", "\n "))
        content = "\n".join([*headers, "", message]).encode()
        return self.text("hash-object", "-w", "-t", "commit", "--stdin", stdin=content)

    def _index_lines(self, base: str | None, entry: TreeEntry) -> Iterator[str]:
        """Yield an entry's index lines. An index has no folders, so a folder goes file by file."""
        if base and entry.mode in ("0", "040000"):
            for old in self.entries(base, entry.path, recursive=True):
                yield f"0 {ZERO}\t{old.path}"
        if entry.type != "tree":
            yield f"{entry.mode} {entry.sha}\t{entry.path}"
            return
        for new in self.entries(entry.sha, recursive=True):
            if new.type != "tree":
                yield f"{new.mode} {new.sha}\t{entry.path}/{new.path}"


@cache
def _programs() -> str:
    """Return the folder that holds git's own programs."""
    return Git(Path(os.devnull)).text("--exec-path")


def _commit(record: str) -> Commit:
    sha, tree, parents, *people, message = record.split("\n", 9)
    author, committer = (
        Identity(name, email, datetime.fromtimestamp(int(time), UTC))
        for name, email, time in (people[:3], people[3:])
    )
    return Commit(sha, tree, tuple(parents.split()), author, committer, message.rstrip("\n"))


def _entry(record: str) -> TreeEntry:
    details, path = record.split("\t", 1)
    mode, _, sha, size = details.split()
    return TreeEntry(path, mode, sha, int(size) if size.isdigit() else None)
