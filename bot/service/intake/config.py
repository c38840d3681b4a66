"""Reading the repository's config through the API, before any run has cloned it."""

import structlog

from bot.config import DEFAULT_LABEL, Config, label_in, parse_config
from bot.errors import ConfigError
from bot.github.api.repository import Repo

log = structlog.get_logger()


async def read_label(repo: Repo) -> str:
    """Return the trigger label, even of an invalid config, so that its run can report the error."""
    data = await repo.config_file()
    return DEFAULT_LABEL if data is None else label_in(data)


async def config_or_defaults(repo: Repo) -> Config:
    """Return the config, or the defaults if it is invalid. The next run reports the error."""
    try:
        return parse_config(await repo.config_file() or b"")
    except ConfigError as error:
        log.warning("the config is invalid", error=str(error))
        return Config()
