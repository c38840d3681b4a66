"""Python, tested by pytest, unittest or Django."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from bot.languages.base.language import (
    HOOK_FILES,
    TASK_FILES,
    Language,
    Lazy,
    Linter,
    PackageManager,
    Patterns,
    RunnerEntry,
    Scanner,
    TaskRunner,
)
from bot.languages.python.grammar import GRAMMAR

_FILES = r"\.pyi?$"
_INI = r"setup\.cfg|tox\.ini"
_PYPROJECT = r"pyproject\.toml"


def _signs(name: str, *more: tuple[str, str]) -> tuple[tuple[str, str], ...]:
    return ((_PYPROJECT, rf"^\[tool\.{name}[].]"), (HOOK_FILES, rf"id: *{name}\s*$"), *more)


def _scope_type_checker(tool: Linter, files: Mapping[str, str]) -> Linter:
    """Limit a type checker to its configured files, or else skip tests, which are seldom typed."""
    header = rf"^\[(?:tool\.)?{tool.name}]\s*$((?:\n(?!\[).*)*)"
    settings = "\n".join(s for text in files.values() for s in re.findall(header, text, re.M))
    if re.search(r"^(files|packages|modules|include) *=", settings, re.MULTILINE):
        return replace(tool, command=tool.command.removesuffix(" {files}"))
    return replace(tool, files=rf"^(?!(.*/)?(tests?/|test_|conftest\.py)).*{tool.files}")


def _adapt_mypy(tool: Linter, files: Mapping[str, str]) -> Linter:
    """Hide the project's packages from mypy if its pre-commit hook installs none of them."""
    hooks = "\n".join(text for path, text in files.items() if re.fullmatch(HOOK_FILES, path))
    hook = re.search(r"mirrors-mypy\b(.*?)(?=- repo:|\Z)", hooks, re.DOTALL)
    if hook and "additional_dependencies" not in hook[1]:
        options = "mypy --no-site-packages --ignore-missing-imports"
        tool = replace(tool, command=tool.command.replace("mypy", options, 1))
    return _scope_type_checker(tool, files)


