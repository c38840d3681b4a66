import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config import Config, Suite, parse_config
from bot.languages.cpp.cmake import commands
from bot.languages.cpp.recipe import declared
from bot.languages.detect import recipe_for
from bot.recipes.amendments import for_failure
from bot.workspace import NoRecipe
from tests.recipes.test_candidates import candidates
from tests.recipes.test_declared import CI, declared_in, workflow

TESTED = "project(sum)\nenable_testing()\nadd_test(a a)\n"


def command(files):
    [suite] = recipe_for(files, Config()).suites
    assert suite.runner == "ctest"
    return suite.command


@pytest.mark.parametrize(
    ("option", "is_on"),
    [
        *((name, True) for name in ("BUILD_TESTS", "SUM_TEST", "X_BuildTests", "ENABLE_SUM_TEST")),
        *((name, False) for name in ("SUM_CUDA_TEST", "DISABLE_TESTS", "NO_BUILD_TESTS")),
    ],
)
def test_the_option_for_ordinary_tests_is_turned_on(option, is_on):
    lists = f'{TESTED}option({option} "Why" OFF)'
    assert (f"-D{option}=ON" in command({"CMakeLists.txt": lists})) == is_on


@pytest.mark.parametrize(
    ("condition", "options"),
    [
        ("if(IS_TOP AND WANT_TESTSUITE)", ["WANT_TESTSUITE"]),
        ("if(${PROJECT_NAME}_SELFTEST OR FUZZ_TESTS)", ["sum_SELFTEST"]),
        ("if(NOT SKIP_TESTS)", []),
        ("if(GTest_FOUND AND HAVE_CPPUTEST)", []),
        ("if(SKIP_TESTS)\nelse()", []),
        ("if(CUDA_TESTS)\nendif()\nif(UNIX)", []),
    ],
)
def test_without_a_usual_option_the_guard_of_the_tests_folder_is_turned_on(condition, options):
    lists = f"{TESTED}{condition}\nadd_subdirectory(tests)\nendif()"
    assert re.findall(r"-D(\w+)=ON", command({"CMakeLists.txt": lists})) == options


@pytest.mark.parametrize(
    ("name", "text", "runner"),
    [("CMakeLists.txt", TESTED, "ctest"), ("meson.build", "test('a', a)", "meson")],
)
def test_a_project_in_a_folder_is_found(name, text, runner):
    own = {name: text, f"core/{name}": text, "core/sum.c": "", "core/tests/sum_test.c": ""}
    files = {f"{top}/{path}": own[path] for top in ("lib", "third_party/z") for path in own}
    [suite] = candidates(files)[0].recipe.suites
    assert (suite.runner, suite.path) == (runner, "lib")


@pytest.mark.parametrize("step", ["ninja -C out test", "cmake --build out --target check"])
def test_a_job_that_tests_through_a_build_target_gives_its_packages(step):
    declared = declared_in({CI: workflow("sudo apt-get install -y libz-dev", step)})
    assert declared.values["system_packages"] == ("libz-dev",)


@pytest.mark.parametrize(
    ("cause", "package"),
    [
        ("Could NOT find GTest (missing: GTEST_LIBRARY)", "libgtest-dev"),
        ('Could not find a package configuration file provided by\n  "Catch2" with', "catch2"),
        ('meson.build:2:0: ERROR: Dependency "cmocka" not found', "libcmocka-dev"),
    ],
)
def test_a_missing_test_framework_is_installed(cause, package):
    assert for_failure(cause).values["system_packages"][0] == package


def test_ctest_looks_where_testing_is_enabled_and_a_tracked_build_folder_is_left_alone():
    files = {"CMakeLists.txt": "project(sum)", "qa/CMakeLists.txt": TESTED, "BUILD": ""}
    assert "ctest --test-dir cmake-build/qa " in command(files)


def test_without_tests_the_project_is_built_for_a_script():
    files = {"CMakeLists.txt": "project(sum)\n# add_test(a a)", "sum.cpp": ""}
    recipe = recipe_for(files, Config())
    assert recipe.suites == (Suite(runner="script"),)
    assert recipe.build[-1].startswith("cmake --build build")
    assert recipe.needs["c++"] == "g++"
    with pytest.raises(NoRecipe):
        recipe_for(files | {"tests/a.cpp": ""}, Config())


def test_what_the_config_gives_is_kept():
    config = parse_config(b"build: make out\ntest: {command: cd out && ctest}")
    recipe = recipe_for({"CMakeLists.txt": TESTED}, config)
    assert (recipe.setup, recipe.build) == ((), ("make out",))
    assert recipe.suites == (Suite(runner="ctest", command="cd out && ctest"),)


def test_the_cache_depends_on_what_cmake_reads_but_not_on_a_plain_list_of_tests():
    files = {
        "CMakeLists.txt": TESTED + "try_compile(OK ${OUT} ${HERE}/probe.c)\nadd_library(a a.c)",
        "tests/CMakeLists.txt": "add_test(b b)",
        "tests/slow/CMakeLists.txt": 'option(SLOW "Why" OFF)',
        **dict.fromkeys(["cmake/probe.c", "a.c"], ""),
    }
    [prebuild] = recipe_for(files, Config()).prebuilds
    assert prebuild.outputs == (":(literal)build/CMakeCache.txt",)
    assert prebuild.inputs[3:] == ("*probe.c", ":(literal,exclude)tests/CMakeLists.txt")


def test_another_download_needs_another_set_up():
    one, two = (f"{TESTED}FetchContent_Declare(z\n  GIT_TAG v{n})" for n in (1, 2))
    assert declared("CMakeLists.txt", two) == {"fetchcontent_declare(z GIT_TAG v2)"}
    recipes = [recipe_for({"CMakeLists.txt": text}, Config()) for text in (one, two)]
    assert recipes[0].tools != recipes[1].tools


@given(st.text('ab ()"#[]=\\\n'))
def test_any_text_is_read_and_none_of_it_is_lost(text):
    assert "".join(each.text for each in commands(text)) == text
