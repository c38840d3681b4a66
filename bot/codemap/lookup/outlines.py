"""Looking up a file's outline, its imports and its importers."""

import asyncio
import posixpath
from collections.abc import Collection, Mapping

from bot.codemap import kinds
from bot.codemap.index import Index
from bot.codemap.lookup.sourcefile import SourceFile, span, whole_word
from bot.languages.base.grammar import FileIndex
from bot.languages.syntax import Definition, grammar_of, resolve_import
from bot.text import listed

LONGEST_OUTLINE = 12_000
MOST_LISTED = 30
FILES_READ = 3_000
FILES_PARSED = 150
_STANDS_FOR_FOLDER = (*kinds.FOLDER_MODULES, "lib", "main")


async def about_file(index: Index, path: str, data: bytes) -> str:
    """Describe a file's outline, imports and importers. The file need not be indexed."""
    name = _imported_as(path)
    suspects = await asyncio.to_thread(_possible_importers, index, path, name)
    contents = await index.read(suspects[:FILES_READ])
    paths = frozenset([*index.paths, path])
    file = SourceFile(path, data)
    return await asyncio.to_thread(_describe, file, contents, paths, len(suspects) > FILES_READ)


def _describe(
    file: SourceFile, contents: Mapping[str, bytes], paths: Collection[str], partial: bool
) -> str:
    rows = [f"{file.path} ({len(file.lines)} lines)", *_outline(file)]
    if not grammar_of(file.path):
        return "\n".join([*rows, "[No parser for this language: the outline is a guess.]"])
    files = FileIndex(paths)
    if imported := _imports_of(file, files):
        rows += ["", f"Imports: {listed(imported, MOST_LISTED)}"]
    others = [SourceFile(path, data) for path, data in contents.items()]
    likely = [other for other in others if _may_import(other, file.path)]
    importers = [o.path for o in likely[:FILES_PARSED] if file.path in _imports_of(o, files)]
    tests = [path for path in importers if kinds.is_test(path, paths)]
    code = [path for path in importers if path not in tests]
    rows += ["", f"Imported by: {listed(code, MOST_LISTED) or 'no source file that was found'}"]
    if tests:
        rows.append(f"Imported by tests: {listed(tests, MOST_LISTED)}")
    if partial or len(likely) > FILES_PARSED:
        rows.append(f"[Only the nearest {FILES_PARSED} possible importers were examined.]")
    return "\n".join(rows)


def _outline(file: SourceFile) -> list[str]:
    """Return the most detailed outline that fits: signatures, names, or only outer names."""
    everything = [each for each in file.parsed.definitions if not each.local]
    main = [each for each in everything if each.kind != "field"]

    def row(each: Definition, text: str) -> str:
        return f"{'  ' * min(each.depth, 8)}{span(each)} {text}"

    for rows, remark in (
        ([row(d, d.heading) for d in everything], []),
        ([row(d, d.heading) for d in main], ["[Fields are left out.]"]),
        ([row(d, d.name) for d in main], ["[Only names fit. Give `name` for a signature.]"]),
        ([row(d, d.name) for d in main if d.depth < 2], ["[Only the outer names fit.]"]),
        ([row(d, d.name) for d in main if not d.depth], ["[Only the outer names fit.]"]),
    ):
        if len("\n".join(rows)) <= LONGEST_OUTLINE:
            return rows + remark if rows else ["No definitions were found."]
    kept = "\n".join(rows)[:LONGEST_OUTLINE].split("\n")[:-1]
    return [*kept, f"[{len(rows) - len(kept)} more do not fit.]"]


def _imports_of(file: SourceFile, files: FileIndex) -> list[str]:
    found = (resolve_import(file.path, spec, files) for spec in file.parsed.imports)
    return sorted({path for each in found for path in each})


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _imported_as(path: str) -> str:
    """Return the word that an import of this file must contain, unless it is as short as `..`."""
    grammar = grammar_of(path)
    if (grammar and grammar.imports_folders) or _stem(path) in _STANDS_FOR_FOLDER:
        return posixpath.basename(posixpath.dirname(path).removesuffix("/src"))
    return _stem(path)


def _possible_importers(index: Index, path: str, name: str) -> list[str]:
    """Return the files that might import this one, nearest first."""
    folder = posixpath.dirname(path)
    found = {*index.containing(name), *(p for p in index.paths if p.startswith(folder))}
    return sorted(
        (other for other in found if other != path and grammar_of(other)),
        key=lambda other: (-len(posixpath.commonpath([path, other])), other),
    )


def _may_import(other: SourceFile, path: str) -> bool:
    """Check cheaply whether `other` may import `path`. Parsing every candidate is too slow."""
    folder, name = posixpath.dirname(path), _imported_as(path)
    grammar = grammar_of(path)
    needs_no_name = _stem(path) in _STANDS_FOR_FOLDER or (grammar and grammar.imports_unnamed)
    if needs_no_name and other.path.startswith(folder):
        return True
    if name not in other.text:
        return False
    pattern = whole_word(name)
    naming = (number for number, line in enumerate(other.lines, 1) if pattern.search(line))
    return any(map(other.seems_to_import, naming))
