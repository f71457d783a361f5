"""Which of two changes wins. Each change is given with the time at which it was received."""

from itertools import permutations

import pytest

from askwho.shared.contracts.events import parse_event, seconds
from askwho.shared.errors import InvalidEventError
from askwho.shared.state.roster import Roster
from askwho.shared.state.threads import Thread
from askwho.shared.state.versions import Receipt
from tests.support.forum import DAY, NOON, stamp

YEAR = 365 * DAY


def change(received, created=None, updated=None, history=False, **fields):
    times = {"created_at": created, "updated_at": updated}
    fields |= {name: stamp(NOON + at) for name, at in times.items() if at is not None}
    return fields, Receipt(NOON + received, history)


def imported(received, **fields):
    return change(received, history=True, **fields)


def member(*changes):
    roster = Roster()
    for fields, receipt in changes:
        roster.apply(parse_event(fields | {"user_id": "ann"}, "user"), receipt)
    return roster["ann"]


def thread(*changes):
    folded = Thread()
    for fields, receipt in changes:
        event = parse_event(fields | {"question_id": "q"}, "question")
        folded.apply(event, min(seconds(event.created_at), receipt.at), receipt)
    return folded


@pytest.mark.parametrize("name", ["opted_out", "suspended"])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        pytest.param([(0, YEAR, False), (1, None, True)], True, id="a fast clock gains nothing"),
        pytest.param([(0.5, YEAR, False), (1, 0, True)], True, id="nor over a whole second"),
        pytest.param([(0, YEAR, True), (9, 8, False)], False, id="and blocks no return"),
        pytest.param([(0, 700, True), (5, 600, False)], True, id="a fast clock, out of order"),
        pytest.param([(0, None, True), (0, None, False)], False, id="undated go by arrival"),
        pytest.param([(9, 5, True), (9, 5, False)], True, id="a tie"),
        pytest.param([(9, 5, False), (9, 5, True)], True, id="a tie the other way"),
        pytest.param([(9, 5.7, False), (9, 5, True)], True, id="within the same second"),
        pytest.param([(9, 5, True), (9, 5.7, False)], True, id="the same the other way"),
        pytest.param([(9, 6, False), (9, 5, True)], False, id="an older one changes nothing"),
        pytest.param(
            [(9, 1, True), (9, 3, True), (9, 2, False)], True, id="saying it again counts"
        ),
    ],
)
def test_an_exclusion(name, changes, expected):
    folded = member(*(change(received, at, **{name: value}) for received, at, value in changes))
    assert getattr(folded, name) is expected


def test_a_roster_imported_again_undoes_nothing():
    roster = {"name": "Ann", "opted_out": False, "groups": ["staff", "all"], "daily_limit": 9}
    live = {"name": "Annie", "opted_out": True, "groups": ["all", "new"], "daily_limit": 1}
    ann = member(imported(0, **roster), change(1, **live), imported(2, **roster))
    assert (ann.name, ann.opted_out, ann.groups, ann.daily_limit) == (
        "Annie",
        True,
        ("all", "new"),
        1,
    )


def test_no_undated_import_ends_an_opt_out_or_a_removal_that_came_before_it():
    out, back = {"opted_out": True, "groups": []}, {"opted_out": False, "groups": ["staff"]}
    for earlier in (change(1, **out), imported(1, **out)):
        ann = member(imported(0, **back), earlier, imported(2, **out), imported(2, **back))
        assert (ann.opted_out, ann.groups) == (True, ())
    assert not member(imported(0, **out), imported(0, **back)).opted_out
    assert not member(imported(0, **out), change(1, **back)).opted_out


def test_a_changed_roster_takes_effect():
    ann = member(
        imported(0, name="Ann", groups=["a"], daily_limit=3),
        imported(1, name="Anne", groups=["a", "b"], daily_limit=5, opted_out=True),
    )
    assert (ann.name, ann.groups, ann.daily_limit, ann.opted_out) == ("Anne", ("a", "b"), 5, True)


