"""An unauthenticated HTTP request to an untrusted address, with limits on time and size."""

from collections.abc import Mapping
from dataclasses import dataclass

import httpx

from bot.errors import ReprobotError

_SECONDS = 10
_MAX_BYTES = 10_000


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: Mapping[str, str]
    text: str

    def __str__(self) -> str:
        said = self.headers.get("location") or " ".join(self.text.split())[:200]
        return f"{self.status} ({said})" if said else str(self.status)


async def send_request(
    url: str, body: bytes = b"", headers: Mapping[str, str] | None = None
) -> HttpResponse:
    """Send a GET, or a POST if there is a body. Like GitHub, follow no redirect."""
    method, data = "POST" if body else "GET", b""
    try:
        async with (
            httpx.AsyncClient(timeout=_SECONDS) as client,
            client.stream(method, url, content=body or None, headers=headers) as response,
        ):
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > _MAX_BYTES:
                    break
    except httpx.TimeoutException:
        raise ReprobotError(f"{url} gave no answer within {_SECONDS} s.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = (str(error) or type(error).__name__).rstrip(".")
        raise ReprobotError(f"{url} gave no answer: {cause}.") from None
    return HttpResponse(response.status_code, response.headers, data.decode(errors="replace"))
