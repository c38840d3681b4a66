"""Checks of the GitHub App, from its key to reading a repository. Nothing is written to GitHub."""

import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any, TypeVar

from bot.doctor.checkup import SECONDS, Checkup, Diagnosis, Status
from bot.doctor.github_reading import RepositoryReadCheck, choose_repository
from bot.doctor.plain_http import send_request
from bot.doctor.service import check_deliveries, check_hook
from bot.git.remote import NEW_TOKEN_SECONDS
from bot.github.api.app import App
from bot.github.models import Grant, Registration, Repository
from bot.github.setup import OLDER_API_VERSION, install_url, read_manifest
from bot.github.transport import GitHubError
from bot.report.figures import count
from bot.settings import Settings
from sandbox.retry import RetryPolicy

T = TypeVar("T")
Manifest = Mapping[str, Any]

_NEEDED = ("app_id", "private_key_file", "webhook_secret")
_MAX_SKEW = 60
"""The seconds of clock skew that are tolerated, since the App's JWT is backdated by as much."""
_MAX_INSTALLATIONS = 10
_ADDRESS_REMEDY = (
    "Check this machine's network and proxy, and REPROBOT_GITHUB_API_URL, which for Enterprise "
    "Server is https://HOST/api/v3. For a private certificate authority, set SSL_CERT_FILE."
)
_IDENTITY_REMEDY = (
    "REPROBOT_APP_ID has to be the App ID on the App's settings page, and the key one that is "
    "listed there. If it is not, generate another."
)
_DEFAULT_REMEDY = (
    "If GitHub is up and the checks above pass, this is a fault in Reprobot: report it."
)
_GIT_REMEDY = (
    "git has to reach that address with no redirect. It reads https_proxy and GIT_SSL_CAINFO, "
    "and none of your git config."
)
_LEVELS = {"read": 1, "write": 2, "admin": 3}
_DANGEROUS = (
    "workflows",
    "administration",
    "secrets",
    "environments",
    "actions",
    "hooks",
    "members",
)
"""Permissions whose write access reaches a repository's secrets or rules."""
_PAGE = "On the App's settings page, under Permissions & events,"


async def check_app(checkup: Checkup, settings: Settings) -> None:
    if not any(getattr(settings, name) for name in _NEEDED):
        remedy = (
            "Run `reprobot setup`, or set REPROBOT_APP_ID, REPROBOT_PRIVATE_KEY_FILE and "
            "REPROBOT_WEBHOOK_SECRET. `fix` and `prove` need no App."
        )
        checkup.record("github.settings", Diagnosis("skipped", "No App is set up.", remedy))
        return
    await _AppChecks(checkup, settings).run()


