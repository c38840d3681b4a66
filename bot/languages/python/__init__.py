"""Python, tested by pytest, unittest or Django."""

from bot.languages.base.language import (
    Language,
    Lazy,
    PackageManager,
    Patterns,
    RunnerEntry,
    Scanner,
    TaskRunner,
)
from bot.languages.python.grammar import GRAMMAR
from bot.languages.python.linters import LINTERS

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
            declared=Lazy("python.recipe.declared:declared"),
            audit=Lazy("python.audit:PipAudit"),
        ),
        PackageManager(locks=("pixi.lock",), settings=("environment.y*ml", "pixi.toml")),
    ),
    recipe=Lazy("python.recipe"),
    programs=("python3",),
    leftovers=(
        *("__pycache__/", "*.py[co]", "*.egg-info/", ".eggs/", ".venv/", ".nox/", ".tox/"),
        *(".benchmarks/", ".codspeed/", ".coverage", ".coverage.*", "htmlcov/", ".hypothesis/"),
        *(".mypy_cache/", ".pytest_cache/", ".ruff_cache/"),
    ),
    # Python trusts bytecode whose source has the same size and the same time, to the second.
    bytecode=((".py", "__pycache__", ".*.pyc"),),
    runners={
        "pytest": RunnerEntry(Lazy("python.pytest.runner:Pytest"), r"\bpy\.?test\b"),
        "django": RunnerEntry(
            Lazy("python.unittest.runner:Django"),
            r"\b(manage\.py|django-admin) +test\b|-m +django +test\b",
        ),
        "unittest": RunnerEntry(Lazy("python.unittest.runner:Unittest"), r"-m +unittest\b"),
    },
    test_programs=("pytest", "nose2"),
    task_runners=(
        TaskRunner("tox", ("tox.ini", "tox.toml"), ("pyproject.toml", "tool", "tox")),
        TaskRunner("nox", ("noxfile.py",)),
        TaskRunner("invoke", ("tasks.py",)),
        TaskRunner("hatch", ("hatch.toml",), ("pyproject.toml", "tool", "hatch", "envs")),
        TaskRunner("pdm", table=("pyproject.toml", "tool", "pdm", "scripts")),
        TaskRunner("poe", table=("pyproject.toml", "tool", "poe")),
        TaskRunner("task", table=("pyproject.toml", "tool", "taskipy")),
    ),
    module_files=(".py", "/__main__.py"),
    linters=LINTERS,
    scanners=(Scanner("bandit", ".py", Lazy("python.bandit_scan:scan")),),
    comparers={".py": Lazy("python.syntax:differs")},
    grammars=(GRAMMAR,),
    folder_modules=("__init__",),
    package_markers=("__init__.py",),
)
