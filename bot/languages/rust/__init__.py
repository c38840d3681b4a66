"""Rust, built and tested by Cargo."""

from bot.languages.base.language import (
    TASK_FILES,
    Language,
    Lazy,
    Linter,
    PackageManager,
    Patterns,
    RunnerEntry,
)
from bot.languages.rust.grammar import GRAMMAR

_FILES = r"\.rs$"

LANGUAGE = Language(
    name="Rust",
    suffixes="rs",
    patterns=Patterns(c_style=_FILES, skips=r"#\[ignore"),
    package_managers=(
        PackageManager(
            manifests=("Cargo.toml",),
            locks=("Cargo.lock",),
            settings=(
                "rust-toolchain",
                "rust-toolchain.toml",
                ".cargo/config",
                ".cargo/config.toml",
            ),
            declared=Lazy("rust.recipe:declared"),
            audit=Lazy("rust.audit:CargoAudit"),
        ),
    ),
    recipe=Lazy("rust.recipe"),
    programs=("cargo", "cc"),
    runners={"cargo": RunnerEntry(Lazy("rust.runner:CargoTest"), r"\bcargo( [+-]\S+)* (test|t)\b")},
    fuller_test_step=r"(?!.*--no-default-features).* --(all-)?features\b",
    test_programs=("nextest",),
    inline_test=rb"#\[(\w+::)?test\b",
    inline_tests_start=b"#[cfg(test)]\nmod ",
    introspection=r"\bthread::current\b|\benv::(args|var|current_exe)|\bBacktrace::|\boption_env!"
    r"|\bdebug_assertions\b",
    equality=("eq",),
    is_native=True,
    linters=(
        Linter(
            "rustfmt",
            "cargo fmt --all",
            _FILES,
            ((r"\.?rustfmt\.toml", ""), (TASK_FILES, r"cargo( \+\S+)? fmt|command: fmt")),
            formats=True,
            exit_codes=(0,),
        ),
        Linter(
            "clippy",
            "cargo clippy --offline --workspace --all-targets --message-format=short",
            _FILES,
            ((r"\.?clippy\.toml", ""), (TASK_FILES, r"\bclippy\b")),
            exit_codes=(0, 101),
        ),
    ),
    grammars=(GRAMMAR,),
    folder_modules=("mod",),
)
