"""What schema version 1 stored opens whole, less the text that it should not have kept.

The fixture is an export by that version of a forum with a deleted, a withdrawn and an erased
question, a record that quotes one of them, a shadow record, and a dead letter that was cut short.
"""

import json
import lzma
from base64 import b64decode
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import LargeBinary, MetaData, create_engine

from askwho.services.core.service import Context
from askwho.services.jobs import backup
from askwho.services.query.why_not import why_not
from askwho.shared.settings import Settings
from askwho.shared.store import dead_letters, migrations
from askwho.shared.store.database import Database
from tests.support.forum import NOON, event, names, question

FIXTURE = Path(__file__).with_name("fixtures") / "v1-deletions.jsonl.xz"


def write_version_1(url):
    """The fixture's rows, in the tables of the first migration."""
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        config, tables = Config(attributes={"connection": connection}), MetaData()
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "1")
        tables.reflect(connection)
        for line in map(json.loads, lzma.decompress(FIXTURE.read_bytes()).splitlines()):
            if isinstance(line, dict):
                table, columns = tables.tables.get(line.get("table")), line.get("columns")
                continue
            row = {
                name: b64decode(value)
                if value and isinstance(table.c[name].type, LargeBinary)
                else value
                for name, value in zip(columns, line, strict=True)
            }
            connection.execute(table.insert(), row)
    engine.dispose()


@pytest.mark.parametrize("kind", ["database", "export"])
def test_version_1_opens_whole_and_loses_only_deleted_text(kind, database_url, embedded):
    if kind == "database":
        write_version_1(database_url)
    else:
        with Database.open(database_url) as database:
            backup.restore(Context(Settings(), database), str(FIXTURE))
    deployment = embedded(database=database_url, model="tags")
    deployment.wait(100)
    stored = deployment.everything_stored()
    assert [word for word in (b"numbat", b"quokka", b"wombat", b"bilby") if word in stored] == [
        b"numbat"
    ]
    reasons = [r["text"] for e in deployment.records("citing")[0]["experts"] for r in e["reasons"]]
    assert {"Answered “Feeding a numbat”", "Has answered questions tagged numbat"} <= set(reasons)
    for question_id, state in (("kept", "delivered"), ("shadowed", "shadow")):
        first = names(deployment.records(question_id)[0])[0]
        assert deployment.read(why_not, "default", question_id, first).waves[0].state == state

    deployment.send(event("user", NOON + 99, user_id="bob", opted_out=True), question("new", NOON))
    assert deployment.read(why_not, "default", "new", "bob").waves[0].verdict == "opted_out"
    assert deployment.read(dead_letters.count) == 1
    deployment.send(event("erase", NOON, user_id="eli"))
    assert deployment.read(dead_letters.count) == 0
