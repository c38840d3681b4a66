"""The E2B stand-in's state, which tests can inspect and change."""

import asyncio
import re
import secrets
import uuid
from pathlib import Path
from typing import Any

from fastapi import Request
from starlette.responses import JSONResponse

from sandbox.local import LocalProvider
from sandbox.network.egress import Internet
from standins.e2b.build import Build
from standins.e2b.faults import Faults
from standins.e2b.vm import VM


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @staticmethod
    def respond(_: Request, error: Exception) -> JSONResponse:
        assert isinstance(error, Refusal)
        return JSONResponse({"code": error.status, "message": str(error)}, error.status)


class Cloud:
    def __init__(self, root: Path, internet: Internet) -> None:
        self.url = ""
        self.api_key = "e2b_" + secrets.token_hex(20)
        self.created: list[dict[str, Any]] = []
        """The body of each request that made a sandbox."""
        self.received: list[bytes] = []
        """Every command and file that was sent into a sandbox."""
        self.faults = Faults()
        self.concurrency = 100
        self.page_size = 100
        self.templates = {"base": str(uuid.uuid4())}
        """The latest good build's id by template name and tag. The team owns all but `base`."""
        self.builds: dict[str, Build] = {}
        """Every build that was asked for, by id."""
        self.failing_step = ""
        """Text that makes a build fail at the first step that contains it."""
        self.uploads: dict[str, bytes] = {}
        """The archives that COPY steps sent, by hash."""
        self.memory_limit_mb = 8192
        self.snapshots: dict[str, str] = {}
        """The local snapshot behind each E2B snapshot name."""
        self.saved_memory: dict[str, list[bytes]] = {}
        """The sandbox memory saved in each snapshot; empty for a filesystem-only one."""
        self.filesystem_refusal = 0
        """The error for filesystem-only snapshots: 400 (not enabled for team), 409 (old node)."""
        self.vms: dict[str, VM] = {}
        self.by_idempotency_key: dict[str, VM] = {}
        self.storage = LocalProvider(root)
        self._root = root
        self._internet = internet

    @property
    def running(self) -> list[str]:
        """The ids of the sandboxes that are alive, oldest first."""
        return [vm.id for vm in list(self.vms.values()) if vm.alive]

    @property
    def repeated(self) -> list[str]:
        """The commands of Reprobot's E2B provider that succeeded more than once."""
        counts = (each for vm in list(self.vms.values()) for each in list(vm.succeeded.items()))
        return [line for line, times in counts if times > 1 and re.search(r"/\d+\.zip", line)]

    def kill_sandboxes(self, *ids: str) -> None:
        """Kill the given sandboxes, or all of them. Safe to call from any thread."""
        for each in ids or self.running:
            self.vms[each].kill()

    def boot(self, body: dict[str, Any], snapshot: str | None) -> VM:
        vm = VM(body, snapshot, self._root, self._internet)
        self.vms[vm.id] = vm
        self.created.append(body)
        return vm

    async def close(self) -> None:
        self.kill_sandboxes()
        await asyncio.gather(*(vm.life for vm in self.vms.values()), return_exceptions=True)


def cloud_of(request: Request) -> Cloud:
    cloud: Cloud = request.app.state.cloud
    return cloud
