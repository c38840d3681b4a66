"""What the operator gives particular repositories, in repositories.yml in the data folder."""

from collections.abc import Mapping
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, SecretStr, TypeAdapter, ValidationError

from bot.config import Variable
from bot.errors import UsageError
from bot.text import decode


class Provisions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    e2b_template: str | None = None
    secrets: dict[Variable, SecretStr] = {}
    """Variables for set-up alone."""

    def revealed(self) -> dict[str, str]:
        return {name: secret.get_secret_value() for name, secret in self.secrets.items()}


def read_repositories(path: Path) -> Mapping[str, Provisions]:
    """By `owner/name` in lower case, or by a clone's path. No message quotes the file."""
    try:
        document = yaml.load(decode(path.read_bytes()), yaml.BaseLoader) or {}
        found = TypeAdapter(dict[str, Provisions]).validate_python(document)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise UsageError(f"{path}, line {mark.line + 1 if mark else 1}: not valid YAML.") from None
    except ValidationError as error:
        mistake = error.errors()[0]
        raise UsageError(
            f"{path}: {' > '.join(map(str, mistake['loc']))}: {mistake['msg']}."
        ) from None
    return {name if name.startswith("/") else name.lower(): given for name, given in found.items()}
