"""Putting one version's test code into another version of a Rust file."""

from collections.abc import Collection, Iterator, Mapping

from bot.languages.base.trees import Tree
from bot.languages.rust.items import Item, ItemScope
from bot.languages.rust.modules import declared
from bot.languages.rust.syntax import NO_ITEMS, Edit, edited, parse, test_part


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
