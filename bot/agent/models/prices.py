"""Each model's prices and capabilities, built in or from prices.yml. The API never reports cost."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from bot.domain.events import Usage
from bot.errors import UsageError, warn
from bot.yamlfile import YamlError, YamlFile

AS_OF = "2026-12-25"
_MILLION = 1_000_000
_REGIONAL_FACTOR = 1.1
"""The price multiplier on Bedrock and Vertex for an endpoint that is not global."""
US_ONLY_FACTOR = 1.1
"""Anthropic's price multiplier for inference that stays in the United States."""
_CACHED_SHARE = 0.9
"""How much of a prompt is expected to be a cache read; a turn adds the rest."""


@dataclass(frozen=True)
class ModelSpec:
    """A model's capabilities and rates, in US dollars per million tokens.

    `cache_write` is for the five-minute cache.
    """

    input: float
    output: float
    cache_read: float
    cache_write: float
    max_output: int = 128_000
    takes_effort: bool = True
    thinks_if_asked: bool = False
    """Whether the model has adaptive thinking that is off unless a request asks for it."""
    long_prompt: int | None = None
    """A prompt of more tokens than this multiplies every rate by `long_factor`."""
    long_factor: float = 1
    is_guess: bool = False

    def cost(self, usage: Usage) -> float:
        flat = (
            usage.input * self.input
            + usage.output * self.output
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
        )
        return flat * self._factor(usage.prompt) / _MILLION

    def affordable_tokens(
        self, usd: float, prompt_tokens: int, *, cached: bool = True, warm: bool = True
    ) -> int:
        """Return the longest reply that `usd` pays for. A cache that is not `warm` is rewritten."""
        read = int(prompt_tokens * _CACHED_SHARE) if warm else 0
        prompt = Usage(cache_read=read, cache_write=prompt_tokens - read)
        left = usd - self.cost(prompt if cached else Usage(input=prompt_tokens))
        if not self.output:
            return self.max_output if left >= 0 else 0
        tokens = left * _MILLION / (self.output * self._factor(prompt_tokens))
        return int(max(0, min(tokens, self.max_output)))

    def times(self, factor: float) -> "ModelSpec":
        return replace(
            self,
            input=self.input * factor,
            output=self.output * factor,
            cache_read=self.cache_read * factor,
            cache_write=self.cache_write * factor,
        )

    def _factor(self, prompt_tokens: int) -> float:
        is_long = self.long_prompt is not None and prompt_tokens > self.long_prompt
        return self.long_factor if is_long else 1


# Sonnet 5.6's cache rates are taken to be Sonnet 5.5's.
KNOWN = {
    "claude-fable-5-2": ModelSpec(8, 40, 0.20, 10),
    "claude-fable-5-1": ModelSpec(10, 50, 0.25, 12.50),
    "claude-fable-5": ModelSpec(10, 50, 1, 12.50),
    "claude-mythos-5-1": ModelSpec(10, 50, 0.25, 12.50),
    "claude-mythos-5": ModelSpec(10, 50, 1, 12.50),
    "claude-opus-5-6": ModelSpec(4, 20, 0.20, 5),
    "claude-opus-5-5": ModelSpec(4, 20, 0.20, 5),
    "claude-opus-5": ModelSpec(5, 25, 0.50, 6.25),
    "claude-opus-4-8": ModelSpec(5, 25, 0.50, 6.25, thinks_if_asked=True),
    "claude-opus-4-7": ModelSpec(5, 25, 0.50, 6.25, thinks_if_asked=True),
    "claude-opus-4-6": ModelSpec(5, 25, 0.50, 6.25, thinks_if_asked=True),
    "claude-opus-4-5": ModelSpec(5, 25, 0.50, 6.25, max_output=64_000),
    "claude-opus-4-1": ModelSpec(15, 75, 1.50, 18.75, max_output=32_000, takes_effort=False),
    "claude-sonnet-5-6": ModelSpec(2, 10, 0.10, 2.50),
    "claude-sonnet-5-5": ModelSpec(2, 10, 0.10, 2.50),
    "claude-sonnet-5": ModelSpec(2, 10, 0.20, 2.50),
    "claude-sonnet-4-6": ModelSpec(3, 15, 0.30, 3.75, max_output=64_000, thinks_if_asked=True),
    "claude-haiku-5-5": ModelSpec(0.10, 0.50, 0.01, 0.125, long_prompt=100_000, long_factor=5),
    "claude-haiku-4-5": ModelSpec(1, 5, 0.10, 1.25, max_output=64_000, takes_effort=False),
}


def spec_for(model: str, *, regional: bool = False) -> ModelSpec:
    """Return a model's spec. An unknown model gets the most expensive rates."""
    listed = KNOWN.get(plain_name(model)) or _most_expensive()
    return listed.times(_REGIONAL_FACTOR) if regional else listed


