"""Vertex AI's streamRawPredict."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from standins.claude import parameters
from standins.claude.errors import ApiError, Json
from standins.claude.fronts import Front, forbid
from standins.claude.images import check_cloud_images

_MAX_BODY = 30_000_000
_STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
}


class Vertex(Front):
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
        if len(data) > _MAX_BODY:
            raise ApiError("Request payload size exceeds the limit", 413)
        body = parameters.read_body(data, http.headers)
        forbid(body, "model", "cache_control")
        version = body.pop("anthropic_version", None)
        if version not in ("vertex-2023-10-16", "2026-10-21"):
            raise ApiError(f"anthropic_version: {version} is not a valid version")
        check_cloud_images(body)
        return body | {"model": http.path_params["model"].replace("@", "-")}

    def refuse(self, error: ApiError) -> Response:
        """Return an error response: Google's own errors in a list, the model's unchanged."""
        if error.status not in _STATUSES:
            return super().refuse(error)
        said = {"code": error.status, "message": error.message, "status": _STATUSES[error.status]}
        return JSONResponse([{"error": said}], error.status, error.headers)
