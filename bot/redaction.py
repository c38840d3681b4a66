"""Keeping credentials out of whatever is stored, logged, sent to a model or shown."""

import re
from collections.abc import Collection, Iterable

MASK = "[redacted]"
_SHORTEST = 8  # masking anything shorter would mangle ordinary words
# A fast pre-check: every match of _KNOWN_SHAPES contains one of these.
_KEY_MARKERS = (
    "gho_",
    "ghp_",
    "ghs_",
    "ghu_",
    "ghr_",
    "github_pat_",
    "sk-ant-",
    "e2b_",
    "PRIVATE KEY",
)
_KNOWN_SHAPES = re.compile(
    # Not inside a word, or `highs_` and `task-ant-` would begin keys. `\\n` is a JSON line end.
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))"
    r"(?:gh[opsur]_[A-Za-z0-9._-]{36,}|github_pat_\w{40,}|sk-ant-[\w-]{20,}|e2b_[0-9a-f]{32,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]{64,}-----END [A-Z ]*PRIVATE KEY-----"
)
_GAP = re.compile(r"(\n\[\.\.\. \d+ bytes omitted \.\.\.\]\n)")
_FRAGMENT = 3


class Redactor:
    """Masks its secrets, `inner`'s, and anything shaped like a key for a service that we use.

    A run has one for its whole life, whose `inner` is the one that all runs share.
    """

    def __init__(self, secrets: Iterable[str] = (), inner: "Redactor | None" = None) -> None:
        self._own: frozenset[str] = frozenset()
        self._inner = inner
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        """Mask these too from now on, for all who hold this redactor. `inner` is unchanged."""
        # Replaced, not updated, since a thread may be reading it.
        self._own |= {secret for secret in secrets if len(secret) >= _SHORTEST}

    @property
    def secrets(self) -> frozenset[str]:
        return self._own | self._inner.secrets if self._inner else self._own

    def __call__(self, text: str) -> str:
        secrets = self.secrets
        # Longest first, since one may be a part of another.
        for secret in sorted(filter(text.__contains__, secrets), key=len, reverse=True):
            text = text.replace(secret, MASK)
        if " bytes omitted " in text:
            text = _masked_at_gaps(text, secrets)
        return _KNOWN_SHAPES.sub(MASK, text) if _has_key_marker(text) else text

    def find(self, text: str) -> list[str]:
        """Return the secrets and keys that would be masked."""
        found = sorted(filter(text.__contains__, self.secrets), key=len, reverse=True)
        return found + _KNOWN_SHAPES.findall(text) if _has_key_marker(text) else found


def _has_key_marker(text: str) -> bool:
    return any(map(text.__contains__, _KEY_MARKERS))


def _masked_at_gaps(text: str, secrets: Collection[str]) -> str:
    """Mask what is left of a secret where a sandbox cut the middle out of a long output."""
    parts = _GAP.split(text)
    for gap in range(1, len(parts), 2):
        if size := _overlap(parts[gap - 1], secrets):
            parts[gap - 1] = parts[gap - 1][:-size] + MASK
        if size := _overlap(parts[gap + 1][::-1], (secret[::-1] for secret in secrets)):
            parts[gap + 1] = MASK + parts[gap + 1][size:]
    return "".join(parts)


def _overlap(text: str, wholes: Iterable[str]) -> int:
    """Return the length of the longest prefix of one of `wholes` with which `text` ends."""
    starts = (whole[:size] for whole in wholes for size in range(_FRAGMENT, len(whole)))
    return max((len(start) for start in starts if text.endswith(start)), default=0)
