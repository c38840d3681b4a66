"""Rules for a request's headers and settings."""

from collections.abc import Mapping
from typing import get_args

from pydantic_core import from_json

from standins.claude.errors import ApiError, Json
from standins.claude.rules.models import Model
from standins.claude.rules.shapes import Request

MAX_BODY = 32 * 1024 * 1024
_VERSIONS = ("2023-06-01", "2026-10-21")
_BETA_FIELDS = {
    "compaction": {"compact-2026-09-04"},
    "context_management": {"context-management-2025-06-27", "compact-2026-01-12"},
    "resumption": {"resumption-2026-10-08"},
    "thread": {"message-threads-2026-08-12"},
}


def check_headers(headers: Mapping[str, str], api_key: str) -> None:
    bearer = headers.get("authorization", "").removeprefix("Bearer ")
    if {bearer, headers.get("x-api-key", "")} - {""} != {api_key}:
        raise ApiError("The API key is missing or invalid", 401)
    if headers.get("anthropic-version") not in _VERSIONS:
        raise ApiError("anthropic-version: the header is required, and must name a valid version")
    if unknown := _unknown(_betas(headers)):
        raise ApiError(f"Unexpected value(s) `{min(unknown)}` for the `anthropic-beta` header")


def _betas(headers: Mapping[str, str]) -> set[str]:
    return {name.strip() for name in headers.get("anthropic-beta", "").split(",")} - {""}


def _unknown(betas: set[str]) -> set[str]:
    if not betas:
        return betas
    from anthropic.types import AnthropicBetaParam  # slow to import, and seldom needed

    return betas - {name for kind in get_args(AnthropicBetaParam) for name in get_args(kind)}


def read_body(data: bytes, headers: Mapping[str, str]) -> Json:
    if len(data) > MAX_BODY:
        raise ApiError("Request exceeds the maximum allowed number of bytes", 413)
    try:
        # Unlike the standard library's parser, this one refuses a lone surrogate.
        body = from_json(data, allow_inf_nan=False)
    except ValueError as error:
        raise ApiError(f"The request body is not valid JSON: {error}") from None
    if not isinstance(body, dict):
        raise ApiError("The request body must be a JSON object")
    for name, betas in _BETA_FIELDS.items():
        if name in body and betas & _betas(headers):
            raise ApiError(f"{name}: the real API takes this, but the stand-in cannot simulate it")
    return body


def check_settings(request: Request, model: Model) -> None:
    if request.max_tokens > model.max_output:
        raise ApiError(
            f"max_tokens: {request.max_tokens} > {model.max_output}, which is the maximum allowed "
            f"number of output tokens for {request.model}"
        )
    effort = request.output_config.effort
    if effort and effort not in model.efforts:
        raise ApiError(f"output_config.effort: {request.model} does not support `{effort}`")
    _check_thinking(request, model)
    _check_tool_choice(request, model)


def thinks(request: Request, model: Model) -> bool:
    return request.thinking.type != "disabled" if request.thinking else model.thinks_by_default


def _check_thinking(request: Request, model: Model) -> None:
    if not (thinking := request.thinking):
        return
    if thinking.type not in model.thinking:
        raise ApiError(f"thinking.type: {request.model} does not support `{thinking.type}`")
    if (thinking.type == "enabled") != (thinking.budget_tokens is not None):
        raise ApiError("thinking.budget_tokens: required with `enabled`, and allowed only there")
    if thinking.budget_tokens and thinking.budget_tokens >= request.max_tokens:
        raise ApiError("thinking.budget_tokens: must be less than `max_tokens`")
    above_high = request.output_config.effort in ("xhigh", "max")
    if thinking.type == "disabled" and above_high and request.model == "claude-opus-5":
        raise ApiError("thinking.type: `disabled` is not supported above effort `high`")


def _check_tool_choice(request: Request, model: Model) -> None:
    choice = request.tool_choice
    if not choice or choice.type in ("auto", "none"):
        return
    if not model.forced_tools:
        raise ApiError(f"tool_choice: {request.model} does not support forced tool use")
    if request.thinking and request.thinking.type == "enabled":
        raise ApiError("tool_choice: thinking may not be enabled when tool use is forced")
    names = [tool.name for tool in request.tools]
    if not names or (choice.type == "tool" and choice.name not in names):
        raise ApiError("tool_choice: the tool to be forced is not among `tools`")
