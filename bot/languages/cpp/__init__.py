"""C, C++ and the languages that are built with them, by CMake or Meson."""

from bot.languages.base.language import (
    Language,
    Lazy,
    Linter,
    PackageManager,
    Patterns,
    RunnerEntry,
)
from bot.languages.cpp.grammar import CPP, C

_NOT_FOUND = (
    r"""(?i)(Could NOT find |file provided by\s+"|ERROR: Dependency ["']|No package '|Package ')"""
)
"""How CMake, Meson and pkg-config start to name a library that is missing."""
_LIBRARIES = {
    "gtest|gmock": "libgtest-dev, libgmock-dev",
    "catch2": "catch2",
    "doctest": "doctest-dev",
    "cmocka": "libcmocka-dev",
    "check": "check",
    "cunit": "libcunit1-dev",
    "zlib": "zlib1g-dev",
    "openssl|libssl|libcrypto": "libssl-dev",
    "pkgconfig": "pkgconf",
}

LANGUAGE = Language(
    name="C",
    title="C and C++",
    suffixes="c h cc cpp cxx hh hpp hxx inl cu m mm f90",
    patterns=Patterns(
        unindexed=r"\.pb\.(cc|h)$",
        c_style=r"\.(c|cc|cpp|cxx|h|hpp)$",
        directives=r"#\s*(include|embed)",
        skips=r"\bGTEST_SKIP\b|\bDISABLED_",
        retries=r"--repeat until-pass",
        assertions=r"\b(EXPECT|ASSERT)_[A-Z]|\b(REQUIRE|CHECK)\(",
    ),
    package_managers=(
        PackageManager(
            manifests=("CMakeLists.txt", "*.cmake"),
            declared=Lazy("cpp.recipe:declared"),
            keys_snapshot=False,  # the recipe lists the downloads, and each tree configures
        ),
        PackageManager(
            locks=("conan.lock",),
            settings=("conanfile.txt", "conanfile.py", "vcpkg*.json", "subprojects/*.wrap"),
        ),
    ),
    recipe=Lazy("cpp.recipe"),
    programs=("cmake", "make", "meson", "cc", "c++"),
    runners={
        "ctest": RunnerEntry(
            Lazy("cpp.runner:CTest"),
            r"(^|[\s;&(])ctest(\s|$)",
            also_runs=("Shell",),
            registers_in=("CMakeLists.txt",),
        ),
        "meson": RunnerEntry(
            Lazy("cpp.meson_runner:Meson"),
            r"\bmeson test\b",
            also_runs=("Shell",),
            registers_in=("meson.build",),
            sets_up_generic=False,
        ),
    },
    test_step=r"ninja( \S+)* test$|cmake --build .* (-t|--target) (test|check)( |$)",
    hints=((r'Dependency "([\w.+-]+)" not found', r"system_packages: [THE DEBIAN PACKAGE OF \1]"),),
    remedies=tuple(
        (rf"{_NOT_FOUND}({names})\b", f"system_packages: [{packages}]")
        for names, packages in _LIBRARIES.items()
    ),
    is_native=True,
    linters=(
        Linter(
            "clang-format",
            "clang-format -i {files}",
            r"\.(c|cc|cpp|cxx|h|hh|hpp)$",
            ((r"\.clang-format", ""),),
            formats=True,
            exit_codes=(0,),
            package="clang-format",
        ),
    ),
    test_signs=r"\b(CTEST_\w+|MESON_TEST_ITERATION|DART_TEST_FROM_DART)\b",
    introspection=r"\bgetenv\b|\bprogram_invocation_\w*name\b|\b__progname\b|/proc/self/|\bNDEBUG\b",
    grammars=(C, CPP),
)
