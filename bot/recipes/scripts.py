"""Reading the repository's own shell scripts, where CI calls them. Nothing is run."""

import posixpath
import re
import shlex

from bot.languages.base.detector import Files
from bot.languages.base.steps import Step

SCRIPT = re.compile(
    r"(?=.*(test|install|setup|bootstrap|dep|check|lint|cover|\bci))"
    r"(([^/]+/){0,3}[^/]+\.(ba)?sh|(scripts?|bin|\.?ci)/[^/.]+)"
)
"""The paths that are worth reading: a repository may have thousands of other scripts."""
_OTHER_INTERPRETER = re.compile(r"#!(?!.*\b(ba|da|z)?sh\b)")
_ARGUMENTS = re.compile(r'"?\$(?:[@*]|\{[@*]\})"?')
_OWN_FOLDER = re.compile(r'\$\(dirname "?\$\{?(0|BASH_SOURCE(\[0])?)\}?"?\)')


def expand(files: Files, step: Step) -> list[Step] | None:
    """Return the commands of the script that the step calls. None for any other step."""
    words = list(step.words)
    if step.program in ("bash", "sh"):
        del words[0]
        while words and words[0].startswith("-"):
            del words[0]
    elif "/" not in words[0]:
        return None
    path = step.path(words[0]) if words else ""
    if not (SCRIPT.fullmatch(path) and path in files) or _OTHER_INTERPRETER.match(files[path]):
        return None
    text = _ARGUMENTS.sub(lambda _: shlex.join(words[1:]), files[path])
    text = _OWN_FOLDER.sub(lambda _: f"$GITHUB_WORKSPACE/{posixpath.dirname(path)}", text)
    return step.script(text, path)
