import multiprocessing

import pytest
from msgspec import json

from askwho import Settings
from askwho.services.jobs.replay import replay
from askwho.shared.contracts.events import decode_event
from askwho.shared.errors import AskwhoError
from tests.support.forum import NOON, event, in_order, names, question, regulars

TAGS = Settings(model="tags")


def played(events, settings=TAGS, **hooks):
    records = []
    replay((decode_event(json.encode(e)) for e in events), settings, records.extend, **hooks)
    return [json.decode(record) for _, record in records]


def test_an_erasure_changes_no_record_from_before_it():
    past = in_order(regulars(NOON - 60), [question("last", NOON, user_id="dan")])
    before = played(past)
    assert any("ann" in names(record) for record in before)
    erasures = [event("erase", NOON + 1, user_id=user) for user in ("dan", "ann")]
    assert played(past + erasures) == before


def test_the_scorers_refusal_reaches_the_caller_and_its_process_ends():
    others = set(multiprocessing.active_children())
    with pytest.raises(AskwhoError, match="is for `askwho evaluate` alone"):
        played([question("1", NOON)], Settings(model="svm"))
    assert set(multiprocessing.active_children()) <= others


def test_a_scorer_that_is_killed_is_reported():
    others = set(multiprocessing.active_children())

    def kill(_):
        for process in set(multiprocessing.active_children()) - others:
            process.kill()

    with pytest.raises(AskwhoError, match="ended early"):
        played([question(str(n), NOON + n) for n in range(3500)], observe=kill)
