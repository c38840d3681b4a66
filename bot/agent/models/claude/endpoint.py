"""The API endpoints of Anthropic, Bedrock, Vertex and Foundry, from the operator's settings."""

import importlib
import os
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import anthropic

from bot.agent.models.failures import Advice
from bot.agent.models.validation import checked_key, checked_url, need_extra
from bot.errors import UsageError
from bot.settings import MODEL_SETTINGS, Settings, reveal, variable

API_URL = "https://api.anthropic.com"

SdkClient = (
    anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
)
# The SDK would retry a spend limit, and sleep for as long as it is told to.
_CLIENT_OPTIONS: dict[str, Any] = {"max_retries": 0, "open_telemetry": False}
_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


_ANTHROPIC = Advice(
    address="ANTHROPIC_BASE_URL",
    credentials="Set ANTHROPIC_API_KEY to a valid key from the Claude Console.",
    access="Check in the Claude Console that this key may use this model.",
    account="the Claude Console",
)
_BEDROCK = Advice(
    address="AWS_REGION",
    credentials="Set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
    "AWS_SECRET_ACCESS_KEY, or give this machine a role.",
    access="Check that the AWS credentials are current, and that they allow "
    "bedrock:InvokeModelWithResponseStream on this model.",
    account="the AWS console",
)
_VERTEX = Advice(
    address="CLOUD_ML_REGION",
    credentials="Set GOOGLE_APPLICATION_CREDENTIALS to a service account's key file, or run "
    "`gcloud auth application-default login`.",
    access="Check that the model is enabled in ANTHROPIC_VERTEX_PROJECT_ID, and that the account "
    "has the Vertex AI User role there.",
    account="the Google Cloud console",
)
_FOUNDRY = Advice(
    address="ANTHROPIC_FOUNDRY_RESOURCE",
    credentials="Set ANTHROPIC_FOUNDRY_API_KEY to a key of this Foundry resource.",
    access="Check in the Foundry portal that the resource accepts keys, and from this network.",
    account="the Foundry portal",
)


@dataclass(frozen=True)
class Endpoint:
    """An SDK client, and how its provider differs from Anthropic's own API."""

    client: SdkClient
    advice: Advice = _ANTHROPIC
    headers: Mapping[str, str | anthropic.Omit] = field(default_factory=dict, repr=False)
    max_body: int = 32 * 1024 * 1024
    automatic_cache: bool = True
    old_version: str | None = None
    """The endpoint's name for the 2023 API version, if it takes the version in the body."""
    regional: bool = False
    sign_in_errors: tuple[type[Exception], ...] = ()
    framing_errors: tuple[type[Exception], ...] = ()
    """A cloud library's stream errors. The SDK lets these and `sign_in_errors` through."""
    is_sign_in_transient: Callable[[Exception], bool] = lambda _: False


def endpoint_for(settings: Settings, setting: str) -> Endpoint:
    """Return the endpoint for the model that a setting names."""
    match settings.model_provider:
        case "bedrock":
            endpoint = _bedrock(settings, setting)
        case "vertex":
            endpoint = _vertex(settings)
        case "foundry":
            endpoint = _foundry(settings)
        case _:
            key = reveal(settings.anthropic_api_key)
            endpoint = direct(key, settings.anthropic_base_url, settings.anthropic_workspace_id)
    return replace(endpoint, advice=replace(endpoint.advice, model=variable(setting)))


def direct(api_key: str, base_url: str | None = None, workspace: str | None = None) -> Endpoint:
    """Return the endpoint for Anthropic's API, or for a compatible server."""
    key = checked_key(api_key, "ANTHROPIC_API_KEY")
    url = checked_url(base_url, "ANTHROPIC_BASE_URL", API_URL) or API_URL
    client = anthropic.AsyncAnthropic(api_key=key, base_url=url, **_CLIENT_OPTIONS)
    # Stated here as well, or ANTHROPIC_CUSTOM_HEADERS could put another key in its place.
    # The SDK sends only a bearer token, and many compatible servers read only the older header.
    older = anthropic.omit if url == API_URL else key
    headers = {"Authorization": f"Bearer {key}", "X-Api-Key": older}
    if workspace := (workspace or "").strip():
        if not re.fullmatch(r"wrkspc_[A-Za-z0-9]+", workspace):
            raise UsageError(
                "ANTHROPIC_WORKSPACE_ID is not a workspace's id, which begins with wrkspc_. "
                "Copy it from Settings, Workspaces in the Claude Console."
            )
        headers["anthropic-workspace-id"] = workspace
    return Endpoint(client, headers=headers)


