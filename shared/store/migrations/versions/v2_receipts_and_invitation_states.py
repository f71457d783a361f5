"""Times of receipt, events that wait, and a state for each invitation.

This changes the tables. `upgrades.py` then changes their contents, as it does an older export's.
"""

import time

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    # All that is known of the older events' receipt is that it was before now.
    for table, name, kind, default in (
        ("journal", "received_at", sa.Double(), repr(time.time())),
        ("communities", "load_version", sa.BigInteger(), "0"),
        ("routes", "step", sa.Integer(), "0"),
        ("dead_letters", "history", sa.Boolean(), "false"),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=sa.text(default)))
    op.add_column("routes", sa.Column("status", sa.Text()))
    op.add_column("dead_letters", sa.Column("mentions", sa.LargeBinary()))
    _partial_index("routes_paused", "routes", "status = 'paused'", "community", "asked_at")
    op.create_table(
        "active_days",
        sa.Column("community", sa.Text(), primary_key=True),
        sa.Column("day", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("received_at", sa.Double(), nullable=False),
        sa.Column("history", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "early_edits",
        sa.Column("community", sa.Text(), primary_key=True),
        sa.Column("question_id", sa.Text(), primary_key=True),
        sa.Column("updated_at", sa.Double(), primary_key=True),
        sa.Column("user_id", sa.Text()),
        sa.Column("due_at", sa.Double()),
        sa.Column("arrival", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "waiting_events",
        sa.Column("community", sa.Text(), primary_key=True),
        sa.Column("number", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("batch", sa.LargeBinary(), nullable=False),
    )
    _replace_invitations()


def _replace_invitations() -> None:
    """The wave joins the key, since a shadow invitation may be followed by a real one."""
    op.execute("CREATE TABLE old_invitations AS SELECT * FROM invitations")
    op.drop_table("invitations")
    op.create_table(
        "invitations",
        sa.Column("community", sa.Text(), primary_key=True),
        sa.Column("question_id", sa.Text(), primary_key=True),
        sa.Column("user_id", sa.Text(), primary_key=True),
        sa.Column("wave", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text()),
        sa.Column("delivered_at", sa.Double()),
    )
    op.execute(
        "INSERT INTO invitations (community, question_id, user_id, wave, number, at, state) "
        "SELECT community, question_id, user_id, wave, 0, at, "
        "CASE WHEN shadow THEN 'shadow' ELSE 'delivered' END FROM old_invitations"
    )
    op.drop_table("old_invitations")
    op.create_index("invitations_at", "invitations", ["community", "at"])
    _partial_index("invitations_queued", "invitations", "state = 'queued'", "community", "number")


def _partial_index(name: str, table: str, condition: str, *columns: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, list(columns), sqlite_where=where, postgresql_where=where)
