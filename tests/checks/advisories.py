"""A stand-in for npm's registry and audit endpoints and OSV's API, with made-up advisories."""

import base64
import gzip
import hashlib
import io
import json
import tarfile

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

NEEDS = {"old": {}, "outer": {"inner": "1.0.0"}, "inner": {}, "leaky": {}}
"""Each package's dependencies. Every package has versions 1.0.0 and 2.0.0."""
FLAWED = {"old": 1, "inner": 2, "leaky": 3}
"""The advisory number for version 1.0.0 of each vulnerable package."""
_SEVERITIES = ("info", "low", "moderate", "high", "critical")


class Advisories:
    def __init__(self):
        self.is_down = False
        self.asked = 0
        posts = {
            "/v1/query": self._osv,
            "/-/npm/v1/security/advisories/bulk": _bulk,
            "/-/npm/v1/security/audits": _classic,
            "/-/npm/v1/security/audits/quick": _classic,
        }
        routes = [Route(path, self._answering(f), methods=["POST"]) for path, f in posts.items()]
        packages = [Route("/{name}", _packument), Route("/{name}/-/{file}", _download)]
        self.app = Starlette(routes=[*routes, *packages])

    def _answering(self, answer):
        async def endpoint(request):
            self.asked += 1
            if self.is_down:
                return JSONResponse({"error": "Forbidden"}, 403)
            body = await request.body()
            is_packed = request.headers.get("content-encoding") == "gzip"
            return JSONResponse(answer(json.loads(gzip.decompress(body) if is_packed else body)))

        return endpoint

    def _osv(self, query):
        package = query["package"]
        if package["name"] not in FLAWED or query["version"] != "1.0.0":
            return {}
        ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "2.0.0"}]}]
        advisory = {
            "id": f"TEST-{FLAWED[package['name']]}",
            "summary": f"A hole in {package['name']}",
            "affected": [{"package": package, "ranges": ranges}],
        }
        return {"vulns": [advisory]}


def _advisory(name):
    return {
        "id": FLAWED[name],
        "url": f"https://example.invalid/TEST-{FLAWED[name]}",
        "title": f"A hole in {name}",
        "severity": "high",
        "vulnerable_versions": "<2.0.0",
    }


def _bulk(versions):
    return {name: [_advisory(name)] for name in FLAWED if "1.0.0" in versions.get(name, ())}


def _classic(tree):
    def walk(node, path):
        for name, each in node.get("dependencies", {}).items():
            if name in FLAWED and each.get("version") == "1.0.0":
                yield name, {"version": "1.0.0", "paths": [">".join([*path, name])]}
            yield from walk(each, [*path, name])

    found = {
        FLAWED[name]: _advisory(name) | {"module_name": name, "findings": [finding]}
        for name, finding in walk(tree, [])
    }
    counts = dict.fromkeys(_SEVERITIES, 0) | {"high": len(found)}
    return {
        "actions": [],
        "advisories": found,
        "muted": [],
        "metadata": {"vulnerabilities": counts},
    }


def _manifest(name, version):
    return {"name": name, "version": version, "dependencies": NEEDS[name]}


def _tarball(name, version):
    data, packed = json.dumps(_manifest(name, version)).encode(), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    return gzip.compress(packed.getvalue(), mtime=0)


async def _packument(request):
    name, versions = request.path_params["name"], {}
    if name not in NEEDS:
        return JSONResponse({"error": "Not found"}, 404)
    for version in ("1.0.0", "2.0.0"):
        digest = base64.b64encode(hashlib.sha512(_tarball(name, version)).digest()).decode()
        url = f"{request.base_url}{name}/-/{name}-{version}.tgz"
        dist = {"tarball": url, "integrity": f"sha512-{digest}"}
        versions[version] = _manifest(name, version) | {"dist": dist}
    times = dict.fromkeys(versions, "2020-01-01T00:00:00.000Z")
    return JSONResponse(
        {"name": name, "versions": versions, "dist-tags": {"latest": "2.0.0"}, "time": times}
    )


async def _download(request):
    name, _, version = request.path_params["file"].removesuffix(".tgz").rpartition("-")
    return Response(_tarball(name, version), media_type="application/octet-stream")
