"""The control plane: sandboxes and snapshots."""

import asyncio
import re
import secrets
from typing import Annotated
from urllib.parse import parse_qsl, unquote

from fastapi import APIRouter, Depends, Query, Request, Response

from sandbox import SandboxError
from standins.e2b.build import Json
from standins.e2b.cloud import Cloud, Refusal, cloud_of
from standins.e2b.vm import EVERYWHERE, MAX_LIFETIME_SECONDS, VM, is_domain

TEAM = "team"
_ENVD_VERSION = "0.6.13"
_NO_FILESYSTEM_MODE = {
    400: "Filesystem-only snapshots are not enabled for this team",
    409: "The sandbox's node does not support filesystem-only snapshots",
}


async def _authenticated(request: Request) -> Cloud:
    cloud = cloud_of(request)
    if request.headers.get("X-API-Key") != cloud.api_key:
        raise Refusal(401, "Invalid API key")
    return cloud


Team = Annotated[Cloud, Depends(_authenticated)]
router = APIRouter()


@router.post("/v2/sandboxes", status_code=201)
async def create(cloud: Team, request: Request) -> Json:
    key = request.headers.get("Idempotency-Key", "")
    if not (vm := cloud.by_idempotency_key.get(key)):
        body = await request.json()
        _check(cloud, body)
        vm = cloud.boot(body, cloud.snapshots.get(bare(body["templateID"])))
        vm.memory += cloud.saved_memory.get(bare(body["templateID"]), [])
        if key:
            cloud.by_idempotency_key[key] = vm
    try:
        await vm.sandbox()
    except SandboxError as error:
        raise Refusal(400, f"The stand-in cannot run here. {error}") from error
    return {
        "sandboxID": vm.id,
        "templateID": vm.body["templateID"],
        "clientID": "standin",
        "envdVersion": _ENVD_VERSION,
        "envdAccessToken": vm.token,
    }


@router.get("/v2/sandboxes")
async def list_sandboxes(
    cloud: Team,
    response: Response,
    metadata: str = "",
    limit: int = 100,
    after: Annotated[str, Query(alias="nextToken")] = "",
) -> list[Json]:
    """List sandboxes, newest first. The SDK quotes `metadata` items, then query-encodes them."""
    if not 1 <= limit <= 100:
        raise Refusal(400, "limit must be between 1 and 100")
    older = list(reversed(cloud.vms.values()))
    if after:
        if after not in cloud.vms:
            raise Refusal(400, "Invalid next token")
        older = older[older.index(cloud.vms[after]) + 1 :]
    wanted = {(unquote(key), unquote(value)) for key, value in parse_qsl(metadata)}
    found = [vm for vm in older if vm.alive and wanted <= vm.body.get("metadata", {}).items()]
    page = found[: min(limit, cloud.page_size)]
    if len(page) < len(found):
        response.headers["X-Next-Token"] = page[-1].id
    return [_listed(vm) for vm in page]


@router.get("/sandboxes/{sandbox_id}")
async def describe(cloud: Team, sandbox_id: str) -> Json:
    return _listed(_running(cloud, sandbox_id))


@router.delete("/sandboxes/{sandbox_id}", status_code=204)
async def kill(cloud: Team, sandbox_id: str) -> None:
    vm = _running(cloud, sandbox_id)
    vm.kill()
    await asyncio.shield(vm.life)


@router.post("/sandboxes/{sandbox_id}/timeout", status_code=204)
async def set_timeout(cloud: Team, sandbox_id: str, body: Json) -> None:
    _running(cloud, sandbox_id).set_timeout(body["timeout"])


@router.post("/sandboxes/{sandbox_id}/snapshots", status_code=201)
async def create_snapshot(cloud: Team, sandbox_id: str, body: Json) -> Json:
    vm = _running(cloud, sandbox_id)
    sandbox = await vm.sandbox()
    name = body.get("name") or secrets.token_hex(10)
    if not re.fullmatch(r"[a-z0-9_-]+", name):
        raise Refusal(400, f"Invalid name: {name}")
    keeps_memory = body.get("memory", True)
    if not keeps_memory and (status := cloud.filesystem_refusal):
        raise Refusal(status, _NO_FILESYSTEM_MODE[status])
    stored = cloud.snapshots.get(name) or secrets.token_hex(10)
    await sandbox.snapshot(stored)
    cloud.snapshots[name] = stored
    cloud.saved_memory[name] = list(vm.memory) if keeps_memory else []
    return _snapshot(name)


@router.get("/snapshots")
async def list_snapshots(cloud: Team, name: str | None = None) -> list[Json]:
    return [_snapshot(each) for each in cloud.snapshots if name is None or each == bare(name)]


@router.delete("/templates/{template:path}", status_code=204)
async def delete_snapshot(cloud: Team, template: str) -> None:
    if not (stored := cloud.snapshots.pop(bare(template), None)):
        raise Refusal(404, f"Template '{template}' not found")
    cloud.saved_memory.pop(bare(template), None)
    await cloud.storage.drop_snapshot(stored)


def _check(cloud: Cloud, body: Json) -> None:
    network = body.get("network", {})
    denied = network.get("denyOut", [])
    if bare(body["templateID"]) not in cloud.templates | cloud.snapshots:
        raise Refusal(404, f"template '{body['templateID']}' not found")
    if body.get("timeout", 0) > MAX_LIFETIME_SECONDS:
        raise Refusal(400, "Timeout cannot be greater than 1 hours")
    if not all(isinstance(value, str) for value in body.get("metadata", {}).values()):
        raise Refusal(400, "metadata values must be strings")
    if any(map(is_domain, denied)):
        raise Refusal(400, "denyOut takes addresses only")
    if any(map(is_domain, network.get("allowOut", []))) and EVERYWHERE not in denied:
        raise Refusal(400, "With domains in allowOut, denyOut must hold all traffic")
    if "exposeLocalhostPorts" in network:
        raise Refusal(400, f"envd {_ENVD_VERSION} is too old for exposeLocalhostPorts")
    if len(cloud.running) >= cloud.concurrency:
        raise Refusal(429, "You have reached the maximum number of concurrent E2B sandboxes")


def _running(cloud: Cloud, sandbox_id: str) -> VM:
    if sandbox_id not in cloud.running:
        raise Refusal(404, f"Sandbox {sandbox_id} doesn't exist or you don't have access to it")
    return cloud.vms[sandbox_id]


def _listed(vm: VM) -> Json:
    return {
        "sandboxID": vm.id,
        "templateID": vm.body["templateID"],
        "clientID": "standin",
        "startedAt": vm.started_at.isoformat(),
        "endAt": vm.ends_at.isoformat(),
        "cpuCount": 2,
        "memoryMB": 512,
        "diskSizeMB": 10_240,
        "state": "running",
        "pausedRetentionSeconds": None,
        "expiresAt": None,
        "envdVersion": _ENVD_VERSION,
        "metadata": vm.body.get("metadata", {}),
    }


def _snapshot(name: str) -> Json:
    full = f"{TEAM}/{name}:default"
    return {"snapshotID": full, "names": [full]}


def bare(name: str) -> str:
    """Return a template or snapshot name without the team prefix and the default tag."""
    return name.removeprefix(f"{TEAM}/").removesuffix(":default")
