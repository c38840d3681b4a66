"""GitHub's error responses, and the common checks that raise them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
Json = dict[str, Any]

MAX_BODY = 65_536
MAX_TITLE = 256


class Refusal(Exception):
    """An HTTP error response. A test that makes an invalid change gets it as an exception."""

    def __init__(
        self,
        status: int,
        message: str,
        errors: Sequence[Json | str] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(f"{status} {message} {list(errors) or ''}".strip())
        self.status = status
        self.headers = dict(headers or {})
        self.body: Json = {
            "message": message,
            **({"errors": list(errors)} if errors else {}),
            "documentation_url": "https://docs.github.com/rest",
            "status": str(status),
        }


def found(thing: T | None) -> T:
    """Return `thing`, or raise a 404 if it is None."""
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


def invalid(resource: str, code: str = "custom", **details: str) -> Refusal:
    return Refusal(422, "Validation Failed", [{"resource": resource, "code": code, **details}])


def check_length(resource: str, field: str, text: str | None, limit: int) -> None:
    if text and len(text) > limit:
        message = f"{field} is too long (maximum is {limit} characters)"
        raise invalid(resource, field=field, message=message)


def check_comment(resource: str, body: str) -> None:
    if not body.strip():
        raise invalid(resource, "unprocessable", field="data", message="Body cannot be blank")
    check_length(resource, "body", body, MAX_BODY)
