"""The App itself, its installations, their tokens, and its webhook deliveries."""

from standins.github.api.auth import APP, CODE, TOKEN
from standins.github.api.call import Call, malformed
from standins.github.api.routing import Routes
from standins.github.payloads import account
from standins.github.payloads.repo import repository
from standins.github.payloads.scalars import stamp
from standins.github.refusal import Json, Refusal, found
from standins.github.state.app import Installation
from standins.github.state.issue import IssueTracker
from standins.github.state.registration import check_hook_url
from standins.github.webhooks import UNREACHABLE, Delivery

routes = Routes()


@routes.on("GET /app", APP)
def get_app(call: Call) -> Json:
    count = len(call.github.installations)
    return account.app(call.github, call.github.slug) | {"installations_count": count}


@routes.on("POST /app-manifests/{code}/conversions", CODE, 201)
def convert_manifest(call: Call, code: str) -> Json:
    github = call.github
    github.registry.redeem(code)
    keys = {"pem": github.private_key, "webhook_secret": github.webhook_secret or None}
    return account.app(github, github.slug) | keys | {"client_secret": "stand-in-client-secret"}


@routes.on("GET /app/installations", APP)
def list_installations(call: Call) -> list[Json]:
    return [account.installation(each) for each in call.page(call.github.installations)]


@routes.on("GET ~/installation", APP)
def get_repo_installation(call: Call) -> Json:
    return account.installation(found(call.repo.installed))


@routes.on("POST /app/installations/{id:int}/access_tokens", APP, 201)
def create_token(call: Call, id: int) -> Json:
    installation = _installation(call, id)
    repos = _chosen_repos(call, installation)
    token = installation.mint(repos or None, call.body.get("permissions", dict))
    return {
        "token": token.value,
        "expires_at": stamp(token.expires_at),
        "permissions": token.permissions,
        "repository_selection": "selected",
        **({"repositories": [repository(repo) for repo in repos]} if repos else {}),
    }


@routes.on("DELETE /installation/token", TOKEN)
def revoke_token(call: Call) -> None:
    found(call.token).revoked = True


@routes.on("GET /installation/repositories", TOKEN)
def list_repositories(call: Call) -> Json:
    repos = list(filter(found(call.token).can_access, call.github.repos))
    return {"total_count": len(repos), "repositories": [repository(r) for r in call.page(repos)]}


@routes.on("GET /app/hook/config", APP)
def get_hook(call: Call) -> Json:
    url = call.github.webhook_url or ""
    return {"url": url, "content_type": "json", "secret": "********", "insecure_ssl": "0"}


@routes.on("PATCH /app/hook/config", APP)
def update_hook(call: Call) -> Json:
    if "url" in call.body:
        try:
            check_hook_url(call.body.need("url", str))
        except ValueError as error:
            raise malformed(str(error)) from None
        call.github.webhook_url = call.body.need("url", str)
    if "secret" in call.body:
        call.github.webhook_secret = call.body.need("secret", str)
    return get_hook(call)


@routes.on("GET /app/hook/deliveries", APP)
def list_deliveries(call: Call) -> list[Json]:
    """List deliveries by cursor, newest first. An unanswered one is neither success nor failure."""
    filters = {"success": range(200, 400), "failure": range(400, 600)}
    statuses = filters.get(call.query.get("status", ""), range(600))
    cursor = call.query.get("cursor", "").removeprefix("v1_")
    remaining = [
        delivery
        for delivery in call.github.webhooks.deliveries[::-1]
        if delivery.status in statuses and (not cursor.isdecimal() or delivery.id < int(cursor))
    ]
    page = remaining[: call.page_size()]
    if len(page) < len(remaining):
        call.link("next", cursor=f"v1_{page[-1].id}")
    return [_summary(delivery) for delivery in page]


@routes.on("GET /app/hook/deliveries/{id:int}", APP)
def get_delivery(call: Call, id: int) -> Json:
    delivery = _delivery(call, id)
    return {
        **_summary(delivery),
        "request": {"headers": delivery.headers, "payload": delivery.payload},
        "response": {"headers": {}, "payload": delivery.response},
    }


@routes.on("POST /app/hook/deliveries/{id:int}/attempts", APP, 202)
def redeliver(call: Call, id: int) -> Json:
    call.github.webhooks.redeliver(_delivery(call, id))
    return {}


def _installation(call: Call, id: int) -> Installation:
    return found(next((each for each in call.github.installations if each.id == id), None))


def _chosen_repos(call: Call, installation: Installation) -> list[IssueTracker]:
    known: dict[int | str, IssueTracker] = {}
    for repo in installation.repos:
        known[repo.id] = known[repo.name.casefold()] = repo
    wanted: list[int | str] = [name.casefold() for name in call.body.each("repositories", str)]
    wanted += call.body.each("repository_ids", int)
    if not all(key in known for key in wanted):
        message = "There is at least one repository that does not exist or is not accessible"
        raise Refusal(422, f"{message} to the parent installation.")
    return [known[key] for key in wanted]


def _delivery(call: Call, id: int) -> Delivery:
    attempted = (each for each in call.github.webhooks.deliveries if each.status is not None)
    return found(next((each for each in attempted if each.id == id), None))


def _summary(it: Delivery) -> Json:
    code = it.status or UNREACHABLE
    failure = f"Invalid HTTP Response: {code}" if code else "failed to connect to host"
    return {
        "id": it.id,
        "guid": it.guid,
        "event": it.event,
        "action": it.action,
        "redelivery": it.redelivery,
        "delivered_at": stamp(it.delivered_at),
        "duration": round(it.duration, 2),
        "status": "OK" if 200 <= code < 300 else failure,
        "status_code": code,
        "installation_id": it.payload.get("installation", {}).get("id"),
        "repository_id": it.payload.get("repository", {}).get("id"),
    }
