"""What every language in the registry must satisfy, and that no other package names one."""

import ast
import dataclasses
import inspect
import re
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

import pytest

from bot.config import Config, RunnerName, Suite
from bot.languages import LANGUAGES, RUNNERS, collect, joined
from bot.languages.base.detector import Detector
from bot.languages.base.language import Lazy, Patterns
from bot.languages.base.runner import Runner
from bot.languages.file_kinds import dependency_file, language_of
from bot.languages.syntax import grammar_of, matches, tree
from bot.redaction import Redactor

ROOT = Path(__file__).parents[2]
FOLDERS = {
    path.parent.name
    for path in ROOT.glob("bot/languages/*/__init__.py")
    if path.parent.name not in ("base", "changed")
}
SUPPORTED = [each for each in LANGUAGES.values() if each.recipe]

every_language = pytest.mark.parametrize("language", LANGUAGES.values(), ids=LANGUAGES)
every_supported = pytest.mark.parametrize("language", SUPPORTED, ids=lambda each: each.name)


def read(path):
    return (ROOT / path).read_text()


def lazy_names(value):
    if isinstance(value, Lazy):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from lazy_names(vars(value))
    elif isinstance(value, Mapping | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from lazy_names(each)


def assert_implements(thing, protocol):
    """Lazy names hide this from the type checker."""
    for name, method in vars(protocol).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            wanted = list(inspect.signature(method).parameters)[1:]
            assert list(inspect.signature(getattr(thing, name)).parameters) == wanted, name


def test_every_folder_is_in_the_registry():
    facts = [sys.modules[f"bot.languages.{folder}"].LANGUAGE for folder in FOLDERS]
    assert [each.name for each in facts if LANGUAGES.get(each.name) is not each] == []


def test_the_runners_are_those_that_the_config_allows():
    assert sorted(collect(lambda each: each.runners)) == sorted(get_args(RunnerName))
    assert {name for each in RUNNERS.values() for name in each.also_runs} <= LANGUAGES.keys()


@pytest.mark.parametrize(
    "fact",
    [
        lambda each: each.suffixes.split(),
        lambda each: each.interpreters,
        lambda each: each.test_programs,
        lambda each: [linter.name for linter in each.linters],
        lambda each: [task.program for task in each.task_runners],
        lambda each: [suffix for grammar in each.grammars for suffix in grammar.suffixes],
    ],
)
def test_no_two_languages_claim_one_name(fact):
    assert [name for name, times in Counter(collect(fact)).items() if times > 1] == []


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Patterns)])
def test_no_joined_pattern_matches_everything(name):
    assert not re.search(joined(lambda each: getattr(each, name)), "")


@every_language
def test_every_lazy_name_loads(language):
    assert all(each.load() for each in lazy_names(language))


@every_language
def test_its_files_are_recognised_and_no_pattern_is_shadowed(language):
    assert {language_of(f"a.{each}") for each in language.suffixes.split()} <= {language.name}
    for each in language.package_managers:
        roles = {"manifest": each.manifests, "lock": each.locks, "settings": each.settings}
        for role, globs in roles.items():
            for glob in globs:
                found = dependency_file(f"a/{glob.replace('*', 'x')}")
                assert found == (language.name, each, role), glob


@pytest.mark.parametrize("name", RUNNERS)
def test_each_adapter_is_a_runner(name):
    assert_implements(RUNNERS[name].adapter.load()(Suite(runner=name), {}, Redactor()), Runner)


@every_supported
def test_its_recipe_reads_its_manifest_and_claims_no_empty_repository(language):
    detector = language.recipe.load()
    assert_implements(detector, Detector)
    assert detector.is_manifest(language.package_managers[0].manifests[0])
    assert (detector.weight({}), detector.detect({}, Config())) == (0, None)
    assert language.runners
    assert all(re.compile(each.command).pattern for each in language.runners.values())


