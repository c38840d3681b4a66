"""Finding credentials in a change. A hit blocks the push, so only confident matches count."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module

from bot.checks.edits import Edit
from bot.domain import Check
from bot.domain.run_view import RunView
from bot.git import Mirror
from bot.redaction import Redactor
from bot.text import encoding_of

NAME = "secrets"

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
_LONG_WORD = re.compile(r"[\w+/=-]{20,}", re.ASCII)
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


@dataclass(frozen=True)
class Hit:
    path: str
    line: int
    kind: str
    value: str = field(repr=False)


async def scan(mirror: Mirror, base: str, edits: Iterable[Edit], known: Redactor) -> list[Hit]:
    """Return the secrets that the edits add. One that is in any file of base does not count."""
    hits = await asyncio.to_thread(lambda: [hit for edit in edits for hit in _hits(edit, known)])
    old = {value for value in {hit.value for hit in hits} if await _contains(mirror, base, value)}
    return [hit for hit in hits if hit.value not in old]


def as_check(hits: Iterable[Hit]) -> Check:
    lines = {(hit.path, hit.line): hit.kind for hit in hits}
    return Check.of(NAME, ((*at, f"This looks like a secret ({k}).") for at, k in lines.items()))


def with_secrets(redact: Redactor, values: Iterable[str]) -> Redactor:
    """Return a new redactor that also masks these values."""
    return Redactor(lines_of(values), redact)


def lines_of(values: Iterable[str]) -> Iterator[str]:
    """Split values into the lines to mask: a key may be shown in part, or in a diff."""
    return (line.strip() for value in values for line in value.splitlines())


def masked(text: str) -> str:
    return with_secrets(Redactor(), (value for _, value in _found_in(text, Redactor())))(text)


def secrets_in_saved_patches(view: RunView) -> set[str]:
    """Return the secrets in any patch that a run saved, even if the model later removed them."""
    patches = view.saved_patches
    added = {line: None for p in patches for line in p.split(b"\n") if line.startswith(b"+")}
    text = b"\n".join(line[1:] for line in added).decode(errors="replace")
    return {value for _, value in _found_in(text, Redactor())}


def _hits(edit: Edit, known: Redactor) -> Iterator[Hit]:
    before, text = _text(edit.before or b""), _text(edit.after or b"")
    for kind, value in _found_in(text, known):
        if value not in before:
            start = text.find(value.partition("\n")[0])
            yield Hit(edit.path, text.count("\n", 0, start) + 1, kind, value)


def _text(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")


def _found_in(text: str, known: Redactor) -> Iterator[tuple[str, str]]:
    for body in _PRIVATE_KEY.findall(text):
        if lines := list(filter(_looks_random, _KEY_LINE.findall(body))):
            yield "private key", "\n".join(lines)
    found = [("key or token", value) for value in known.find(text) if "-----" not in value]
    for line in dict.fromkeys(text.split("\n")):
        if any(map(_looks_random, _LONG_WORD.findall(line))):
            for start in range(0, len(line), _LONGEST_LINE // 2):  # patterns are slow on long ones
                found += _in_line(line[start : start + _LONGEST_LINE])
    yield from (
        (k, value) for k, value in found if _looks_random(value) and not _MADE_UP.search(value)
    )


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


async def _contains(mirror: Mirror, rev: str, value: str) -> bool:
    """Check whether a revision contains the value, passed on stdin so that `ps` cannot see it."""
    search = ("grep", "--quiet", "--fixed-strings", "--all-match", "-f", "-", rev)
    return (await mirror.git.attempt(*search, stdin=value.encode())).status == 0
