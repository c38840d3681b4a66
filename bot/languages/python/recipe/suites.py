"""Which runner a Python project's tests are written for, and the command that starts it."""

import posixpath
import re
import shlex
from collections import Counter

from bot.config import RunnerName, Suite
from bot.languages.base.detector import Files
from bot.languages.python import LANGUAGE
from bot.languages.python.pytest.settings import OWN_FILES
from bot.languages.python.recipe.project import is_manifest, within

_PYTEST_FILES = ("conftest.py", *OWN_FILES)
_FOUND_BY_PYTEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_FOUND_BY_UNITTEST = re.compile(r"(^|/)test\w*\.py$")


def named_in(command: str | None) -> RunnerName | None:
    return LANGUAGE.runner_in(command or "")


def complete(suite: Suite, files: Files, project: Files, python: str) -> Suite:
    """Fill in a suite's runner and command. `project` has the files of the suite's project."""
    here = within(files, suite.path)
    runner = suite.runner or named_in(suite.command) or _runner(here, project)
    update = {"runner": runner, "command": suite.command}
    if suite.command:
        return suite.model_copy(update=update)
    if runner == "django":
        folder, script = posixpath.split(_django_script(here) or "manage.py")
        update["path"] = posixpath.normpath(posixpath.join(suite.path, folder))
        arguments = f"{script} test --noinput" if script == "manage.py" else script
    else:
        arguments = _discovery(here) if runner == "unittest" else "-m pytest"
    return suite.model_copy(update=update | {"command": f"{python} {arguments}"})


def _runner(here: Files, project: Files) -> RunnerName:
    """Detect the runner. When in doubt choose pytest, which also runs most unittest tests."""
    said = "\n".join(text for path, text in project.items() if is_manifest(path))
    if named_in(said) == "pytest" or any(posixpath.basename(p) in _PYTEST_FILES for p in project):
        return "pytest"
    script = _django_script(here)
    if script and (script != "runtests.py" or "django" in said.lower()):
        return "django"
    is_named = re.search(LANGUAGE.runners["unittest"].command, said)
    is_meant = is_named or not any(map(_FOUND_BY_PYTEST.search, here))
    return "unittest" if is_meant and len(_import_roots(here)) == 1 else "pytest"


def _django_script(files: Files) -> str | None:
    """Find a `manage.py` with most tests below it (so not an example's), or `runtests.py`."""
    tests = list(filter(_FOUND_BY_UNITTEST.search, files))
    scripts = (path for path in files if posixpath.basename(path) == "manage.py")
    for script in sorted(scripts, key=len):
        folder = script.removesuffix("manage.py")
        is_django = any(p.startswith(folder) and "settings" in p for p in files)
        if is_django and 2 * sum(path.startswith(folder) for path in tests) >= len(tests):
            return script
    return "runtests.py" if "runtests.py" in files else None


def _discovery(files: Files) -> str:
    """Return unittest's arguments. Discovery enters only packages, so start in their parent."""
    roots = _import_roots(files)
    start = roots.most_common(1)[0][0] if roots else ""
    return f"-m unittest discover -s {shlex.quote(start)}" if start else "-m unittest discover"


def _import_roots(files: Files) -> Counter[str]:
    roots = Counter[str]()
    for path in filter(_FOUND_BY_UNITTEST.search, files):
        folder = posixpath.dirname(path)
        while folder and f"{folder}/__init__.py" in files:
            folder = posixpath.dirname(folder)
        roots[folder] += 1
    return roots
