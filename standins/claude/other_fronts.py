"""The front ends of Bedrock, Vertex AI, Foundry and a third-party server."""

import base64
import hashlib
import hmac
import json
import re
import struct
import uuid
import zlib
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from standins.claude.errors import ApiError, Json
from standins.claude.front import API_KEY, Front
from standins.claude.rules import models, parameters
from standins.claude.rules.images import check_cloud_images

_REPETITION_LIMIT = 2000
_MAX_BEDROCK_BODY = 20_000_000
_MODEL = re.compile(r"(?:arn:aws:bedrock:.*/)?(?:global|us|eu)\.anthropic\.(.+?)(?:-v1(?::0)?)?")
_OLD_VERSION_ONLY = ("claude-haiku-4-5", "claude-opus-4-6", "claude-sonnet-4-6")
_SIGNED = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(\w+)/(\d{8})/\S+, SignedHeaders=(\S+), Signature=(\w+)"
)
_MAX_VERTEX_BODY = 30_000_000
_VERTEX_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
}


class Bedrock(Front):
    """InvokeModelWithResponseStream, with signed requests and binary frames."""

    route = "/bedrock/model/{model:path}/invoke-with-response-stream"
    media_type = "application/vnd.amazon.eventstream"
    id_header = "x-amzn-requestid"

    region = "us-east-1"
    bearer_token = "bedrock-stand-in-not-a-real-key"
    access_key = "STANDINACCESSKEY"
    secret_key = "stand-in/not+a+real+secret"
    session_token = "stand-in-not-a-real-session"

    def admit(self, http: Request, data: bytes) -> Json:
        if http.headers.get("authorization") != f"Bearer {self.bearer_token}":
            self._check_signature(http, data)
        if len(data) > _MAX_BEDROCK_BODY:
            raise ApiError(f"Member must have length less than or equal to {_MAX_BEDROCK_BODY}")
        named = _MODEL.fullmatch(http.path_params["model"])
        if not named or named[1] not in models.MODELS:
            raise ApiError("The provided model identifier is invalid.")
        body = parameters.read_body(data, {})
        _forbid(body, "model", "stream", "cache_control")
        version = body.pop("anthropic_version", None)
        takes_newest = not named[1].startswith(_OLD_VERSION_ONLY)
        if version != "bedrock-2023-05-31" and not (takes_newest and version == "2026-10-21"):
            raise ApiError(f"Invalid API version: {version}")
        check_cloud_images(body)
        return body | {"model": named[1], "stream": True}

    def encode(self, events: Iterable[Json]) -> bytes:
        return b"".join(_frame(event) for event in events if event["type"] != "ping")

    def refuse(self, error: ApiError) -> Response:
        message = error.message
        if "prompt is too long" in message:
            message = "Input is too long for requested model."
        status = 503 if error.status == 529 else error.status
        headers = {self.id_header: str(uuid.uuid4()), **error.headers}
        return JSONResponse({"message": message}, status, headers)

    def _check_signature(self, http: Request, data: bytes) -> None:
        signed = _SIGNED.fullmatch(http.headers.get("authorization", ""))
        session = http.headers.get("x-amz-security-token")
        if not signed or (signed[1], session) != (self.access_key, self.session_token):
            raise ApiError("The security token included in the request is invalid.", 403)
        _, day, names, signature = signed.groups()
        headers = "".join(f"{name}:{http.headers.get(name)}\n" for name in names.split(";"))
        # The path is encoded a second time for the signature.
        lines = ["POST", quote(http.scope["raw_path"]), "", headers, names, _sha256(data)]
        canonical = "\n".join(lines)
        scope = [day, self.region, "bedrock", "aws4_request"]
        stamp = http.headers.get("x-amz-date", "")
        text = "\n".join(["AWS4-HMAC-SHA256", stamp, "/".join(scope), _sha256(canonical.encode())])
        digest = f"AWS4{self.secret_key}".encode()
        for part in (*scope, text):
            digest = hmac.digest(digest, part.encode(), "sha256")
        if digest.hex() != signature:
            # Amazon's message quotes the session token too.
            raise ApiError(f"The request signature does not match. Expected:\n{canonical}", 403)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _frame(event: Json) -> bytes:
    if event["type"] == "error":
        headers = {":message-type": "exception", ":exception-type": "modelStreamErrorException"}
        payload = {"message": event["error"]["message"]}
    else:
        headers = {":message-type": "event", ":event-type": "chunk"}
        payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode(), "p": "abcdef"}
    head = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in (headers | {":content-type": "application/json"}).items()
    )
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", len(head) + len(body) + 16, len(head))
    return _with_checksum(_with_checksum(lengths) + head + body)


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))


