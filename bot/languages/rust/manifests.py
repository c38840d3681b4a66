"""The parts of a Cargo.toml that belong to the tests, and those that say how tests are run."""

import re
from collections.abc import Iterator
from typing import Any

from bot.languages.base.manifests import Table, load_toml, table

_HEADER = re.compile(
    rb"^(?=[ \t]*\[\[?[^\n=\[\]]*(?:'[^'\n]*'[^\n=\[\]]*)?\]\]?[ \t]*(?:#|\r?$))", re.M
)
_FOR_TESTS = re.compile(rb"\s*\[(\[\s*test\s*\]|(target\..*\.)?dev[-_]dependencies\b)")
_DEPENDENCIES = re.compile(rb"\s*\[(workspace\.|target\..*\.)?dependencies\b")
_TARGET_SETTINGS = ("test", "doctest", "harness", "required-features")
_PROFILE_SETTINGS = ("debug-assertions", "overflow-checks", "panic", "opt-level")


def load(data: bytes) -> Table:
    return load_toml(data.decode("utf-8-sig", errors="replace"))


def targets(manifest: Table, kind: str) -> list[Table]:
    found = manifest.get(kind)
    return [table(each) for each in (found if isinstance(found, list) else [found]) if table(each)]


def with_tests_of(host: bytes, donor: bytes, *, with_new_dependencies: bool = False) -> bytes:
    """Return the host manifest with the donor's `[[test]]` and `[dev-dependencies]`.

    `with_new_dependencies` copies added dependencies too, since a test that uses a crate which only
    the fix adds would otherwise fail to compile.
    """
    ours, theirs = _HEADER.split(host), _HEADER.split(donor)
    kept = [section for section in ours if not _FOR_TESTS.match(section)]
    given = [section for section in theirs if _FOR_TESTS.match(section)]
    for section in filter(_DEPENDENCIES.match, theirs) if with_new_dependencies else ():
        heading = section.split(b"]")[0] + b"]"
        own = next((each for each in kept if each.startswith(heading)), b"")
        if _only_adds(load(own), load(section)):
            kept = [section if each is own else each for each in kept] if own else [*kept, section]
    grafted = b"".join(each.rstrip() + b"\n\n" for each in (*kept, *given) if each.strip())
    grafted = grafted.rstrip() + b"\n"
    meaning = load(grafted)
    if not meaning or meaning == load(host):
        return host
    return donor if meaning == load(donor) else grafted


def differs_only_in_tests(base: bytes, fix: bytes) -> bool:
    return load(base) != load(fix) and with_tests_of(base, fix) == fix


def _only_adds(before: Table, after: Table) -> bool:
    """Check whether a section only adds dependencies, none of them optional or by path.

    An optional one needs the feature that names it.
    """
    old, new = dict(_dependencies(before)), dict(_dependencies(after))
    added = [value for name, value in new.items() if name not in old]
    is_kept = all(new.get(name) == value for name, value in old.items())
    return (
        is_kept and bool(added) and not any(table(a).keys() & {"optional", "path"} for a in added)
    )


def _dependencies(section: Table) -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        yield from table(value).items() if key == "dependencies" else _dependencies(table(value))


def changed_settings(before: Table, after: Table) -> list[str]:
    """Return the changed test settings. A new target is exempt: it has no old tests to hide."""
    old, new = dict(_settings(before)), dict(_settings(after))
    new_tests = tuple(f"test.{name}." for name in _test_names(after) - _test_names(before))
    changed = (key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
    return sorted(key for key in changed if not key.startswith(new_tests))


def _test_names(manifest: Table) -> set[str]:
    return {str(each.get("name")) for each in targets(manifest, "test")}


def _settings(manifest: Table) -> Iterator[tuple[str, Any]]:
    yield "package.autotests", table(manifest, "package").get("autotests")
    yield "workspace.default-members", table(manifest, "workspace").get("default-members")
    for target in targets(manifest, "lib"):
        yield from ((f"lib.{key}", target.get(key)) for key in _TARGET_SETTINGS)
    for target in targets(manifest, "test"):
        name = target.get("name")
        yield from ((f"test.{name}.{key}", target.get(key)) for key in _TARGET_SETTINGS)
    for name in ("dev", "test"):
        profile = table(manifest, "profile", name)
        overrides = {f".package.{k}": table(v) for k, v in table(profile, "package").items()}
        for where, values in ({"": profile} | overrides).items():
            yield from ((f"profile.{name}{where}.{k}", values.get(k)) for k in _PROFILE_SETTINGS)