@every_supported
def test_its_grammars_are_dependencies_and_their_queries_compile(language):
    dependencies = tomllib.loads(read("pyproject.toml"))["project"]["dependencies"]
    packages = {re.match(r"[\w-]+", each)[0].replace("-", "_") for each in dependencies}
    for grammar in language.grammars:
        assert grammar.parser.partition(":")[0] in packages
        assert all(grammar_of(f"a{suffix}") is grammar for suffix in grammar.suffixes)
        assert list(matches(grammar, tree(grammar, b""))) == []


@every_supported
def test_each_audit_can_list_what_is_installed(language, tmp_path):
    for manager in (each for each in language.package_managers if each.audit):
        auditor, saved = manager.audit.load()("installer"), tmp_path / "saved.json"
        lister = Path(inspect.getfile(type(auditor))).with_name("installed.py")
        guest = ROOT / "bot/languages/base/audit_guest.py"
        subprocess.run([sys.executable, "-I", guest, saved, lister, tmp_path, "true"], check=True)
        assert '"installed": []' in saved.read_text()
        assert manager.declared


@every_supported
def test_the_template_tries_its_programs(language):
    checks = read("deploy/e2b.Dockerfile").partition("env -i")[2]
    assert language.programs
    assert set(language.programs) <= {
        command.split()[0] for command in re.split(r"[;\\]\s*", checks) if command.strip()
    }


@every_language
def test_the_docs_name_its_runners_and_tools(language):
    runners, checks = read("docs/runners.md"), read("docs/checks.md")
    assert [name for name in language.runners if f"`{name}`" not in runners] == []
    tools = (each.name.split()[0] for each in (*language.linters, *language.scanners))
    assert [name for name in tools if name not in checks] == []


def test_the_registry_and_the_parser_import_nothing_heavy():
    script = (
        "import sys; before = set(sys.modules); "
        "import bot.languages.syntax, bot.languages.rust.syntax; "
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    others = {name for name in loaded if name.partition(".")[0] not in sys.stdlib_module_names}
    allowed = ("bot.languages", "tree_sitter.")
    assert {name for name in others if not name.startswith(allowed)} == {
        "bot",
        "bot.text",
        "tree_sitter",
    }


def words_of_languages():
    """Return a regex for the names of the supported languages, their tools and their files."""
    words = set()
    for each in SUPPORTED:
        manager = each.package_managers[0]
        words |= {each.name, *each.runners, *each.programs, *each.test_programs}
        words |= {
            *manager.manifests,
            *manager.locks,
            *(name.rstrip("/") for name in each.leftovers),
        }
        words |= {tool.name for tool in (*each.linters, *each.scanners)}
        words |= {f".{suffix}" for suffix in each.suffixes.split()}
    words -= {"C", "go", "make", "unittest"}  # also words, a general tool, and a name for tests
    words -= {"python3"}  # runs our own scripts in the sandbox
    names = "|".join(map(re.escape, words))
    return re.compile(rf"(?<![\w.-])(?:{names})(?![\w-])|bot\.languages\.(?:{'|'.join(FOLDERS)})\b")


def code_of(path):
    """Return a script without comments, or a module's imports and strings without docstrings."""
    if path.suffix == ".sh":
        return re.sub(r"(?m)^\s*#.*", "", path.read_text())
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    imports = (
        f"{n.module}.{a.name}" for n in nodes if isinstance(n, ast.ImportFrom) for a in n.names
    )
    return "\n".join([*map(str, strings), *imports])


@pytest.mark.parametrize("package", ["workspace", "proof", "checks", "codemap", "doctor"])
def test_the_general_packages_name_no_language(package):
    pattern, folder = words_of_languages(), ROOT / "bot" / package
    files = [*folder.rglob("*.py"), *folder.rglob("*.sh")]
    found = {(path.name, word) for path in files for word in pattern.findall(code_of(path))}
    assert files
    assert found <= {("sandbox.py", "Python")}  # the doctor says that our scripts can run
