"""Simulated prompt caching, accurate enough that an unstable prefix shows in the cost."""

from standins.claude.errors import ApiError, Json
from standins.claude.rules.models import Model
from standins.claude.rules.prompt import Prompt
from standins.claude.rules.shapes import Markable

_SECONDS = {"5m": 300, "1h": 3600}
_LOOK_BACK = 20

Markers = list[tuple[int, str]]
"""Cache markers in order, each as (number of pieces covered, TTL)."""


def find_markers(prompt: Prompt) -> Markers:
    markers = [(end, ttl) for end, piece in enumerate(prompt.pieces, 1) for ttl in piece.markers]
    if automatic := prompt.request.cache_control:
        ends = range(len(prompt.pieces), 0, -1)
        last = next((end for end in ends if isinstance(prompt.pieces[end - 1].shape, Markable)), 0)
        if any(end == last and ttl != automatic.ttl for end, ttl in markers):
            raise ApiError("cache_control: its ttl differs from that of the last block's marker")
        if (last, automatic.ttl) not in markers:
            markers.append((last, automatic.ttl))
    if len(markers) > 4:
        raise ApiError(
            f"A maximum of 4 blocks with cache_control may be provided. Found {len(markers)}."
        )
    lifetimes = [_SECONDS[ttl] for _, ttl in markers]
    if lifetimes != sorted(lifetimes, reverse=True):
        raise ApiError("cache_control: a ttl='1h' marker must not come after a ttl='5m' one")
    return markers


class Cache:
    def __init__(self) -> None:
        self._entries: dict[object, tuple[float, int]] = {}
        """Each cached prefix's time of last use and TTL in seconds."""

    def use(self, prompt: Prompt, markers: Markers, model: Model, now: float) -> Json:
        """Read the cached prefix, cache the marked ones, and return the input token usage."""
        markers = [(end, ttl) for end, ttl in markers if prompt.sizes[end] >= model.smallest_cache]
        covered = read = max((self._read(prompt, end, now) for end, _ in markers), default=0)
        written = dict.fromkeys(_SECONDS, 0)
        for end, ttl in markers:
            self._entries[_key(prompt, end)] = (now, _SECONDS[ttl])
            written[ttl] += max(0, prompt.sizes[end] - covered)
            covered = max(covered, prompt.sizes[end])
        return {
            "input_tokens": prompt.sizes[-1] - covered,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": covered - read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": n for ttl, n in written.items()},
        }

    def _read(self, prompt: Prompt, marker: int, now: float) -> int:
        for end in range(marker, max(0, marker - _LOOK_BACK), -1):
            key = _key(prompt, end)
            used, seconds = self._entries.get(key, (now, 0))
            if now - used < seconds:
                self._entries[key] = (now, seconds)
                return prompt.sizes[end]
        return 0


def _key(prompt: Prompt, end: int) -> object:
    request = prompt.request
    settings = (
        request.tool_choice,
        request.thinking,
        request.output_config.effort,
        bool(prompt.images),
    )
    return request.model, prompt.prefixes[end], settings if end > prompt.preamble else None
