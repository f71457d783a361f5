"""Each index finds its people in a crowd that is too large to be taken whole."""

from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from askwho.models.rankers.her.slates import Slates
from askwho.models.retrieval.candidates import CANDIDATES
from askwho.models.topics.mixes import TOPICS
from askwho.shared.contracts.facts import Asked, Commented, Described, Merged, Profiled
from askwho.shared.text import document
from askwho.shared.time_units import HOUR
from tests.models.forum import START, answer

CROWD = 900
NOW = START + CROWD * HOUR / 4
MIX = np.eye(TOPICS, dtype=np.float32)[3].tobytes()
PLAIN = document("something else", None)


def answered(at, text, user_id, asker=None):
    asked = Asked(at, f"{user_id}@{at}", asker, text)
    return [asked, answer(asked, user_id)]


@cache
def history():
    facts = [f for n in range(60) for f in answered(START, document("old", None), "regular")]
    facts += answered(START, document(None, None, ["rare"]), "by-tag")
    facts += answered(START, document("quaternion", None), "by-term")
    facts += answered(START, document("old", None), "by-asker", asker="dan")
    facts += answered(START, document("old", None), "by-cluster")
    facts += [Profiled(START, "by-cluster", MIX, 5), Merged(START, 5, 9)]
    for n in range(CROWD):
        for at in (START, START + n * HOUR / 4):
            facts += answered(at, document(f"crowd{n}", None), f"crowd{n}")
    return facts


@pytest.fixture
def slates():
    slates = Slates()
    for fact in history():
        slates.apply(fact)
    return slates


def found(slates, text=PLAIN, asker=None, **fields):
    numbers = slates.featurise(Asked(NOW, "new", asker, text, **fields)).slate.numbers
    return {slates.profiles.ids[number] for number in numbers}


def test_the_busy_and_the_recent_are_found_for_any_question(slates):
    people = found(slates)
    assert len(people) == CANDIDATES
    assert {"regular", f"crowd{CROWD - 1}"} <= people
    assert not any(user_id.startswith("by-") for user_id in people)


def test_an_occasional_answerer_is_found_by_what_they_know(slates):
    assert "by-tag" in found(slates, document(None, None, ["rare"]))
    assert "by-term" in found(slates, document("a quaternion question", None))
    assert "by-asker" in found(slates, asker="dan")
    assert "by-cluster" in found(slates, replace(PLAIN, packed_topics=MIX))


def test_an_audience_of_200_is_found_whole_and_a_larger_one_by_its_active_members(slates):
    members = ["by-tag", *(f"member{n}" for n in range(199))]
    for user_id in members:
        slates.apply(Described(NOW, user_id, ("staff",)))
    slates.apply(Described(NOW, "by-term", ("board",)))
    assert found(slates, audience=("staff", "board", "nobody")) == {*members, "by-term"}
    for n in range(2000):
        slates.apply(Described(NOW, f"joiner{n}", ("staff",)))
    slates.apply(Commented(NOW, "q", "member7", None))
    assert {"member7", "by-tag"} <= found(slates, audience=("staff",))


def test_posts_dated_in_the_future_displace_no_regular(slates):
    for n in range(100):
        for fact in answered(NOW + 3e8, PLAIN, f"traveller{n}"):
            slates.apply(fact)
    assert "regular" in found(slates)