def _bedrock(settings: Settings, setting: str) -> Endpoint:
    need_extra("bedrock", "boto3")
    from botocore.eventstream import ParserError
    from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
    from botocore.exceptions import ConnectionError as Unreachable

    model = getattr(settings, setting)
    if model.startswith("claude-"):
        raise UsageError(
            f"Bedrock has no model called {model}. Set {variable(setting)} to an id from its "
            f"console, such as global.anthropic.{model} or us.anthropic.{model}."
        )
    _unset_empty_variables()
    try:
        client = anthropic.AsyncAnthropicBedrock(
            aws_region=_host_label(settings, "aws_region")
            or _host_label(settings, "aws_default_region"),
            base_url=_url(settings, "anthropic_bedrock_base_url"),
            **_aws_credentials(settings),
            **_CLIENT_OPTIONS,
        )
    except BotoCoreError as error:
        raise UsageError(f"{error}. Check AWS_PROFILE and your AWS config file.") from None
    except ValueError:
        raise UsageError("AWS_REGION is not set. Give a region, such as us-east-1.") from None
    return Endpoint(
        client,
        _BEDROCK,
        max_body=20_000_000,
        automatic_cache=False,
        old_version="bedrock-2023-05-31",
        regional=not model.rpartition("/")[2].startswith("global."),
        sign_in_errors=(BotoCoreError, ClientError, RuntimeError),
        framing_errors=(ParserError,),
        is_sign_in_transient=lambda error: isinstance(error, Unreachable | HTTPClientError),
    )


def _vertex(settings: Settings) -> Endpoint:
    need_extra("vertex", "google.auth.transport.requests")
    from google.auth.exceptions import GoogleAuthError, TransportError

    _unset_empty_variables()
    region = _host_label(settings, "cloud_ml_region")
    token = _key(settings, "vertex_access_token")
    key_file = None if token else settings.google_application_credentials
    client = anthropic.AsyncAnthropicVertex(
        region=str(region),
        project_id=str(settings.anthropic_vertex_project_id).strip(),
        access_token=token,
        credentials=_google_credentials(key_file) if key_file else None,
        base_url=_url(settings, "anthropic_vertex_base_url"),
        **_CLIENT_OPTIONS,
    )
    return Endpoint(
        client,
        _VERTEX,
        max_body=30_000_000,
        automatic_cache=False,
        old_version="vertex-2023-10-16",
        regional=region != "global",
        sign_in_errors=(GoogleAuthError, RuntimeError),
        is_sign_in_transient=lambda error: (
            isinstance(error, TransportError) or getattr(error, "retryable", False)
        ),
    )


def _foundry(settings: Settings) -> Endpoint:
    _unset_empty_variables()
    url = _url(settings, "anthropic_foundry_base_url")
    place: dict[str, Any] = (
        {"base_url": url}
        if url
        else {"resource": _host_label(settings, "anthropic_foundry_resource")}
    )
    key = _key(settings, "anthropic_foundry_api_key")
    return Endpoint(
        anthropic.AsyncAnthropicFoundry(api_key=key, **place, **_CLIENT_OPTIONS), _FOUNDRY
    )


def _aws_credentials(settings: Settings) -> dict[str, Any]:
    """Return one kind of AWS credentials, as the SDK refuses two. With none, boto3 searches."""
    if settings.aws_bearer_token_bedrock:
        return {"api_key": _key(settings, "aws_bearer_token_bedrock")}
    if not (settings.aws_access_key_id or settings.aws_secret_access_key):
        return {"aws_profile": settings.aws_profile}
    settings.require("aws_access_key_id", "aws_secret_access_key")
    return {
        "aws_access_key": _key(settings, "aws_access_key_id"),
        "aws_secret_key": _key(settings, "aws_secret_access_key"),
        "aws_session_token": _key(settings, "aws_session_token"),
    }


def _google_credentials(path: Path) -> Any:
    """Load a Google key file. The library would miss a path that is set only in `.env`."""
    google_auth = importlib.import_module("google.auth")
    try:
        # The warning is about files from strangers, and this one is the operator's.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return google_auth.load_credentials_from_file(str(path), scopes=[_GOOGLE_SCOPE])[0]
    except (google_auth.exceptions.GoogleAuthError, OSError, ValueError, AttributeError):
        fault = "is not a usable key file" if path.exists() else "does not exist"
        raise UsageError(
            f"GOOGLE_APPLICATION_CREDENTIALS is {path}, which {fault}. "
            "Give the path of a service account's JSON key."
        ) from None


def _unset_empty_variables() -> None:
    """Unset empty model variables. Compose passes unset ones as empty, which the SDKs would use."""
    for name in map(variable, MODEL_SETTINGS):
        if os.environ.get(name) == "":
            del os.environ[name]


def _key(settings: Settings, name: str) -> str | None:
    secret = getattr(settings, name)
    return checked_key(reveal(secret), variable(name)) if secret else None


def _url(settings: Settings, name: str) -> str | None:
    return checked_url(getattr(settings, name), variable(name), API_URL)


def _host_label(settings: Settings, name: str) -> str | None:
    """Validate and return a setting that is part of a host name, to which credentials are sent."""
    value: str | None = getattr(settings, name)
    if value and not re.fullmatch(r"[A-Za-z0-9-]+", value):
        raise UsageError(
            f"{variable(name)} is {value!r}. Give just the name: letters, digits and hyphens."
        )
    return value
