"""Tests with the real Maven and Surefire. Set-up downloads from Debian's folder of artifacts."""

import pytest

from bot.languages.base.results import NoResult, Selection, TimeLimits
from bot.languages.runners import runners_for
from bot.proof.running.trials import NamedTree, TreeTester
from tests.proof.detected import detected, results_of, statuses
from tests.proof.samples import ids

pytestmark = [pytest.mark.anyio, pytest.mark.runners, pytest.mark.timeout(900)]

DEBIAN = {
    ".mvn/maven.config": "-s\n.mvn/settings.xml\n",
    ".mvn/settings.xml": "<settings><mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf>"
    "<url>file:///usr/share/maven-repo</url></mirror></mirrors></settings>",
    ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
}
PLUGINS = {"resources": "3.3.0", "compiler": "3.10.1", "surefire": "2.22.3"}
BUILD = "<build><plugins>{}</plugins></build>".format(
    "".join(
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        for name, version in PLUGINS.items()
    )
)
JUNIT_4 = ("junit", "junit", "4.x", "test")
JUNIT_5 = ("org.junit.jupiter", "junit-jupiter-engine", "debian", "test")
PARAMS = ("org.junit.jupiter", "junit-jupiter-params", "debian", "test")


def pom(name, *dependencies, more=""):
    listed = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{version}</version><scope>{scope}</scope></dependency>"
        for group, artifact, version, scope in dependencies
    )
    return f"""<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>
    <groupId>sum</groupId><artifactId>{name}</artifactId><version>1</version>{more}
    <properties><maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target></properties>
    <dependencies>{listed}</dependencies>{BUILD}</project>"""


def source(body):
    return f"package sum; public class Sum {{ public static int of(int a, int b) {{ {body} }} }}"


def junit(version, name, body):
    imports = {
        4: "import org.junit.*; import static org.junit.Assert.*;",
        5: "import org.junit.jupiter.api.*; import static org.junit.jupiter.api.Assertions.*;",
    }
    return f"package sum; {imports[version]}\npublic class {name} {{\n{body}\n}}\n"


def checks(name, a, b, total):
    return f"@Test public void {name}() {{ assertEquals({total}, Sum.of({a}, {b})); }}\n"


MAIN, TESTS = "src/main/java/sum/Sum.java", "src/test/java/sum"
SINGLE = DEBIAN | {
    "pom.xml": pom("sum", JUNIT_5, PARAMS),
    MAIN: source("return Math.abs(a) + b;"),
    f"{TESTS}/SumTest.java": junit(5, "SumTest", checks("small", 1, 2, 3)),
}


async def test_a_fix_in_one_module_is_proved_there_and_its_regression_is_caught_in_another(
    tmp_path, run_context
):
    modules = (
        "<packaging>pom</packaging><modules><module>core</module><module>app</module></modules>"
    )
    files = DEBIAN | {
        "pom.xml": pom("all", more=modules),
        "core/pom.xml": pom("core", JUNIT_5),
        f"core/{MAIN}": SINGLE[MAIN],
        f"core/{TESTS}/SumTest.java": SINGLE[f"{TESTS}/SumTest.java"],
        "app/pom.xml": pom("app", JUNIT_4, ("sum", "core", "1", "compile")),
        f"app/{TESTS}/SumTest.java": junit(4, "SumTest", checks("large", 100, 2, 102)),
    }
    bench = await detected(tmp_path, run_context, files)
    test = {f"core/{TESTS}/SignTest.java": junit(5, "SignTest", checks("negative", -1, 2, 1))}

    proof = await bench.prove(test | {f"core/{MAIN}": source("return a + b;")})
    assert (proof.verdict, ids(proof)) == ("proved", [f"core/{TESTS}/SignTest.java::negative"])
    assert "expected: <1> but was: <3>" in proof.reproducers[0].failure
    assert proof.still_passing == 2

    proof = await bench.prove(test | {f"core/{MAIN}": source("return a % 100 + b;")})
    assert proof.regressions == (f"app/{TESTS}/SumTest.java::large",)


async def test_a_hang_and_a_crash_are_named_and_the_other_tests_still_run(tmp_path, run_context):
    hangs = "@Test void spins() { while (true) {} }" + checks("fine", 1, 2, 3)
    files = SINGLE | {
        f"{TESTS}/HangTest.java": junit(5, "HangTest", hangs),
        f"{TESTS}/ExitTest.java": junit(5, "ExitTest", "@Test void exits() { System.exit(0); }"),
    }
    workspace = (await detected(tmp_path, run_context, files)).workspace
    trials = TreeTester(
        workspace, runners_for(workspace.recipe, workspace.redact), TimeLimits(test=4)
    )

    results = await trials.run(NamedTree(workspace.base, "on base"))

    assert statuses(results) == {
        f"{TESTS}/SumTest.java::small": "passed",
        f"{TESTS}/HangTest.java::fine": "passed",
        f"{TESTS}/HangTest.java::spins": "failed",
        f"{TESTS}/ExitTest.java::(whole class)": "failed",
    }
    assert results.tests[f"{TESTS}/HangTest.java::spins"].message == "Timed out after 4 s."


async def test_nothing_from_set_ups_build_outlives_its_source(tmp_path, run_context):
    bench = await detected(tmp_path, run_context, SINGLE)
    nested = junit(5, "OtherTest", f"@Nested class Inner {{ {checks('small', 1, 2, 3)} }}")
    moved = {f"{TESTS}/SumTest.java": None, f"{TESTS}/OtherTest.java": nested}
    other = f"{TESTS}/OtherTest.java::Inner::small"
    assert statuses(await results_of(bench, moved)) == {other: "passed"}
    assert statuses(await results_of(bench, moved, Selection(frozenset({other})))) == {
        other: "passed"
    }

    new = junit(5, "NewTest", "@Test void twice() { Sum.twice(1); }")
    results = await results_of(bench, {f"{TESTS}/NewTest.java": new})
    assert not results.tests
    assert results.hidden_by(f"{TESTS}/NewTest.java::twice").cause == "missing_name"

    assert (await results_of(bench, {MAIN: None})).load_errors

    with pytest.raises(NoResult, match="offline"):
        await results_of(bench, {"pom.xml": pom("sum", JUNIT_5, JUNIT_4)})
