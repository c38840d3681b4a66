"""The real service, run as a subprocess and connected to the stand-ins."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import standins.github
from standins.claude import StandIn
from standins.github import GitHub

if TYPE_CHECKING:
    from standins.e2b import Cloud  # not in the wheel, since the demo does not use it

# -P keeps the current folder, which may have a `bot` or `sandbox` of its own, off the path.
REPROBOT = (sys.executable, "-P", "-m", "bot.cli")
REAL_SETTINGS = ("ANTHROPIC_", "OPENAI_", "E2B_", "GITHUB_", "GH_", "REPROBOT_")
"""The prefixes of the variables that may hold a real key or endpoint."""

Line = dict[str, Any]
Launch = Callable[[list[str], Mapping[str, str]], "subprocess.Popen[str]"]


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Return this process's environment, with `settings` in place of real keys and endpoints."""
    kept = {name: v for name, v in os.environ.items() if not name.startswith(REAL_SETTINGS)}
    direct = ",".join(filter(None, ["127.0.0.1", os.environ.get("NO_PROXY")]))
    return {**kept, "NO_PROXY": direct, "no_proxy": direct, **settings}


def claude_settings(claude: StandIn) -> dict[str, str]:
    return {"ANTHROPIC_API_KEY": claude.api_key, "ANTHROPIC_BASE_URL": claude.url}


def e2b_settings(cloud: "Cloud") -> dict[str, str]:
    return {"E2B_API_KEY": cloud.api_key, "E2B_API_URL": cloud.url, "E2B_SANDBOX_URL": cloud.url}


def serve_github(folder: Path, manifest: Mapping[str, Any]) -> AbstractContextManager[GitHub]:
    """Start a GitHub stand-in whose App has only the manifest's permissions and events."""
    permissions, events = manifest["default_permissions"], manifest["default_events"]
    return standins.github.serve(folder / "github", permissions=permissions, events=events)


def github_settings(github: GitHub, folder: Path) -> dict[str, str]:
    key_file = folder / "app.pem"
    key_file.write_text(github.private_key)
    return {
        "REPROBOT_APP_ID": str(github.app_id),
        "REPROBOT_PRIVATE_KEY_FILE": str(key_file),
        "REPROBOT_WEBHOOK_SECRET": github.webhook_secret,
        "REPROBOT_GITHUB_API_URL": github.url,
        "REPROBOT_WRITE_INTERVAL": "0",
    }


class ServiceProcess:
    """A running `reprobot serve` or `reprobot worker` process, and its parsed log."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.url = ""
        self.log: list[Line] = []
        self._log_changed = threading.Condition()
        self._exited = False
        threading.Thread(target=self._read_log, daemon=True).start()

    def wait_for(self, wanted: Callable[[Line], bool], timeout: float, *, since: int = 0) -> Line:
        """Wait for and return the first log line, from index `since`, that matches `wanted`."""

        def found() -> Line | None:
            return next(filter(wanted, self.log[since:]), None)

        with self._log_changed:
            self._log_changed.wait_for(lambda: found() or self._exited, timeout)
            if line := found():
                return line
            tail = "\n".join(line.get("raw") or json.dumps(line) for line in self.log[-15:])
            if self._exited:
                raise ChildProcessError(f"The service has exited. Its log ends:\n{tail}")
            raise TimeoutError(f"Gave up on the service after {timeout} s. Its log ends:\n{tail}")

    def _read_log(self) -> None:
        for text in self.process.stderr or ():
            try:
                line = dict(json.loads(text))
            except (ValueError, TypeError):
                line = {"event": "not JSON", "raw": text.rstrip()}
            with self._log_changed:
                self.log.append(line)
                self._log_changed.notify_all()
        with self._log_changed:
            self._exited = True
            self._log_changed.notify_all()


def spawn(arguments: list[str], env: Mapping[str, str]) -> "subprocess.Popen[str]":
    return subprocess.Popen([*REPROBOT, *arguments], env=env, stderr=subprocess.PIPE, text=True)


@contextmanager
def run_service(
    github: GitHub, settings: Mapping[str, str], launch: Launch = spawn
) -> Iterator[ServiceProcess]:
    with _running(launch(["serve", "--port", "0"], environment(settings))) as service:
        port = service.wait_for(lambda line: line["event"] == "listening", 60)["port"]
        service.url = f"http://127.0.0.1:{port}"
        github.webhook_url = f"{service.url}/webhook"
        yield service


@contextmanager
def run_worker(settings: Mapping[str, str]) -> Iterator[ServiceProcess]:
    with _running(spawn(["worker"], environment(settings))) as service:
        service.wait_for(lambda line: line["event"] == "working", 60)
        yield service


@contextmanager
def _running(process: "subprocess.Popen[str]") -> Iterator[ServiceProcess]:
    with process:
        try:
            yield ServiceProcess(process)
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
