"""Processes of `reprobot serve`, kept running as a supervisor would, behind a load balancer."""

import itertools
import os
import random
import signal
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from standins import rig


class Machine(rig.ServiceProcess):
    def __init__(self, settings: Mapping[str, str], data: Path) -> None:
        self.data = data
        self.is_frozen = False
        env = rig.environment({**settings, "REPROBOT_DATA_DIR": str(data)})
        command = [*rig.REPROBOT, "serve", "--port", "0"]
        super().__init__(subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True))

    @property
    def address(self) -> str | None:
        port = next((line["port"] for line in self.log if line["event"] == "listening"), None)
        return f"http://127.0.0.1:{port}" if port and not self.is_frozen else None

    @property
    def last_words(self) -> str:
        """The last error that it printed, or else its exit code."""
        printed = (line["raw"] for line in reversed(self.log) if "raw" in line)
        errors = (text for text in printed if text.startswith("reprobot: "))
        return next(errors, f"exit code {self.process.returncode}")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.is_frozen = True
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
            self.is_frozen = False

    @property
    def in_flight(self) -> set[str]:
        """The runs that this process has started and not finished."""
        begun, ended = (
            {line["run"] for line in self.log if line["event"] == event}
            for event in ("stage began", "finished")
        )
        return begun - ended


class Fleet:
    def __init__(self, folder: Path, size: int, settings: Mapping[str, str]) -> None:
        self._folder = folder
        self._settings = settings
        self._folders = (folder / f"machine{number}" for number in itertools.count())
        self.machines = [Machine(settings, next(self._folders)) for _ in range(size)]
        self.dead: list[Machine] = []
        self.exited: list[Machine] = []
        """The dead processes that nothing killed."""

    def wait_until_up(self) -> None:
        for machine in self.machines:
            machine.wait_for(lambda line: line["event"] == "listening", 120)

    def address(self, chance: random.Random) -> str | None:
        up = [address for machine in self.machines if (address := machine.address)]
        return chance.choice(up) if up else None

    def kill(self, machine: Machine, *, with_disk: bool) -> None:
        machine.process.kill()
        machine.process.wait()
        self.dead.append(machine)
        data = next(self._folders) if with_disk else machine.data
        self.machines[self.machines.index(machine)] = Machine(self._settings, data)

    def restart_exited(self) -> None:
        for machine in self.machines:
            if machine.process.poll() is not None:
                self.exited.append(machine)
                self.kill(machine, with_disk=False)

    def logged(self, event: str) -> list[rig.Line]:
        lines = (line for machine in [*self.dead, *self.machines] for line in machine.log)
        return [line for line in lines if line["event"] == event]

    def is_idle(self) -> bool:
        """Check whether every process is up and every queue is empty."""
        addresses = [machine.address for machine in self.machines]
        with suppress(httpx.HTTPError):
            if all(addresses):
                reply = httpx.get(f"{addresses[0]}/metrics", trust_env=False).raise_for_status()
                queues = [x for x in reply.text.splitlines() if x.startswith("reprobot_queue_")]
                return not any(float(line.split()[-1]) for line in queues)
        return False

    def sandboxes(self) -> dict[int, int]:
        """Map the pid of each unconfined sandbox to its parent's pid."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                words = (process / "cmdline").read_bytes().split(b"\0")
                ours = (word for word in words if word.startswith(bytes(self._folder) + b"/"))
                if any(word.endswith(b"/guest.zip") for word in ours):
                    parent = (process / "stat").read_text().rpartition(")")[2].split()[1]
                    found[int(process.name)] = int(parent)
        return found

    def lose_a_sandbox(self, chance: random.Random) -> bool:
        workers = {machine.process.pid for machine in self.machines}
        if own := [pid for pid, parent in self.sandboxes().items() if parent in workers]:
            with suppress(ProcessLookupError):
                os.kill(chance.choice(own), signal.SIGKILL)
                return True
        return False

    def folders_left(self) -> set[Path]:
        """Return the sandbox folders that remain on the disks still in use."""
        roots = [machine.data / "unconfined" for machine in self.machines]
        saved = {link.resolve() for root in roots for link in root.glob("snapshots/*")}
        return {folder.resolve() for root in roots for folder in root.glob("pool/*")} - saved

    def close(self) -> None:
        for machine in self.machines:
            machine.process.kill()
            machine.process.wait()
