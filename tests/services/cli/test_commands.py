"""The commands, called as a shell would call them."""

import json
import subprocess
import sys
import time

import pytest

from askwho.services.cli.main import COMMANDS, main
from tests.support.forum import (
    NOON,
    event,
    names,
    question,
    read_lines,
    regulars,
    simulated,
    write_events,
)
from tests.support.servers import Process, askwho, eventually


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        printed = capfd.readouterr()
        return printed.err if status else printed.out

    return run


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from askwho.services.cli.main import COMMANDS, _parser\n"
        "for name in COMMANDS: _parser(name).format_help()\n"
        "print({'torch', 'gensim', 'faust', 'sqlalchemy', 'numba', 'aiohttp'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    assert all(name in askwho("--help").stdout for name in COMMANDS)


@pytest.mark.parametrize(
    "flags", [[], ["--waves", "1,2@20m", "--grace", "5m"]], ids=["defaults", "timers"]
)
def test_replay_never_sees_the_future(run, tmp_path, flags):
    events = simulated(2500)
    star = max(
        {e["user_id"] for e in events if e["type"] == "answer"}, key=json.dumps(events).count
    )
    # These would show if the notifier read ahead in the journal.
    events.insert(
        1501,
        {
            "type": "user",
            "user_id": star,
            "opted_out": True,
            "created_at": events[1500]["created_at"],
        },
    )
    events.insert(
        1510, {"type": "erase", "user_id": star, "created_at": events[1509]["created_at"]}
    )
    outputs = {}
    for name, part in (("whole", events), ("cut", events[:1501])):
        source = write_events(tmp_path / f"{name}.jsonl", part)
        run("replay", source, "--rankings", "r", "--recommendations", "i", *flags)
        outputs[name] = read_lines(tmp_path / "r"), read_lines(tmp_path / "i")
    for whole, cut in zip(outputs["whole"], outputs["cut"], strict=True):
        assert 200 < len(cut) < len(whole)
        assert [(r["question_id"], r.get("status"), names(r)[:10]) for r in cut] == [
            (r["question_id"], r.get("status"), names(r)[:10]) for r in whole[: len(cut)]
        ]
    assert not list(tmp_path.glob("*.db*"))


def test_import_invites_nobody_and_ask_reads_what_it_stored(run, tmp_path):
    hostile = question("hostile", time.time(), "postgres", title="Tune postgres \x1b[2J now")
    answer = event("answer", time.time(), question_id="hostile", answer_id="a", user_id="pat")
    run(
        "import",
        write_events(tmp_path / "history.jsonl", [*regulars(time.time()), hostile, answer]),
    )
    printed = run("ask", "tune", "postgres", "now", "--explain")
    assert printed.split()[1] == "pat"
    assert "Answered “Tune postgres" in printed
    assert "\x1b" not in printed
    assert names(json.loads(run("ask", "--tag", "kafka", "--json")))[0] == "ann"
    assert "history" in run("why-not", "hostile", "ann")
    assert [run("mode"), run("mode", "shadow"), run("mode")] == ["live\n", "shadow\n", "shadow\n"]
    assert "Nothing to compare yet" in run("holdout")


def test_a_running_server_carries_on_after_an_import(run, tmp_path):
    with Process("serve", "--model", "tags", cwd=tmp_path) as server:
        server.ready().post("/v1/events", question("before", time.time()))
        run(
            "import",
            write_events(tmp_path / "history.jsonl", regulars(time.time())),
            "--model",
            "tags",
        )
        assert names(server.post("/v1/ask", {"tags": ["postgres"]}))[0] == "pat"
        server.post("/v1/events", question("after", time.time()))
        eventually(lambda: server.get("/v1/recommendations", question_id="after"))
        assert [r["question_id"] for r in server.get("/v1/recommendations")] == ["after", "before"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["replay", "missing.jsonl"], "missing.jsonl"),
        (["replay", "events.jsonl", "--model", "oracle"], "oracle"),
        (["replay", "events.jsonl", "--rankings", "events.jsonl"], "would destroy it"),
        (["replay", "events.jsonl", "--rankings", "no/such/folder"], "no/such/folder"),
        (["replay", "events.jsonl", "--daily-limit", "lots"], "daily_limit"),
        (["replay", "events.jsonl", "--config", "missing.toml"], "missing.toml"),
        (["ask", "anything"], "no database"),
        (["serve", "scorer"], "--broker"),
        (["serve", "sorter"], "sorter"),
    ],
)
def test_bad_input_gives_one_line_with_the_cause(run, tmp_path, arguments, cause):
    write_events(tmp_path / "events.jsonl", [question("q", NOON)])
    error = run(*arguments, status=1)
    assert cause in error
    assert error.count("\n") == 1
