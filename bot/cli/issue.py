"""The task that `--issue` names: a file, standard input, or an issue on GitHub."""

import asyncio
import json
import os
import re
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from bot import limits
from bot.domain import Attachment, Post, Task
from bot.errors import UsageError, warn
from bot.github.reading.links import FileLink, links_in
from bot.github.visible import visible, visible_line
from bot.limits import FileAllowance, LeftOut
from bot.settings import Settings
from bot.text import decode, encoding_warnings, printable

LARGEST_FILE = 1_000_000
LONGEST_TITLE = 120
_ISSUE_PATH = re.compile(r"/([\w.-]+/[\w.-]+)/issues/(\d+)/?")
_GH_VIEW = re.compile(r"title:\t(.*)\n(?:[\w-]+:(?:\t.*)?\n)+--(?:\n|\Z)")
_NUMBER_KEY = re.compile(r"^number:\t(\d{1,9})$", re.MULTILINE)
_FRONT_MATTER = re.compile(r"--- *\n([\w-]+:.*\n(?:.*\n)*?)--- *(?:\n|\Z)")
_TITLE_KEY = re.compile(r"""^title: *(["']?)(.*?)\1 *\n""", re.IGNORECASE | re.MULTILINE)


async def read_task(given: str, settings: Settings, attach: Sequence[Path] = ()) -> Task:
    """Read the task, give its body the files to `attach`, and warn of whatever is left out."""
    files = await asyncio.to_thread(_read_attachments, attach)
    task = await _read_task(given, settings, {file.name for file in files})
    warn([f"Not shown to the model: {item}." for post in task.posts for item in post.left_out])
    body = task.body.model_copy(update={"attachments": (*task.body.attachments, *files)})
    return task.model_copy(update={"body": body})


async def _read_task(given: str, settings: Settings, attached: Collection[str]) -> Task:
    if given.startswith(("https://", "http://")):
        return await _from_github(given, settings)
    data = await asyncio.to_thread(_read, given)
    warn(encoding_warnings(data, f"The issue in {given}"))
    text = decode(data)
    limits.check_text([text])
    task = task_from_text(text, given)
    unfetched = LeftOut("only an issue given by its address brings its files. Use --attach")
    left_out = tuple(
        unfetched.naming(f"the file {visible_line(link.name)}")
        for link in links_in(f"{task.title}\n\n{task.body.text}", settings.github_url, "")
        if isinstance(link, FileLink) and link.name not in attached
    )
    return task.model_copy(update={"body": task.body.model_copy(update={"left_out": left_out})})


def _read_attachments(paths: Sequence[Path]) -> list[Attachment]:
    files, allowance = [], FileAllowance()
    for path in dict.fromkeys(Path(os.path.expanduser(path)).absolute() for path in paths):
        try:
            allowance.count_one()
            with path.open("rb") as file:
                data = file.read(limits.LARGEST_ATTACHMENT + 1)
            allowance.take(len(data))
        except (OSError, LeftOut) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise UsageError(f"{path} cannot be attached: {cause}.") from None
        name = os.fsencode(path.name).decode(errors="replace")
        files.append(Attachment(kind="upload", name=name, url=path.as_uri(), data=data))
    return files


def task_from_text(text: str, name: str) -> Task:
    """Parse an issue's text into a task. The title is the first line unless a header gives one."""
    remedy = "Save it as plain text or Markdown."
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"The issue in {name} is not text: line {line} has a NUL byte. {remedy}")
    if text.startswith("{\\rtf"):
        raise UsageError(f"The issue in {name} is rich text (RTF). {remedy}")
    text, number = _parse_header(printable(text))
    text = visible(text, keep_tags=True).strip()
    if not text:
        raise UsageError(f"The issue in {name} is empty. Describe the problem in it.")
    first, _, rest = text.partition("\n")
    title = visible_line(re.sub(r"^(#+|[Tt]itle:)\s", "", first)).strip()
    rest = re.sub(r"\A(={3,}|-{3,}) *(\n|\Z)", "", rest)  # a heading's underline
    if len(title) > LONGEST_TITLE or first.startswith(("```", "~~~")):
        title, rest = title[:LONGEST_TITLE], text
    # A file may well hold a stranger's words, so it has no more authority than they would.
    body = Post(author="reporter", role="outsider", text=rest.strip("\n"))
    return Task(title=title, body=body, number=number)


def _parse_header(text: str) -> tuple[str, int | None]:
    """Return the text with its title on line 1, and the issue's number if it gives one.

    The header is that of `gh issue view` (plain or JSON), or front matter.
    """
    start = text.lstrip()
    if header := _GH_VIEW.match(start):
        found = _NUMBER_KEY.search(header[0])
        return f"{header[1]}\n\n{start[header.end() :]}", int(found[1]) if found else None
    if header := _FRONT_MATTER.match(start):
        found = _TITLE_KEY.search(header[1])
        title, body = found[2] if found else "", start[header.end() :].strip("\n")
        is_repeated = body.partition("\n")[0].strip("# ") == title
        parts = ["" if is_repeated else title, body, _TITLE_KEY.sub("", header[1])]
        return "\n\n".join(parts), None
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case {"title": str(title), "body": str(body), **others}:
                rest = json.dumps(others, ensure_ascii=False, indent=1) if others else ""
                text = printable("\n\n".join([title, body.replace("\r\n", "\n"), rest]))
                number = others.get("number")
                return text, number if isinstance(number, int) and number > 0 else None
    return text, None


def _read(given: str) -> bytes:
    try:
        with sys.stdin.buffer if given == "-" else open(os.path.expanduser(given), "rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(
            f"The issue file {given} cannot be read: {error.strerror}. "
            "--issue takes a file, an issue's address on GitHub, or - for standard input."
        ) from None
    if len(data) > LARGEST_FILE:
        raise UsageError(
            f"The issue in {given} is over 1 MB. Keep the part that shows the problem."
        )
    return data


async def _from_github(url: str, settings: Settings) -> Task:
    from bot.github.reading.task import read_public_task

    return await read_public_task(settings, *parse_issue_url(url, settings))


def parse_issue_url(url: str, settings: Settings) -> tuple[str, int]:
    """Return the `owner/name` and the number in an issue's address. Raises UsageError."""
    found = None
    with suppress(ValueError):
        address = urlsplit(url)
        found = _ISSUE_PATH.fullmatch(address.path)
    if not found:
        raise UsageError(
            f"{url} is not an issue's address, which ends in OWNER/REPO/issues/NUMBER."
        )
    if address.netloc.lower().removeprefix("www.") != urlsplit(settings.github_url).netloc.lower():
        raise UsageError(
            f"{url} is not on the GitHub at {settings.github_url}. "
            "For GitHub Enterprise Server, set REPROBOT_GITHUB_API_URL."
        )
    return found[1], int(found[2])
