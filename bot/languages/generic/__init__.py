"""What serves any language: the JUnit XML, TAP and script runners, and general tools."""

from bot.languages.base.language import (
    Language,
    Lazy,
    PackageManager,
    Patterns,
    RunnerEntry,
    TaskRunner,
)

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

LANGUAGE = Language(
    name="Any language",
    patterns=Patterns(
        unindexed=r"(^|/)(_?vendor(ed)?|third[_-]?party|3rdparty|c?extern|__snapshots__)/|^dist/"
        r"|-lock\.(json|yaml)$"
        r"|\.(lock|map|snap|svg|pot?|mo|png|jpe?g|gif|ico|pdf|zip|gz|jar|woff2?|ttf)$",
        tool_settings=r"\.[^/]*|[^/]*\.config(\.\w+)?",
        assertions=r"\bassert\w*",
        launchers=r"(ba|z|da)?sh|source|\.|exec|env|time|timeout|xvfb-run|include|run",
    ),
    package_managers=(
        PackageManager(
            locks=("flake.lock", "MODULE.bazel.lock"),
            settings=(".tool-versions", "mise.toml", ".mise.toml", "MODULE.bazel"),
        ),
    ),
    leftovers=(
        *("coverage.xml", "junit.xml", "nohup.out", ".DS_Store"),
        *("*.bak", "*.orig", "*.rej", "*.swp", "*~"),
    ),
    runners={
        "junit": RunnerEntry(Lazy("generic.runner:JUnit")),
        "tap": RunnerEntry(Lazy("generic.runner:Tap")),
        "script": RunnerEntry(Lazy("generic.runner:Script")),
    },
    hints=(
        (r"([\w/.+-]+\.h): No such file", r"system_packages: [THE DEBIAN PACKAGE THAT HAS \1]"),
        (r"([\w.+-]+): (command )?not found", r"system_packages: [THE DEBIAN PACKAGE THAT HAS \1]"),
        (r"(?i)connection refused|ECONNREFUSED", "services: [{start: COMMAND, ready: COMMAND}]"),
        (
            r"(?i)name resolution|EAI_AGAIN|\bENOTFOUND",
            "network: {allow: [THE HOST THAT TESTS NEED]}",
        ),
    ),
    remedies=((r"find msgfmt|msgfmt: (command )?not found", "system_packages: [gettext]"),),
    build_step=r"(mkdir|touch|cp|ln|chmod)( [\w.+-][\w./+-]*)+$",  # within the clone
    expand=Lazy("generic.makefile:expand"),
    task_runners=(
        TaskRunner("make", MAKEFILES, tests="make test"),
        TaskRunner("just", ("justfile", "Justfile")),
    ),
)
