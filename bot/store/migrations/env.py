"""Run by Alembic, inside the transaction that bot.store.schema has begun."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
