"""One contract for both databases."""

import lzma
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from askwho import AskwhoError, Recommender
from askwho.services.core.service import Context
from askwho.services.jobs import backup
from askwho.services.query import records
from askwho.shared.settings import Settings
from askwho.shared.store import (
    communities,
    dead_letters,
    invitations,
    journal,
    people,
    schema,
    snapshots,
)
from askwho.shared.store.database import Database
from askwho.shared.store.leases import FencedError, Lease
from askwho.shared.store.notes import Notes
from tests.support.forum import HOUR, NOON, answer, question

FIXTURES = Path(__file__).with_name("fixtures")


def test_the_migrations_give_the_schema_and_one_key(database_url):
    databases = [Database.open(database_url) for _ in range(2)]
    assert databases[0].key == databases[1].key
    with databases[0] as database, databases[1], database.read() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.VERSION
        assert compare_metadata(context, schema.metadata) == []


def test_a_database_from_a_newer_release_is_refused(database_url):
    with Database.open(database_url) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(AskwhoError, match="version 999, from a newer askwho"):
        Database.open(database_url)


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (file := tmp_path / "notes.txt").write_text("precious " * 100)
    with pytest.raises(AskwhoError, match="not a database"):
        Database.open(str(file))
    assert file.read_text() == "precious " * 100


def test_a_password_stays_out_of_the_error(postgres):
    url = postgres.new_database().replace("askwho@", "askwho:hush@") + "-missing?password=hush"
    with pytest.raises(AskwhoError, match="does not exist") as error:
        Database.open(url)
    assert "hush" not in str(error.value)


def test_a_worker_that_was_taken_over_cannot_write(database_url):
    with Database.open(database_url) as database:
        old = Lease.take(database, "c", "scorer")
        old.published_through = 5
        with database.write() as connection:
            old.hold(connection)
        assert Lease.take(database, "c", "scorer").published_through == 5

        def write():
            with database.write() as connection:
                communities.register(connection, "c", 10)
                old.hold(connection)

        with pytest.raises(FencedError):
            write()
        with database.read() as connection:
            assert communities.names(connection) == []


def test_a_snapshot_keeps_nested_arrays_and_notices_damage():
    state = {
        "a": {"weights": np.arange(6, dtype=np.float32).reshape(2, 3)},
        "n": np.int64(3),
        "ids": ["é"],
    }
    data = snapshots.pack(state)
    loaded = snapshots.unpack(data)
    assert (loaded["a"]["weights"].tolist(), loaded["n"], loaded["ids"]) == (
        [[0, 1, 2], [3, 4, 5]],
        3,
        ["é"],
    )
    with pytest.raises(Exception, match="CRC"):
        snapshots.unpack(data.replace(state["a"]["weights"].tobytes(), bytes(24)))


@pytest.mark.parametrize("kind", ["db", "jsonl"])
@pytest.mark.parametrize("version", range(1, int(schema.VERSION) + 1))
def test_what_each_release_stored_is_all_there(version, kind, tmp_path):
    """The fixtures come from make_fixture.py. Never remake one: add the next version's."""
    fixture, file = FIXTURES / f"v{version}.{kind}.xz", tmp_path / "askwho.db"
    if kind == "db":
        file.write_bytes(lzma.decompress(fixture.read_bytes()))
    with Database.open(str(file)) as database:
        if kind == "jsonl":
            backup.restore(Context(Settings(), database), str(fixture))
        with database.read() as connection:
            assert journal.head(connection, "default").seq == 150
            assert people.roster(connection, "default")["cho"].opted_out
            assert journal.threads(connection, "default", ["solved"])["solved"].accepted == "best"
            assert communities.get(connection, "quiet").mode == "shadow"
            assert [letter.payload for letter in dead_letters.listed(connection)] == [b"\xff"]
            assert records.of_question(connection, "default", "open")[0].experts[0].user_id == "ann"
            assert invitations.loads(connection, "default", ["queued"], NOON, NOON + HOUR) == {
                "ann": 2
            }
            assert len(connection.execute(schema.outbox.select()).all()) == 2
        assert Notes(database).get("default", "category") == b"public"
    with Recommender(database=str(file), clock="event", waves="1,2@4h") as recommender:
        repeats = [question("open", NOON), answer("open", NOON, "gone", answer_id="again")]
        assert recommender.route(repeats) == []
        waves = recommender.route([answer("solved", NOON + 5 * HOUR, "fay", answer_id="new")])
        assert {r.question_id: (r.wave, r.status) for r in waves} == {
            "solved": (2, "answered"),
            "open": (2, "routed"),
        }
        assert recommender.ask("postgres", tags=["postgres"]).experts[0].user_id == "pat"


def test_a_snapshot_counts_only_once_it_is_whole(database_url, monkeypatch):
    monkeypatch.setattr(snapshots, "_PART_BYTES", 2)
    old, unfinished, new = (snapshots.Snapshot(0, n, b"%d-model" % n) for n in (1, 2, 3))
    with Database.open(database_url) as database:
        lease = Lease.take(database, "c", "scorer")
        snapshots.replace(database, lease, old, lambda: None)
        with database.write() as connection:
            snapshots.put(connection, next(snapshots.parts("c", "scorer", unfinished)))
            assert snapshots.load(connection, "c", "scorer", 0) == old
        snapshots.replace(database, lease, new, lambda: None)
        with database.read() as connection:
            assert snapshots.load(connection, "c", "scorer", 0) == new
            assert {row.through for row in connection.execute(schema.snapshots.select())} == {3}
