"""Looking up a name's definitions and uses. This matches words, not types."""

import asyncio
import re
from collections.abc import Mapping

from bot.codemap import kinds
from bot.codemap.index import Index, declaring
from bot.codemap.lookup.sourcefile import SourceFile, full_name, shorten, span, whole_word
from bot.languages.syntax import Definition
from bot.text import listed

FILES_READ = 2_000
FILES_PARSED = 40
MOST_DEFINITIONS = 20
MOST_USES = 50
USES_PER_FILE = 6

_Uses = dict[SourceFile, list[int]]


async def about_name(index: Index, name: str, under: str = "") -> str:
    """Describe the definitions and uses of a name such as `push` or `Stack.push`; "" if none."""
    *owners, last = re.split(r"\.|::|->", name.strip().removesuffix("()"))
    owner = owners[-1] if owners else ""
    if not last:
        return ""
    paths = await asyncio.to_thread(_candidates, index, last, owner, under)
    contents = await index.read(paths[:FILES_READ])
    text = await asyncio.to_thread(_describe, contents, last, owner)
    if len(paths) > FILES_READ:
        text += f"\n[Only {FILES_READ} of {len(paths)} files were read. Give `path` to narrow it.]"
    return text


def _candidates(index: Index, name: str, owner: str, under: str) -> list[str]:
    """Return files that may use the name: the owner's first, then source, tests and prose."""
    declarers = index.counts(map(declaring, (name, owner)))
    with_owner = set(index.containing(owner)) if owner else set()

    def order(path: str) -> tuple[object, ...]:
        return (
            path not in declarers[declaring(owner)],
            kinds.is_non_source(path),
            kinds.is_test(path, index.paths),
            path not in declarers[declaring(name)],
            path not in with_owner,
            path,
        )

    inside = (p for p in index.containing(name) if not under or f"{p}/".startswith(f"{under}/"))
    return sorted(inside, key=order)


def _describe(contents: Mapping[str, bytes], name: str, owner: str) -> str:
    pattern, uses = whole_word(name), {}
    for path, data in contents.items():
        if pattern.search((file := SourceFile(path, data)).text):
            uses[file] = [n for n, line in enumerate(file.lines, 1) if pattern.search(line)]
    if not uses:
        return ""
    examined = sorted(uses, key=lambda file: not _may_define(file, uses[file], name))
    found = [
        (f, d) for f in examined[:FILES_PARSED] for d in f.parsed.definitions if d.name == name
    ]
    for file, definition in found:
        uses[file] = [line for line in uses[file] if line != definition.line]
    owned = [(file, each) for file, each in found if owner and each.parent == owner]
    rows = _definitions(owned or found)
    if len(uses) > FILES_PARSED:
        rows.append(f"[Definitions were sought in the likeliest {FILES_PARSED} files.]")
    return "\n".join([*rows, "", *_uses({f: lines for f, lines in uses.items() if lines})])


def _may_define(file: SourceFile, lines: list[int], name: str) -> bool:
    word = re.escape(name)
    pattern = re.compile(rf"^\s*{word}\b\s*[=:]|(?<!return)(?<!import)[\w>*&)] +[*&]*{word}\b")
    return any(pattern.search(file.lines[line - 1][:300]) for line in lines)


def _definitions(found: list[tuple[SourceFile, Definition]]) -> list[str]:
    if not found:
        return ["No definition was found."]
    found = sorted(found, key=lambda pair: pair[1].kind in ("declaration", "field", "impl"))
    rows = [
        f"{file.path}:{span(each)} {each.heading}" + f"  [in {each.parent}]" * bool(each.depth)
        for file, each in found[:MOST_DEFINITIONS]
    ]
    if len(found) > MOST_DEFINITIONS:
        rows.append(f"[{len(found) - MOST_DEFINITIONS} more. Give `Owner.name`, or `path`.]")
    return ["Defined at:", *rows]


def _uses(uses: _Uses) -> list[str]:
    if not uses:
        return ["Not mentioned elsewhere."]
    total = sum(map(len, uses.values()))
    rows, room, rest = [f"Mentioned on {total} other lines:"], MOST_USES, []
    each = total if total <= MOST_USES else max(USES_PER_FILE, MOST_USES // len(uses))
    for file, lines in uses.items():
        if shown := lines[: min(each, room)]:
            rows += [file.path, *(_use(file, line) for line in shown)]
            if left := lines[len(shown) :]:
                rows.append(f"  also at {listed(list(map(str, left)), 12)}")
            room -= len(shown)
        else:
            rest.append(f"{file.path} ({len(lines)})")
    return [*rows, f"And in: {listed(rest, 30)}"] if rest else rows


def _use(file: SourceFile, line: int) -> str:
    around = file.owners.get(line)
    place = f"  [in {full_name(around)}]" if around and around.line != line else ""
    return f"  {line} {shorten(file.lines[line - 1].strip())}{place}"
