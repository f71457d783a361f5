"""Short ways to write a forum's events."""

import json
import time
from datetime import UTC, datetime
from itertools import count, islice

from askwho.services.connectors.simulation.community import simulate
from askwho.shared.contracts.events import encode_event

MINUTE, HOUR, DAY = 60, 3600, 86400
NOON = datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp()

_ids = count(1)


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def event(kind, at, **fields):
    return {"type": kind, "created_at": stamp(at), **fields}


def question(question_id, at, tag="kafka", user_id=None, **fields):
    fields = {"title": f"How do I tune {tag}?", "tags": [tag], **fields}
    return event(
        "question", at, question_id=question_id, user_id=user_id or f"asker-{question_id}", **fields
    )


def answer(question_id, at, user_id, **fields):
    fields = {"answer_id": f"answer-{next(_ids)}", **fields}
    return event("answer", at, question_id=question_id, user_id=user_id, **fields)


def record_of(user_id, answers, until, tag="kafka", every=HOUR):
    """Questions that someone answered, the last of them shortly before `until`."""
    events = []
    for n in range(answers, 0, -1):
        question_id, at = f"old-{next(_ids)}", until - n * every
        events += [question(question_id, at, tag), answer(question_id, at + MINUTE, user_id)]
    return events


def in_order(*runs):
    return sorted(
        (e for run in runs for e in run), key=lambda e: datetime.fromisoformat(e["created_at"])
    )


def regulars(until):
    """Six people who answer about Kafka, from Ann, the best, down; and Pat, who knows Postgres."""
    counts = {"ann": 24, "bob": 14, "cho": 9, "dee": 7, "eli": 5, "fay": 4}
    runs = [record_of(name, n, until, every=2 * DAY / n) for name, n in counts.items()]
    return in_order(*runs, record_of("pat", 6, until, "postgres", every=8 * HOUR))


def simulated(events, seed=0, start=None, **options):
    start = time.time() - 400 * DAY if start is None else start
    options.setdefault("community", "default")
    return [json.loads(encode_event(e)) for e in islice(simulate(seed, start, **options), events)]


def write_events(path, events):
    path.write_text("".join(json.dumps(each) + "\n" for each in events))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def names(record):
    return [expert["user_id"] for expert in record["experts"]]
