"""People, Apps and installations."""

from urllib.parse import quote

from standins.github.payloads.scalars import ids, stamp, urls
from standins.github.refusal import Json
from standins.github.state.app import Installation
from standins.github.state.world import World

LONG_AGO = {"created_at": "2020-01-01T00:00:00Z", "updated_at": "2020-01-01T00:00:00Z"}
ACTIONS_APP_ID = 15368


def user(world: World, login: str | None) -> Json | None:
    account = world.find_user(login) if login else None
    if account is None:
        return None
    url = f"{world.api_url}/users/{quote(account.login)}"
    return {
        **ids("U", account.id),
        **urls(url, "avatar followers following gists starred subscriptions repos events"),
        **urls(url, "received_events", organizations="orgs"),
        "login": account.login,
        "type": account.type,
        "url": url,
        "html_url": f"{world.url}/{quote(account.login)}",
        "gravatar_id": "",
        "site_admin": False,
    }


def user_or_ghost(world: World, login: str) -> Json:
    """Return a user's JSON, or the `ghost` user's, where GitHub's schema does not allow null."""
    return user(world, login) or user_or_ghost(world, world.user("ghost").login)


def profile(world: World, login: str) -> Json:
    return {
        **user_or_ghost(world, login),
        **dict.fromkeys(["name", "company", "blog", "location", "email", "hireable", "bio"]),
        **dict.fromkeys(["public_repos", "public_gists", "followers", "following"], 0),
        **LONG_AGO,
    }


def app(world: World, slug: str) -> Json:
    """Return the JSON of our App if `slug` names it, or else of GitHub Actions."""
    ours = slug == world.slug
    return {
        **ids("A", world.app_id if ours else ACTIONS_APP_ID),
        **LONG_AGO,
        "client_id": world.client_id if ours else "Iv1.actions",
        "slug": slug,
        "name": slug.title(),
        "description": None,
        "owner": user(world, world.owner if ours else world.user("github").login),
        "external_url": world.url,
        "html_url": world.app_url if ours else f"{world.url}/apps/{slug}",
        "permissions": dict(world.permissions) if ours else {"checks": "write"},
        "events": list(world.events) if ours else [],
    }


def via_app(world: World, login: str) -> Json:
    return {"performed_via_github_app": app(world, world.slug) if login == world.bot else None}


def installation(it: Installation) -> Json:
    world = it.world
    account = world.user(it.account)
    return {
        "id": it.id,
        "account": user(world, it.account),
        "app_id": world.app_id,
        "app_slug": world.slug,
        "target_id": account.id,
        "target_type": account.type,
        "repository_selection": "selected",
        "permissions": dict(it.permissions),
        "events": list(world.events),
        "access_tokens_url": f"{world.api_url}/app/installations/{it.id}/access_tokens",
        "repositories_url": f"{world.api_url}/installation/repositories",
        "html_url": f"{world.url}/settings/installations/{it.id}",
        "single_file_name": None,
        "suspended_by": user(world, it.suspended_by),
        "suspended_at": stamp(it.suspended_at),
        "created_at": stamp(it.created_at),
        "updated_at": stamp(it.created_at),
    }
