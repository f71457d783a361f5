from collections import Counter, defaultdict
from itertools import islice

import pytest

from askwho.services.connectors.simulation.community import simulate
from askwho.shared.contracts.events import decode_event, encode_event, type_of
from askwho.shared.time_units import DAY
from tests.services.connectors.fixtures import START, of_type, threads


def run(seed, count, **options):
    return list(islice(simulate(seed, START.timestamp(), **options), count))


@pytest.fixture(scope="module")
def events():
    return run(1, 6000)


def test_the_seed_decides_everything(events):
    assert run(1, 300) == events[:300] != run(2, 300)


def test_events_are_valid_in_time_order_and_labelled_as_simulated(events):
    assert [decode_event(encode_event(event)) for event in events] == events
    assert events == sorted(events, key=lambda event: event.created_at)
    assert {event.community for event in events} == {"simulated"}
    assert all(getattr(event, "user_id", "sim-").startswith("sim-") for event in events)
    assert set(map(type_of, events)) == {"question", "answer", "comment", "vote", "accept", "user"}


def test_questions_come_at_the_rate_asked_for(events):
    days = (events[-1].created_at - START).total_seconds() / DAY
    assert len(of_type(events, "question")) / days == pytest.approx(60, rel=0.1)


def test_experts_keep_to_their_subjects_and_newcomers_arrive(events):
    subjects = defaultdict(Counter)
    for thread in threads(events).values():
        assert thread.asker not in thread.answerers
        for user_id in thread.answerers:
            subjects[user_id][thread.question.tags] += 1
    favourite = sum(n for counts in subjects.values() for _, n in counts.most_common(2))
    assert favourite > 0.8 * sum(counts.total() for counts in subjects.values())
    assert any(user.created_at > START for user in of_type(events, "user"))


def test_two_people_are_enough():
    assert of_type(run(1, 50, people=2), "answer")
