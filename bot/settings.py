"""The operator's settings, from the environment and then from `.env` in the data folder."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from bot.envfile import environment_warnings, read_env_file
from bot.errors import UsageError, warn
from bot.patterns import CURLY_QUOTES
from bot.private_key import WHERE_IT_GOES, UnusableKey, is_private_key, read_rsa_key
from bot.redaction import MASK, Redactor
from bot.repositories import RepositorySettings, read_repositories, repository_key
from sandbox.dockerfile import DEFAULT_IMAGE
from sandbox.registry import ProviderName
from sandbox.retry import RetryPolicy

OPENAI_URL = "https://api.openai.com/v1"
ModelProvider = Literal["anthropic", "openai", "bedrock", "vertex", "foundry"]

_WHERE_TO_GET = {
    "anthropic_api_key": "Create a key in the Claude Console, at https://platform.claude.com.",
    "openai_api_key": "Create a key at https://platform.openai.com, or set OPENAI_BASE_URL to a "
    "server that needs none.",
    "aws_access_key_id": "It goes with AWS_SECRET_ACCESS_KEY: set both or neither.",
    "aws_secret_access_key": "It goes with AWS_ACCESS_KEY_ID: set both or neither.",
    "cloud_ml_region": "Give `global`, or a Vertex AI region such as us-east5.",
    "anthropic_vertex_project_id": "It is the id of your Google Cloud project.",
    "anthropic_foundry_resource": "It is the NAME in https://NAME.services.ai.azure.com.",
    "anthropic_foundry_api_key": "Copy it from your deployment's page in the Foundry portal.",
    "e2b_api_key": "Create a key at https://e2b.dev/dashboard, or choose another sandbox.",
    "app_id": "Run `reprobot setup` to register an App, or copy the App ID of one that you have.",
    "private_key_file": "Generate a private key on your GitHub App's settings page, and give "
    "the path of the .pem file.",
    "webhook_secret": "Choose a long random string, and enter the same as the webhook secret on "
    "your GitHub App's settings page.",
}
# Any text will do for these, and they are only ever compared.
_FREELY_CHOSEN = ("webhook_secret", "operator_token")
_ENCODED_DATA = re.compile(r"[A-Za-z\d+/=\r\n]{600}")
_LIST_ITEMS = {
    "allowed_accounts": (r"\*|@*[\w.-]+", "the name of a user or an organisation"),
    "private_hosts": (r"(\*\.)?[\w.-]+|[\da-fA-F:]+", "a host name"),
}


def _split_address(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError:  # its message quotes the password
        raise ValueError("percent-encode any sign in the password, such as [ as %5B") from None


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("it should begin with https://")
    return url.rstrip("/")


def _base_address(url: str) -> str:
    parts = _split_address(url)
    if not parts.hostname or re.search(r"[\s@?#]", url):
        raise ValueError("it should look like https://reprobot.example.org")
    return url


def _database_address(url: SecretStr) -> SecretStr:
    text = re.sub(r"^postgres(ql)?(\+\w+)?://", "postgresql://", url.get_secret_value())
    if not text.startswith(("postgresql://", "sqlite:////")):
        raise ValueError("it should look like postgresql://user:password@host/name")
    if _split_address(text).netloc.count("@") > 1:
        raise ValueError("write an @ in the password as %40")
    return SecretStr(text)


def _user_path(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError("no user has that home folder. For your own, begin with ~/") from None


Url = Annotated[str, AfterValidator(_web_address)]
UserPath = Annotated[Path, AfterValidator(_user_path)]


def data_dir() -> Path:
    """Return the data folder that the environment gives, or else the usual one."""
    usual = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "reprobot"
    given = os.environ.get("REPROBOT_DATA_DIR", "")
    if _is_pasted_key("data_dir", given):
        raise UsageError(_pasted_key_message("data_dir"))
    try:
        return _user_path(Path(given or usual))
    except ValueError as error:
        raise UsageError(f"REPROBOT_DATA_DIR: {error}.") from None


def env_path() -> Path:
    """Return the path of `.env`, which stays where it is even if it names another data folder."""
    return data_dir() / ".env"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REPROBOT_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    anthropic_api_key: SecretStr | None = Field(None, alias="ANTHROPIC_API_KEY")
    anthropic_base_url: Url | None = Field(None, alias="ANTHROPIC_BASE_URL")
    anthropic_workspace_id: str | None = Field(None, alias="ANTHROPIC_WORKSPACE_ID")
    model: str = "claude-sonnet-5-6"
    fallback_model: str | None = None
    review_model: str | None = None
    attempt_model: str | None = None
    effort: Literal["low", "medium", "high", "xhigh", "max"] = "high"
    model_provider: ModelProvider = "anthropic"

    openai_api_key: SecretStr | None = Field(None, alias="OPENAI_API_KEY")
    openai_base_url: Url | None = Field(None, alias="OPENAI_BASE_URL")

    aws_region: str | None = Field(None, alias="AWS_REGION")
    aws_default_region: str | None = Field(None, alias="AWS_DEFAULT_REGION")
    aws_profile: str | None = Field(None, alias="AWS_PROFILE")
    aws_access_key_id: SecretStr | None = Field(None, alias="AWS_ACCESS_KEY_ID")
    aws_secret_access_key: SecretStr | None = Field(None, alias="AWS_SECRET_ACCESS_KEY")
    aws_session_token: SecretStr | None = Field(None, alias="AWS_SESSION_TOKEN")
    aws_bearer_token_bedrock: SecretStr | None = Field(None, alias="AWS_BEARER_TOKEN_BEDROCK")
    anthropic_bedrock_base_url: Url | None = Field(None, alias="ANTHROPIC_BEDROCK_BASE_URL")

    cloud_ml_region: str | None = Field(None, alias="CLOUD_ML_REGION")
    anthropic_vertex_project_id: str | None = Field(None, alias="ANTHROPIC_VERTEX_PROJECT_ID")
    anthropic_vertex_base_url: Url | None = Field(None, alias="ANTHROPIC_VERTEX_BASE_URL")
    google_application_credentials: UserPath | None = Field(
        None, alias="GOOGLE_APPLICATION_CREDENTIALS"
    )
    vertex_access_token: SecretStr | None = None

    anthropic_foundry_resource: str | None = Field(None, alias="ANTHROPIC_FOUNDRY_RESOURCE")
    anthropic_foundry_api_key: SecretStr | None = Field(None, alias="ANTHROPIC_FOUNDRY_API_KEY")
    anthropic_foundry_base_url: Url | None = Field(None, alias="ANTHROPIC_FOUNDRY_BASE_URL")

    e2b_api_key: SecretStr | None = Field(None, alias="E2B_API_KEY")
    e2b_api_url: Url | None = Field(None, alias="E2B_API_URL")
    e2b_sandbox_url: Url | None = Field(None, alias="E2B_SANDBOX_URL")
    e2b_template: str = "base"
    container_engine: str | None = None
    container_image: str = DEFAULT_IMAGE
    container_memory_gb: Annotated[float, Field(ge=0.1, le=4096)] = 4.0
    sandbox: ProviderName | None = None
    private_hosts: str = ""

    app_id: str | None = None
    private_key_file: UserPath | None = None
    webhook_secret: SecretStr | None = None
    public_url: Annotated[Url, AfterValidator(_base_address)] | None = None
    operator_token: Annotated[SecretStr, Field(min_length=16)] | None = None
    github_api_url: Url = "https://api.github.com"
    github_api_version: str = "2026-03-10"
    write_interval: Annotated[float, Field(ge=0)] = 1.0

    data_dir: UserPath = Field(default_factory=data_dir)
    database_url: Annotated[SecretStr, AfterValidator(_database_address)] | None = None

    cache_gb: PositiveFloat = 20.0

    budget_usd: PositiveFloat = 5.0
    budget_minutes: PositiveFloat = 45.0
    budget_turns: PositiveInt = 100
    context_tokens: Annotated[int, Field(ge=10_000)] = 150_000
    daily_usd: PositiveFloat = 100.0
    daily_usd_per_repository: PositiveFloat = 50.0
    allowed_accounts: str = ""

    unasked_runs: bool | None = None
    unasked_per_day: PositiveInt = 50
    unasked_per_author: PositiveInt = 10
    unasked_share: Annotated[float, Field(gt=0, lt=1)] = 0.2
    max_unasked_runs: PositiveInt = 1

    max_runs: NonNegativeInt = 4
    max_runs_overall: PositiveInt = 50
    max_runs_per_installation: PositiveInt = 10
    worker_timeout: Annotated[float, Field(ge=2)] = 30.0
    retry_minutes: Annotated[float, Field(ge=0)] = 10.0
    catch_up_seconds: PositiveFloat = 300.0
    retention_days: Annotated[float, Field(ge=7)] = 90.0

    embeddings: str | None = None

    _warnings: tuple[str, ...] = PrivateAttr(())

    @field_validator("*", mode="before")
    @classmethod
    def _drop_pasted_key(cls, value: Any, info: ValidationInfo) -> Any:
        """Replace a pasted private key, so that no later message or request can hold it."""
        is_key = isinstance(value, str) and _is_pasted_key(str(info.field_name), value)
        return MASK if is_key else value

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        """Read only arguments and the environment, since even an empty source is slow."""
        return sources["init_settings"], sources["env_settings"]

    @classmethod
    def load(cls) -> Self:
        """Read the settings, and warn of likely mistakes. Raises UsageError for a bad value."""
        path, known = env_path(), {variable(name): name for name in cls.model_fields}
        file = read_env_file(path, known)
        inherited = {name.upper(): value for name, value in os.environ.items() if value}
        saved = {name: value for name, value in file.values.items() if not os.environ.get(name)}
        warnings = [*file.warnings, *environment_warnings(os.environ, known)]
        name = variable("data_dir")
        if name not in saved and Path(file.values.get(name, path.parent)) != path.parent:
            where = f"{path}, line {file.lines[name]}"
            warnings.append(f"{where}: {name} is ignored, since the environment sets it.")
        for name, value in (inherited | saved).items():
            warnings += _value_warnings(known[name], value) if name in known else ()
        warn(warnings)
        given = {cls.model_fields[known[n]].alias or known[n]: value for n, value in saved.items()}
        try:
            settings = cls(**given)  # type: ignore[arg-type]
        except ValidationError as error:
            mistakes = (f"{variable(str(e['loc'][0]))}: {e['msg']}." for e in error.errors())
            raise UsageError("\n".join(mistakes).replace("Value error, ", "")) from None
        settings._warnings = tuple(warnings)
        return settings

    @property
    def warnings(self) -> tuple[str, ...]:
        """Return the warnings that `load` gave."""
        return self._warnings

    def require(self, *names: str) -> None:
        """Raise UsageError if any of these settings is unset, saying how to get each."""
        if missing := [name for name in names if getattr(self, name) is None]:
            lines = [f"{variable(name)} is not set. {_WHERE_TO_GET[name]}" for name in missing]
            where = f"Settings go in the environment or in {env_path()}."
            raise UsageError("\n".join([*lines, where]))

    @property
    def model_needs(self) -> list[str]:
        """The settings that the model provider requires. Empty for AWS, which can use a profile."""
        resource = [] if self.anthropic_foundry_base_url else ["anthropic_foundry_resource"]
        return {
            "anthropic": ["anthropic_api_key"],
            "openai": [] if self.openai_base_url else ["openai_api_key"],
            "vertex": ["cloud_ml_region", "anthropic_vertex_project_id"],
            "foundry": [*resource, "anthropic_foundry_api_key"],
        }.get(self.model_provider, [])

    @property
    def sandbox_name(self) -> ProviderName:
        return self.sandbox or (ProviderName.e2b if self.e2b_api_key else ProviderName.local)

    @property
    def why_no_unasked_runs(self) -> str | None:
        """The reason why a config may not start runs with no writer asking, if there is one."""
        sandbox, setting = self.sandbox_name, variable("unasked_runs")
        if sandbox is ProviderName.unconfined:
            return "Runs that no maintainer asked for never use the `unconfined` sandbox."
        if self.unasked_runs is None and sandbox is not ProviderName.e2b:
            return f"Runs that no maintainer asked for need E2B, or the operator's {setting}=true."
        if self.unasked_runs is False:
            return f"The operator has turned off runs that no maintainer asked for ({setting})."
        return None

    @property
    def github_url(self) -> str:
        """The URL of GitHub's website, derived from the API's."""
        return site_url(self.github_api_url)

    @property
    def cache_bytes(self) -> int:
        return int(self.cache_gb * 10**9)

    @property
    def retry(self) -> RetryPolicy:
        """Return the policy for one request to GitHub, the model or E2B."""
        return RetryPolicy(self.retry_minutes)

    def data_folder(self, name: str = "") -> Path:
        """Create and return the data folder, or the named folder inside it."""
        folder = self.data_dir / name
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"The data folder {self.data_dir} cannot be used: {error.strerror}. "
                "Set REPROBOT_DATA_DIR to another."
            ) from None
        return folder

    def private_key(self) -> str:
        """Return the App's key as PEM. Raises UsageError if it cannot sign, with the cause."""
        self.require("private_key_file")
        path = Path(str(self.private_key_file))
        if path.name == MASK:
            raise UsageError(_pasted_key_message("private_key_file"))
        where = f"{variable('private_key_file')} is {path}"
        try:
            return read_rsa_key(path.read_bytes())
        except OSError as error:
            raise UsageError(f"{where}, which cannot be read: {error.strerror}.") from None
        except UnusableKey as error:
            remedy = "Give the .pem file from your GitHub App's settings page."
            raise UsageError(f"{where}, which {error}. {remedy}") from None

    @cached_property
    def repositories(self) -> Mapping[str, RepositorySettings]:
        return read_repositories(self.data_dir / "repositories.yml")

    def for_repository(self, repository: str) -> RepositorySettings:
        """Return the settings for a repository: `owner/name`, or a clone's absolute path."""
        return self.repositories.get(repository_key(repository), RepositorySettings())

    def values_for(self, repository: str, names: Iterable[str]) -> dict[str, str]:
        """Return those of these settings that are set, as text. A repository's own come first."""
        own = self.for_repository(repository) if repository else None
        found = {name: getattr(own, name, None) or getattr(self, name) for name in names}
        return {
            name: reveal(value) if isinstance(value, SecretStr) else str(value)
            for name, value in found.items()
            if value is not None
        }

    def redactor(self) -> Redactor:
        values = [value for _, value in self if isinstance(value, SecretStr)]
        values += (
            secret for each in self.repositories.values() for secret in each.secrets.values()
        )
        return Redactor(value.get_secret_value() for value in values)


