"""The `reprobot template` command: builds the E2B sandbox template."""

import logging
import sys
from pathlib import Path

from bot.cli.logs import configure_logs
from bot.cli.terminal import print_status
from bot.cli.wiring import SandboxFailed, make_provider
from bot.errors import UsageError
from bot.settings import Settings, reveal, variable
from bot.text import decode
from sandbox import SandboxError

NAME = "reprobot"


async def template(name: str, file: Path | None, *, cache: bool, show: bool) -> int:
    if show:
        sys.stdout.write(_read(file or shipped_dockerfile()))
        return 0
    settings = Settings.load()
    await build_template(settings, name, file, cache=cache)
    print(f"The template {name} is ready.", _next_step(settings, name))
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
        await build(
            steps,
            name,
            api,
            lambda line: print_status(f"  {line}", "dim"),
            cache=cache,
            retry=settings.retry,
        )
        print_status("Trying a sandbox from it", "bold")
        await make_provider(settings.model_copy(update={"e2b_template": name}), "e2b").probe()
    except SandboxError as error:
        raise SandboxFailed(str(error)) from None
    return name


def shipped_dockerfile() -> Path:
    """Return the bundled Dockerfile's path: in deploy/ in a checkout, in the package in a wheel."""
    packed = Path(__file__).parents[2] / "e2b.Dockerfile"
    return packed if packed.exists() else packed.parents[1] / "deploy" / packed.name


def _read(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from None


def _next_step(settings: Settings, name: str) -> str:
    setting = variable("e2b_template")
    if settings.e2b_template == name:
        return f"{setting} names it already, so new runs start from it."
    return (
        f"To use it, set {setting}={name} in {settings.data_dir / '.env'} and restart Reprobot. "
        f"For one repository alone, give it `e2b_template: {name}` in repositories.yml."
    )
