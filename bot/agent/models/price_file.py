"""The operator's own prices, in prices.yml in the data folder."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, PositiveInt, ValidationError

from bot.agent.models import prices
from bot.errors import UsageError, warn
from bot.yamlfile import YamlError, YamlFile

_LEAST_RATE = 0.001
_WRITE_FACTOR = 1.25


def _per_million(rate: float) -> float:
    # A price per token, as some tables give it, would make the model all but free.
    if rate and rate < _LEAST_RATE:
        raise ValueError(f"give US dollars per million tokens: 0, or at least {_LEAST_RATE}")
    return rate


def _require_known_model(model: str) -> str:
    if prices.spec_for(model).is_guess:
        raise ValueError(f"choose one of {', '.join(prices.KNOWN)}")
    return model


Rate = Annotated[float, AfterValidator(_per_million)]


class PriceEntry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    like: Annotated[str, AfterValidator(_require_known_model)] | None = None
    input: Rate | None = None
    output: Rate | None = None
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    max_output: PositiveInt | None = None
    takes_effort: bool | None = None


@dataclass(frozen=True)
class PriceList:
    entries: Mapping[str, PriceEntry]

    def spec_for(self, model: str, *, regional: bool = False) -> prices.ModelSpec:
        """Return the built-in spec, overridden by the operator's entry for this id or model."""
        entry = self.entries.get(model.lower()) or self.entries.get(prices.plain_name(model))
        if entry is None:
            return prices.spec_for(model, regional=regional)
        spec = prices.spec_for(entry.like or model, regional=regional)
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
    if prices.spec_for(entry.like or model).is_guess and None in (entry.input, entry.output):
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
