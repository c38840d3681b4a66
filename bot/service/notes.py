"""A repository's notes: conventions that its writers have stated, kept for later runs."""

import hashlib

from bot.domain import Note
from bot.service.context import Context
from bot.store import KeptNote

LONGEST_NOTE = 1_000


async def numbered(context: Context, repository_id: int) -> dict[int, Note]:
    """Return a repository's notes by number, without the forgotten ones."""
    kept = await context.store.notes.find(repository_id=repository_id, forgotten=False)
    return {each.position: each.note for each in kept}


async def keep(context: Context, repository_id: int, note: Note) -> int:
    """Store a note and return its number. A repeat changes nothing, even of a forgotten note."""
    note = note.model_copy(update={"text": context.redact(note.text)[:LONGEST_NOTE]})
    key = hashlib.sha256(f"{repository_id} {note.url} {note.text}".encode()).hexdigest()
    await context.store.notes.add(KeptNote(id=key, repository_id=repository_id, note=note))
    return (await context.store.notes.find(id=key))[0].position


async def forget(context: Context, repository_id: int, number: int) -> bool:
    kept = await context.store.notes.newest(repository_id=repository_id, position=number)
    if kept:
        await context.store.notes.change(kept, forgotten=True)
    return kept is not None
