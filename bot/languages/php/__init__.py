"""PHP, with Composer and PHPUnit."""

from bot.languages.base.language import (
    Language,
    Lazy,
    Linter,
    PackageManager,
    Patterns,
    RunnerEntry,
)
from bot.languages.php.grammar import GRAMMAR

LANGUAGE = Language(
    name="PHP",
    suffixes="php phpt",
    interpreters=("php",),
    patterns=Patterns(
        frameworks="phpunit",
        missing_names=r"Call to undefined (?:function|method) (?:\S*(?:\\|::))?(\w+)"
        r'|Class "(?:\S*\\)?(\w+)" not found|Unknown named parameter \$(\w+)',
        test_files=r"\.phpt$",
        likely_tests=r"[^/]*[a-z]Tests?\.php",
        skips=r"\bmarkTest(Skipped|Incomplete)\(",
        launchers=r"php",
    ),
    package_managers=(PackageManager(("composer.json",), ("composer.lock",)),),
    recipe=Lazy("php.recipe"),
    programs=("php", "composer"),
    leftovers=(".phpunit.result.cache", ".phpunit.cache/"),
    runners={
        "phpunit": RunnerEntry(
            Lazy("php.runner:PHPUnit"),
            r"(^|bin/|^php .*|[;&] *)(simple-)?phpunit(\.phar)?(\s|$)",
            sets_up_generic=False,
        )
    },
    test_step=r"composer( run(-script)?)? (tests?|phpunit|unit)(:unit)?$",
    hints=(
        (r"requires (?:PHP extension )?ext-(\w+)", r"setup: [INSTALL php-\1, composer install]"),
    ),
    test_programs=("phpunit", "pest"),
    linters=(
        Linter(
            "phpcs",
            "PATH=vendor/bin:$PATH phpcs -q --report=emacs {files}",
            r"\.php$",
            ((r"\.?phpcs\.xml(\.dist)?", ""),),
            exit_codes=(0, 1, 2),
        ),
    ),
    introspection=r"\bdebug_backtrace\b|\$(argv|_SERVER|_ENV)\b|\bgetenv\b",
    grammars=(GRAMMAR,),
)
