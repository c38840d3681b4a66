"""The daemon inside a sandbox, behind the proxy that finds the sandbox by a header."""

import errno
import json
import posixpath
import struct
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from starlette.responses import StreamingResponse

from sandbox import SandboxError
from standins.e2b.cloud import Refusal, cloud_of
from standins.e2b.process import ProcessError, events
from standins.e2b.vm import VM

_NOT_FOUND = "The sandbox was not found"
_LARGEST_FILE = 1 << 30
_STATUS = {errno.ENOENT: 404, errno.EISDIR: 400, errno.ENOSPC: 507}
_END_OF_STREAM = 2


async def _target_vm(request: Request) -> VM:
    vm = cloud_of(request).vms.get(request.headers.get("E2b-Sandbox-Id", ""))
    if vm is None or not vm.alive:
        raise Refusal(502, _NOT_FOUND)
    if request.headers.get("X-Access-Token") != vm.token:
        raise Refusal(401, "unauthorized access, please provide a valid access token")
    return vm


TargetVM = Annotated[VM, Depends(_target_vm)]
router = APIRouter()


@router.get("/health", status_code=204)
async def health(vm: TargetVM) -> None:
    await vm.sandbox()


@router.get("/files")
async def download(vm: TargetVM, path: str) -> Response:
    if path in vm.etc:
        return Response(vm.etc[path])
    try:
        return Response(await (await vm.sandbox()).read(path, limit=_LARGEST_FILE))
    except (OSError, SandboxError) as error:
        raise _refusal(vm, error) from error


@router.post("/files")
async def upload(
    vm: TargetVM, request: Request, path: str, username: str = "user"
) -> list[dict[str, str]]:
    content = _uploaded(request.headers["Content-Type"], await request.body())
    cloud_of(request).received.append(content)
    vm.memory.append(content)
    sandbox = await vm.sandbox()
    path = posixpath.join(sandbox.home, path)
    if path in vm.etc and username == "root":
        vm.etc[path] = content
    else:
        try:
            await sandbox.write(path, content)
        except (OSError, SandboxError) as error:
            raise _refusal(vm, error) from error
    return [{"name": posixpath.basename(path), "path": path, "type": "file"}]


@router.post("/process.Process/Start")
async def start(vm: TargetVM, request: Request) -> StreamingResponse:
    message = (await request.body())[5:]
    cloud_of(request).received.append(message)
    vm.memory.append(message)
    timeout = int(request.headers.get("Connect-Timeout-Ms", 0)) / 1000 or None

    async def frames() -> AsyncIterator[bytes]:
        ending = {}
        try:
            async for event in events(vm, json.loads(message)["process"], timeout):
                yield _frame(0, {"event": event})
        except ProcessError as error:
            ending = {"error": {"code": error.code, "message": str(error)}}
        except SandboxError:
            vm.kill()
            return  # the machine died, and its stream just stops
        yield _frame(_END_OF_STREAM, ending)

    return StreamingResponse(frames(), media_type="application/connect+json")


def _frame(flags: int, message: dict[str, Any]) -> bytes:
    body = json.dumps(message).encode()
    return struct.pack(">BI", flags, len(body)) + body


def _uploaded(content_type: str, body: bytes) -> bytes:
    """Return the uploaded file: the body itself, or the only part of a multipart form."""
    _, is_form, boundary = content_type.partition("boundary=")
    if not is_form:
        return body
    return body.partition(b"\r\n\r\n")[2].rpartition(f"\r\n--{boundary}--".encode())[0]


def _refusal(vm: VM, error: OSError | SandboxError) -> Refusal:
    if isinstance(error, SandboxError):
        vm.kill()
        return Refusal(502, _NOT_FOUND)
    return Refusal(_STATUS.get(error.errno or 0, 500), str(error))
