"""Detecting changes that tamper with how Maven selects and reports tests."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from bot.languages.base.trees import Diff
from bot.languages.java import pom

_SETTINGS = re.compile(
    r"(^|/)(\.mvn/|junit-platform\.properties$|testng[^/]*\.xml$|SpockConfig\.groovy$"
    r"|META-INF/services/org\.(junit|testng|apache\.maven|spockframework)\.)"
)
_FRAMEWORK = re.compile(
    r"(?:^|/)src/\w+/\w+/(org/(?:junit|testng|opentest4j|hamcrest|assertj|apache/maven/surefire)"
    r"|junit)/"
)
_DATA = re.compile(r"(^|/)src/")
_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin")
_PROPERTY = re.compile(
    r"skip(Tests|ITs)?|argLine|test|groups|excludedGroups|enableAssertions|jvm|parallel"
    r"|(maven\.test|surefire|failsafe|junit\.(jupiter|platform))\.(?!.*[Vv]ersion$).*"
)
_LAYOUT = ("testSourceDirectory", "testOutputDirectory", "testResources", "extensions")


def tampering_in(diff: Diff) -> Iterator[str]:
    own = {found[1] for path in diff.base.entries if (found := _FRAMEWORK.search(path))}
    for path in diff.paths:
        if _SETTINGS.search(path):
            yield f"{path}: Maven or the test framework takes its settings from this file"
        elif (found := _FRAMEWORK.search(path)) and found[1] not in own:
            yield f"{path}: would take the place of a class of the test framework"
        elif pom.is_pom(path) and path in diff.fix and not _DATA.search(path):
            yield from (f"{path}: {each}" for each in _in_pom(diff, path))


def _in_pom(diff: Diff, path: str) -> Iterator[str]:
    before, after = (pom.parse(tree.text(path)) for tree in (diff.base, diff.fix))
    if after is None:
        yield "is not well-formed XML"
    # A new module's settings concern only its own tests, which no other tree can run.
    elif before is not None:
        old, new = _settings(before), _settings(after)
        yield from (f"{name} changed" for name in old | new if old.get(name) != new.get(name))


def _settings(project: Element) -> dict[str, list[str]]:
    """Return a POM's test settings by display name. A profile's include its activation rule."""
    found = {"the parent": [pom.value(project, "parent/artifactId")]}
    used = "".join(text for plugin in _plugins(project) for text in _flatten(plugin))
    for scope in (project, *project.findall("profiles/profile")):
        when = [text for each in scope.findall("activation") for text in _flatten(each)]
        for name, texts in _in_scope(scope, used):
            if texts:
                found.setdefault(name, []).extend([*texts, *when])
    return found


def _in_scope(scope: Element, used: str) -> Iterator[tuple[str, list[str]]]:
    for each in scope.findall("properties/*"):
        if _PROPERTY.fullmatch(each.tag) or f"${{{each.tag}}}" in used:
            yield f"the property `{each.tag}`", [*_flatten(each)]
    for build in scope.findall("build"):
        yield from ((f"`{each.tag}`", [*_flatten(each)]) for each in build if each.tag in _LAYOUT)
        for plugin in _plugins(build):
            yield f"the configuration of {pom.value(plugin, 'artifactId')}", [*_flatten(plugin)]
        for tag in ("testIncludes", "testExcludes"):
            yield from ((f"`{tag}`", [*_flatten(each)]) for each in build.iter(tag))


def _plugins(holder: Element) -> Iterator[Element]:
    return (each for each in holder.iter("plugin") if pom.value(each, "artifactId") in _PLUGINS)


def _flatten(element: Element) -> Iterator[str]:
    """Flatten an element to strings, ignoring layout, comments and version numbers."""
    own_name = element.find("artifactId")
    for each in element.iter():
        if each.tag not in ("plugin", "groupId", "version") and each is not own_name:
            yield f"{each.tag} {each.attrib} {(each.text or '').strip()}"