class _AppChecks:
    _app: App
    _registration: Registration

    def __init__(self, checkup: Checkup, settings: Settings) -> None:
        self._checkup = checkup
        self._settings = settings
        self._manifest = read_manifest()
        self._active: list[Grant] = []
        self._reading: RepositoryReadCheck | None = None
        self._is_limited = False

    async def run(self) -> None:
        checkup = self._checkup
        await checkup.run("github.settings", self._key(), "Run `reprobot setup`, or do it by hand.")
        if not hasattr(self, "_app"):
            return checkup.skip("github.app", after="github.settings")
        if not await checkup.run("github.connection", self._connection(), _ADDRESS_REMEDY):
            return checkup.skip("github.app", after="github.connection")
        await self._try("github.app", self._identity, _ADDRESS_REMEDY)
        if not hasattr(self, "_registration"):
            return None
        checkup.record("github.permissions", _check_permissions(self._registration, self._manifest))
        checkup.record("github.events", _check_events(self._registration, self._manifest))
        await self._try("github.webhook", self._webhook)
        await self._try("github.deliveries", self._deliveries)
        await self._try("github.installations", self._installations)
        await self._try("github.token", self._tokens, seconds=3 * SECONDS)
        if self._reading:
            await self._try("github.rest", self._reading.rest, seconds=3 * SECONDS)
            await self._try("github.graphql", self._reading.graphql)
            await self._try("github.rules", self._reading.rules)
            if unasked := self._reading.unasked_runs(self._settings):
                checkup.record("github.unasked", unasked)
            await self._try("github.git", self._reading.git, _GIT_REMEDY, 3 * SECONDS)
        return None

    async def _try(
        self,
        name: str,
        check: Callable[[], Awaitable[Diagnosis]],
        remedy: str = _DEFAULT_REMEDY,
        seconds: float = SECONDS,
    ) -> None:
        async def guarded() -> Diagnosis:
            if self._is_limited:
                return Diagnosis("skipped", "GitHub has asked Reprobot to wait.")
            try:
                return await check()
            except GitHubError as error:
                if error.wait is None:
                    raise
                self._is_limited = True
                return Diagnosis("failed", str(error), f"Try again in {error.wait:.0f} s.")

        await self._checkup.run(name, guarded(), remedy, seconds)

    async def _key(self) -> Diagnosis:
        settings = self._settings
        if settings.app_id and settings.private_key_file:
            self._app = App(settings, retry=False)
        settings.require(*_NEEDED)
        return Diagnosis("passed", f"{settings.private_key_file} holds a private key.")

    async def _connection(self) -> Diagnosis:
        url = self._settings.github_api_url
        answer = await send_request(f"{url}/")
        try:
            ahead = time.time() - parsedate_to_datetime(answer.headers.get("date", "")).timestamp()
        except ValueError:
            return Diagnosis("inconclusive", f"{url} answers, but does not give its time.")
        if abs(ahead) < _MAX_SKEW / 2:
            return Diagnosis("passed", f"{url} answers, and its clock agrees with this machine's.")
        detail = (
            f"This machine's clock is {abs(ahead):,.0f} s {'ahead of' if ahead > 0 else 'behind'} "
            f"GitHub's. Past {_MAX_SKEW} s, GitHub may refuse the App's signature."
        )
        remedy = "Set the clock, as with `timedatectl set-ntp true`."
        return Diagnosis("failed" if abs(ahead) > _MAX_SKEW else "warning", detail, remedy)

    async def _identity(self) -> Diagnosis:
        try:
            found = await self._app.registration()
        except GitHubError as error:
            if error.is_transient:
                raise
            return Diagnosis("failed", str(error), _refusal_remedy(error))
        if self._settings.app_id not in (str(found.id), found.client_id):
            detail = f"GitHub takes the key for App {found.id}, not {self._settings.app_id}."
            return Diagnosis("failed", detail, _IDENTITY_REMEDY)
        self._registration = found
        return Diagnosis("passed", f"GitHub accepts the key as {found.slug}, App {found.id}.")

    async def _webhook(self) -> Diagnosis:
        try:
            hook = await self._app.hook()
        except GitHubError as error:
            if error.status != 404:
                raise
            hook = None
        return check_hook(hook, self._settings.public_url)

    async def _deliveries(self) -> Diagnosis:
        return check_deliveries(await self._app.deliveries.latest(30))

    async def _installations(self) -> Diagnosis:
        grants = await self._app.grants()
        served = [each for each in grants if each.login and await self._app.serves(each.login)]
        self._active = [each for each in served if not each.suspended_at]
        return _check_installations(self._registration, grants, served, self._manifest)

    async def _tokens(self) -> Diagnosis:
        """Get the installation tokens that list repositories, then a run's token for just one."""
        tried = self._active[:_MAX_INSTALLATIONS]
        if not tried:
            return Diagnosis("skipped", "It needs an installation that Reprobot serves.")
        found: dict[Repository, int] = {}
        for grant in tried:
            listed = await _retry_new_token(partial(self._app.repositories, grant.id, most=100))
            found |= dict.fromkeys(listed, grant.id)
        minted = f"Got a token for {count(len(tried), 'installation')}"
        if not found:
            remedy = f"Give it a repository at {tried[0].html_url}"
            return Diagnosis("warning", f"{minted}, but the App has no repository.", remedy)
        chosen = choose_repository(list(found))
        repo = await self._app.repo(found[chosen], chosen)
        await _retry_new_token(repo.details)
        self._reading = RepositoryReadCheck(repo)
        return Diagnosis("passed", f"{minted}, and one for {chosen.full_name} alone.")


async def _retry_new_token(request: Callable[[], Awaitable[T]]) -> T:
    """Retry while GitHub refuses a new token, as the service does, but after no other error."""

    def is_lag(error: Exception) -> bool:
        if not isinstance(error, GitHubError):
            return False
        return error.is_transient and not error.uncertain and error.wait is None

    retry = RetryPolicy(minutes=NEW_TOKEN_SECONDS / 60, longest_wait=2)
    return await retry.call(request, what="use a new token", is_transient=is_lag)


