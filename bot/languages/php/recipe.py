"""The Composer recipe."""

import posixpath
import re
import shlex
from importlib.resources import files as package_files

from bot.config import Config, Suite
from bot.languages.base.detector import (
    Files,
    filled_in,
    run_in,
    tested_projects,
    validate_suite_path,
)
from bot.languages.base.manifests import load_json, table
from bot.languages.base.paths import join
from bot.workspace.recipe import Recipe

MANIFEST = "composer.json"
# A `Test` folder below the top is a namespace of the product, with classes for its users.
TEST_FOLDERS = r"(Test|(.*/)?(tests?|Tests))/"
MODULES = rf"^(?!(.*/)?(vendor|_files|[Ff]ixtures?)/){TEST_FOLDERS}.*(Test\.php|\.phpt)$"
SETTINGS = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")

_PROJECT = re.compile(r"(^|/)composer\.json$")
_INSTALLER = "tools/install_packages.sh"
_ENV = {
    "COMPOSER_ALLOW_SUPERUSER": "1",
    "COMPOSER_PROCESS_TIMEOUT": "0",  # or Composer stops a script after five minutes
    "PHP_INI_SCAN_DIR": ":$HOME/tools/php",  # the empty entry keeps PHP's own folder
}
# Without a php.ini, PHP ends a suite at 128 MB.
_INI = {"tools/php/memory.ini": "memory_limit = -1\n"}


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) == MANIFEST


def weight(files: Files) -> int:
    # Capped, so that a repository with tests in an earlier language keeps that as its main one.
    return 2 if _projects(files) else 0


def detect(files: Files, config: Config) -> Recipe | None:
    given = config.test or [Suite(path=folder) for folder in _projects(files)]
    if not given:
        return None
    suites = tuple(_completed(suite, files) for suite in given)
    paths = dict.fromkeys(suite.path for suite in suites)
    folders = [each for each in paths if join(each, MANIFEST) in files and config.setup is None]
    setup = tuple(run_in(each, f'bash "$HOME/{_INSTALLER}"') for each in folders)
    # Symfony's wrapper downloads PHPUnit when it first runs, and tests have no network.
    wrappers = ((s.path, re.search(r"\S*simple-phpunit", s.command or "")) for s in suites)
    setup += tuple(run_in(folder, f"{found[0]} install") for folder, found in wrappers if found)
    # Each tree may have other classes for the class map, or other rules for loading them.
    build = tuple(run_in(each, "composer dump-autoload --no-scripts --dev") for each in folders)
    installer = package_files(__package__).joinpath("install_packages.sh").read_text()
    return Recipe(
        setup=setup if config.setup is None else config.setup,
        build=build if config.build is None else config.build,
        env=_ENV | config.env,
        suites=suites,
        tools=_INI | ({_INSTALLER: installer} if folders else {}),
        needs={"php": "php-cli"} | ({"composer": "composer"} if folders else {}),
    )


def _projects(files: Files) -> list[str]:
    """Return the outermost projects with PHPUnit's tests. Pest's look alike, but need Pest."""
    found = tested_projects(files, _PROJECT, MODULES)
    outermost = ["."] if "." in found else found
    return [each for each in outermost if '"pestphp/pest"' not in files[join(each, MANIFEST)]]


def _completed(suite: Suite, files: Files) -> Suite:
    folder = validate_suite_path(files, suite.path)
    return filled_in(suite, "phpunit", suite.command or _command(files, folder), folder)


def _command(files: Files, folder: str) -> str:
    manifest = load_json(files.get(join(folder, MANIFEST), ""))
    config, packages = table(manifest, "config"), table(manifest, "require-dev")
    programs = config.get("bin-dir") or f"{config.get('vendor-dir', 'vendor')}/bin"
    is_bridged = "symfony/phpunit-bridge" in packages and "phpunit/phpunit" not in packages
    words = [f"{programs}/{'simple-' * is_bridged}phpunit" if manifest is not None else "phpunit"]
    if not any(join(folder, name) in files for name in SETTINGS):
        tops = ("tests", "test", "Tests", "src")
        used = (top for top in tops if any(p.startswith(f"{join(folder, top)}/") for p in files))
        top = next(used, ".")
        inside = (join(top, name) for name in SETTINGS if join(folder, top, name) in files)
        words += next((["-c", path] for path in inside), [top])
    return shlex.join(words)
