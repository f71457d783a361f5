import random
from collections import Counter
from datetime import datetime

from askwho import Recommender
from askwho.services.profiler import intake
from askwho.shared.store import dead_letters
from tests.support.forum import NOON, answer, event, question, simulated


def test_no_byte_of_an_erased_id_stays_in_the_files(tmp_path):
    events = simulated(2500)  # enough to found clusters, whose facts name everyone
    answerers = Counter(e["user_id"] for e in events[:400] if e["type"] == "answer")
    gone = {name: f"erased-{n}-person" for n, (name, _) in enumerate(answerers.most_common(2))}
    events = [
        e | {"user_id": gone[e["user_id"]]} if e.get("user_id") in gone else e for e in events
    ]
    first, second = gone.values()
    at = datetime.fromisoformat(events[-1]["created_at"]).timestamp()
    events += [question("theirs", at, user_id=first), answer("theirs", at, second)]

    def stored():
        return b"".join(file.read_bytes() for file in tmp_path.iterdir())

    with Recommender(database=str(tmp_path / "askwho.db"), clock="event") as recommender:
        recommender.route(events)
        assert first.encode() in stored()
        recommender.route(event("erase", at, user_id=name) for name in (first, second))
        assert b"erased-0" not in stored()
        assert b"erased-1" not in stored()


def test_no_byte_stays_where_sqlite_has_moved_rows_between_pages(tmp_path):
    draw = random.Random(2)
    people = [
        f"{draw.randrange(40):03}-{'hidden' if draw.random() < 0.3 else 'kept'}"
        for _ in range(3000)
    ]
    gone = sorted({name for name in people if "hidden" in name})
    with Recommender(database=str(tmp_path / "askwho.db"), model="tags") as recommender:
        recommender.learn(
            event("comment", NOON, question_id=n, comment_id=n, user_id=name)
            for n, name in enumerate(people)
        )
        recommender.route(event("erase", NOON, user_id=name) for name in gone)
        stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert (b"-kept" in stored, b"-hidden" in stored) == (True, False)


def test_only_their_own_dead_letters_go(embedded, database_url):
    payloads = {
        "theirs": b'{"user_id": 42, "type": "poll"}',
        "theirs, broken": b'{"community": "default", "user_id": "\\u0034\\u0032", "title": "unfin',
        "another's": b'{"question_id": "42", "user_id": "421"}',
        "another community's": b'{"community": "other", "user_id": "42"}',
    }
    deployment = embedded(model="tags", database=database_url)
    with deployment.database.write() as connection:
        dead_letters.add(
            connection,
            [intake.refuse(intake.Message(p, name, NOON), "bad") for name, p in payloads.items()],
        )
    deployment.send(event("erase", NOON, user_id="42"))
    kept = deployment.read(lambda connection: {d.origin for d in dead_letters.listed(connection)})
    assert kept == {"another's", "another community's"}
