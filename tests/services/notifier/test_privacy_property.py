"""Under any order, repeats, fast clocks and outages, nothing reaches someone whom it must not.

The test keeps its own account of what each producer meant and when. It then holds every message,
at the moment of its sending, against the changes that askwho had been given by then.
"""

import json
import math
import random
from dataclasses import dataclass

import msgspec
import pytest

from askwho.services.core.batching import batched
from askwho.services.core.service import Context
from askwho.services.notifier.delivery.relay import OutboxRelay
from askwho.services.query import records
from askwho.services.runtime.embedded.pipeline import Pipeline
from askwho.shared.contracts.events import parse_event
from askwho.shared.settings import load_settings
from askwho.shared.store.database import Database
from tests.support.forum import DAY, NOON, answer, event, regulars, stamp

PEOPLE = ("ann", "bob", "cho", "dee", "eli", "fay")
QUESTIONS = 8
SPAN = 600


@dataclass
class Change:
    """`meant_at` is the true time of a change to `subject`, whatever the event says."""

    event: dict
    meant_at: float = 0
    subject: tuple = ()
    value: object = None


def timed(rng, fields, at, name):
    """A producer's event for a change made at `at`, and the times at which it arrives."""
    kind = rng.choice(["honest", "honest", "whole seconds", "fast", "undated"])
    repeats = [at + rng.uniform(0, SPAN) for _ in range(rng.randint(0, 2))]
    if kind == "undated":  # it can't be told from a new change, so it is neither late nor repeated
        return fields, [at]
    if kind == "fast":  # its first receipt is all that is known of its time
        return fields | {name: stamp(at + rng.choice([5, 900, 365 * DAY]))}, [at, *repeats]
    stated = math.floor(at) if kind == "whole seconds" else at
    return fields | {name: stamp(stated)}, [at + rng.choice([0, 0.3, 20, 200]), *repeats]


def moments(rng, start, count):
    at = start
    return [at := at + rng.choice([0.2, 1.5, 40, 120]) for _ in range(count)]


def scenario(rng):
    arrivals = []
    for user in PEOPLE:
        for at in moments(rng, NOON, 6):
            name = rng.choice(["opted_out", "groups"])
            value = rng.random() < 0.4 if name == "opted_out" else rng.choice([[], ["staff"]])
            sent, times = timed(
                rng, {"type": "user", "user_id": user, name: value}, at, "created_at"
            )
            arrivals += [(t, Change(sent, at, (name, user), value)) for t in times]
    for n in range(QUESTIONS):
        id_, asked_at = f"q{n}", NOON + rng.uniform(0, SPAN)
        text = {"title": f"Tune kafka for payroll secret{n}", "tags": ["kafka", f"secret{n}"]}
        first = rng.choice([[], ["staff"]])
        original = event("question", asked_at, question_id=id_, audience=first, **text)
        arrivals.append(
            (
                asked_at + rng.choice([0, 0, 100]),
                Change(original, asked_at, ("audience", id_), first),
            )
        )
        edit = {"type": "question", "question_id": id_, "updated_at": stamp(asked_at + 2), **text}
        arrivals.append((asked_at + 2, Change(edit)))
        if n % 2:
            arrivals.append((asked_at + 60, Change(answer(id_, asked_at + 60, rng.choice(PEOPLE)))))
        last = asked_at + SPAN  # by when other questions' reasons cite this one
        for at in [*moments(rng, asked_at, rng.randint(0, 3)), last]:
            audience = rng.choice([[], ["staff"], ["staff"]])
            fields = {"type": "question", "question_id": id_, "audience": audience}
            sent, times = timed(rng, fields, at, "updated_at")
            arrivals += [(t, Change(sent, at, ("audience", id_), audience)) for t in times]
    return sorted(arrivals, key=lambda arrival: arrival[0])


class Truth:
    def __init__(self):
        self._latest = {}
        self.restricted_messages = self.messages = 0

    def learn(self, change):
        known = self._latest.get(change.subject)
        if change.subject and (known is None or change.meant_at > known.meant_at):
            self._latest[change.subject] = change

    def value(self, *subject, default=None):
        return self._latest[subject].value if subject in self._latest else default

    def check(self, text, reader=None, invited=()):
        self.messages += 1
        is_staff = bool(self.value("groups", reader))
        for n in range(QUESTIONS):
            # A question whose audience has not arrived may be a restricted one.
            if f"secret{n}" in text and self.value("audience", f"q{n}", default=["unknown"]):
                assert is_staff, f"{reader or 'everyone'} was shown q{n}: {text}"
                self.restricted_messages += 1
        assert not [user for user in invited if self.value("opted_out", user)], text

    def check_record(self, record):
        invited = [expert["user_id"] for expert in record["experts"]]
        self.check(json.dumps(record), invited=invited)

    def check_request(self, path, body):
        if path == "/hook":
            self.check_record(body)
        elif path == "/posts.json":
            self.check(body["raw"], body["target_recipients"], [body["target_recipients"]])
        else:
            self.check(
                body["text"], invited=[user for user in PEOPLE if f"• {user}" in body["text"]]
            )


def play(seed, receiver, folder):
    rng, truth, now = random.Random(seed), Truth(), NOON
    channels = receiver.settings("webhook", "slack", "discourse")
    settings = load_settings({"model": "tags", "waves": "2,2@2m", "daily_limit": 99} | channels, {})
    accounts = [
        event("user", NOON - DAY, user_id=user, accounts={"discourse": user}) for user in PEOPLE
    ]
    accounts.append(event("user", NOON - DAY, user_id="boss", groups=["staff"]))

    def published(outgoing):
        for _, record in outgoing:
            truth.check_record(json.loads(record))

    with Database.open(f"{folder}/{seed}.db") as database:
        context = Context(settings, database, lambda: now)
        pipeline = Pipeline(context, published)
        pipeline.submit(map(parse_event, [*accounts, *regulars(NOON)]), history=True)
        relays, outage_ends = [OutboxRelay(context, name) for name in settings.channels], 0
        for now, change in [*scenario(rng), (NOON + 4 * SPAN, None)]:
            if change:
                truth.learn(change)
                pipeline.accept(batched([parse_event(change.event)], context.now))
            if rng.random() < 0.05:  # a crash
                pipeline = Pipeline(context, published)
            if rng.random() < 0.05:
                outage_ends = now + rng.uniform(0, SPAN / 2)
            pipeline.settle()
            for relay in relays if now >= outage_ends else ():
                while relay.deliver_next():
                    pass
            while receiver.requests:
                path, _, body = receiver.requests.pop()
                truth.check_request(path, json.loads(body))
            with database.read() as connection:
                truth.check(msgspec.json.encode(records.latest(connection, "default", 20)).decode())
    return truth


@pytest.mark.parametrize("first_seed", [0, 4, 8])
def test_nothing_leaks_and_no_opt_out_is_lost(first_seed, receiver, tmp_path):
    played = [play(seed, receiver, tmp_path) for seed in range(first_seed, first_seed + 4)]
    assert sum(truth.restricted_messages for truth in played), "insiders should still be told"
