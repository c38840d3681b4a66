"""The control plane: building templates."""

import hashlib
import re
from typing import Annotated

from fastapi import APIRouter, Query, Request

from standins.e2b.build import Build, Json
from standins.e2b.cloud import Cloud, Refusal, cloud_of
from standins.e2b.control import TEAM, Team, bare

_NAME = re.compile(r"[a-z0-9_-]+(:[a-z0-9_.-]+)?")
_STEPS = ("ADD", "ARG", "COPY", "ENV", "RUN", "USER", "WORKDIR")
_SOME_TIME = "2026-01-01T00:00:00Z"

router = APIRouter()


@router.post("/v3/templates", status_code=202)
async def request_build(cloud: Team, body: Json) -> Json:
    name = bare(body.get("name", "").strip().lower())
    if not _NAME.fullmatch(name):
        raise Refusal(400, f"Invalid name: invalid template ID: {name}")
    if (cpus := body.get("cpuCount", 2)) != 1 and cpus % 2:
        raise Refusal(400, "CPU count must be 1 or an even number")
    if body.get("memoryMB", 1024) > cloud.memory_limit_mb:
        raise Refusal(400, f"Memory can't be higher than {cloud.memory_limit_mb} MiB")
    alias, _, tag = name.partition(":")
    build = Build(name, hashlib.sha256(alias.encode()).hexdigest()[:20], body)
    cloud.builds[build.id] = build
    return {
        "templateID": build.template_id,
        "buildID": build.id,
        "public": False,
        "names": [f"{TEAM}/{alias}"],
        "aliases": [alias],
        "tags": [tag or "default"],
    }


@router.get("/templates/{template_id}/files/{digest}", status_code=201)
async def upload_link(cloud: Team, template_id: str, digest: str) -> Json:
    if all(build.template_id != template_id for build in cloud.builds.values()):
        raise Refusal(404, f"Error when getting template: {template_id}")
    return {"present": digest in cloud.uploads, "url": f"{cloud.url}/bucket/{digest}"}


@router.put("/bucket/{digest}")
async def upload(request: Request, digest: str) -> None:
    """Store an uploaded archive. This stands for a signed storage URL, so it takes no API key."""
    cloud_of(request).uploads[digest] = await request.body()


@router.post("/v2/templates/{template_id}/builds/{build_id}", status_code=202)
async def start_build(cloud: Team, template_id: str, build_id: str, body: Json) -> None:
    build = _find(cloud, template_id, build_id)
    if build.status != "waiting":
        raise Refusal(400, "build is not in waiting state")
    if not body.get("fromImage"):
        raise Refusal(400, "The stand-in builds only from an image")
    for step in body["steps"]:
        if step["type"] not in _STEPS or not step["args"]:
            raise Refusal(400, f"Invalid step: {step['type']}")
        if step["type"] == "COPY" and step.get("filesHash") not in cloud.uploads:
            raise Refusal(400, f"The files of COPY {step['args'][0]} were not uploaded")
    build.definition, build.status = body, "building"


@router.get("/templates/{template_id}/builds/{build_id}/status")
async def build_status(
    cloud: Team,
    template_id: str,
    build_id: str,
    offset: Annotated[int, Query(alias="logsOffset", ge=0)] = 0,
) -> Json:
    build = _find(cloud, template_id, build_id)
    was_ready = build.status == "ready"
    build.advance(cloud.failing_step)
    if build.status == "ready" and not was_ready:
        cloud.templates[build.name] = build.id
    return {
        "templateID": template_id,
        "buildID": build_id,
        "status": build.status,
        "logs": [],
        "logEntries": build.log[offset : offset + cloud.page_size],
        **({"reason": build.reason} if build.reason else {}),
    }


@router.get("/templates/{template:path}/builds")
async def list_tagged_builds(cloud: Team, template: str, tags: str) -> list[Json]:
    """List the builds that the tags point at. A tag points only at a build that is ready."""
    name = bare(template)
    if name == "base":
        raise Refusal(403, f"You don't have access to this sandbox template ({template})")
    known = [*cloud.templates, *(build.name for build in cloud.builds.values())]
    if all(each.partition(":")[0] != name for each in known):
        raise Refusal(404, f"Template '{template}' not found")
    found = {tag: cloud.templates.get(bare(f"{name}:{tag}")) for tag in tags.split(",")}
    return [_listed(cloud, build_id, tag) for tag, build_id in found.items() if build_id]


def _find(cloud: Cloud, template_id: str, build_id: str) -> Build:
    build = cloud.builds.get(build_id)
    if build is None or build.template_id != template_id:
        raise Refusal(400, f"Build '{build_id}' not found")
    return build


def _listed(cloud: Cloud, build_id: str, tag: str) -> Json:
    request = cloud.builds[build_id].request if build_id in cloud.builds else {}
    return {
        "buildID": build_id,
        "status": "ready",
        "tags": [tag],
        "createdAt": _SOME_TIME,
        "updatedAt": _SOME_TIME,
        "cpuCount": request.get("cpuCount", 2),
        "memoryMB": request.get("memoryMB", 1024),
    }
