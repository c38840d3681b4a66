"""Anthropic's own front end to the model: its path, credentials and wire format."""

import json
from collections.abc import Iterable

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from standins.claude import replies
from standins.claude.errors import ApiError, Json
from standins.claude.rules import parameters

API_KEY = "sk-ant-stand-in-not-a-real-key"
UNSCOPED_KEY = "sk-ant-stand-in-unscoped-not-a-real-key"
"""A personal or service-account key that was made without a workspace."""
WORKSPACE = "wrkspc_01StandIn"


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