def _refusal_remedy(error: GitHubError) -> str:
    if re.search(r"(?i)api.version", str(error)):
        return f"Set REPROBOT_GITHUB_API_VERSION={OLDER_API_VERSION}, which older servers take."
    if error.status == 403:
        return "If the account has an IP allow list, add this machine's address to it."
    return f"{_IDENTITY_REMEDY} {_ADDRESS_REMEDY}" if error.status == 404 else _IDENTITY_REMEDY


def _check_permissions(app: Registration, manifest: Manifest) -> Diagnosis:
    wanted = manifest["default_permissions"]
    missing, extra = _exceeding(wanted, app.permissions), _exceeding(app.permissions, wanted)
    dangerous = any(n.endswith(_DANGEROUS) and level != "read" for n, level in extra.items())
    if not (missing or extra):
        return Diagnosis("passed", "They are those in app.yml.")
    faults, steps = [], []
    if missing:
        faults.append(f"The App lacks {_listed(missing)}.")
        steps.append(f"{_PAGE} add what it lacks. Each installation then has to accept that.")
    if extra:
        risk = " A change that a model wrote could reach secrets or rules." if dangerous else ""
        faults.append(f"The App has {_listed(extra)}, which it does not need.{risk}")
        steps.append(f"{_PAGE} take away what app.yml does not list.")
    status: Status = "failed" if missing or dangerous else "warning"
    return Diagnosis(status, " ".join(faults), " ".join(steps))


def _check_events(app: Registration, manifest: Manifest) -> Diagnosis:
    if missing := _missing_events(app, manifest):
        detail = f"The App is not subscribed to {', '.join(missing)}."
        return Diagnosis("failed", detail, f"{_PAGE} subscribe to them.")
    return Diagnosis("passed", "The App is subscribed to all that app.yml lists.")


def _check_installations(
    app: Registration, grants: Sequence[Grant], served: Sequence[Grant], manifest: Manifest
) -> Diagnosis:
    if not grants:
        remedy = f"Install it at {install_url(app)}"
        return Diagnosis("warning", "The App is not installed anywhere.", remedy)
    faults = [fault for grant in served if (fault := _fault(grant, manifest))]
    if others := [grant.login or "an enterprise" for grant in grants if grant not in served]:
        detail = f"It is installed on {', '.join(others)}, which Reprobot will not serve."
        remedy = "If it should, list each account to be served in REPROBOT_ALLOWED_ACCOUNTS."
        faults.append(Diagnosis("warning" if served else "failed", detail, remedy))
    if not faults:
        names = ", ".join(grant.login for grant in served)
        return Diagnosis(
            "passed", f"{count(len(served), 'installation')} with no problems: {names}."
        )
    return Diagnosis(
        "failed" if any(fault.status == "failed" for fault in faults) else "warning",
        "\n".join(fault.detail for fault in faults),
        "\n".join(fault.remedy for fault in faults),
    )


def _fault(grant: Grant, manifest: Manifest) -> Diagnosis | None:
    owner = f"An owner of {grant.login}"
    if grant.suspended_at:
        detail = f"The installation on {grant.login} was suspended on {grant.suspended_at:%F}."
        return Diagnosis("failed", detail, f"{owner} can unsuspend it at {grant.html_url}")
    missing = _exceeding(manifest["default_permissions"], grant.permissions)
    unheard = [f"the event {name}" for name in _missing_events(grant, manifest)]
    if missing or unheard:
        detail = f"{grant.login} has not accepted {_listed(missing) or ', '.join(unheard)}."
        remedy = f"{owner} can accept at {grant.html_url} once the App asks."
        return Diagnosis("failed", detail, remedy)
    return None


def _exceeding(these: Mapping[str, str], those: Mapping[str, str]) -> dict[str, str]:
    """Return the permissions whose level in `these` is higher than in `those`."""
    return {
        name: level
        for name, level in these.items()
        if _LEVELS.get(level, 0) > _LEVELS.get(those.get(name, ""), 0)
    }


def _missing_events(holder: Registration | Grant, manifest: Manifest) -> list[str]:
    # GitHub sends this to any App that may write checks, whether or not it lists it.
    automatic = ["check_run"] if holder.permissions.get("checks") == "write" else []
    return [name for name in manifest["default_events"] if name not in (*holder.events, *automatic)]


def _listed(rights: Mapping[str, str]) -> str:
    return ", ".join(f"`{name}: {level}`" for name, level in rights.items())
