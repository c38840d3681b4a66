"""The set-up steps in order. Each saves its result, so a second run does only what is missing."""

import asyncio
import os
import secrets
import shlex
import shutil
import signal
import sys
import webbrowser
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass

from bot.cli.commands import template
from bot.cli.logs import configure_logs
from bot.cli.setup import github_app
from bot.cli.setup.asking import choose, heading
from bot.cli.setup.model import PROVIDERS, set_up_model
from bot.cli.setup.saving import save_settings
from bot.cli.setup.values import ask_for_key
from bot.cli.terminal import print_status
from bot.cli.wiring import probed_provider, run_async_command
from bot.errors import ReprobotError, UsageError
from bot.github.api.app import App
from bot.github.models import Registration
from bot.github.setup import install_url
from bot.settings import Settings, env_path, variable
from sandbox.registry import ProviderName, provider_class

_TRY_AGAIN = "Everything else is saved. Run `reprobot setup` to try again."


@dataclass(frozen=True)
class SetupOptions:
    url: str | None
    org: str | None
    github: str | None
    host: str
    port: int
    provider: str | None = None


def setup(options: SetupOptions) -> int:
    try:
        return _set_up(options)
    except KeyboardInterrupt:
        print_status(
            "\nStopped. Whatever was saved is kept, and `reprobot setup` resumes from there."
        )
        return 128 + signal.SIGINT


def _set_up(options: SetupOptions) -> int:
    if options.provider not in (None, *PROVIDERS):
        raise UsageError(f"--provider: choose one of {', '.join(PROVIDERS)}.")
    settings = Settings.load()
    # Write now to check that the keys can be saved, since GitHub returns them only once.
    token = {} if settings.operator_token else {"operator_token": secrets.token_urlsafe(32)}
    settings.data_folder()
    save_settings(**token)
    if settings.app_id:
        _keep_app(settings, options)
        return _finish_setup(options, None)
    with github_app.serving(options.host, options.port) as server:
        app = github_app.register(server, settings, options.github, options.org, options.url)
        return _finish_setup(options, app)


def _keep_app(settings: Settings, options: SetupOptions) -> None:
    name = variable("app_id")
    source = "the environment" if os.environ.get(name) else env_path()
    heading("The App")
    print_status(
        f"App {settings.app_id} is kept. To register another, remove {name} from {source}."
    )
    if options.url is not None and options.url.rstrip("/") != settings.public_url:
        with github_app.serving(options.host, options.port) as server:
            github_app.change_public_url(server, settings, options.url)
    elif not settings.public_url:
        print_status("No public URL is saved, so runs get no links. Give it with --url.", "yellow")


def _finish_setup(options: SetupOptions, new: Registration | None) -> int:
    set_up_model(options.provider)
    _ask_for_sandbox_key(Settings.load())
    _offer_containers(Settings.load())
    built = _offer_template(Settings.load()) and _prepare_image(Settings.load())
    settings = Settings.load()
    app = new or _fetch_registration(settings)
    _print_next_steps(settings, options, app)
    if new and _has_browser():
        webbrowser.open(install_url(new))
    return 0 if built and app else 1


def _ask_for_sandbox_key(settings: Settings) -> None:
    heading("The sandbox")
    if settings.sandbox and "e2b_api_key" not in provider_class(settings.sandbox).requires:
        print_status(f"{variable('sandbox')} is {settings.sandbox}, so no E2B key is needed.")
        return
    where = "Create a key at https://e2b.dev/dashboard."
    if not settings.sandbox:
        where += " Without one, code runs on this machine, in bubblewrap or a container."
    ask_for_key(settings, "e2b_api_key", where)


def _offer_containers(settings: Settings) -> None:
    """Offer the container sandbox where the default one cannot work."""
    if settings.sandbox or settings.e2b_api_key or shutil.which("bwrap"):
        return
    print_status("This machine has no bubblewrap, which is for Linux only.")
    with suppress(EOFError):
        if choose("Use Docker or Podman instead?", "yes", "no") == "yes":
            save_settings(sandbox=ProviderName.container)


def _prepare_image(settings: Settings) -> bool:
    """Try the container sandbox if it is chosen, which fetches its image. False if it fails."""
    if settings.sandbox != ProviderName.container:
        return True
    configure_logs(settings.redactor())
    try:
        _run_step(probed_provider(settings, None))
    except ReprobotError as error:
        print_status(f"{error}\n{_TRY_AGAIN}", "red")
        return False
    print_status(f"A container starts from the image {settings.container_image}.", "green")
    return True


def _offer_template(settings: Settings) -> bool:
    """Offer to build the E2B template if one is needed. Return False if the build failed."""
    has_one = "e2b_template" in settings.model_fields_set
    if has_one or not settings.e2b_api_key:
        return True
    if "e2b_template" not in provider_class(settings.sandbox_name).reads:
        return True
    print_status(
        "E2B's own template has too little memory and few toolchains. Ours takes a few minutes."
    )
    try:
        if choose("Build it in your E2B account now?", "yes", "no") == "yes":
            _build_template(settings)
    except EOFError:
        pass
    except ReprobotError as error:
        print_status(f"{error}\n{_TRY_AGAIN}", "red")
        return False
    return True


def _build_template(settings: Settings) -> None:
    async def build() -> None:
        save_settings(e2b_template=await template.build_template(settings))

    _run_step(build())
    print_status(f"The template is ready, and saved as {variable('e2b_template')}.", "green")


def _run_step(step: Awaitable[object]) -> None:
    """Run a step that starts sandboxes. SIGTERM kills them, and ends set-up."""

    async def command() -> int:
        await step
        return 0

    if terminated := run_async_command(command()):
        raise SystemExit(terminated)


def _fetch_registration(settings: Settings) -> Registration | None:
    try:
        settings.require("private_key_file", "webhook_secret")
        return asyncio.run(App(settings, retry=False).registration())
    except ReprobotError as error:
        print_status(f"\nThe App that is saved does not work. {error}", "red")
        return None


def _print_next_steps(settings: Settings, options: SetupOptions, app: Registration | None) -> None:
    serve = ["reprobot", "serve"]
    serve += ["--host", options.host] if options.host != "127.0.0.1" else []
    serve += ["--port", str(options.port)] if options.port != 8000 else []
    heading("Next")
    print_status(f"The settings are in {env_path()}.")
    if settings.public_url:
        print_status(
            f"{variable('operator_token')} opens {settings.public_url}/runs/, the list of runs."
        )
    if app:
        print_status(f"\nInstall the App, if you have not yet:\n  {install_url(app)}")
    print_status(f"\nStart Reprobot, which creates the label `agent`:\n  {shlex.join(serve)}")
    print_status("\nIn another terminal, check every connection:\n  reprobot doctor")
    print_status("\nThen put the label on an issue.")


def _has_browser() -> bool:
    """Check for a local desktop. Without one, `webbrowser` would open a terminal browser."""
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    is_here = sys.stderr.isatty() and "SSH_CONNECTION" not in os.environ
    return is_here and bool(has_display or sys.platform == "darwin")
