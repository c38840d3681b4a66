"""Keeping credentials out of whatever is stored, logged, sent to a model or shown."""

import re
from collections.abc import Iterable

MASK = "[redacted]"
_SHORTEST = 8  # masking anything shorter would mangle ordinary words
# Several times quicker to look for than the shapes, each of which holds one.
_SIGNS = ("gho_", "ghp_", "ghs_", "ghu_", "ghr_", "github_pat_", "sk-ant-", "e2b_", "PRIVATE KEY")
_KNOWN_SHAPES = re.compile(
    # Not inside a word, or `highs_` and `task-ant-` would begin keys. `\\n` is a JSON line end.
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))"
    r"(?:gh[opsur]_[A-Za-z0-9._-]{36,}|github_pat_\w{40,}|sk-ant-[\w-]{20,}|e2b_[0-9a-f]{32,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]{64,}-----END [A-Z ]*PRIVATE KEY-----"
)


class Redactor:
    """Masks the given secrets, and anything shaped like a key for a service that we use."""

    def __init__(self, secrets: Iterable[str] = (), inner: "Redactor | None" = None) -> None:
        usable = {secret for secret in secrets if len(secret) >= _SHORTEST}
        self._secrets = sorted(usable, key=len, reverse=True)
        self._inner = inner

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        if self._inner:
            return self._inner(text)
        return _KNOWN_SHAPES.sub(MASK, text) if _has_a_sign(text) else text

    def find(self, text: str) -> list[str]:
        """What would be masked."""
        found = [secret for secret in self._secrets if secret in text]
        if self._inner:
            return found + self._inner.find(text)
        return found + _KNOWN_SHAPES.findall(text) if _has_a_sign(text) else found


def _has_a_sign(text: str) -> bool:
    return any(map(text.__contains__, _SIGNS))
