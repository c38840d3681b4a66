"""Responses for browsers, with their security and privacy headers."""

from fastapi.responses import HTMLResponse, Response

from bot.report.web import policy, render

# These URLs are secrets, and their pages may show a private repository's code.
_PRIVATE = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def page_response(html: str, status: int = 200, form_action: str = "'self'") -> HTMLResponse:
    rules = f"{policy()}; form-action {form_action}; frame-ancestors 'none'"
    return HTMLResponse(html, status, _PRIVATE | {"Content-Security-Policy": rules})


def notice(
    status: int, heading: str, text: str, link: tuple[str, str] | None = None
) -> HTMLResponse:
    """Return a page with one message, and perhaps a link, given as its address and its text."""
    return page_response(render("notice.html", heading=heading, text=text, link=link), status)


def no_such_run() -> HTMLResponse:
    """Return the page for every link that opens no run. It does not tell the causes apart."""
    text = "The link is incomplete or has been revoked, or the run has been deleted."
    return notice(404, "No such run", text)


def download(data: bytes, name: str, media_type: str) -> Response:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return Response(data, headers=_PRIVATE | headers, media_type=media_type)
