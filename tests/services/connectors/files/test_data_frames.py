import json
from math import inf, nan

import pytest

import askwho
from askwho.services.connectors.files.text_lists import split_tags
from askwho.services.sources import read
from tests.services.connectors.fixtures import START, at, convert, write

CLEAN = [
    {
        "type": "question",
        "question_id": "1",
        "title": "Why?",
        "tags": ["a", "b"],
        "audience": ["x"],
    },
    {"type": "answer", "question_id": "1", "answer_id": "2", "user_id": "11"},
    {"type": "vote", "vote_id": "5", "answer_id": "2", "value": -1},
    {"type": "user", "user_id": "11", "opted_out": True, "daily_limit": 2, "away_until": at(0)},
    {"type": "accept", "question_id": "1", "answer_id": "2", "accepted": False},
]
CLEAN = [event | {"created_at": at(0)} for event in CLEAN]
COLUMNS = list(dict.fromkeys(name for event in CLEAN for name in event))
SECONDS = int(START.timestamp())


def frame(missing=None, time=SECONDS * 1000, sequence=list):
    """`CLEAN` with the types that it has in pandas."""

    def cell(value):
        if isinstance(value, list):
            return sequence(value)
        if isinstance(value, int) or str(value).isdecimal():
            return float(value)
        return {None: missing, at(0): time}.get(value, value)

    return [{name: cell(event.get(name)) for name in COLUMNS} for event in CLEAN]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def outcome(tmp_path, content, name="e.jsonl"):
    return convert(write(tmp_path, {name: content}))


ROWS = frame()
FORMS = {
    "milliseconds": lines(ROWS),
    "seconds": lines(frame(time=SECONDS)),
    "microseconds as floats": lines(frame(time=SECONDS * 1e6)),
    "nanoseconds": lines(frame(time=SECONDS * 10**9)),
    "no offset": lines(frame(time="2024-03-01T09:00:00.000")),
    "a time as printed": lines(frame(time="2024-03-01 10:00:00+01:00")),
    "NaN": lines(frame(nan)),
    "lists as printed": lines(frame(sequence=str)),
    "records": json.dumps(ROWS),
    "records with NaN": json.dumps(frame(nan), indent=2),
    "columns": json.dumps({c: dict(enumerate(row[c] for row in ROWS)) for c in COLUMNS}),
    "lists": json.dumps({c: [row[c] for row in ROWS] for c in COLUMNS}),
    "index": json.dumps(dict(enumerate(ROWS))),
    "index, indented": json.dumps(dict(enumerate(ROWS)), indent=2),
    "split": json.dumps({"columns": COLUMNS, "data": [list(row.values()) for row in ROWS]}),
    "table": json.dumps({"schema": {"fields": []}, "data": ROWS}),
}


@pytest.mark.parametrize("name", ["e.jsonl", "e.json"])
@pytest.mark.parametrize("form", FORMS)
def test_a_data_frame_gives_the_events_of_the_clean_file(tmp_path, form, name):
    events, stats = outcome(tmp_path, FORMS[form], name)
    assert (events, stats.bad_rows) == (outcome(tmp_path, lines(CLEAN))[0], 0)


@pytest.mark.parametrize(
    ("row", "fields", "cause"),
    [
        (1, {"user_id": 1.5}, "`user_id` 1.5 isn't text or a whole number; save the column as"),
        (1, {"user_id": 1.2345678901e18}, "has lost digits"),
        (1, {"user_id": inf}, "`user_id` inf"),
        (1, {"created_at": 20240301}, "`created_at` 20240301 is a number of no clear unit; write"),
        (1, {"created_at": "01/03/2024"}, "'01/03/2024' isn't an ISO 8601 time; write"),
        (2, {"value": 0.5}, "`value` 0.5 isn't a whole number"),
        (3, {"opted_out": 2.0}, "`opted_out` 2.0 isn't a boolean"),
        (3, {"away_until": 253402300799}, "no clear unit"),
        (0, {"audience": "staff, admins"}, "`audience` 'staff, admins' isn't a list"),
        (0, {"audience": "None"}, "isn't a list"),
        (0, {"audience": [nan]}, "`audience` [nan]"),
        (0, {"title": "\ud800"}, "not JSON"),
    ],
)
def test_an_ambiguous_value_is_named_with_its_line(tmp_path, row, fields, cause):
    events, stats = outcome(tmp_path, lines([*ROWS, ROWS[row] | fields]))
    assert (len(events), stats.bad_rows) == (5, 1)
    assert "e.jsonl, line 6: " in stats.first_bad_row
    assert cause in stats.first_bad_row


@pytest.mark.parametrize("save", [lines, json.dumps])
def test_an_id_in_quotes_stays_as_written_with_one_warning(tmp_path, caplog, save):
    events, _ = outcome(tmp_path, save([CLEAN[1] | {"user_id": "11.0"}] * 2))
    assert events[0].user_id == "11.0"
    assert caplog.text.count('1: `user_id` "11.0" is text, so it is not the id 11') == 1


def test_a_row_that_only_some_columns_have_is_not_dropped_silently(tmp_path):
    columns = {"type": {"0": "erase"}, "user_id": {"0": 1, "1": 2}}
    assert "item 2: `type`" in outcome(tmp_path, json.dumps(columns))[1].first_bad_row


def test_an_event_whose_first_field_is_a_list_is_not_a_data_frame(tmp_path):
    event = {"tags": ["a", "b"]} | CLEAN[0]
    assert len(outcome(tmp_path, lines([event]))[0]) == 1
    assert "line 2" in outcome(tmp_path, lines([event, {}, event]))[1].first_bad_row


def test_an_array_in_a_folder_is_read_though_its_first_item_is_bad(tmp_path):
    write(tmp_path, {"e.json": json.dumps([{}, *CLEAN])})
    events, stats = convert([tmp_path])
    assert (len(events), stats.bad_rows) == (5, 1)


@pytest.mark.parametrize(
    "text",
    [
        "<c++><l'eau><rye bread>",
        "&lt;c++&gt;&lt;l'eau&gt;&lt;rye bread&gt;",
        "|c++|l'eau|rye bread|",
        "c++|l'eau|rye bread",
        "c++, l'eau, rye bread",
        "c++;l'eau;rye bread;",
        "[c++] [l'eau] [rye bread]",
        """['c++', "l'eau", 'rye bread']""",
        """['c++' "l'eau" 'rye bread']""",
        r'["c++","l\u0027eau","rye bread"]',
        """{c++,l'eau,"rye bread"}""",
        """c("c++", "l'eau", "rye bread")""",
    ],
)
def test_tags_in_one_string_are_split_whole(text):
    assert split_tags(text) == ["c++", "l'eau", "rye bread"]


def test_one_path_is_one_source(tmp_path):
    (path,) = write(tmp_path, {"e.jsonl": lines(CLEAN)})
    assert list(askwho.read(str(path))) == list(askwho.read(path)) == list(read([path]))
    assert len(list(read(tmp_path.glob("*.jsonl")))) == 5
