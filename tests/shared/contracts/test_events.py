import json

import jsonschema
import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askwho.services.cli.schema import schema_of
from askwho.shared.contracts.events import (
    TYPES,
    Answer,
    Event,
    Question,
    decode_event,
    encode_event,
)
from askwho.shared.errors import InvalidEventError

QUESTION = {"type": "question", "question_id": "1", "title": "Why?"}
VALID = [
    QUESTION | {"question_id": 42, "body": None, "community": None, "surprise": {"a": [1]}},
    QUESTION | {"title": None, "tags": ["c++"], "created_at": "2024-01-02T03:04:05.678+02:00"},
    QUESTION | {"body": "a NUL \0 in the text"},
    {"type": "vote", "vote_id": 1, "answer_id": 2, "value": -1},
    {"type": "accept", "question_id": 1, "answer_id": 2, "accepted": None},
    {"type": "user", "user_id": 7, "away_until": "9999-12-31T23:59:59-05:00", "groups": []},
]
INVALID = [
    (QUESTION | {"title": None}, "one of `title`, `body`, `tags` and `audience`"),
    (QUESTION | {"question_id": ""}, "question_id"),
    (QUESTION | {"question_id": "x" * 257}, "question_id"),
    (QUESTION | {"question_id": "a\0b"}, "question_id"),
    (QUESTION | {"question_id": 1.5}, "question_id"),
    (QUESTION | {"question_id": True}, "question_id"),
    (QUESTION | {"tags": ["t"] * 101}, "tags"),
    (QUESTION | {"tags": "kafka"}, "tags"),
    (QUESTION | {"type": "poll"}, "`type` must be one of"),
    ({"type": "answer", "question_id": 1}, "answer_id"),
    ({"type": "vote", "vote_id": 1, "answer_id": 2, "value": "1"}, "value"),
    ([QUESTION], "JSON object"),
]


def test_integers_are_ids_and_null_is_absent():
    assert decode_event(json.dumps(VALID[0]).encode()) == Question(question_id="42", title="Why?")


def test_a_topic_gives_the_type_only_where_the_event_has_none():
    fields = {"question_id": 1, "answer_id": 2, "title": "Why?"}
    assert type(decode_event(json.dumps(fields).encode(), "answer")) is Answer
    assert (
        type(decode_event(json.dumps(fields | {"type": "question"}).encode(), "answer")) is Question
    )


@pytest.mark.parametrize("fields", VALID)
def test_the_schema_and_the_decoder_accept_the_same(fields):
    jsonschema.validate(fields, schema_of(Event))
    event = decode_event(json.dumps(fields).encode())
    assert decode_event(encode_event(event)) == event
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(event), type=Event) == event


@pytest.mark.parametrize(("fields", "cause"), INVALID)
def test_the_schema_and_the_decoder_refuse_the_same(fields, cause):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(fields, schema_of(Event))
    with pytest.raises(InvalidEventError, match=cause):
        decode_event(json.dumps(fields).encode())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"type": "question", "question_id": 1, "title": "\xff"}', "UTF-8"),
        (b'{"type": "question", "question_id": 1, "title": "\\ud800"}', "UTF-8 JSON"),
        (b"[" * 200_000, "JSON"),
        (json.dumps(QUESTION | {"body": "x" * 600_000}).encode(), "limit"),
        (json.dumps(QUESTION | {"created_at": "2999-01-01T00:00:00Z"}).encode(), "10 years"),
        (json.dumps(QUESTION | {"updated_at": "0001-01-01T00:00:00+23:00"}).encode(), "1700"),
        (json.dumps(QUESTION | {"created_at": "2024-01-01T00:00:00"}).encode(), "timezone"),
    ],
    ids=range(7),
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(InvalidEventError, match=cause):
        decode_event(data)


_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.datetimes().map(lambda d: d.isoformat() + "Z"),
    lambda inner: st.lists(inner, max_size=3),
)
_fields = st.sampled_from(
    sorted({name for kind in TYPES.values() for name in kind.__struct_fields__})
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from(list(TYPES)),
    st.dictionaries(_fields, _values, max_size=3),
    st.binary(max_size=2),
    st.integers(0, 200),
)
def test_any_input_is_an_event_or_a_clear_refusal(kind, fields, noise, place):
    ids = dict.fromkeys(
        ("question_id", "answer_id", "comment_id", "vote_id", "user_id", "value"), 1
    )
    data = json.dumps({"type": kind, "title": "t", **ids, **fields}).encode()
    try:
        event = decode_event(data[:place] + noise + data[place:])
    except InvalidEventError as error:
        refusal = str(error)
    else:
        refusal = "none"
        assert decode_event(encode_event(event)) == event
    assert refusal
