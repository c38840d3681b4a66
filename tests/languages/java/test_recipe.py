from bot.config import Config, Suite, parse_config
from bot.languages.detect import recipe_for
from bot.languages.java import recipe as java
from tests.recipes.test_candidates import candidates

MODULES = {"pom.xml": "", "core/pom.xml": "", "core/src/test/java/SumTest.java": ""}
WRAPPER = {"mvnw": "", ".mvn/wrapper/maven-wrapper.properties": ""}


def test_all_modules_are_one_suite():
    recipe = recipe_for(MODULES, Config())
    assert recipe.suites == (Suite(runner="maven", command="mvn test"),)
    assert recipe.needs == {"javac": "default-jdk-headless", "mvn": "maven"}


def test_a_project_in_a_folder_is_one_suite_unless_gradle_builds_the_root():
    files = {f"{top}/{path}": "" for top in ("api", "examples/a") for path in MODULES}
    assert candidates(files)[0].recipe.suites == (
        Suite(runner="maven", command="mvn test", path="api"),
    )
    assert java.detect(files | {"settings.gradle": ""}, Config()) is None


def test_a_whole_wrapper_stands_in_for_maven():
    recipe = recipe_for(MODULES | WRAPPER, Config())
    assert recipe.suites[0].command == "sh mvnw test"
    assert recipe.setup[0].startswith("sh mvnw test ")
    assert "mvn" not in recipe.needs
    assert recipe_for(MODULES | {"mvnw": ""}, Config()).suites[0].command == "mvn test"


def test_set_up_downloads_for_the_command_that_the_config_gives():
    config = parse_config(b"env: {MAVEN_OPTS: -Xmx1g}\ntest: {command: mvn -Pci test, path: core}")
    recipe = recipe_for(MODULES, config)
    assert recipe.setup[0].startswith("cd ./core; mvn -Pci test ")
    assert recipe.env["MAVEN_OPTS"] == "-Duser.home=$HOME -Xmx1g"


def test_without_tests_the_project_is_compiled_for_a_script():
    recipe = recipe_for({"pom.xml": "", "src/main/java/Sum.java": ""}, Config())
    assert recipe.suites == (Suite(runner="script"),)
    assert recipe.build == ("mvn --batch-mode --offline compile",)


def test_a_version_in_a_property_is_declared_and_no_entity_is_expanded():
    text = """<!DOCTYPE project [<!ENTITY e "x">]><project><properties><v>2</v></properties>
      <name>&oslash;</name><dependencies><dependency><groupId>&e;</groupId>
      <artifactId>a</artifactId><version>${v}</version></dependency></dependencies></project>"""
    assert java.declared("pom.xml", text) == {"&e;:a:2"}
    assert java.declared("pom.xml", "<project") == set()
