"""Small real git repositories for tests."""

import os
import subprocess
from pathlib import Path
from textwrap import dedent

ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
}


class Repo:
    def __init__(self, path: Path, files=None, branch="main"):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet", f"--initial-branch={branch}")
        if files:
            self.commit(files, "Start")

    def git(self, *args) -> str:
        done = subprocess.run(
            ["git", *args], cwd=self.path, env=os.environ | ENV, check=True, capture_output=True
        )
        return done.stdout.decode(errors="surrogateescape").strip()

    def commit(self, files, message="Change") -> str:
        """Commit files and return the commit's id. Text is dedented, and None deletes a file."""
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(dedent(content).encode() if isinstance(content, str) else content)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")