MODEL_SETTINGS = tuple(
    name
    for name in Settings.model_fields
    if name.startswith(("anthropic_", "openai_", "aws_", "cloud_ml_", "google_", "vertex_"))
    or "model" in name
)


def variable(name: str) -> str:
    """Return the name of a setting's environment variable."""
    field = Settings.model_fields.get(name)
    return (field.alias or f"REPROBOT_{name.upper()}") if field else name


def reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def _is_pasted_key(name: str, value: str) -> bool:
    """Return whether a setting holds a private key. Only a secret may be long encoded data."""
    if name in _FREELY_CHOSEN:
        return False
    may_be_long = "SecretStr" in str(Settings.model_fields[name].annotation)
    return is_private_key(value) or (not may_be_long and bool(_ENCODED_DATA.search(value)))


def _pasted_key_message(name: str) -> str:
    takes_a_file = name in ("private_key_file", "google_application_credentials")
    advice = WHERE_IT_GOES.replace(variable("private_key_file"), "this") if takes_a_file else ""
    return f"{variable(name)} holds a private key, which is not used. {advice}".strip()


def _value_warnings(name: str, value: str) -> Iterator[str]:
    """Yield what is doubtful about a setting's value, without quoting it."""
    if _is_pasted_key(name, value):
        yield _pasted_key_message(name)
    elif value[0] in CURLY_QUOTES or value[-1] in CURLY_QUOTES:
        yield f"{variable(name)} has curly quotes, which are part of its value. Use straight ones."
    elif not value.isprintable() and name not in _LIST_ITEMS:
        yield f"{variable(name)} has an invisible character or a line end in its value."
    elif name in _LIST_ITEMS:
        shape, kind = _LIST_ITEMS[name]
        for number, item in enumerate(value.replace(",", " ").split(), 1):
            if not re.fullmatch(shape, item):
                yield f"{variable(name)}: item {number} is not {kind}. Put commas between items."


def site_url(api_url: str) -> str:
    """Return the URL of the GitHub site that an API belongs to."""
    site, enterprise, _ = api_url.partition("/api/v3")
    return site if enterprise else site.replace("://api.", "://", 1)
