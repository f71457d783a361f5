from random import Random

import numpy as np
import pytest

from askwho.models.profiles.people import Profiles
from askwho.models.profiles.records import KEPT_ANSWERS, MAX_TALLIES
from askwho.shared.contracts.facts import Asked, Commented, Described, Withdrawn
from askwho.shared.text import document
from askwho.shared.time_units import HOUR
from tests.models.forum import START, YEAR, about, answer, withdrawal

NOW = START + YEAR


def profiles_after(facts):
    profiles = Profiles()
    for fact in facts:
        profiles.apply(fact)
    return profiles


def answered(at, question_id, text, user_id="ann", **fields):
    return answer(Asked(at, question_id, "asker", text, **fields), user_id, at)


def case(profiles, text, user_id="ann", question_id="new"):
    """One person's evidence, and the questions cited for them."""
    ranking = profiles.ranking(Asked(NOW, question_id, None, text), [user_id], [0.5])
    row = ranking.evidence[0]
    return row, [ranking.cited[index] for index in row["similar"] if index >= 0]


def test_the_closest_questions_are_cited_and_distant_ones_are_not():
    titles = {
        "far": "How do I bake the bread in my oven?",
        "close": "Kafka consumer lag grows",
        "closest": "Kafka consumer group rebalances",
    }
    profiles = profiles_after(answered(START, q, document(t, None)) for q, t in titles.items())
    asked = document("How do I stop the rebalances in my Kafka consumer group?", None)
    assert case(profiles, asked)[1] == ["closest", "close"]
    assert case(profiles, asked, question_id="closest")[1] == ["close"]
    assert case(profiles, document("How do I tune the guitar?", None))[1] == []


def test_idle_counts_any_post_and_no_withdrawn_one():
    first, second = (answered(NOW - n * HOUR, f"q{n}", about("oven")) for n in (9, 2))
    comment = Commented(NOW - 5 * HOUR, "q9", "ann", "asker")
    profiles = profiles_after([first, second, comment, Described(NOW, "lurker", ())])
    assert case(profiles, about("oven"))[0]["idle"] == pytest.approx(2 * HOUR)
    profiles.apply(withdrawal(second))
    assert case(profiles, about("oven"))[0]["idle"] == pytest.approx(5 * HOUR)
    assert case(profiles, about("oven"), "lurker")[0]["idle"] == np.inf


def test_evidence_stays_true_under_answers_and_withdrawals_in_any_order():
    random, profiles, live = Random(0), Profiles(), []
    subjects = [f"subject{letter}" for letter in "abcdefghijklmnopqrst"]
    for step in range(1500):
        if live and random.random() < (0.35 if step < 900 else 0.75):
            profiles.apply(withdrawal(live.pop(random.randrange(len(live)))))
        else:
            text = about(random.choice(subjects), step)
            at, user_id = START + random.random() * YEAR, random.choice(["ann", "bob"])
            live.append(answered(at, f"q{step}", text, user_id))
            profiles.apply(live[-1])
        subject, hers = random.choice(subjects), [f for f in live if f.user_id == "ann"]
        alike = {fact.question_id for fact in hers if fact.question.tags == (subject,)}
        row, cited = case(profiles, about(subject))
        assert (row["answers"], row["shared_tags"]) == (len(hers), bool(alike))
        assert set(cited) <= alike


def test_withdrawing_an_unknown_answer_takes_nothing_from_a_busy_person():
    facts = [answered(START + n, f"q{n}", about("oven", n)) for n in range(2 * KEPT_ANSWERS)]
    profiles = profiles_after([*facts, Withdrawn(NOW, "q?", "ann", "a?", ("oven",))])
    assert case(profiles, about("oven"))[0]["answers"] == len(facts)


def test_sums_do_not_depend_on_the_order_of_posts():
    facts = [answered(START + n * n * HOUR, f"q{n}", about("oven")) for n in range(50)]
    rates = []
    for order in (facts, facts[::-1], Random(0).sample(facts, len(facts))):
        profiles = profiles_after(order)
        rates.append(profiles.persons["rates"][profiles.number("ann"), :8])
    assert np.allclose(rates[1:], rates[0], rtol=1e-4)


def test_a_persons_room_is_capped_and_is_reused_once_they_are_forgotten():
    def flood(user_id):
        for n in range(800):
            text = document(" ".join(f"w{n}x{word}" for word in range(24)), None, ["kept"])
            profiles.apply(answered(START + n, f"q{n}", text, user_id))
        state = profiles.save()
        return state["answers"]["rows"].nbytes, state["tallies"]["rows"].nbytes

    profiles = Profiles()
    room = flood("ann")
    answerer = profiles.answerers[profiles.persons["answerer"][profiles.number("ann")]]
    assert (answerer["kept_size"], answerer["tally_size"]) == (KEPT_ANSWERS, MAX_TALLIES)
    assert case(profiles, document(None, None, ["kept"]))[0]["shared_tags"]
    profiles.forget("ann")
    assert not profiles.save()["tallies"]["rows"].any()
    assert flood("bob") == room
