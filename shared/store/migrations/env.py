"""Runs the migrations inside the transaction that `Database` has opened."""

from alembic import context

if __name__ == "env_py":  # the name under which Alembic runs this file
    context.configure(connection=context.config.attributes["connection"])
    context.run_migrations()
