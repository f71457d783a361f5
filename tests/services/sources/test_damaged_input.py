import gzip
import io
import json

import py7zr
import pytest

from askwho.shared.contracts.events import decode_event, encode_event
from askwho.shared.errors import AskwhoError
from tests.services.connectors.fixtures import (
    COMMENTS,
    CSV,
    POSTS,
    VOTES,
    at,
    convert,
    mutations,
    post,
    topic_view,
    write,
)

ROUNDS = 400

EVENTS = [
    {"type": "question", "question_id": 1, "title": "t", "created_at": at(1), "updated_at": at(2)},
    {"type": "vote", "vote_id": 1, "answer_id": 2, "value": 1},
]
LIKED = post(2, 2, accepted_answer=True, actions_summary=[{"id": 2, "count": 2}])


def seven_zip():
    packed = io.BytesIO()
    with py7zr.SevenZipFile(packed, "w", filters=[{"id": py7zr.FILTER_BZIP2}]) as archive:
        archive.writestr(POSTS, "Posts.xml")
    return packed.getvalue()


SOURCES = {
    "Posts.xml": POSTS.encode(),
    "Votes.xml": VOTES.encode(),
    "Comments.xml": COMMENTS.encode(),
    "posts.csv": CSV.encode(),
    "spreadsheet.csv": CSV.replace("2024-03-01", "13/03/24").encode(),
    "events.jsonl": "\n".join(map(json.dumps, EVENTS)).encode(),
    "topic.json": json.dumps(topic_view(post(1, 1), LIKED, closed=True)).encode(),
    "posts.xml.gz": gzip.compress(POSTS.encode(), mtime=0),
    "site.7z": seven_zip(),
}


@pytest.mark.parametrize("name", SOURCES)
def test_damage_gives_valid_events_in_order_or_a_one_line_cause(tmp_path, name):
    posts = write(tmp_path, {"p.xml": POSTS}) if name in ("Votes.xml", "Comments.xml") else []
    causes = []
    for content in mutations(SOURCES[name], name, ROUNDS):
        try:
            events, stats = convert([*posts, *write(tmp_path, {name: content})])
        except AskwhoError as error:
            causes.append(str(error))
            continue
        causes += [stats.first_bad_row] if stats.bad_rows else []
        assert [decode_event(encode_event(event)) for event in events] == events
        times = [event.created_at for event in events if event.created_at]
        assert times == sorted(times)
    assert len(causes) > ROUNDS / 10
    assert [cause for cause in causes if not cause.isprintable()] == []
