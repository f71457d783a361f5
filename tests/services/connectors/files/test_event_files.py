import bz2
import gzip
import io
import json
import lzma
import random
import sys
import tracemalloc
from datetime import datetime

import pytest

from askwho.services.cli.main import main
from askwho.services.sources import read
from askwho.shared.errors import AskwhoError
from tests.services.connectors.fixtures import at, convert, write


def question(name, minutes=None, **fields):
    time = {} if minutes is None else {"created_at": at(minutes)}
    return {"type": "question", "question_id": name, "title": "Why?", **time, **fields}


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


CLEAN = lines(question("a", 1), question("b", 2))


def order(tmp_path, *events):
    return convert(write(tmp_path, {"e.jsonl": lines(*events)}))[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("e.jsonl.gz", gzip.compress(CLEAN)),
        ("e.jsonl.xz", lzma.compress(CLEAN)),
        ("e.bz2", bz2.compress(CLEAN)),
        ("no suffix", CLEAN),
        ("e.json", CLEAN.rstrip()),
        ("e.JSONL", b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n \r\n")),
        ("array.json", json.dumps([question("a", 1), question("b", 2)], indent=2)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, content):
    clean, other = write(tmp_path, {"clean.jsonl": CLEAN, name: content})
    assert list(read([other])) == list(read([clean]))


def test_standard_input_may_be_compressed(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN))))
    assert [event.question_id for event in read(["-"])] == ["a", "b"]


@pytest.mark.parametrize("seed", range(3))
def test_files_merge_by_time_and_ties_keep_their_order(tmp_path, seed):
    rng = random.Random(seed)
    events = [question(str(number), rng.randrange(40)) for number in range(400)]
    paths = write(tmp_path, {"a.jsonl": lines(*events[:150]), "b.jsonl": lines(*events[150:])})
    expected = [event["question_id"] for event in sorted(events, key=lambda e: e["created_at"])]
    assert [event.question_id for event in read(paths)] == expected


def test_an_undated_event_follows_the_one_before_it(tmp_path):
    events = order(tmp_path, question("x"), question("b", 9), question("y"), question("a", 1))
    assert [event.question_id for event in events] == ["x", "a", "b", "y"]
    assert events[0].created_at is None
    assert events[3].created_at == datetime.fromisoformat(at(9))


def test_a_first_version_goes_when_it_was_posted_and_an_edit_when_it_was_made(tmp_path):
    events = order(
        tmp_path,
        question("a", 1, title="edited", updated_at=at(20)),
        question("after the edit"),
        question("a", 1, title="first", updated_at=at(15)),
        question("only version", 2, updated_at=at(99)),
        question("b", 10),
    )
    ids = [event.question_id for event in events]
    assert ids == ["a", "only version", "b", "a", "after the edit"]
    assert (events[0].title, events[3].title) == ("first", "edited")


def test_only_events_that_name_no_community_take_the_setting(tmp_path):
    content = lines(question("a"), question("b", community="default"), question("c", community="x"))
    events, _ = convert(write(tmp_path, {"e.jsonl": content}), {"community": "mine"})
    assert [event.community for event in events] == ["mine", "default", "x"]


def test_bad_rows_are_named_and_raise_only_after_the_good_ones(tmp_path, caplog):
    paths = write(tmp_path, {"e.jsonl": b"oops\n" + CLEAN + b'{"type": "answer"}\n'})
    events = read(paths)
    assert [next(events).question_id, next(events).question_id] == ["a", "b"]
    with pytest.raises(AskwhoError, match=r"2 bad rows.*e\.jsonl, line 1: not UTF-8 JSON"):
        next(events)
    assert "line 4: Object missing required field `answer_id`" in caplog.text


@pytest.mark.parametrize("name", ["e.jsonl", "no suffix"])
def test_a_bad_first_line_does_not_hide_what_the_file_is(tmp_path, name):
    events, stats = convert(write(tmp_path, {name: b"[INFO] exporting\n" + CLEAN}))
    assert (len(events), stats.bad_rows) == (2, 1)


def test_a_huge_line_is_skipped_without_being_held(tmp_path):
    paths = write(tmp_path, {"e.jsonl": CLEAN + b"x" * 30_000_000 + b"\n" + CLEAN})
    tracemalloc.start()
    events, stats = convert(paths)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(events), stats.bad_rows) == (4, 1)
    assert "line 3: the line is over the limit" in stats.first_bad_row
    assert peak < 5_000_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b" \n", "is empty"),
        (gzip.compress(CLEAN)[:-9], "truncated"),
        (lzma.compress(CLEAN)[:-9], "truncated"),
        (b"Dear reader,\nhello.", "isn't an event file"),
        (b'{"hello": 1}', "not events or a Discourse topic"),
        (CLEAN.decode().encode("utf-16"), "save it as UTF-8"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(CLEAN)))), "packed more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_source_that_cannot_be_read_raises_before_any_event(tmp_path, content, cause):
    write(tmp_path, {"good.jsonl": CLEAN} | ({"source": content} if content else {}))
    with pytest.raises(AskwhoError, match=cause):
        read([tmp_path / "good.jsonl", tmp_path / "source"])


@pytest.mark.parametrize(("flags", "status"), [([], 1), (["--skip-bad"], 0)])
def test_convert_writes_the_good_rows_and_a_summary(tmp_path, capfd, flags, status):
    (path,) = write(tmp_path, {"e.jsonl": CLEAN + b"oops\n"})
    assert (main(["convert", str(path), *flags]) or 0) == status
    out, err = capfd.readouterr()
    assert [json.loads(line)["question_id"] for line in out.splitlines()] == ["a", "b"]
    assert "Read 2 events (question: 2). Skipped 1 bad row." in err
