import csv
import io
import re
from datetime import datetime

import pytest

from askwho.services.connectors.stackexchange.cells import iso_date
from askwho.services.sources import read
from askwho.shared.errors import AskwhoError
from tests.services.connectors.fixtures import CSV, POSTS, convert, of_type, write

ROWS = list(csv.reader(io.StringIO(CSV)))
HEADER = CSV.splitlines()[0]


def saved(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def dated(spell, text=CSV):
    def respell(match):
        moment = datetime.fromisoformat(match[0])
        return spell(moment) if callable(spell) else f'"{moment:{spell}}"'

    return re.sub(r"2024-\S+ \d\d:\d\d:\d\d", respell, text)


FORMS = {
    "clean": CSV,
    "byte-order mark and semicolons": "\ufeffsep=;\n" + saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "snake_case": CSV.replace(HEADER, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", HEADER).lower()),
    "a title and blank rows": "Our posts, by Title\n\n" + CSV.replace("\n2", "\n,,,\n \n2"),
    "columns reversed": saved([["x", *row[::-1]] for row in ROWS]),
    "no PostTypeId": saved([row[:1] + row[2:] for row in ROWS]),
    "NULL for empty": saved([[cell or "NULL" for cell in row] for row in ROWS]),
    "numbers with a point": saved([[c + ".0" * c.isdigit() for c in row] for row in ROWS]),
    "joined files": CSV.replace("\n2", f"\n\ufeff{HEADER}\n2"),
    "day first": dated("%d/%m/%Y %H:%M"),
    "month first": dated("%m/%d/%y %I:%M:%S %p"),
    "dots": dated("%d.%m.%Y %H:%M"),
    "month names": dated("%b %d, %Y %H:%M"),
    "serial numbers": dated(lambda m: str(45352 + (m.day - 1) + (m.hour + m.minute / 60) / 24)),
}


@pytest.fixture
def expected(tmp_path):
    return list(read(write(tmp_path, {"Posts.xml": POSTS})))


@pytest.mark.parametrize("form", FORMS)
def test_csv_gives_the_events_of_the_dump(tmp_path, expected, form):
    assert list(read(write(tmp_path, {"posts.csv": FORMS[form]}))) == expected


def test_overlapping_files_give_each_post_once(tmp_path, expected):
    assert list(read(write(tmp_path, {"a.csv": saved(ROWS[::2]), "b.csv": CSV}))) == expected


def test_a_votes_table_replaces_the_final_score(tmp_path):
    votes = "id;post_id;vote_type_id;creation_date\n8;2;3;2024-03-02\n"
    (vote,) = of_type(read(write(tmp_path, {"a.csv": CSV, "b.csv": votes})), "vote")
    assert (vote.value, vote.created_at.day) == (-1, 3)


def test_dates_that_fit_both_orders_need_to_be_told(tmp_path):
    paths = write(tmp_path, {"posts.csv": dated("%d/%m/%Y %H:%M", saved(ROWS[:3]))})
    with pytest.raises(AskwhoError, match=r"line 2: CreationDate '01/03/2024 09:00' is ambiguous"):
        read(paths)
    assert next(read(paths, date_order="dmy")).created_at.month == 3
    assert next(read(paths, date_order="mdy")).created_at.month == 1


@pytest.mark.parametrize("text", ["2024-03-01 12:00 UTC+3", "Fri Mar 01 2024 12:00 GMT+0300"])
def test_an_offset_is_ahead_of_utc(text):
    assert iso_date(text, None) == "2024-03-01T12:00:00+03:00"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("9,1,,,05:52.3,0,b,1,t,,", "isn't a whole date"),
        ("9,1,,,March 2024,0,b,1,t,,", "isn't a whole date"),
        ("9,1,,,2024-03-01 09:00 CST,0,b,1,t,,", "isn't a whole date"),
        ("5.67E+07,1,,,2024-03-01,0,b,1,t,,", "isn't a whole number in full"),
        ("9,1,,,2024-03-01,0,b,1.234,t,,", "OwnerUserId '1.234'"),
        ("9,1,,,2024-03-01,0,a,comma,1,t,,x", "this row has 12"),
        ("9,1,,,2024-03-01", "this row has 5"),
        ('9,1,,,2024-03-01,0,"a"b,1,t,,', "malformed CSV"),
    ],
)
def test_a_row_that_cannot_be_trusted_is_named_and_costs_no_other(tmp_path, expected, row, cause):
    events, stats = convert(write(tmp_path, {"p.csv": CSV.replace("\n2", f"\n{row}\n2")}))
    assert (events, stats.bad_rows) == (expected, 1)
    assert "p.csv, line 3: " in stats.first_bad_row
    assert cause in stats.first_bad_row


def test_a_date_in_the_other_order_is_a_bad_row(tmp_path):
    content = FORMS["day first"] + "9,1,,,03/20/2024,0,b,1,t,,\n"
    assert "doesn't fit the order" in convert(write(tmp_path, {"p.csv": content}))[1].first_bad_row


def test_a_bad_score_does_not_cost_the_answer(tmp_path):
    events, stats = convert(write(tmp_path, {"p.csv": CSV.replace(",5,", ",#REF!,")}))
    assert (len(of_type(events, "answer")), of_type(events, "vote"), stats.bad_rows) == (1, [], 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV.encode("cp1252"), "isn't UTF-8 text"),
        (CSV[: CSV.index("c++?")], "truncated"),
        (CSV.replace("CreationDate", "When"), "no CreationDate column"),
        (CSV + "Id,PostId,VoteTypeId,CreationDate,,,,,,,\n", "a second table"),
        (HEADER, "no events"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_file_that_cannot_be_trusted_names_the_cause(tmp_path, content, cause):
    with pytest.raises(AskwhoError, match=cause):
        read(write(tmp_path, {"p.csv": content}))
