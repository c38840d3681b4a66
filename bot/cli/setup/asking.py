"""Questions at the terminal. With input from a pipe, each line is one answer."""

import getpass
import sys
from collections.abc import Callable

from bot.cli.terminal import print_status
from bot.errors import UsageError
from bot.text import decode

Validator = Callable[[str], str]
"""A validator that returns the normalised answer, or raises ValueError with the reason."""


def ask(question: str, check: Validator = str, default: str = "", *, hidden: bool = False) -> str:
    """Prompt until `check` accepts the answer, and return the result. Raises EOFError."""
    prompt = f"{question} [{default}]: " if default else f"{question}: "
    while True:
        try:
            return check(_line(prompt, hidden).strip() or default)
        except ValueError as error:
            print_status(str(error), "yellow")


def given_or_asked(
    flag: str, given: str | None, question: str, check: Validator, default: str = ""
) -> str:
    try:
        return ask(question, check, default) if given is None else check(given.strip())
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None
    except EOFError:
        raise UsageError(
            f"The input ended, and no App was registered. Answer the question, or give {flag}."
        ) from None


def choose(question: str, *choices: str) -> str:
    """Prompt for one of `choices`, by any unique prefix. Defaults to the first. Raises EOFError."""

    def check(answer: str) -> str:
        matching = [choice for choice in choices if choice.startswith(answer.lower())]
        if len(matching) != 1:
            raise ValueError(f"Answer one of: {', '.join(choices)}.")
        return matching[0]

    return ask(f"{question} ({', '.join(choices)})", check, choices[0])


def heading(text: str) -> None:
    print_status(f"\n{text}", "bold")


def _line(prompt: str, hidden: bool) -> str:
    is_typed = sys.stdin is not None and sys.stdin.isatty()
    if hidden and is_typed:
        try:
            return getpass.getpass(prompt)
        except EOFError:
            print_status("")
            raise
    print(prompt, end="", file=sys.stderr, flush=True)
    line = sys.stdin.buffer.readline() if sys.stdin else b""
    if not (is_typed and line):
        print_status("")
    if not line:
        raise EOFError
    return decode(line)
