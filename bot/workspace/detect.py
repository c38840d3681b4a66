"""A repository's config and recipe, read from the mirror."""

from bot.config import PATHS, Config, parse_config
from bot.text import decode
from bot.workspace import python
from bot.workspace.mirror import Mirror
from bot.workspace.recipe import NoRecipe, Recipe


async def read_config(mirror: Mirror, rev: str) -> Config:
    """The defaults if there is no file. Raises ConfigError."""
    for path in PATHS:
        if (data := await mirror.read(rev, path)) is not None:
            return parse_config(data, path)
    return Config()


async def find_recipe(mirror: Mirror, rev: str, config: Config) -> Recipe:
    """The config's recipe, with what it leaves out detected. Raises NoRecipe."""
    entries = await mirror.files(rev)
    wanted = {
        path: entry.sha
        for path, entry in entries.items()
        if entry.is_file and python.is_manifest(path)
    }
    blobs = await mirror.blobs(wanted.values())
    files = dict.fromkeys(entries, "") | {path: decode(blobs[sha]) for path, sha in wanted.items()}
    if recipe := python.detect(files, config):
        return recipe
    raise NoRecipe(
        "Could not tell how to run this repository's tests: it does not look like a Python "
        "project, and pytest is the only runner so far. If it does use pytest, give `test` "
        f"with `runner: pytest` in {PATHS[0]}."
    )
