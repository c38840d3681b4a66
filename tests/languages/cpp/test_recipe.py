import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config import Config, Suite, parse_config
from bot.languages.cpp.cmake import commands
from bot.languages.cpp.recipe import declared
from bot.languages.detect import recipe_for
from bot.workspace import NoRecipe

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
