"""Compares what went in with what came out. It uses none of askwho's code."""

import json
import re
from collections import Counter, defaultdict
from datetime import datetime

IDS = {"question": "question_id", "answer": "answer_id", "comment": "comment_id", "vote": "vote_id"}


def identity(event):
    kind = event["type"]
    own = (
        event[IDS[kind]]
        if kind in IDS
        else (
            event.get("answer_id"),
            event.get("user_id"),
            datetime.fromisoformat(event["created_at"]),
        )
    )
    return event.get("community", "default"), kind, own


def verify(sent, bad, journal, records, letters, probes):
    """Counts of each kind of fault. All must be 0.

    `sent` are the valid, committed events and `bad` the origins of the invalid ones. `journal` is
    (community, number, event) rows; `records` and `letters` are the values on the output topics.
    `probes` are the ids of questions that were asked when all else had been decided.
    """
    wanted, stored = (
        {identity(e) for e in sent},
        Counter(identity(json.loads(row[2])) for row in journal),
    )
    numbers = defaultdict(list)
    for community, number, _ in journal:
        numbers[community].append(number)
    askers = {
        (e["community"], e["question_id"]): e.get("user_id")
        for e in sent
        if e["type"] == "question"
    }
    versions = defaultdict(set)
    for value in records:
        record = json.loads(value)
        versions[record["community"], record["question_id"]].add(value)
    decided = [json.loads(value) for values in versions.values() for value in values]
    return {
        "events lost": len(wanted - set(stored)),
        "events stored twice": sum(count - 1 for count in stored.values()),
        "events from nowhere": len(set(stored) - wanted),
        "gaps in the journal": sum(
            sorted(own) != list(range(1, len(own) + 1)) for own in numbers.values()
        ),
        "questions undecided": len(set(askers) - set(versions)),
        "records from nowhere": len(set(versions) - set(askers)),
        "repeats that differ": sum(len(values) - 1 for values in versions.values()),
        "dead letters lost": len(set(bad) - {json.loads(value)["origin"] for value in letters}),
        "limits broken": _broken_limits(sent, decided, askers),
        "profiles miscounted": _miscounted(
            sent, [r for r in decided if r["question_id"] in probes], askers
        ),
    }


def _broken_limits(sent, decided, askers):
    limits = {(e["community"], e["user_id"]): e["daily_limit"] for e in sent if "daily_limit" in e}
    load, broken = Counter(), 0
    for record in decided:
        people = [expert["user_id"] for expert in record["experts"]]
        asker = askers.get((record["community"], record["question_id"]))
        broken += len(people) > 3 or len(set(people)) < len(people) or asker in people
        load.update((record["community"], person, record["created_at"][:10]) for person in people)
    return broken + sum(count > max(3, limits.get(key[:2], 0)) for key, count in load.items())


def _miscounted(sent, probed, askers):
    """A reason says how many answers the live scorer holds for a person."""
    helped = {
        (e["community"], e["user_id"], e["question_id"])
        for e in sent
        if e["type"] == "answer"
        and e["user_id"] != askers.get((e["community"], e["question_id"]), e["user_id"])
    }
    truth = Counter(key[:2] for key in helped)
    claims = [
        (int(found[1]), truth[record["community"], expert["user_id"]])
        for record in probed
        for expert in record["experts"]
        for reason in expert["reasons"]
        if (found := re.search(r"; (\d+) answer", reason["text"]))
    ]
    return sum(claimed != true for claimed, true in claims) if claims else "no profile was seen"
