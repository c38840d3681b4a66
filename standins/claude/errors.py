"""Errors in the Messages API's format."""

from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class ApiError(Exception):
    def __init__(
        self,
        message: str,
        status: int = 400,
        error_code: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.error_code = error_code
        self.headers = dict(headers or {})

    def under(self, path: str) -> "ApiError":
        """Return a copy with `path` prefixed to the relative field path that starts the message."""
        joint = "" if self.message.startswith(":") else "."
        return ApiError(f"{path}{joint}{self.message}", self.status, self.error_code)

    def body(self, request_id: str) -> Json:
        general = "api_error" if self.status >= 500 else "invalid_request_error"
        error: Json = {"type": _TYPES.get(self.status, general), "message": self.message}
        if self.error_code:
            error["details"] = {"error_code": self.error_code}
        return {"type": "error", "error": error, "request_id": request_id}
