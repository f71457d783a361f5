import msgspec

from askwho.services.runtime.kafka import wire
from askwho.shared.contracts.batches import Arrival, EventBatch
from askwho.shared.contracts.events import parse_event
from tests.support.forum import NOON, question


def test_events_that_the_first_release_left_on_the_topic_are_not_lost():
    event = parse_event(question("q", NOON))
    left = {"community": "default", "events": [event], "history": True, "received_at": NOON + 1}
    values = [msgspec.msgpack.encode(left), b"not ours", msgspec.msgpack.encode({"events": 7})]
    assert wire.decode(values, EventBatch) == [
        EventBatch("default", [Arrival(event, NOON + 1)], True, NOON + 1)
    ]