def _django_settings(paths: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the remedy for Django's lack of settings: the module most likely meant for tests."""
    for name in (r"settings[/_]test\w*|tests?_settings", r"tests?\w*/settings", "settings"):
        pattern = re.compile(rf"(?:src/)?((?:\w+/)*(?:{name}))\.py", re.ASCII)
        if modules := sorted((found[1] for p in paths if (found := pattern.fullmatch(p))), key=len):
            line = f"env: {{DJANGO_SETTINGS_MODULE: {modules[0].replace('/', '.')}}}"
            yield "but settings are not configured", line
            return


_LINTERS = (
    Linter(
        "ruff format",
        "ruff format --force-exclude --no-cache {files}",
        _FILES,
        ((TASK_FILES, r"\bruff[ -]format\b"), (_PYPROJECT, r"ruff format|^\[tool\.ruff\.format]")),
        formats=True,
        package="ruff",
        by_hand="ruff format --force-exclude {files}",
    ),
    Linter(
        "black",
        "black --quiet {files}",
        _FILES,
        _signs("black"),
        formats=True,
        exit_codes=(0,),
        package="black",
    ),
    Linter(
        "isort",
        "isort --quiet --filter-files {files}",
        _FILES,
        _signs("isort", (r"\.isort\.cfg", ""), (_INI, r"^\[(tool:)?isort]")),
        formats=True,
        package="isort",
    ),
    Linter(
        "ruff",
        "ruff check --no-fix --force-exclude --no-cache --output-format=pylint {files}",
        _FILES,
        _signs("ruff", (r"\.?ruff\.toml", ""), (HOOK_FILES, r"id: *ruff-check")),
        package="ruff",
        by_hand="ruff check --no-fix --force-exclude {files}",
    ),
    Linter(
        "flake8",
        "flake8 --format=default .",  # its `exclude` does not apply to files that are named
        _FILES,
        _signs("flake8", (r"\.flake8", ""), (_INI, r"^\[flake8]")),
        package="flake8",
        plugins=r"flake8-.*|pep8-naming",
        follows_ci=True,
    ),
    Linter(
        "pylint",
        "pylint --exit-zero --output-format=text "
        "--msg-template='{path}:{line}: {symbol}: {msg}' {files}",
        _FILES,
        _signs("pylint", (r"\.?pylintrc", "")),
        exit_codes=(0,),
        package="pylint",
        plugins=r"pylint-.*",
        by_hand="pylint {files}",
    ),
    Linter(
        "mypy",
        "mypy --no-pretty --no-color-output {files}",
        _FILES,
        _signs("mypy", (r"\.?mypy\.ini", ""), (_INI, r"^\[mypy]")),
        package="mypy",
        plugins=r"types-.*|.*-stubs",
        follows_ci=True,
        adapt=_adapt_mypy,
    ),
    Linter(
        "pyright",
        "PYRIGHT_PYTHON_IGNORE_WARNINGS=1 pyright {files}",  # or it asks PyPI for a newer one
        _FILES,
        _signs("pyright", (r"pyrightconfig\.json", "")),
        package="pyright",
        follows_ci=True,
        adapt=_scope_type_checker,
    ),
)


LANGUAGE = Language(
    name="Python",
    suffixes="py pyi pyx pxd",
    interpreters=("python",),
    patterns=Patterns(
        likely_tests=r"conftest\.py",
        unindexed=r"(^|/)(site-packages|\.venv|__pycache__)/|_pb2(_grpc)?\.pyi?$",
        tool_settings=r"(?i:noxfile|conftest)\.\w+",
        type_stubs=r"\.pyi$",
        skips=r"\bmark\.(skip|skipif|xfail)\b|\bpytest\.(skip|xfail|importorskip)\b"
        r"|\b(skipTest|expectedFailure)\b|@(unittest\.)?skip(If|Unless)?\b",
        retries=r"\bmark\.flaky\b|@(flaky|retry)\b|\breruns\b",
        assertions=r"\.raises\(",
        frameworks="pytest|unittest",
        missing_names=r"(?:(?<!'NoneType' object )has no attribute|not have the attribute"
        r"|import name|module named|unexpected keyword argument|\bhasattr\(.*,) '(?:\w+\.)*(\w+)'"
        r"|'(\w+)' is not defined|(\w+)\(\) takes .* positional arguments? but",
        source_readers=r"\bgetsource\w*\(|\.__code__\b|\bdis\.\w+\("
        r"|\.__file__\)+\.(read|open)|open\([\w.]+\.__file__",
        launchers=r"python[\d.]*|uv|poetry|pipenv|pdm|hatch|coverage",
        extension_builds=r"ext[_-]modules|cffi_modules|cythonize|maturin|scikit.build|mesonpy"
        r"|setuptools.rust",
    ),
    package_managers=(
        PackageManager(
            manifests=(
                *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "Pipfile"),
                *("*requirements*.txt", "*requirements*.in", "*constraints*.txt"),
                *("*constraints*.in", "*requirements*/*.txt", "*requirements*/*/*.txt"),
                "*requirements*/*.in",
            ),
            locks=(
                *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"),
                *("pylock.toml", "pylock.*.toml"),
            ),
            settings=("uv.toml", "poetry.toml", "pdm.toml", "pip.conf", ".python-version"),
            declared=Lazy("python.manifests:declared"),
            audit=Lazy("python.audit:PipAudit"),
        ),
        PackageManager(locks=("pixi.lock",), settings=("environment.y*ml", "pixi.toml")),
    ),
    recipe=Lazy("python.recipe"),
    expand=Lazy("python.steps.tasks:expand"),
    installs=Lazy("python.steps.installs:installs"),
    test_step=r"python \S*(run_?tests|tests?/\w+)\.py\b",
    build_step=r"(python \S*manage\.py|django-admin) (compilemessages|collectstatic|compress)\b"
    r"|pybabel compile|python setup\.py (build_ext|compile_catalog)",
    resolve_before="UV_EXCLUDE_NEWER",
    # 3.N comes out in the autumn of 2011 + N, and packages take months to follow.
    usual_version=lambda day: ("python", f"3.{max(day.year - 2013 + (day.month > 6), 8)}"),
    hints=(
        (r"No module named '(\w+)", r"python_packages: [\1]  # or the package that has it"),
        (r"DJANGO_SETTINGS_MODULE", "env: {DJANGO_SETTINGS_MODULE: YOUR.SETTINGS}"),
    ),
    remedies=(
        (
            r"(?i)(?:requires?|satisfy)\W+(?:a different\s+)?Python[^>\n]*>= ?(3\.[0-9]{1,2})",
            r"versions: {python: \1}",
        ),
        (r"No module named '(pkg_resources|distutils)'", "python_packages: [setuptools<81]"),
        (r"No module named '(imp|asyncore|cgi|imghdr|pipes|crypt)'", "versions: {python: 3.11}"),
        (r"pg_config executable not found|libpq-fe\.h", "system_packages: [libpq-dev]"),
        (r"no pq wrapper available", "system_packages: [libpq5]"),
        (r"MYSQLCLIENT_CFLAGS|mysql_config", "system_packages: [default-libmysqlclient-dev]"),
        (r"(lber|ldap|sasl)\.h: No such", "system_packages: [libldap-dev, libsasl2-dev]"),
        (r"failed to find libmagic", "system_packages: [libmagic1]"),
    ),
    remedies_for=_django_settings,
    programs=("python3",),
    leftovers=(
        *("__pycache__/", "*.py[co]", "*.egg-info/", ".eggs/", ".venv/", ".nox/", ".tox/"),
        *(".benchmarks/", ".codspeed/", ".coverage", ".coverage.*", "htmlcov/", ".hypothesis/"),
        *(".mypy_cache/", ".pytest_cache/", ".ruff_cache/"),
    ),
    # Python trusts bytecode whose source has the same size and the same time, to the second.
    bytecode=((".py", "__pycache__", ".*.pyc"),),
    runners={
        "pytest": RunnerEntry(Lazy("python.runner:Pytest"), r"\bpy\.?test\b"),
        "django": RunnerEntry(
            Lazy("python.runner:Django"),
            r"\b(manage\.py|django-admin) +test\b|-m +django +test\b",
        ),
        "unittest": RunnerEntry(Lazy("python.runner:Unittest"), r"-m +unittest\b"),
    },
    test_programs=("pytest", "nose2"),
    task_runners=(
        TaskRunner("tox", ("tox.ini", "tox.toml"), ("pyproject.toml", "tool", "tox"), "tox"),
        TaskRunner("nox", ("noxfile.py",), tests="nox"),
        TaskRunner("invoke", ("tasks.py",)),
        TaskRunner(
            "hatch", ("hatch.toml",), ("pyproject.toml", "tool", "hatch", "envs"), "hatch test"
        ),
        TaskRunner("pdm", table=("pyproject.toml", "tool", "pdm", "scripts")),
        TaskRunner("poe", table=("pyproject.toml", "tool", "poe")),
        TaskRunner("task", table=("pyproject.toml", "tool", "taskipy")),
    ),
    module_files=(".py", "/__main__.py"),
    test_signs=r"\bPYTEST_(CURRENT_TEST|VERSION|XDIST\w*)\b|_called_from_test"
    r"""|["'](_?pytest|unittest)["'] +(not +)?in .*\bmodules\b""",
    introspection=r"\bsys\.(modules|argv|orig_argv|_getframe)\b|\b(extract|format|walk)_stack\b"
    r"|\binspect\.(stack|currentframe|getouterframes)\b|\b__main__\.|\bos\.(environ|getenv)\b"
    r"|\b__debug__\b|\bfrom (sys|inspect) import .*\b(modules|argv|_getframe|stack)\b",
    equality=("__eq__", "__ne__", "__contains__"),
    linters=_LINTERS,
    scanners=(Scanner("bandit", ".py", Lazy("python.bandit_scan:scan")),),
    comparers={".py": Lazy("python.syntax:differs")},
    grammars=(GRAMMAR,),
    folder_modules=("__init__",),
    package_markers=("__init__.py",),
)
