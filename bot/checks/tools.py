"""The formatters, linters and type checkers that Reprobot can recognise in a repository."""

from dataclasses import dataclass

_PYTHON = r"\.pyi?$"
_SCRIPT = r"\.([cm]?[jt]sx?|vue|svelte)$"
_NODE = "package.json"


@dataclass(frozen=True)
class Tool:
    name: str
    command: str
    """The shell command. `{files}` stands for the changed files that match `files`."""
    files: str = ""
    """A pattern for the paths that the tool reads. It runs only if one of them has changed."""
    signs: tuple[tuple[str, str], ...] = ()
    """Pairs of patterns, for a path and that file's text. Any match shows the tool is in use."""
    formats: bool = False
    """Whether the tool rewrites files instead of printing problems."""
    exit_codes: tuple[int, ...] | None = (0, 1)
    """The exit codes that mean the tool ran properly. None for a repository's own command."""
    package: str = ""
    """The tool's name on PyPI, if the repository's own set-up may not install it."""
    plugins: str = ""
    """A pattern for the names of the tool's plugins among the repository's requirements."""


HOOKS = r"\.pre-commit-config\.ya?ml"
_INI = r"setup\.cfg|tox\.ini"
_SCRIPTS = rf"{HOOKS}|tox\.ini|noxfile\.py|Makefile|justfile|\.github/workflows/[^/]+|{_NODE}"
_PYPROJECT = r"pyproject\.toml"


def _python(name: str, *signs: tuple[str, str]) -> tuple[tuple[str, str], ...]:
    return ((_PYPROJECT, rf"^\[tool\.{name}[].]"), (HOOKS, rf"id: *{name}\s*$"), *signs)


def _npm(name: str) -> tuple[tuple[str, str], ...]:
    """Return the signs that a package.json script runs the tool. A dependency is not enough."""
    return ((_NODE, rf'(?s)"scripts"\s*:\s*{{.*?": *"([^"\n]*[ ;&])?{name}[ "]'),)


TOOLS = (
    Tool(
        "ruff format",
        "ruff format --force-exclude --no-cache {files}",
        _PYTHON,
        ((_SCRIPTS, r"\bruff[ -]format\b"), (_PYPROJECT, r"ruff format|^\[tool\.ruff\.format]")),
        formats=True,
        package="ruff",
    ),
    Tool("black", "black --quiet {files}", _PYTHON, _python("black"), True, (0,), "black"),
    Tool(
        "isort",
        "isort --quiet --filter-files {files}",
        _PYTHON,
        _python("isort", (r"\.isort\.cfg", ""), (_INI, r"^\[(tool:)?isort]")),
        formats=True,
        package="isort",
    ),
    Tool(
        "ruff",
        "ruff check --no-fix --force-exclude --no-cache --output-format=pylint {files}",
        _PYTHON,
        _python("ruff", (r"\.?ruff\.toml", ""), (HOOKS, r"id: *ruff-check")),
        package="ruff",
    ),
    Tool(
        "flake8",
        "flake8 --format=default .",  # its `exclude` does not apply to files that are named
        _PYTHON,
        _python("flake8", (r"\.flake8", ""), (_INI, r"^\[flake8]")),
        package="flake8",
        plugins=r"flake8-.*|pep8-naming",
    ),
    Tool(
        "pylint",
        "pylint --exit-zero --output-format=text "
        "--msg-template='{path}:{line}: {symbol}: {msg}' {files}",
        _PYTHON,
        _python("pylint", (r"\.?pylintrc", "")),
        exit_codes=(0,),
        package="pylint",
        plugins=r"pylint-.*",
    ),
    Tool(
        "mypy",
        "mypy --no-pretty --no-color-output {files}",
        _PYTHON,
        _python("mypy", (r"\.?mypy\.ini", ""), (_INI, r"^\[mypy]")),
        package="mypy",
        plugins=r"types-.*|.*-stubs",
    ),
    Tool(
        "pyright",
        "PYRIGHT_PYTHON_IGNORE_WARNINGS=1 pyright {files}",  # or it asks PyPI for a newer one
        _PYTHON,
        _python("pyright", (r"pyrightconfig\.json", "")),
        package="pyright",
    ),
    Tool("prettier", "prettier --write {files}", _SCRIPT, _npm("prettier"), True, (0,)),
    Tool("eslint", "eslint --no-color {files}", _SCRIPT, _npm("eslint")),
    Tool("biome", "biome check --reporter=github {files}", _SCRIPT, _npm("biome")),
    Tool("oxlint", "oxlint --format=unix {files}", _SCRIPT, _npm("oxlint")),
    Tool(
        "tsc",
        "tsc --noEmit --pretty false",
        r"\.[cm]?tsx?$",
        ((r"tsconfig\.json", ""),),
        exit_codes=(0, 1, 2),
    ),
    Tool("gofmt", "gofmt -w {files}", r"\.go$", ((r"go\.mod", ""),), True, (0,)),
    # Go 1.19, which Debian 12 ships, exits with 2 when it has findings.
    Tool("go vet", "go vet ./...", r"\.go$", ((r"go\.mod", ""),), exit_codes=(0, 1, 2)),
    Tool(
        "golangci-lint",
        "golangci-lint run --max-same-issues=0 --max-issues-per-linter=0",
        r"\.go$",
        ((r"\.golangci\.\w+", ""),),
    ),
    Tool(
        "rustfmt",
        "cargo fmt --all",
        r"\.rs$",
        ((r"\.?rustfmt\.toml", ""), (_SCRIPTS, r"cargo( \+\S+)? fmt|command: fmt")),
        formats=True,
        exit_codes=(0,),
    ),
    Tool(
        "clippy",
        "cargo clippy --offline --workspace --all-targets --message-format=short",
        r"\.rs$",
        ((r"\.?clippy\.toml", ""), (_SCRIPTS, r"\bclippy\b")),
        exit_codes=(0, 101),
    ),
    Tool(
        "clang-format",
        "clang-format -i {files}",
        r"\.(c|cc|cpp|cxx|h|hh|hpp)$",
        ((r"\.clang-format", ""),),
        formats=True,
        exit_codes=(0,),
        package="clang-format",
    ),
)

SEMGREP_RULES = (".semgrep.yml", ".semgrep.yaml", "semgrep.yml", "semgrep.yaml", ".semgrep")
SEMGREP = Tool(
    "semgrep",
    "semgrep scan --quiet --vim --no-rewrite-rule-ids --metrics=off --disable-version-check",
    package="semgrep",
)