def test_groups_and_accounts_change_one_by_one_in_any_order():
    changes = [
        change(9, 1, groups=["a", "b", "old"], accounts={"discourse": "ann", "github": "ann-gh"}),
        change(9, 2, groups=["a", "b"]),
        change(9, 3, add_groups=["c"], accounts={"discourse": "anne"}),
        change(9, 4, remove_groups=["a"]),
    ]
    for order in permutations(changes):
        ann = member(*order)
        assert (set(ann.groups), ann.accounts.discourse, ann.accounts.github) == (
            {"b", "c"},
            "anne",
            "ann-gh",
        )


def test_tied_limits_absences_and_groups_take_the_stricter():
    one = change(9, 5, daily_limit=1, away_until=stamp(NOON + DAY), groups=["a", "b"])
    other = change(9, 5, daily_limit=7, away_until=stamp(NOON), groups=["b", "c"])
    for ann in (member(one, other), member(other, one)):
        assert (ann.daily_limit, ann.away_until, ann.groups) == (1, NOON + DAY, ("b",))


STAFF = {"audience": ["staff"]}


@pytest.mark.parametrize(
    "original",
    [
        change(1, 0, title="T"),
        change(1, title="T"),
        change(1, 0.6, 0.6, title="T", audience=[]),
        change(1, 0, YEAR, title="T", audience=[]),
    ],
    ids=["plain", "undated", "stamped", "stamped a year ahead"],
)
@pytest.mark.parametrize(
    "restriction",
    [change(2, **STAFF), change(2, 0, title="T", **STAFF), change(2, 0, 0, title="T", **STAFF)],
    ids=["alone", "without updated_at", "within the same second"],
)
def test_each_way_to_restrict_a_question_does(original, restriction):
    assert thread(original, restriction).question.audience == ("staff",)
    if "updated_at" not in original[0] or original[0]["updated_at"] < stamp(NOON + 1):
        assert thread(restriction, original).question.audience == ("staff",)


def test_only_a_later_version_widens_an_audience():
    original = change(1, 0, title="T", **STAFF)
    assert not thread(original, change(2, audience=[])).is_public
    assert not thread(original, change(2, 0, 0, audience=[])).is_public
    assert thread(original, change(2, audience=["legal"])).question.audience == ("(nobody)",)
    widening = change(9, 0, 5, audience=[], title="T")
    assert thread(original, widening, original).is_public
    assert thread(widening, original).is_public
    assert not thread(original, widening, change(10, **STAFF)).is_public


def test_an_audience_alone_is_no_question_yet():
    assert thread(change(1, **STAFF)).question is None


def test_an_edit_dated_ahead_blocks_no_later_one():
    edits = change(1, 0, title="A"), change(2, 0, YEAR, title="B"), change(9, 0, 8, title="C")
    assert thread(*edits).question.title == "C"


def test_a_close_dated_ahead_blocks_no_reopening_and_a_tie_stays_closed():
    assert not thread(
        change(0, YEAR, type="close"), change(5, 4, type="close", closed=False)
    ).closed
    assert thread(change(9, 4, type="close"), change(9, 4, type="close", closed=False)).closed


@pytest.mark.parametrize(
    ("kind", "name", "meant"),
    [
        *(
            ("question", name, "audience")
            for name in ("Audience", "audiences", "audiance", " audience")
        ),
        *(("user", name, "opted_out") for name in ("optedOut", "opt_out", "opted-out")),
        ("user", "is_suspended", "suspended"),
        ("user", "remove_group", "remove_groups"),
        ("user", "away_untill", "away_until"),
        ("user", "dailyLimit", "daily_limit"),
        ("delete", "answerId", "answer_id"),
    ],
)
def test_a_near_miss_of_a_critical_field_is_refused(kind, name, meant):
    fields = {"question_id": "q", "user_id": "ann", "title": "T", "author": "x", "views": 3}
    parse_event(fields, kind)
    with pytest.raises(InvalidEventError, match=f"did you mean `{meant}`"):
        parse_event(fields | {name: ["staff"]}, kind)
