"""Responses for browsers, with their security and privacy headers."""

from fastapi.responses import HTMLResponse, Response

from bot.report.run_log.page import policy, render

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


def notice(status: int, heading: str, text: str) -> HTMLResponse:
    return page_response(render("notice.html", heading=heading, text=text), status)


def download(data: bytes, name: str, media_type: str) -> Response:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return Response(data, headers=_PRIVATE | headers, media_type=media_type)
