"""The operator's per-repository settings, in repositories.yml in the data folder."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, SecretStr, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from bot.config import Variable
from bot.errors import UsageError, warn
from bot.private_key import is_private_key
from bot.redaction import MASK
from bot.yamlfile import YamlError, YamlFile

_NAME = re.compile(r"[\w.-]+/[\w.-]+(?<!\.git)|/.*[^/]")

_Template = Annotated[str, AfterValidator(lambda name: MASK if is_private_key(name) else name)]


class RepositorySettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    e2b_template: _Template | None = None
    container_image: _Template | None = None
    secrets: dict[Variable, SecretStr] = {}
    """Environment variables that only set-up commands get."""

    def revealed(self) -> dict[str, str]:
        return {name: secret.get_secret_value() for name, secret in self.secrets.items()}


def read_repositories(path: Path) -> Mapping[str, RepositorySettings]:
    """Return the entries, by `owner/name` in lower case or by a clone's path.

    No message quotes the file: after a typo, even a key can hold a secret.
    """
    try:
        file = YamlFile(path.read_bytes(), str(path), has_secrets=True, last_key_wins=True)
        found = TypeAdapter(dict[str, RepositorySettings]).validate_python(file.value)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except YamlError as error:
        raise UsageError(str(error)) from None
    except ValidationError as error:
        mistakes = (file.at(each["loc"], _expected(each)) for each in error.errors())
        raise UsageError(file.explain(*dict.fromkeys(mistakes))) from None
    warn([*file.warnings, *_name_warnings(file)])
    return {repository_key(name): given for name, given in found.items()}


def repository_key(name: str) -> str:
    """Return the name as it is looked up: GitHub ignores case, and a path does not."""
    return name if name.startswith("/") else name.lower()


def _name_warnings(file: YamlFile) -> Iterator[str]:
    seen = set()
    for name in file.value:
        if not _NAME.fullmatch(name):
            problem = "this matches no repository. Write owner/name, or a clone's absolute path"
            yield file.at([name], f"{problem}, with no `.git` or `/` at the end.")
        if repository_key(name) in seen:
            yield file.at([name], "this repository is set twice. The last is used.")
        seen.add(repository_key(name))


def _expected(error: ErrorDetails) -> str:
    match error["loc"]:
        case ():
            return "expected `owner/name:`, with its settings indented below."
        case (_, "e2b_template" | "container_image" as key):
            return f"`{key}` takes one name."
        case (_, "secrets", *_):
            return "`secrets` takes indented `NAME: value` lines. Put quotes around an odd value."
    return (
        "expected `e2b_template:`, `container_image:` or `secrets:`, indented below the "
        "repository's name."
    )
