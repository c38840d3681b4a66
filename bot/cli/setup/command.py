"""The set-up steps in order. Each saves its result, so a second run does only what is missing."""

import asyncio
import os
import secrets
import shlex
import signal
import sys
import webbrowser
from dataclasses import dataclass

from bot.cli.setup import github_app, keys
from bot.cli.setup.asking import heading
from bot.cli.setup.saving import save_settings
from bot.cli.setup.server import serving
from bot.cli.terminal import print_status
from bot.errors import ReprobotError
from bot.github.api.app import App
from bot.github.models import Registration
from bot.github.setup import install_url
from bot.settings import Settings, variable


@dataclass(frozen=True)
class SetupOptions:
    url: str | None
    org: str | None
    github: str | None
    host: str
    port: int


def setup(options: SetupOptions) -> int:
    try:
        return _set_up(options)
    except KeyboardInterrupt:
        print_status(
            "\nStopped. Whatever was saved is kept, and `reprobot setup` resumes from there."
        )
        return 128 + signal.SIGINT


def _set_up(options: SetupOptions) -> int:
    settings = Settings.load()
    # Write now to check that the keys can be saved, since GitHub returns them only once.
    token = {} if settings.operator_token else {"operator_token": secrets.token_urlsafe(32)}
    save_settings(settings.data_folder(), **token)
    if settings.app_id:
        _keep_app(settings, options)
        return _finish_setup(options, None)
    with serving(options.host, options.port) as server:
        app = github_app.register(server, settings, options.github, options.org, options.url)
        return _finish_setup(options, app)


def _keep_app(settings: Settings, options: SetupOptions) -> None:
    name = variable("app_id")
    source = "the environment" if os.environ.get(name) else settings.data_dir / ".env"
    heading("The App")
    print_status(
        f"App {settings.app_id} is kept. To register another, remove {name} from {source}."
    )
    if options.url is not None and options.url.rstrip("/") != settings.public_url:
        with serving(options.host, options.port) as server:
            github_app.change_public_url(server, settings, options.url)
    elif not settings.public_url:
        print_status("No public URL is saved, so runs get no links. Give it with --url.", "yellow")


def _finish_setup(options: SetupOptions, new: Registration | None) -> int:
    keys.ask_for_model_key(Settings.load())
    keys.ask_for_sandbox_key(Settings.load())
    built = keys.offer_template(Settings.load())
    settings = Settings.load()
    app = new or _fetch_registration(settings)
    _print_next_steps(settings, options, app)
    if new and _has_browser():
        webbrowser.open(install_url(new))
    return 0 if built and app else 1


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
    print_status(f"The settings are in {settings.data_dir / '.env'}.")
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
