"""Deleted text leaves the database, and posts keep their ids when they move or change hands."""

import pytest

from askwho import Recommender
from askwho.services.profiler import intake
from askwho.shared.contracts.events import MAX_EVENT_BYTES
from askwho.shared.store import dead_letters, journal
from tests.support.forum import HOUR, NOON, answer, event, question, regulars, stamp

THREAD = [
    question(
        "q",
        NOON,
        "quokka",
        "gone",
        title="Quokka merger",
        body="Quokka!",
        url="https://x.example/quokka",
    ),
    question("q", NOON, "quokka", "gone", title="Quokka deal", updated_at=stamp(NOON + 2)),
    answer("q", NOON + 3, "ann", answer_id="a", body="A wombat would know."),
]
WITHDRAWAL = question(
    "q",
    NOON,
    user_id="gone",
    title="",
    body="",
    tags=[],
    audience=["(nobody)"],
    updated_at=stamp(NOON + 9),
)


def files(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir()).lower()


def threads(deployment, *ids):
    return deployment.read(journal.threads, "default", ids).values()


@pytest.mark.parametrize("model", ["her", "tags"])
@pytest.mark.parametrize(
    ("removal", "words"),
    [
        (event("delete", NOON + 9, question_id="q"), [b"quokka", b"wombat"]),
        (event("delete", NOON + 9, question_id="q", answer_id="a"), [b"wombat"]),
        (event("erase", NOON + 9, user_id="gone"), [b"quokka", b"wombat"]),
        (WITHDRAWAL, [b"quokka", b"wombat"]),
    ],
    ids=["question", "answer", "asker", "withdrawal"],
)
def test_no_byte_of_deleted_text_stays_in_the_files(tmp_path, model, removal, words):
    settings = {
        "database": str(tmp_path / "askwho.db"),
        "clock": "event",
        "model": model,
        "waves": "1,1@4h",
    }
    citing = question("citing", NOON + 5, title="A merger deal")
    with Recommender(**settings) as recommender:
        recommender.learn(regulars(NOON))
        recommender.route([*THREAD, citing])
    assert all(word in files(tmp_path) for word in words)
    late = answer("q", NOON + 3, "ann", answer_id="a", body="Wombat!", updated_at=stamp(NOON + 4))
    with Recommender(**settings) as recommender:
        recommender.route([removal])
        assert not [word for word in words if word in files(tmp_path)]
        recommender.route([late, *THREAD])
    assert not [word for word in words if word in files(tmp_path)]


def test_dead_letters_go_with_their_author_or_their_post(embedded):
    payloads = {
        "cut before the id": b'{"body": "%s", "user_id": "gone"}' % (b"x" * MAX_EVENT_BYTES),
        "second of two": b'[{"user_id": "gone"}, {"user_id": "other"}]',
        "encoded twice": rb'"{\"userId\": \"gone\"}"',
        "an edit of their post": b'{"question_id": "q", "title": 7}',
        "of a deleted answer": b'{"answer_id": "b", "body": 7}',
        "another's, cut": b'{"body": "%s", "user_id": "other"}' % (b"x" * MAX_EVENT_BYTES),
    }
    deployment = embedded(model="tags")
    deployment.send(*THREAD, question("other", NOON), answer("other", NOON, "bob", answer_id="b"))
    with deployment.database.write() as connection:
        refusals = [
            intake.refuse(intake.Message(p, name, NOON), "bad") for name, p in payloads.items()
        ]
        dead_letters.add(connection, refusals)
    deployment.send(
        event("erase", NOON, user_id="gone"),
        event("delete", NOON, question_id="other", answer_id="b"),
    )
    assert deployment.read(lambda c: [d.origin for d in dead_letters.listed(c)]) == [
        "another's, cut"
    ]


def test_erasure_leaves_the_posts_that_a_merge_gave_to_someone_else(embedded):
    deployment = embedded(model="tags")
    own = [
        question("q", NOON - 9, user_id="old-id"),
        question("p", NOON - 9),
        answer("p", NOON - 8, "old-id", answer_id="a", body="Kept."),
    ]
    owner = {"user_id": "new-id", "updated_at": stamp(NOON)}
    deployment.send(
        *own,
        {"type": "question", "question_id": "q"} | owner,
        {"type": "answer", "question_id": "p", "answer_id": "a"} | owner,
    )
    deployment.send(event("erase", NOON, user_id="old-id"))
    deployment.send(own[2] | {"updated_at": stamp(NOON - 5)})
    asked, answered = threads(deployment, "q", "p")
    assert (asked.is_public, asked.asker, answered.answerers) == (True, "new-id", {"new-id"})
    assert answered.answers["a"].body == "Kept."
    assert deployment.ask("kafka", tags=("kafka",)).experts[0].user_id == "new-id"
    deployment.restart()
    assert b"old-id" not in deployment.everything_stored()


def test_an_answer_moves_with_its_votes_and_is_found_where_it_is(embedded):
    deployment = embedded(model="tags")

    def move(to, at):
        deployment.send(
            {"type": "answer", "answer_id": "a", "question_id": to, "updated_at": stamp(at)}
        )

    def reasons():
        experts = deployment.ask("How do I tune it?", tags=("one", "two")).experts
        return [
            reason.text
            for expert in experts
            for reason in expert.reasons
            if reason.kind != "similar_answer"
        ]

    deployment.send(question("1", NOON - HOUR, "one"), question("2", NOON - HOUR, "two"))
    deployment.send(
        answer("1", NOON - 60, "ann", answer_id="a", body="So."),
        event("vote", NOON - 50, vote_id="v", answer_id="a", value=4),
    )
    move("2", NOON - 40)
    move("1", NOON - 45)  # an older version
    deployment.send(event("accept", NOON - 30, question_id="2", answer_id="a"))
    first, second = threads(deployment, "1", "2")
    assert (first.answers, second.answers["a"].body, second.scores) == ({}, "So.", {"a": 4})
    expected = reasons()
    assert (expected[0], expected[1].endswith("1 answer, 1 accepted")) == (
        "Has answered questions tagged two",
        True,
    )
    deployment.rebuild()
    assert reasons() == expected
    move("1", NOON - 20)
    assert [thread.answerers for thread in threads(deployment, "1", "2")] == [{"ann"}, set()]
    deployment.send(event("delete", NOON + 1, question_id="2", answer_id="a"))
    assert reasons() == []


def test_an_answers_deletion_can_be_taken_back(embedded):
    deployment = embedded(model="tags")
    ids = {"question_id": "q", "answer_id": "a"}
    deployment.send(question("q", NOON - 9), answer("q", NOON - 8, "ann", answer_id="a"))
    deployment.send(event("delete", NOON - 7, **ids))
    assert deployment.ask("kafka").experts == []
    deployment.send(event("delete", NOON - 6, deleted=False, **ids))
    assert deployment.ask("kafka").experts[0].reasons[-1].text.endswith("; 1 answer")
