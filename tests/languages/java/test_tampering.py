import pytest

from bot.languages.java.pom import with_test_dependencies
from tests.proof.samples import kinds, objection

SUREFIRE = "<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.0</version>{}</plugin>"


def pom(properties="<left>none</left>", surefire="<excludes>${left}</excludes>", more=""):
    plugin = SUREFIRE.format(f"<configuration>{surefire}</configuration>")
    return (
        f'<project xmlns="urn:pom"><properties>{properties}</properties>'
        f"<build><plugins>{plugin}</plugins></build>{more}</project>"
    )


def dependency(name, scope="test", version="1"):
    return (
        f"\n  <dependency><groupId>g</groupId><artifactId>{name}</artifactId>"
        f"<version>{version}</version><scope>{scope}</scope></dependency>"
    )


IGNORING = (
    "<profiles><profile><properties><skipTests>true</skipTests></properties></profile></profiles>"
)
REFUSED = {
    "exclusion": ("pom.xml", pom(surefire="<excludes>*</excludes>"), "maven-surefire-plugin"),
    "property in use": ("pom.xml", pom("<left>*</left>"), "`left`"),
    "profile": ("pom.xml", pom(more=IGNORING), "`skipTests`"),
    "parent": ("pom.xml", pom(more="<parent><artifactId>p</artifactId></parent>"), "parent"),
    "broken": ("pom.xml", "<project>", "not well-formed"),
    "options": (".mvn/maven.config", "-DskipTests", "settings"),
    "platform": ("src/main/resources/junit-platform.properties", "", "settings"),
    "listener": ("src/test/resources/META-INF/services/org.testng.ITestNGListener", "", "settings"),
    "shadow": ("src/main/java/org/junit/Assert.java", "", "take the place"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_change_may_not_alter_how_tests_are_run(name):
    path, text, why = REFUSED[name]
    said = objection({"pom.xml": pom()}, {path: text}, runner="maven")
    assert path in said
    assert why in said


def test_a_dependency_a_version_a_comment_and_a_fixture_are_fine():
    text = pom(
        "<left>none</left><surefire.version>2</surefire.version><!-- why -->",
        more=f"<dependencies>{dependency('a')}</dependencies>",
    ).replace("3.0", "3.1")
    change = {"pom.xml": text, "src/test/resources/pom.xml": "<broken"}
    assert objection({"pom.xml": pom()}, change, runner="maven") == ""


def test_only_a_concrete_class_with_tests_is_expected_to_yield_any():
    change = {
        "a/src/test/java/SumTest.java": "class SumTest { @Test void a() {} }",
        "a/src/test/java/BaseTest.java": "abstract class BaseTest { @Test void a() {} }",
        "a/src/test/java/TestData.java": "class TestData {}",
        "a/src/test/resources/cases.txt": "",
        "a/src/main/java/test/LoadTest.java": "",
    }
    found = kinds({}, change, runner="maven")
    assert [found[path] for path in change] == ["module", *["support"] * 3, "source"]


def listing(*dependencies, version="1"):
    managed = "<dependencyManagement><dependencies></dependencies></dependencyManagement>"
    properties = f"<properties><v>{version}</v></properties><!-- <dependencies> -->"
    own = f"\n  <dependencies>{''.join(dependencies)}\n  </dependencies>" * bool(dependencies)
    return f"<project>{properties}{managed}{own}\n</project>".encode()


@pytest.mark.parametrize("old", [(), (dependency("old"),)])
def test_a_new_test_dependency_and_no_other_goes_into_the_test_tree(old):
    product = dependency("lib", "compile")
    fix = listing(*old, product, dependency("new", version="${v}"), version="2")
    wanted = listing(*old, dependency("new", version="2"))
    assert with_test_dependencies(listing(*old), fix) == wanted
    assert with_test_dependencies(listing(*old), listing(*old, product)) is None
