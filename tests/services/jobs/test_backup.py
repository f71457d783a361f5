import subprocess
import sys

import pytest

from askwho.services.cli.main import main
from askwho.services.jobs import backup
from askwho.shared.store import schema
from askwho.shared.store.database import Database
from tests.support.forum import HOUR, NOON, answer, event, names, question, regulars


@pytest.fixture
def exported(embedded, tmp_path):
    source = embedded(model="tags", waves="3,1@4h", daily_limit=1)
    source.load(regulars(NOON))
    source.send(question("q", NOON), event("erase", NOON, user_id="fay"))
    source.stop()
    assert (
        main(["export", str(tmp_path / "backup.jsonl.gz"), "--database", source.settings.database])
        == 0
    )
    return source, tmp_path / "backup.jsonl.gz"


def test_a_deployment_moves_whole_from_sqlite_to_postgresql(exported, embedded, postgres, tmp_path):
    (source, file), url = exported, postgres.new_database()
    assert main(["import", str(file), "--database", url]) == 0
    with Database.open(url) as copy, copy.read() as connection:
        for table in (schema.journal, schema.recommendations, schema.invitations, schema.routes):
            ordered = table.select().order_by(*table.primary_key)
            assert set(connection.execute(ordered)) == source.read(
                lambda c, q=ordered: set(c.execute(q))
            )

    moved = embedded(database=url, model="tags", waves="3,1@4h", daily_limit=1)
    moved.send(
        question("q", NOON), question("other", NOON - 2 * HOUR), answer("other", NOON, "fay")
    )
    moved.wait(5 * HOUR)
    assert moved.records("q")[0] == source.records("q")[0]
    everyone = [
        name for id_ in ("q", "other") for record in moved.records(id_) for name in names(record)
    ]
    assert len(everyone) == len(set(everyone)) > 3
    assert "fay" not in everyone


def test_a_restore_is_all_or_nothing_and_overwrites_nothing(exported, tmp_path, capfd):
    source, file = exported
    assert main(["import", str(file), "--database", source.settings.database]) == 1
    assert "no communities" in capfd.readouterr().err

    whole, cut, target = tmp_path / "whole.jsonl", tmp_path / "cut.jsonl", str(tmp_path / "new.db")
    main(["export", str(whole), "--database", source.settings.database])
    cut.write_text("".join(whole.read_text().splitlines(keepends=True)[:-3]))
    assert main(["import", str(cut), "--database", target]) == 1
    assert "nothing was restored" in capfd.readouterr().err
    assert main(["import", str(whole), "--database", target]) == 0

    assert main(["export", target, "--database", source.settings.database]) == 1
    assert "left alone" in capfd.readouterr().err


def test_a_server_that_was_waiting_takes_up_the_restored_tombstones(exported, embedded, tmp_path):
    waiting = embedded(database=str(tmp_path / "new.db"), model="tags")
    assert main(["import", str(exported[1]), "--database", waiting.settings.database]) == 0
    waiting.send(question("new", NOON, "rust"), answer("new", NOON, "fay"))
    assert "fay" not in [expert.user_id for expert in waiting.ask("rust", limit=100).experts]


def test_a_killed_export_leaves_nothing_and_an_abandoned_file_is_removed(tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    script = (
        "import os, sys; from askwho.services.jobs import backup\n"
        "with backup._created(sys.argv[1]) as file:\n"
        "    file.write(b'private' * 99999); file.flush(); os.kill(os.getpid(), 9)"
    )
    killed = subprocess.Popen([sys.executable, "-c", script, folder / "backup.jsonl"])
    assert killed.wait() == -9
    if sys.platform == "linux":
        assert list(folder.iterdir()) == []
    (folder / f".{killed.pid}-backup.jsonl").write_text("private")
    with Database.open(str(tmp_path / "askwho.db")) as database:
        backup.export(database, str(folder / "backup.jsonl"))
    assert [file.name for file in folder.iterdir()] == ["backup.jsonl"]