def plain_name(model: str) -> str:
    """Return a model's id without its date, or a cloud's or gateway's prefix and suffix."""
    name = re.sub(r"^(.*/)?(([a-z-]+\.)?anthropic\.)?(?=claude-)", "", model.lower())
    return re.sub(r"([-@]\d{8}|@default)?(-v\d+(:\d+)?)?$", "", name)


def _most_expensive() -> ModelSpec:
    """Return the highest rate of every column, so that a budget holds for an unknown model."""
    return ModelSpec(
        input=max(known.input for known in KNOWN.values()),
        output=max(known.output for known in KNOWN.values()),
        cache_read=max(known.cache_read for known in KNOWN.values()),
        cache_write=max(known.cache_write for known in KNOWN.values()),
        max_output=64_000,
        takes_effort=False,
        is_guess=True,
    )


# The operator's own prices, in prices.yml in the data folder

_LEAST_RATE = 0.001
_WRITE_FACTOR = 1.25
_LEAST_OUTPUT = 1_000
"""A run asks for no shorter reply: it would take a lower `max_output` for a spent budget."""


def _per_million(rate: float) -> float:
    # A price per token, as some tables give it, would make the model all but free.
    if rate and rate < _LEAST_RATE:
        raise ValueError(f"give US dollars per million tokens: 0, or at least {_LEAST_RATE}")
    return rate


def _require_known_model(model: str) -> str:
    if spec_for(model).is_guess:
        raise ValueError(f"choose one of {', '.join(KNOWN)}")
    return model


Rate = Annotated[float, AfterValidator(_per_million)]


class PriceEntry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    like: Annotated[str, AfterValidator(_require_known_model)] | None = None
    input: Rate | None = None
    output: Rate | None = None
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    max_output: Annotated[int, Field(ge=_LEAST_OUTPUT)] | None = None
    takes_effort: bool | None = None


@dataclass(frozen=True)
class PriceList:
    entries: Mapping[str, PriceEntry]

    def spec_for(self, model: str, *, regional: bool = False) -> ModelSpec:
        """Return the built-in spec, overridden by the operator's entry for this id or model."""
        entry = self.entries.get(model.lower()) or self.entries.get(plain_name(model))
        if entry is None:
            return spec_for(model, regional=regional)
        spec = spec_for(entry.like or model, regional=regional)
        if spec.is_guess and entry.input is not None:
            write = entry.input * _WRITE_FACTOR
            spec = replace(spec, cache_read=entry.input, cache_write=write, is_guess=False)
        return replace(spec, **entry.model_dump(exclude={"like"}, exclude_none=True))


class _EntryError(Exception):
    def __init__(self, location: tuple[str, ...], problem: str) -> None:
        super().__init__(f"{problem}.")
        self.location = location


def read_price_list(path: Path) -> PriceList:
    try:
        file = YamlFile(path.read_bytes(), str(path))
        pairs = _pairs(file.value, (), "a model's name, and its prices indented below")
        entries = {name: _entry(name, key, value) for name, key, value in pairs}
    except (FileNotFoundError, NotADirectoryError):
        return PriceList({})
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except YamlError as error:
        raise UsageError(str(error)) from None
    except _EntryError as mistake:
        raise UsageError(file.explain(file.at(mistake.location, str(mistake)))) from None
    warn(file.warnings)
    return PriceList(entries)


def _entry(model: str, key: str, given: Any) -> PriceEntry:
    keys = {name: typed for name, typed, _ in _pairs(given, (key,), "prices such as `input: 3`")}
    try:
        entry = PriceEntry.model_validate({name: given[typed] for name, typed in keys.items()})
    except ValidationError as error:
        mistake = error.errors()[0]
        name, problem = str(mistake["loc"][0]), mistake["msg"].removeprefix("Value error, ")
        if name not in PriceEntry.model_fields:
            problem = f"the keys are {', '.join(PriceEntry.model_fields)}"
        value = given[keys[name]]
        written = f"`{name}: {value}`" if isinstance(value, str) else f"`{name}`"
        raise _EntryError((key, keys[name]), f"{written} of {model}: {problem}") from None
    if spec_for(entry.like or model).is_guess and None in (entry.input, entry.output):
        problem = f"{model} is not in the table, so give `input` and `output`, or `like`"
        raise _EntryError((key,), problem)
    return entry


def _pairs(given: Any, location: tuple[str, ...], expected: str) -> Iterator[tuple[str, str, Any]]:
    """Yield each key in lower case, the key as typed, and its value."""
    if not isinstance(given, dict):
        raise _EntryError(location, f"expected {expected}")
    seen = set()
    for key, value in given.items():
        if (name := key.strip().lower()) in seen:
            raise _EntryError((*location, key), f"`{name}` is set twice")
        seen.add(name)
        yield name, key, value
