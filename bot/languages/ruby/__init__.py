"""Ruby, with Bundler, RSpec, minitest and test-unit."""

from bot.languages.base.language import (
    Language,
    Lazy,
    Linter,
    PackageManager,
    Patterns,
    RunnerEntry,
    TaskRunner,
)
from bot.languages.ruby.grammar import GRAMMAR

_FILES = r"\.(rb|rake)$"
# The bundle has the project's own version and plugins, if it has the linter at all.
_LINT = (
    "$(bundle exec {0} -V >/dev/null 2>&1 && echo bundle exec) {0} --format emacs --force-exclusion"
)
_RAKE = r"(bundle exec )?((\./)?bin/)?(rake|rails)"
_PREPARES = r"(compile|generate|racc|db:(create|setup|prepare|migrate|schema:load|test:prepare))"


def _runner(adapter: str, command: str) -> RunnerEntry:
    return RunnerEntry(Lazy(f"ruby.runner:{adapter}"), command, sets_up_generic=False)


LANGUAGE = Language(
    name="Ruby",
    suffixes="rb rake",
    interpreters=("ruby",),
    patterns=Patterns(
        frameworks="rspec|minitest",
        missing_names=r"(?:undefined (?:local variable or )?method|unknown keyword:"
        r"|uninitialized constant) [`':]?(?:\w+::)*(\w++)(?!\S* for nil)",
        source_readers=r"\.source_location\b",
        tool_settings=r"[^/]*\.rake(\.\w+)?",
        skips=r"(?m:^\s*(skip|pending|omit(_if|_unless)?|pend|x(it|describe|context|specify))"
        r"(\s*$| +['\"]|\(['\"]))",
        launchers=r"bundle|ruby",
        extension_builds=r"\.extensions\s*(=|<<)",
    ),
    package_managers=(
        PackageManager(
            manifests=("Gemfile", "gems.rb", "*.gemspec"),
            locks=("Gemfile.lock", "gems.locked"),
            settings=("*.gemfile", ".bundle/config", ".ruby-version"),
        ),
    ),
    recipe=Lazy("ruby.recipe"),
    programs=("ruby", "bundle"),
    leftovers=(".rspec_status", ".byebug_history"),
    runners={
        "rspec": _runner("RSpec", r"(^|[\s/])rspec(\s|$)"),
        "minitest": _runner("TestClasses", r"\brails test(\s|$)"),
        "test-unit": _runner("TestClasses", r"(^|[\s/])test-unit(\s|$)"),
    },
    test_step=rf"{_RAKE}($|( {_PREPARES})* (test|spec|ci|default)(:(all|units?))?( |$))",
    build_step=rf"{_RAKE}( {_PREPARES})+$",
    hints=(
        (
            r"Your Ruby version is|requires Ruby version",
            "setup: [INSTALL THAT RUBY, bundle install]",
        ),
        (r"cannot load such file -- ", "test: {command: bundle exec rake test}"),
    ),
    test_programs=("rspec", "rails"),
    task_runners=(TaskRunner("rake", ("Rakefile", "rakefile", "Rakefile.rb", "rakefile.rb")),),
    linters=(
        Linter(
            "rubocop",
            f"{_LINT.format('rubocop')} {{files}}",
            _FILES,
            ((r"\.rubocop\.yml", ""),),
            by_hand="bundle exec rubocop {files}",
        ),
        Linter(
            "standardrb",
            f"{_LINT.format('standardrb')} {{files}}",
            _FILES,
            ((r"\.standard\.yml", ""),),
            by_hand="bundle exec standardrb {files}",
        ),
    ),
    test_signs=r"\benv\.test\?",
    introspection=r"\bcaller(_locations)?\b|\$(0|PROGRAM_NAME|LOADED_FEATURES)\b|\b(ARGV|ENV)\b",
    grammars=(GRAMMAR,),
)
