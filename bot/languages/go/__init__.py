"""Go, with its modules and `go test`."""

from bot.languages.base.language import (
    Language,
    Lazy,
    Linter,
    PackageManager,
    Patterns,
    RunnerEntry,
)
from bot.languages.go.grammar import GRAMMAR

_FILES = r"\.go$"
_MODULE = ((r"go\.mod", ""),)

LANGUAGE = Language(
    name="Go",
    suffixes="go",
    patterns=Patterns(
        unindexed=r"\.pb\.go$|(^|/)go\.sum$",
        c_style=_FILES,
        directives=r"//go:embed",
        skips=r"\bt\.Skip(f|Now)?\(",
        assertions=r"\bt\.(Error|Fatal)f?\(|\brequire\.[A-Z]",
    ),
    package_managers=(
        PackageManager(
            manifests=("go.mod", "go.work"),
            locks=("go.sum", "go.work.sum"),
            settings=(".go-version",),
            declared=Lazy("go.recipe:declared"),
        ),
    ),
    recipe=Lazy("go.recipe"),
    hints=(
        (
            r"is not in (GOROOT|std)|module requires Go|invalid go version",
            "versions: {go: THE VERSION IN go.mod}  # only Go 1.21+ can fetch another",
        ),
    ),
    programs=("go",),
    runners={"go": RunnerEntry(Lazy("go.runner:GoTest"), r"\bgo (-C \S+ )?test\b")},
    test_programs=("gotestsum", "go-junit-report"),
    test_signs=r'\btesting\.Testing\(|Lookup\(\s*"test\.',
    introspection=r"\bos\.(Args|Executable|Getenv|LookupEnv)\b|\b(runtime|debug)\.(Caller|Stack)",
    unquoted_paths=r"//go:embed",
    linters=(
        Linter("gofmt", "gofmt -w {files}", _FILES, _MODULE, formats=True, exit_codes=(0,)),
        # Go 1.19, which Debian 12 ships, exits with 2 when it has findings.
        Linter("go vet", "go vet ./...", _FILES, _MODULE, exit_codes=(0, 1, 2)),
        Linter(
            "golangci-lint",
            "golangci-lint run --max-same-issues=0 --max-issues-per-linter=0",
            _FILES,
            ((r"\.golangci\.\w+", ""),),
        ),
    ),
    grammars=(GRAMMAR,),
)
