"""Putting one version's tests into another version of a Rust file or a Cargo.toml."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from bot.languages.base.manifests import Table, load_toml, table
from bot.languages.base.trees import Tree
from bot.languages.rust.modules import declared
from bot.languages.rust.syntax import NO_ITEMS, Edit, Item, ItemScope, edited, parse, test_part

_HEADER = re.compile(
    rb"^(?=[ \t]*\[\[?[^\n=\[\]]*(?:'[^'\n]*'[^\n=\[\]]*)?\]\]?[ \t]*(?:#|\r?$))", re.M
)
_FOR_TESTS = re.compile(rb"\s*\[(\[\s*test\s*\]|(target\..*\.)?dev[-_]dependencies\b)")
_DEPENDENCIES = re.compile(rb"\s*\[(workspace\.|target\..*\.)?dependencies\b")


def transplant(
    host: Tree, donor: Tree, paths: Collection[str], *, with_new_modules: bool
) -> Mapping[str, bytes]:
    """Copy the donor's test code into the host's source files, and return those that change.

    With `with_new_modules`, a module that only the donor has comes too, as its tests alone.
    """
    grafted: dict[str, bytes] = {}

    def graft(path: str) -> bool:
        if path in grafted:
            return True
        ours, theirs = host.data(path), donor.data(path)
        children = declared(path, theirs, donor.entries) if with_new_modules else ()
        new = [c for c in children if not c.is_test and c.file in paths and c.file not in host]
        grafted[path] = ours  # stops the recursion for modules that declare each other
        wanted = {child.item for child in new if graft(child.file)}
        if wanted or test_part(ours) != test_part(theirs):
            grafting = _Grafting(theirs, wanted, with_new_modules)
            grafted[path] = edited(ours, grafting.edits(parse(ours), parse(theirs)))
        if grafted[path] == ours:
            del grafted[path]
        return path in grafted

    for path in paths:
        if path in host and path in donor:
            graft(path)
    return grafted


class _Grafting:
    def __init__(self, donor: bytes, wanted: Collection[Item], with_new_modules: bool) -> None:
        self._donor = donor
        self._wanted = wanted
        self._with_new_modules = with_new_modules

    def edits(self, ours: ItemScope, theirs: ItemScope) -> Iterator[Edit]:
        """Yield edits that swap in the donor's tests, in order: a macro must precede its use."""
        yield from ((item.lead, item.end, b"") for item in ours.items if item.is_test)
        by_key = {item.key: item for item in ours.items}
        place, paired = ours.start, set()
        for item in theirs.items:
            own = by_key.get(item.key)
            place = max(place, own.end) if own else place
            if own and not own.is_test:
                # An item that is test code on one side only is a change to the product.
                if own.inside and item.inside:
                    paired.add(own)
                    yield from self.edits(own.inside, item.inside)
            elif text := self._text(item):
                yield place, place, text if text[:1].isspace() or not place else b"\n" + text
        for own in ours.items:
            if own.inside and not own.is_test and own not in paired:
                yield from self.edits(own.inside, NO_ITEMS)

    def _text(self, item: Item) -> bytes:
        if item.is_test or item in self._wanted:
            text = self._donor[item.lead : item.end]
            return text if item.lead else text + b"\n"
        if not (self._with_new_modules and item.module and item.inside):
            return b""
        inner = edited(b"", self.edits(NO_ITEMS, item.inside))
        return b"\n\nmod %s {%s\n}" % (item.module.encode(), inner) if inner else b""


def load_manifest(data: bytes) -> Table:
    return load_toml(data.decode("utf-8-sig", errors="replace"))


def transplant_manifest(host: bytes, donor: bytes, *, with_new_dependencies: bool = False) -> bytes:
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
        if _only_adds(load_manifest(own), load_manifest(section)):
            kept = [section if each is own else each for each in kept] if own else [*kept, section]
    grafted = b"".join(each.rstrip() + b"\n\n" for each in (*kept, *given) if each.strip())
    grafted = grafted.rstrip() + b"\n"
    meaning = load_manifest(grafted)
    if not meaning or meaning == load_manifest(host):
        return host
    return donor if meaning == load_manifest(donor) else grafted


def differs_only_in_tests(base: bytes, fix: bytes) -> bool:
    return load_manifest(base) != load_manifest(fix) and transplant_manifest(base, fix) == fix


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
