"""The pages on which a person registers the App from a manifest, and installs it."""

import re
from html import escape
from urllib.parse import parse_qsl, urlencode

from starlette.responses import HTMLResponse, RedirectResponse, Response

from standins.github.refusal import Refusal, found
from standins.github.site import GitHub, Request

NEW = re.compile(r"(?:/organizations/([^/]+))?/settings/apps/new")
CONFIRM = re.compile(r"/settings/apps/manifest/(\w+)")
INSTALL = re.compile(r"/(?:github-)?apps/[^/]+/installations/new")


def serves(path: str) -> bool:
    return any(pattern.fullmatch(path) for pattern in (NEW, CONFIRM, INSTALL))


def answer(github: GitHub, request: Request, body: bytes) -> Response:
    is_form = request.headers.get("content-type") == "application/x-www-form-urlencoded"
    form = dict(parse_qsl(body.decode(errors="replace"))) if is_form else {}
    try:
        if match := NEW.fullmatch(request.path):
            return _propose(github, request, match[1], form)
        if match := CONFIRM.fullmatch(request.path):
            return _confirm(github, request, match[1], form)
        return _install(github, request)
    except Refusal as refusal:
        return _page(refusal.body["message"], status=refusal.status)


def _propose(
    github: GitHub, request: Request, organisation: str | None, form: dict[str, str]
) -> Response:
    if organisation and found(github.find_user(organisation)).type != "Organization":
        raise Refusal(404, "Not Found")
    if request.method != "POST" or "manifest" not in form:
        raise Refusal(422, "We didn't find an App Manifest for your request.")
    owner = github.user(organisation or github.signed_in).login
    key = github.registry.propose(form["manifest"], owner, request.query.get("state"))
    return RedirectResponse(f"/settings/apps/manifest/{key}", 302)


def _confirm(github: GitHub, request: Request, key: str, form: dict[str, str]) -> Response:
    draft = found(github.registry.drafts.get(key))
    name, complaint = form.get("name", str(draft.manifest.get("name", ""))), ""
    if request.method == "POST":
        try:
            query = {"code": github.register(draft.manifest, draft.owner, name)}
        except Refusal as refusal:
            complaint = f'<p role="alert">{escape(refusal.body["message"])}</p>'
        else:
            del github.registry.drafts[key]
            query |= {"state": draft.state} if draft.state else {}
            back = draft.manifest.get("redirect_url", github.app_url)
            return RedirectResponse(f"{back}?{urlencode(query)}", 302)
    field = f'<label>GitHub App name <input name="name" value="{escape(name)}"></label>'
    button = f"<button>Create GitHub App for {escape(draft.owner)}</button>"
    return _page("Create GitHub App", f'{complaint}<form method="post">{field}{button}</form>')


def _install(github: GitHub, request: Request) -> Response:
    """Show the install page, or on POST install the App on all of its owner's repositories."""
    if f"{github.url}{request.path}" != f"{github.app_url}/installations/new":
        raise Refusal(404, "Not Found")
    if request.method != "POST":
        return _page(
            f"Install {github.slug}", '<form method="post"><button>Install</button></form>'
        )
    for repo in github.repos:
        if repo.owner == github.owner and not repo.installed:
            github.install(repo, by=github.signed_in)
    return _page(f"{github.slug} was installed")


def _page(title: str, html: str = "", status: int = 200) -> Response:
    title = escape(title)
    return HTMLResponse(f"<!doctype html><title>{title}</title><h1>{title}</h1>{html}", status)
