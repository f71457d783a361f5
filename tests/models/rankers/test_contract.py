"""What every ranker that can be served must do."""

from functools import cache
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from askwho.models.evaluation.baselines.registry import FITTED
from askwho.models.rankers.registry import SERVED, make_ranker
from askwho.models.topics.topic_model import TopicModel
from askwho.shared.contracts.facts import (
    Answered,
    Asked,
    Declined,
    Described,
    Document,
    Judged,
    Merged,
    Profiled,
    Removed,
    Withdrawn,
)
from askwho.shared.contracts.rankings import DEPTH
from askwho.shared.errors import AskwhoError
from askwho.shared.store.snapshots import pack
from askwho.shared.text import document
from askwho.shared.time_units import HOUR
from tests.models import forum
from tests.models.forum import START, SUBJECTS, YEAR, answer, withdrawal

THREADS = 400
NOW = START + THREADS * HOUR


@pytest.fixture(params=SERVED)
def name(request):
    return request.param


@pytest.fixture
def ranker(name):
    """A ranker that has seen the whole forum."""
    return forum.restored(new(name), played(name)[1])


def new(name):
    return make_ranker(name, device="cpu")


def history():
    return forum.profiled(THREADS)[0]


@cache
def played(name):
    ranker = new(name)
    return ranker.apply(history()), ranker.save()


def asking(subject, question_id="new", at=NOW, **fields):
    asked = forum.question(at, question_id, subject, **fields)
    return replace(asked, document=forum.profiled(THREADS)[1].annotate(asked.document))


def evidence_of(ranking, user_id):
    return ranking.evidence[ranking.users.index(user_id)]


def assert_sound(ranking):
    probabilities = ranking.evidence["probability"]
    assert len(set(ranking.users)) == len(ranking.users) == len(probabilities) <= DEPTH
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    assert (np.diff(probabilities) <= 0).all()
    assert (ranking.evidence["idle"] >= 0).all()


def assert_alike(ours, theirs):
    """Floats may differ between batch sizes, so near ties may fall either way."""
    pairs = list(zip(ours, theirs, strict=True))
    assert np.mean([one.users[:3] == other.users[:3] for one, other in pairs]) >= 0.99
    for one, other in pairs:
        assert one.evidence["probability"] == pytest.approx(other.evidence["probability"], abs=1e-3)


def test_ranks_each_question_soundly_and_never_its_asker(name):
    questions = [fact for fact in history() if isinstance(fact, Asked)]
    for asked, ranking in zip(questions, played(name)[0], strict=True):
        assert ranking.question_id == asked.question_id
        assert asked.user_id not in ranking.users
        assert_sound(ranking)


def test_an_expert_is_ranked_unless_they_ask(ranker):
    assert "oven-expert" in ranker.ask(asking("oven")).users
    assert "oven-expert" not in ranker.ask(asking("oven", asker="oven-expert")).users


@pytest.mark.parametrize("name", sorted(set(SERVED) - {"her-paper", "popular", "recent"}))
def test_finds_each_subjects_own_people(ranker):
    for subject in SUBJECTS:
        assert f"{subject}-expert" in ranker.ask(asking(subject)).users[:2]