class Vertex(Front):
    """Vertex AI's streamRawPredict."""

    route = (
        "/vertex/v1/projects/{project}/locations/{region}"
        "/publishers/anthropic/models/{model}:streamRawPredict"
    )
    project = "stand-in-project"
    access_token = "vertex-stand-in-not-a-real-token"

    def admit(self, http: Request, data: bytes) -> Json:
        if http.headers.get("authorization") != f"Bearer {self.access_token}":
            raise ApiError("Request had invalid authentication credentials.", 401)
        if http.path_params["project"] != self.project:
            raise ApiError(f"Permission denied on project {http.path_params['project']}.", 403)
        if len(data) > _MAX_VERTEX_BODY:
            raise ApiError("Request payload size exceeds the limit", 413)
        body = parameters.read_body(data, http.headers)
        _forbid(body, "model", "cache_control")
        version = body.pop("anthropic_version", None)
        if version not in ("vertex-2023-10-16", "2026-10-21"):
            raise ApiError(f"anthropic_version: {version} is not a valid version")
        check_cloud_images(body)
        return body | {"model": http.path_params["model"].replace("@", "-")}

    def refuse(self, error: ApiError) -> Response:
        """Return an error response: Google's own errors in a list, the model's unchanged."""
        if error.status not in _VERTEX_STATUSES:
            return super().refuse(error)
        said = {
            "code": error.status,
            "message": error.message,
            "status": _VERTEX_STATUSES[error.status],
        }
        return JSONResponse([{"error": said}], error.status, error.headers)


class Foundry(Front):
    route = "/foundry/anthropic/v1/messages"
    key = "foundry-stand-in-not-a-real-key"

    def admit(self, http: Request, data: bytes) -> Json:
        # A bearer token would be taken for one from Entra ID, which the stand-in never issues.
        keys = {http.headers.get(name) for name in ("api-key", "x-api-key")} - {None}
        if keys != {self.key} or "authorization" in http.headers:
            raise ApiError("Access denied due to invalid subscription key", 401)
        parameters.check_headers({**http.headers, "x-api-key": self.key}, self.key)
        return parameters.read_body(data, http.headers)


class CompatibleServer(Front):
    """A third-party server that implements an old version of the API, without caching.

    Like llama.cpp, it compiles tool schemas to a grammar, which fails on a large `maxLength` or
    `maxItems`.
    """

    route = "/imitation/v1/messages"

    def admit(self, http: Request, data: bytes) -> Json:
        if http.headers.get("x-api-key") != API_KEY:
            raise ApiError("x-api-key is missing or invalid", 401)
        if http.headers.get("anthropic-version") != "2023-06-01":
            raise ApiError("anthropic-version: only 2023-06-01 is supported")
        body = parameters.read_body(data, http.headers)
        _forbid(body, "cache_control", "output_config", "thinking")
        if b'"cache_control"' in data:
            raise ApiError("content.cache_control: Extra inputs are not permitted", 422)
        bounds = re.findall(r'"max(?:Length|Items)": (\d+)', json.dumps(body.get("tools", [])))
        if any(int(bound) >= _REPETITION_LIMIT for bound in bounds):
            raise ApiError("Failed to initialize samplers: failed to parse grammar")
        return body

    def encode(self, events: Iterable[Json]) -> bytes:
        return super().encode(map(_without_cache_counts, events))


def _forbid(body: Mapping[str, object], *names: str) -> None:
    for name in names:
        if name in body:
            raise ApiError(f"{name}: Extra inputs are not permitted")


def _without_cache_counts(part: Json) -> Json:
    return {
        name: _without_cache_counts(value) if name in ("message", "usage") else value
        for name, value in part.items()
        if not name.startswith("cache_")
    }


OTHER_FRONTS = (Bedrock(), Vertex(), Foundry(), CompatibleServer())
