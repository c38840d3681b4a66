"""Keeping credentials out of whatever is stored, logged, sent to a model or shown.

A Redactor does all the masking. The functions below it say what to give one: the encoded forms of
a known secret, and the parts of a text that look like secrets.
"""

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from importlib import import_module
from urllib.parse import quote, quote_plus, unquote

MASK = "[redacted]"
SHORTEST = 8  # anything shorter would be found in ordinary words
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
_LOGIN = re.compile(r"://(?P<user>[^\s/:@]*)(?::(?P<password>[^\s/]*))?@")

# The detect-secrets detectors whose patterns ordinary code and checksums do not match.
_DETECTORS = (
    "aws.AWSKeyDetector",
    "azure_storage_key.AzureStorageKeyDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "gitlab_token.GitLabTokenDetector",
    "mailchimp.MailchimpDetector",
    "openai.OpenAIDetector",
    "pypi_token.PypiTokenDetector",
    "sendgrid.SendGridDetector",
    "slack.SlackDetector",
    "square_oauth.SquareOAuthDetector",
    "stripe.StripeDetector",
)
_LONG_WORD = re.compile(r"(?<![\w+/=-])[\w+/=-]{20,}", re.ASCII)
_SYLLABLES = re.compile(r"[A-Z]?[a-z]{3,}|_")
_NAMED = re.compile(
    r"""(?:(?:secret|passw(?:or)?d|token|(?:api|access)_?key)\w{0,20}["']?\s*[:=]+\s*["']?"""
    r"""|://[^\s:/@]+:(?=[\w+=-]+@))([\w+/=-]{20,})""",
    re.IGNORECASE | re.ASCII,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.{0,12000}?)-----END", re.S)
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/=]{20,}")
_MADE_UP = re.compile(r"example|dummy|fake|placeholder|abcdefg|1234567|(\w)\1{5}", re.IGNORECASE)
_RANDOM_BITS = 4.0
_LONGEST_LINE = 1_000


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
        self._own |= {secret for secret in secrets if len(secret) >= SHORTEST}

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


def forms(secret: str) -> set[str]:
    """Return the forms in which a tool may store a secret: plain, JSON, URL-quoted and base64."""
    found: set[str] = set()
    for text in parts_of(secret) | _tokens(secret):
        if len(text) >= SHORTEST:
            quoted = {quote(text), quote(text, safe=""), quote_plus(text)}
            found |= {text, json.dumps(text)[1:-1], *quoted, *_in_base64(text.encode())}
    return found


def parts_of(secret: str) -> set[str]:
    """Return the secret and any URL password in it, which is a secret by itself."""
    logins = [match["password"] or match["user"] for match in _LOGIN.finditer(secret)]
    return {secret.strip(), *logins, *map(unquote, logins)}


def _tokens(secret: str) -> set[str]:
    """Return the token-like words in a secret: a URL's user or path, or what follows `Bearer`."""
    words = re.findall(r"[\w+=~-]{16,}", re.sub(r"(://|@)[\w.-]+(?=[/\s]|:\d+/|$)", " ", secret))
    words += re.findall(r"=([\w+~-]{16,})", secret)
    after_scheme = re.findall(r"(?i)\b(?:bearer|basic|token) +(\S+)", secret)
    return {*after_scheme, *(word for word in words if re.search(r"\d|[a-z][A-Z]", word))}


def _in_base64(data: bytes) -> Iterator[str]:
    """Yield the base64 of the data alone, and as part of a longer text such as `user:password`."""
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        for offset, blurred in enumerate((0, 2, 3)):
            yield encode(bytes(offset) + data).decode()[blurred : (offset + len(data)) * 4 // 3]


def masked(text: str) -> str:
    """Mask whatever looks like a secret, though nobody has said that it is one."""
    return redactor_for(text)(text)


def redactor_for(text: str) -> Redactor:
    """Return a redactor of whatever looks like a secret in the text."""
    return Redactor(lines_of(value for _, value in likely_secrets(text, Redactor())))


def lines_of(values: Iterable[str]) -> Iterator[str]:
    """Split values into the lines to mask: a key may be shown in part, or in a diff."""
    return (line.strip() for value in values for line in value.splitlines())


def likely_secrets(text: str, known: Redactor) -> Iterator[tuple[str, str]]:
    """Yield the kind and value of each secret in the text. Only confident matches count."""
    for body in _PRIVATE_KEY.findall(text):
        if lines := list(filter(_looks_random, _KEY_LINE.findall(body))):
            yield "private key", "\n".join(lines)
    found = [("key or token", value) for value in known.find(text) if "-----" not in value]
    # Most texts have no such word, and one pass over the whole is quicker than one for each line.
    for line in dict.fromkeys(text.split("\n")) if _has_random_word(text) else ():
        if _has_random_word(line):
            for start in range(0, len(line), _LONGEST_LINE // 2):  # patterns are slow on long ones
                found += _in_line(line[start : start + _LONGEST_LINE])
    yield from (
        (k, value) for k, value in found if _looks_random(value) and not _MADE_UP.search(value)
    )


def _has_random_word(text: str) -> bool:
    return any(map(_looks_random, set(_LONG_WORD.findall(text))))


def _looks_random(word: str) -> bool:
    """Check whether a word looks random, unlike a long identifier, which is mostly syllables."""
    return len(_SYLLABLES.sub("", word)) > len(word) / 4


def _in_line(line: str) -> Iterator[tuple[str, str]]:
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

    for kind, pattern in _detector_patterns():
        yield from ((kind, match[0]) for match in pattern.finditer(line))
    for value in _NAMED.findall(line):
        is_random = Base64HighEntropyString().calculate_shannon_entropy(value) >= _RANDOM_BITS
        if is_random and len(re.findall(r"\d+\D", value)) > 1:
            yield "password", value


@cache
def _detector_patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Return the detectors' patterns. A detector itself may send its finds off to be verified."""
    names = (name.split(".") for name in _DETECTORS)
    kinds = [getattr(import_module(f"detect_secrets.plugins.{m}"), name) for m, name in names]
    return [(kind.secret_type, pattern) for kind in kinds for pattern in kind.denylist]
