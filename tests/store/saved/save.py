"""Kill this version in the middle of a conversation, and keep its database for later versions.

    python -m tests.store.saved.save NAME

Add one when what is stored changes. Never make an old one again: it stands for users' data.
"""

import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.store.saved import scene
from tests.world import open_world


def save(name):
    sql = Path(__file__).with_name(f"{name}.sql")
    if sql.exists():
        raise SystemExit(f"{sql.name} exists, and has to stay as it is. Choose another name.")
    never = threading.Event()
    with TemporaryDirectory() as folder, open_world(Path(folder), **scene.SETTINGS) as world:
        world.then(*scene.BEFORE_THE_KILL, scene.LAST_REPLY.after(never))
        issue = scene.labelled_issue(world.github)
        world.until(lambda: len(world.claude.requests) > len(scene.BEFORE_THE_KILL))
        world.until(lambda: issue.comments)
        world.service.process.kill()
        world.service.process.wait()
        never.set()
        with closing(sqlite3.connect(world.data / "reprobot.db")) as database:
            dump = "".join(f"{statement}\n" for statement in database.iterdump())
        # The deliveries name the stand-in's port, which will be someone else's by then.
        sql.write_text(dump.replace(world.github.url, "https://github.invalid"))
        sql.with_suffix(".comment").write_text(issue.comments[0].body)


if __name__ == "__main__":
    (given,) = sys.argv[1:]
    save(given)
