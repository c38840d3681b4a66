"""Provider front ends to the model, each with its own credentials, paths and wire formats."""

import json
import re
from collections.abc import Iterable, Mapping

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from standins.claude import parameters, replies
from standins.claude.errors import ApiError, Json

API_KEY = "sk-ant-stand-in-not-a-real-key"
UNSCOPED_KEY = "sk-ant-stand-in-unscoped-not-a-real-key"
"""A personal or service-account key that was made without a workspace."""
WORKSPACE = "wrkspc_01StandIn"
_REPETITION_LIMIT = 2000


class Front:
    """The front end for Anthropic's own API, and the base class for other providers."""

    route = "/v1/messages"
    media_type = "text/event-stream"
    id_header = "request-id"

    def admit(self, http: Request, data: bytes) -> Json:
        """Authenticate the request and return its body in Anthropic's format. Raises ApiError."""
        is_unscoped = http.headers.get("authorization") == f"Bearer {UNSCOPED_KEY}"
        parameters.check_headers(http.headers, UNSCOPED_KEY if is_unscoped else API_KEY)
        _check_workspace(http.headers.get("anthropic-workspace-id"), is_required=is_unscoped)
        return parameters.read_body(data, http.headers)

    def encode(self, events: Iterable[Json]) -> bytes:
        lines = (
            f"event: {e['type']}\ndata: {json.dumps(e, ensure_ascii=False)}\n\n" for e in events
        )
        return "".join(lines).encode(errors="backslashreplace")

    def refuse(self, error: ApiError) -> Response:
        request_id = replies.identifier("req")
        headers = {self.id_header: request_id, **error.headers}
        return JSONResponse(error.body(request_id), error.status, headers)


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
        forbid(body, "cache_control", "output_config", "thinking")
        if b'"cache_control"' in data:
            raise ApiError("content.cache_control: Extra inputs are not permitted", 422)
        bounds = re.findall(r'"max(?:Length|Items)": (\d+)', json.dumps(body.get("tools", [])))
        if any(int(bound) >= _REPETITION_LIMIT for bound in bounds):
            raise ApiError("Failed to initialize samplers: failed to parse grammar")
        return body

    def encode(self, events: Iterable[Json]) -> bytes:
        return super().encode(map(_without_cache_counts, events))


def _check_workspace(workspace: str | None, *, is_required: bool) -> None:
    if workspace is None:
        if is_required:
            raise ApiError(
                "anthropic-workspace-id is required when authenticating with an identity-linked "
                "API key; send the id of the workspace this request acts in."
            )
    elif not workspace.startswith("wrkspc_"):
        raise ApiError("anthropic-workspace-id header must be a valid workspace ID.")
    elif workspace != WORKSPACE:
        raise ApiError(f"Workspace `{workspace}` not found.", 404)


def forbid(body: Mapping[str, object], *names: str) -> None:
    for name in names:
        if name in body:
            raise ApiError(f"{name}: Extra inputs are not permitted")


def _without_cache_counts(part: Json) -> Json:
    return {
        name: _without_cache_counts(value) if name in ("message", "usage") else value
        for name, value in part.items()
        if not name.startswith("cache_")
    }
