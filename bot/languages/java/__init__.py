"""Java and the other languages of its virtual machine. Of their build tools, Maven has a recipe."""

from bot.languages.base.language import Language, Lazy, PackageManager, Patterns, RunnerEntry
from bot.languages.java.grammar import GRAMMAR

LANGUAGE = Language(
    name="Java",
    suffixes="java kt scala groovy clj cljc",
    patterns=Patterns(
        likely_tests=r"[^/]*[a-z]Tests?\.(java|kt|scala)",
        c_style=r"\.(java|kt)$",
        skips=r"@(Disabled|Ignore)\b",
        retries=r"@RetryingTest\b|rerunFailingTestsCount",
    ),
    package_managers=(
        PackageManager(
            manifests=("pom.xml",),
            settings=(".mvn/*.xml", ".mvn/maven.config", "maven-wrapper.properties"),
            declared=Lazy("java.recipe:declared"),
        ),
        PackageManager(
            manifests=("build.gradle", "build.gradle.kts", "build.sbt", "project.clj", "deps.edn"),
            locks=("*gradle.lockfile",),
            settings=("*.gradle", "*.gradle.kts", "*.versions.toml", "gradle*.properties", "*.sbt"),
        ),
    ),
    recipe=Lazy("java.recipe"),
    programs=("javac", "mvn"),
    runners={"maven": RunnerEntry(Lazy("java.runner:Maven"), r"\bmvnw?\b")},
    test_programs=("gradle", "gradlew", "mvn", "mvnw", "sbt"),
    test_signs=r'"(org\.junit|junit\.|org\.testng|surefire\.)',
    introspection=r"\bgetStackTrace\b|\bStackWalker\b|\bSystem\.get(Property|env)\b|\.forName\b"
    r"|\bdesiredAssertionStatus\b",
    equality=("equals",),
    grammars=(GRAMMAR,),
)
