"""Upgrading the database schema, safely even if several processes try at once."""

from sqlalchemy import Connection, Engine, inspect, text

from bot.errors import UsageError

REVISION = "4"
"""The newest revision in migrations/versions. It lets most starts skip importing Alembic."""
_LOCK = 0x7265_7072_6F62_6F74


def upgrade(engine: Engine) -> None:
    with engine.connect() as connection:
        if _revision(connection) == REVISION:
            return
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _LOCK})
        _migrate(connection)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "bot.store:migrations")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if (found := _revision(connection)) and found not in known:
        raise UsageError(
            f"The database has schema {found}, from a newer Reprobot than this one. Upgrade this "
            "one, or restore a backup from before the upgrade."
        )
    command.upgrade(config, "head")
