"""The models on offer, and what each accepts."""

from dataclasses import dataclass, replace

from standins.claude.errors import ApiError


@dataclass(frozen=True)
class Model:
    """A model's limits and features. The defaults describe the newest generation."""

    window: int = 1_000_000
    max_output: int = 128_000
    efforts: tuple[str, ...] = ("low", "medium", "high", "xhigh", "max")
    thinking: tuple[str, ...] = ("adaptive",)
    thinks_by_default: bool = True
    binds_thinking: bool = True
    forced_tools: bool = False
    prefill: bool = False
    system_messages: bool = True
    standard_keywords_only: bool = False
    smallest_cache: int = 512


_GENERATION_5 = Model(thinking=("adaptive", "disabled"), binds_thinking=False, forced_tools=True)
_GENERATION_4 = replace(
    _GENERATION_5, thinks_by_default=False, system_messages=False, smallest_cache=4096
)
_GENERATION_4_6 = replace(
    _GENERATION_4,
    thinking=("adaptive", "disabled", "enabled"),
    efforts=("low", "medium", "high", "max"),
)
_HAIKU_4_5 = replace(
    _GENERATION_4,
    window=200_000,
    max_output=64_000,
    efforts=(),
    thinking=("disabled", "enabled"),
    prefill=True,
)
MODELS = {
    "claude-opus-5-6": Model(standard_keywords_only=True),
    "claude-sonnet-5-6": Model(standard_keywords_only=True),
    "claude-fable-5-2": Model(),
    "claude-fable-5-1": Model(),
    "claude-fable-5": Model(binds_thinking=False),
    "claude-mythos-5-1": Model(),
    "claude-mythos-5": Model(binds_thinking=False),
    "claude-opus-5-5": Model(),
    "claude-sonnet-5-5": Model(thinking=("adaptive", "between_tools")),
    "claude-haiku-5-5": Model(thinking=("adaptive", "disabled"), forced_tools=True),
    "claude-opus-5": _GENERATION_5,
    "claude-sonnet-5": replace(_GENERATION_5, system_messages=False, smallest_cache=1024),
    "claude-opus-4-8": replace(_GENERATION_4, system_messages=True, smallest_cache=1024),
    "claude-opus-4-7": _GENERATION_4,
    "claude-opus-4-6": _GENERATION_4_6,
    "claude-opus-4-5": replace(_HAIKU_4_5, efforts=("low", "medium", "high")),
    "claude-sonnet-4-6": replace(_GENERATION_4_6, smallest_cache=1024),
    "claude-haiku-4-5": _HAIKU_4_5,
    "claude-haiku-4-5-20251001": _HAIKU_4_5,
}


def find(name: str) -> Model:
    if name not in MODELS:
        raise ApiError(f"model: {name}", 404)
    return MODELS[name]
