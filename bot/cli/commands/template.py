"""The `reprobot template` command: builds the E2B template or the container image."""

import logging
import sys
from pathlib import Path

from bot.cli.logs import configure_logs
from bot.cli.terminal import print_status
from bot.cli.wiring import SandboxFailed, make_provider
from bot.errors import UsageError
from bot.settings import Settings, env_path, reveal, variable
from bot.text import decode
from sandbox import SandboxError, SandboxUnavailable
from sandbox.dockerfile import DEFAULT_IMAGE, shipped_dockerfile
from sandbox.registry import ProviderName

NAME = "reprobot"


async def template(
    name: str | None, file: Path | None, *, cache: bool, show: bool, sandbox: str | None = None
) -> int:
    if show:
        sys.stdout.write(_read(file or shipped_dockerfile()))
        return 0
    settings = Settings.load()
    if (sandbox or settings.sandbox) == ProviderName.container:
        name = await build_image(settings, name or DEFAULT_IMAGE, file, cache=cache)
        print(f"The image {name} is ready.", _next_step(settings, "container_image", name))
    elif sandbox in (None, ProviderName.e2b):
        name = await build_template(settings, name or NAME, file, cache=cache)
        print(f"The template {name} is ready.", _next_step(settings, "e2b_template", name))
    else:
        raise UsageError(f"The {sandbox} sandbox uses this machine's tools. Give e2b or container.")
    return 0


async def build_template(
    settings: Settings, name: str = NAME, file: Path | None = None, *, cache: bool = True
) -> str:
    """Build the template, try a sandbox from it, and return its name. Raises ReprobotError."""
    from sandbox.e2b.provider import api_params
    from sandbox.e2b.template import build, parse

    settings.require("e2b_api_key")
    configure_logs(settings.redactor(), logging.ERROR)  # or each retry is printed among the results
    file = file or shipped_dockerfile()
    try:
        steps = parse(_read(file), file.parent)
    except ValueError as error:
        raise UsageError(
            f"{file}: {str(error).rstrip('.')}. `reprobot template --print` gives one that works."
        ) from None
    print_status(f"E2B is building the template {name}. This can take several minutes.", "bold")
    try:
        key = reveal(settings.e2b_api_key)
        api = api_params(key, settings.e2b_api_url, settings.e2b_sandbox_url)
        await build(steps, name, api, _print_step, cache=cache, retry=settings.retry)
        print_status("Trying a sandbox from it", "bold")
        await make_provider(settings.model_copy(update={"e2b_template": name}), "e2b").probe()
    except SandboxError as error:
        raise SandboxFailed(str(error)) from None
    return name


async def build_image(
    settings: Settings, name: str = DEFAULT_IMAGE, file: Path | None = None, *, cache: bool = True
) -> str:
    """Build the image, try a sandbox from it, and return its name. Raises ReprobotError."""
    from sandbox.container import ContainerProvider

    text = _read(file or shipped_dockerfile())
    provider = make_provider(settings.model_copy(update={"container_image": name}), "container")
    assert isinstance(provider, ContainerProvider)
    print_status(f"Building the image {name}. This can take several minutes.", "bold")
    try:
        folder = file.parent if file else None
        await provider.build_image(text, folder, _print_step, cache=cache)
        print_status("Trying a sandbox from it", "bold")
        await provider.probe()
    except SandboxUnavailable as error:
        raise UsageError(str(error)) from None
    except SandboxError as error:
        raise SandboxFailed(str(error)) from None
    return name


def _print_step(line: str) -> None:
    print_status(f"  {line}", "dim")


def _next_step(settings: Settings, key: str, name: str) -> str:
    setting = variable(key)
    if getattr(settings, key) == name:
        return f"{setting} names it already, so new runs start from it."
    return (
        f"To use it, set {setting}={name} in {env_path()} and restart Reprobot. "
        f"For one repository alone, give it `{key}: {name}` in repositories.yml."
    )


def _read(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from None