def test_cutting_the_future_off_changes_no_ranking(name):
    early = new(name).apply(history()[: len(history()) // 2])
    assert_alike(early, played(name)[0][: len(early)])


def test_batches_snapshots_and_asking_change_no_ranking(name):
    random, ranker, rankings, facts = Random(1), new(name), [], history()
    while facts:
        size = random.choice([1, 2, 7, 40, 200])
        rankings += ranker.apply(facts[:size])
        facts = facts[size:]
        ranker.ask(asking("kiln"))
        if size >= 40:
            ranker = forum.restored(new(name), ranker.save())
    assert_alike(rankings, played(name)[0])


def test_a_saved_state_is_left_alone_by_later_facts(name, ranker):
    state, before = ranker.save(), ranker.ask(asking("harp"))
    ranker.apply(forum.threads(20, first=THREADS))
    ranker.forget("harp-expert")
    assert forum.restored(new(name), state).ask(asking("harp")) == before


def test_a_new_community_ranks_nobody_and_can_be_saved(name):
    ranker = forum.restored(new(name), new(name).save())
    assert ranker.ask(asking("oven")).users == []
    assert ranker.apply([asking("oven")])[0].users == []


def test_forgetting_leaves_no_id(name, ranker):
    asked = asking("oven", "theirs", asker="bike-expert")
    ranker.apply([Described(NOW, "bike-expert", ("staff",)), asked, answer(asked, "oven-expert")])
    ranker.apply([Declined(NOW, "q399", "bike-expert")])
    assert "bike-expert" in ranker.people()
    assert forum.holds(ranker.save(), "bike-expert")
    ranker.forget("bike-expert")
    ranker.forget("never-seen")
    assert "bike-expert" not in ranker.people()
    assert not forum.holds(ranker.save(), "bike-expert")
    assert "bike-expert" not in ranker.ask(asking("bike")).users
    assert ranker.ask(asking("bike", audience=("staff",))).users == []
    later = forum.restored(new(name), ranker.save()).apply(forum.threads(9, ["oven"], THREADS))
    assert all("bike-expert" not in ranking.users for ranking in later)


def test_a_tag_is_known_by_its_term_alone(name):
    one, other = new(name), new(name)
    for ranker, tag in zip((one, other), forum.TWIN_TAGS, strict=True):
        facts = forum.retagged(history()[:500], tag)
        gone = next(f for f in facts if isinstance(f, Answered) and f.question.tags == (tag,))
        ranker.apply([*facts, withdrawal(gone)])
        assert not forum.holds(ranker.save(), tag)
    assert pack(one.save()) == pack(other.save())


def test_only_the_audience_is_ranked_and_all_of_it(ranker):
    private = asking("oven", audience=("staff", "board"))
    assert ranker.ask(private).users == []
    groups = {"harp-novice": ("staff",), "sail-novice": ("board", "x"), "oven-expert": ("x",)}
    ranker.apply([Described(NOW, *membership) for membership in groups.items()])
    assert set(ranker.ask(private).users) == {"harp-novice", "sail-novice"}
    assert ranker.apply([Described(NOW, "harp-novice", ()), private])[0].users == ["sail-novice"]


def test_a_small_audience_is_found_in_a_large_crowd(ranker):
    for number in range(4 * DEPTH):
        asked = asking("oven", f"crowd{number // 100}", NOW + YEAR / 12)
        ranker.apply([replace(answer(asked, f"member{number}"), answer_id=f"a{number}")])
    ranker.apply([Described(NOW, "harp-novice", ("staff",))])
    assert len(ranker.ask(asking("oven", at=asked.at + HOUR)).users) == DEPTH
    assert ranker.ask(asking("oven", at=asked.at, audience=("staff",))).users == ["harp-novice"]


def test_evidence_is_true(ranker):
    answers = [fact for fact in history() if isinstance(fact, Answered)]
    ranking = ranker.ask(asking("tent"))
    for user_id, row in zip(ranking.users, ranking.evidence, strict=True):
        theirs = [fact for fact in answers if fact.user_id == user_id]
        assert row["answers"] == len(theirs)
        assert row["accepted"] == (len(theirs) if user_id.endswith("expert") else 0)
        assert row["shared_tags"] == any(fact.question.tags == ("tent",) for fact in theirs)
        cited = {ranking.cited[index] for index in row["similar"] if index >= 0}
        assert cited <= {fact.question_id for fact in theirs}
    assert evidence_of(ranking, "tent-expert")["similar"][0] >= 0


def test_a_private_question_is_never_evidence(ranker):
    private = asking("safe", "secret", audience=("staff",))
    ranker.apply([private, answer(private, "oven-expert")])
    ranking = ranker.ask(asking("safe", at=NOW + HOUR))
    assert "secret" not in ranking.cited
    assert not ranking.evidence["shared_tags"].any()


def test_a_withdrawn_answer_is_evidence_for_nobody(ranker):
    asked, again = asking("vase", "gone"), asking("vase", at=NOW + HOUR)
    answers = [answer(asked, "oven-expert"), answer(asked, "newcomer")]
    before = evidence_of(ranker.ask(again), "oven-expert")["answers"]
    ranker.apply([asked, *answers])
    assert "gone" in ranker.ask(again).cited
    ranker.apply([*map(withdrawal, answers), Removed(NOW + 99, "gone")])
    ranking = ranker.ask(again)
    assert "gone" not in ranking.cited
    assert not ranking.evidence["shared_tags"].any()
    assert evidence_of(ranking, "oven-expert")["answers"] == before
    assert "newcomer" not in ranking.users[: len(SUBJECTS)]


def test_an_edited_question_is_ranked_again(ranker):
    first, second = ranker.apply([asking("oven"), asking("harp", edit=True)])
    assert (first.tags, second.tags) == (("oven",), ("harp",))


@pytest.mark.parametrize("question_id", ["q0", "q200", "q399", "shared"])
def test_edits_that_change_nothing_count_for_nothing(name, question_id):
    """The oldest answers are no longer kept in full, and a newcomer has only this one."""
    asked = asking("oven", "shared")
    thread = [asked, answer(asked, "newcomer"), answer(asked, "oven-novice")]
    edits = forum.edit([*history(), *thread], question_id, NOW + HOUR) * 10
    rankings = []
    for facts in (thread, thread + edits):
        topic_model = forum.restored(TopicModel(), forum.profiled(THREADS)[1].save())
        ranker = forum.restored(new(name), played(name)[1])
        ranker.apply(forum.annotated(topic_model, facts))
        later = [ranker.ask(asking(subject, at=NOW + 2 * HOUR)) for subject in SUBJECTS]
        # These bring a round of training into use.
        rankings.append(later + ranker.apply(forum.threads(60, first=THREADS + 3)))
    for plain, edited in zip(*rankings, strict=True):
        assert edited.users[:3] == plain.users[:3]
        for user_id, row in zip(plain.users, plain.evidence, strict=True):
            other = evidence_of(edited, user_id)
            assert other["probability"] == pytest.approx(row["probability"], rel=0.03, abs=1e-4)
            for field in ("answers", "accepted", "idle", "shared_tags"):
                assert other[field] == row[field]


def test_an_edit_replaces_the_text_and_tags(name, ranker):
    asked = asking("vase", "moved")
    thread = [asked, answer(asked, "newcomer")]
    ranker.apply(thread + forum.edit(thread, "moved", NOW + HOUR, asking("drum").document))
    old, now = (ranker.ask(asking(subject, at=NOW + 2 * HOUR)) for subject in ("vase", "drum"))
    assert (old.cited, now.cited) == ([], ["moved"])
    assert [evidence_of(ranking, "newcomer")["shared_tags"] for ranking in (old, now)] == [0, 1]
    assert evidence_of(now, "newcomer")["answers"] == 1
    if name in ("tags", "bm25"):
        assert now.users[0] == "newcomer" != old.users[0]


def test_an_edit_can_make_a_question_private(ranker):
    asked = asking("vase", "hidden")
    answered = answer(asked, "oven-expert")
    private = replace(answered, public=False, edit=True)
    ranker.apply([asked, answered, withdrawal(answered, edit=True), private])
    ranking = ranker.ask(asking("vase", at=NOW + HOUR))
    assert not ranking.cited
    assert not ranking.evidence["shared_tags"].any()


def test_an_edit_of_an_answer_never_seen_counts_once(ranker):
    asked = asking("oven", "unseen")
    ranker.apply(forum.edit([asked, answer(asked, "newcomer")], "unseen", NOW) * 3)
    assert evidence_of(ranker.ask(asking("oven")), "newcomer")["answers"] == 1
    assert "newcomer" in ranker.people()


@pytest.mark.parametrize("seed", range(2))
def test_missing_answers_texts_and_topics_are_tolerated_at_any_time(name, seed):
    random, facts = Random(seed), []

    def damaged(post):
        return random.choice([post, Document(), replace(post, packed_topics=b"")])

    for fact in history()[:900]:
        if isinstance(fact, Asked):
            facts.append(replace(fact, document=damaged(fact.document)))
        elif isinstance(fact, Answered):
            fact = replace(fact, question=damaged(fact.question), answer=damaged(fact.answer))
            blanked = [withdrawal(fact, edit=True), replace(fact, question=Document(), edit=True)]
            facts += random.choice([[fact], [fact], [fact, *blanked], blanked, [withdrawal(fact)]])
        else:
            facts.append(fact)
    ranker = new(name)
    for ranking in ranker.apply(facts):
        assert_sound(ranking)
    assert forum.restored(new(name), ranker.save()).ask(asking("oven")).users


def test_withdrawing_an_answer_never_seen_takes_nothing(ranker):
    before = ranker.ask(asking("oven"))
    ranker.apply([Withdrawn(NOW, "q399", "oven-expert", "a?", ("oven",))] * 100)
    assert ranker.ask(asking("oven")).users == before.users


@pytest.mark.parametrize("at", [-8e9, 0.0, NOW + 10 * YEAR])
def test_one_wildly_dated_thread_upsets_nothing(ranker, at):
    before = ranker.ask(asking("loom")).users[0]
    wild = asking("loom", "wild", at)
    answered = answer(wild, "time-traveller")
    for facts in ([wild, answered], [withdrawal(answered)]):
        rankings = ranker.apply([*facts, asking("loom", f"after{len(facts)}")])
        for ranking in rankings:
            assert_sound(ranking)
        assert before in rankings[-1].users[:3]
        assert rankings[-1].users[0] != "time-traveller"


@pytest.mark.parametrize(
    "text",
    [
        Document(),
        document(None, None, ["oven"]),
        document("消息队列", None),
        document("word " * 400, "more " * 400, [f"tag{n}" for n in range(100)]),
    ],
    ids=["empty", "a tag", "unknown words", "the longest"],
)
def test_any_document_is_ranked_and_learned_from(ranker, text):
    asked = Asked(NOW, "odd", None, text)
    facts = [asked, answer(asked, "oven-expert"), replace(asked, question_id="twin")]
    for ranking in ranker.apply(facts):
        assert ranking.users
        assert_sound(ranking)


@pytest.mark.parametrize("text", [Document(), document("same", None)], ids=["none", "one word"])
def test_a_community_without_useful_text_is_still_ranked(name, text):
    questions = [Asked(START + number, f"q{number}", None, text) for number in range(90)]
    facts = [fact for asked in questions for fact in (asked, answer(asked, "only-one"))]
    last = new(name).apply(facts)[-1]
    assert last.users == ["only-one"]
    assert_sound(last)


def test_facts_about_strangers_are_harmless(ranker):
    before = ranker.ask(asking("lens")).users[:3]
    ranker.apply(
        [
            Withdrawn(NOW, "q?", "stranger", "a?", ("lens", "new")),
            Judged(NOW, "q?", "stranger", "a?", -1, -5),
            Profiled(NOW, "stranger", b"", -1),
            Merged(NOW, 998, 999),
            Removed(NOW, "q?"),
        ]
    )
    assert ranker.ask(asking("lens")).users[:3] == before


def test_a_wrong_name_is_refused_with_the_right_ones():
    with pytest.raises(AskwhoError, match=r"'hre' is not a model .*; choose one of her, her-paper"):
        make_ranker("hre")
    with pytest.raises(AskwhoError, match="`askwho evaluate` alone"):
        make_ranker(FITTED[0])
