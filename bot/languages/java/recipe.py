"""The Maven recipe. Set-up does an empty test run, the only way to download all that tests need."""

import re
import shlex

from bot.config import Config, Suite
from bot.languages.base.detector import (
    Files,
    filled_in,
    run_in,
    tested_projects,
    validate_suite_path,
)
from bot.languages.base.paths import join, upwards
from bot.languages.java import pom
from bot.workspace.recipe import Prebuild, Recipe, expand

SOURCE = r"\.(java|kt|groovy|scala)"
_LINTERS = "checkstyle spotless.check spring-javaformat pmd spotbugs rat license formatter"
OPTIONS = (
    "--batch-mode",
    "-DfailIfNoTests=false",
    "-Dsurefire.failIfNoSpecifiedTests=false",
    "-Dmaven.test.failure.ignore=true",
    "-Dmaven.build.cache.enabled=false",
    *(f"-D{name}.skip=true" for name in _LINTERS.split()),
)
"""Maven options that run every module's tests, and keep style checks from failing the build."""
# Surefire fetches the provider for JUnit or TestNG only once it has found a class to run.
_NO_METHOD = "-Dtest=*#noSuchMethod"
_TEST_SOURCE = re.compile(rf"(^|/)src/test/.*{SOURCE}$")
_OTHER_BUILD = re.compile(r"(build|settings)\.(gradle(\.kts)?|sbt)")
MAIN_OUTPUT = tuple(
    f":(glob)**/target/{each}/**" for each in ("classes", "generated-sources", "maven-status")
)
"""Maven keeps the classes of deleted files, so any change outside the tests deletes these."""
_LINK = "$HOME/.pinned-java"
_WRAPPER = ".mvn/wrapper/maven-wrapper.properties"
_ARTIFACTS = ("dependency", "plugin", "extension", "parent", "path")

is_manifest = pom.is_pom


def weight(files: Files) -> int:
    return 1 + sum(1 for _ in filter(_TEST_SOURCE.search, files)) if "pom.xml" in files else 0


def declared(path: str, text: str) -> set[str]:
    project = pom.parse(text)
    if project is None:
        return set()
    lines = {
        ":".join(pom.value(each, part) for part in ("groupId", "artifactId", "version"))
        for each in project.iter()
        if each.tag in _ARTIFACTS and each.find("artifactId") is not None
    }
    lines |= {pom.value(each, "url") for each in project.iter() if "epository" in each.tag}
    return {pom.expanded(line, project) for line in lines if line}


def detect(files: Files, config: Config) -> Recipe | None:
    given = config.test or [Suite(path=folder) for folder in _projects(files)]
    if not given:
        return None
    suites = [_completed(suite, files) for suite in given]
    has_tests = bool(config.test) or _has_tests(files)
    # Java takes the home folder from the password file, and only $HOME is kept after set-up.
    env = {"MAVEN_OPTS": f"-Duser.home=$HOME {config.env.get('MAVEN_OPTS', '')}".strip()}
    setup = list(map(_download, suites))
    if (version := config.versions.get("java")) and config.setup is None:
        setup.insert(0, _use_version(version))
        # With no JAVA_HOME, Maven takes the first Java on PATH.
        path = expand(
            {"PATH": config.env.get("PATH", "$PATH")}, home="$HOME", path=f"{_LINK}/bin:$PATH"
        )
        env |= path | {"JAVA_HOME": config.env.get("JAVA_HOME", "")}
    build = () if has_tests else (f"{_maven(files, '.')} --batch-mode --offline compile",)
    uses_mvn = any(re.search(r"\bmvn\b", suite.command or "") for suite in suites)
    return Recipe(
        setup=tuple(setup) if config.setup is None else config.setup,
        prebuilds=tuple(_prebuild(each, files) for each in suites) if config.setup is None else (),
        build=build if config.build is None else config.build,
        env={**({} if has_tests else {"REPROBOT_BUILD": "target"}), **config.env, **env},
        suites=tuple(suites) if has_tests else (),
        needs={"javac": "default-jdk-headless"} | ({"mvn": "maven"} if uses_mvn else {}),
    )


def _projects(files: Files) -> list[str]:
    """Return the root or, if no other tool builds that, the outermost projects that have tests."""
    if "pom.xml" in files:
        return ["."]
    if any(map(_OTHER_BUILD.fullmatch, files)):
        return []
    modules = tested_projects(files, re.compile(r"/pom\.xml$"), _TEST_SOURCE.pattern)
    return sorted({[f for f in upwards(m) if join(f, "pom.xml") in files][-1] for m in modules})


def _has_tests(files: Files) -> bool:
    return any(_TEST_SOURCE.search(p) or "<testSourceDirectory>" in files[p] for p in files)


def _completed(suite: Suite, files: Files) -> Suite:
    path = validate_suite_path(files, suite.path)
    command = (suite.command or f"{_maven(files, path)} test").strip()
    return filled_in(suite, "maven", command, path)


def _maven(files: Files, folder: str) -> str:
    """Return the Maven command. The wrapper pins the version, but is often not executable."""
    return "sh mvnw" if all(join(folder, name) in files for name in ("mvnw", _WRAPPER)) else "mvn"


def _use_version(version: str) -> str:
    """Return a command that links `_LINK` to an installed JDK of this major version, if any."""
    major = version.removeprefix("1.").partition(".")[0]
    return (
        f'for jdk in /usr/lib/jvm/*; do if [ -x "$jdk/bin/javac" ] && '
        f"""grep -qsE '^JAVA_VERSION="(1\\.)?{major}[."]' "$jdk/release"; then """
        f'ln -sfn "$jdk" "{_LINK}"; fi; done; javac -version'
    )


def _prebuild(suite: Suite, files: Files) -> Prebuild:
    command = f"{_download(suite)} --offline || true"
    # A coverage tool refuses the classes that it has rewritten already.
    if any("<goal>instrument</goal>" in text for text in files.values()):
        return Prebuild(command)
    return Prebuild(command, MAIN_OUTPUT, (".", ":(glob,exclude)**/src/test/**"))


def _download(suite: Suite) -> str:
    command = f"{suite.command} --no-transfer-progress {shlex.join((*OPTIONS, _NO_METHOD))}"
    return run_in(suite.path, command)
