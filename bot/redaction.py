"""Keeping credentials out of whatever is stored, logged, sent to a model or shown."""

import re
from collections.abc import Iterable

MASK = "[redacted]"
_SHORTEST = 8  # masking anything shorter would mangle ordinary words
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
        return self._inner(text) if self._inner else _KNOWN_SHAPES.sub(MASK, text)

    def find(self, text: str) -> list[str]:
        """What would be masked."""
        others = self._inner.find(text) if self._inner else _KNOWN_SHAPES.findall(text)
        return [*(secret for secret in self._secrets if secret in text), *others]
