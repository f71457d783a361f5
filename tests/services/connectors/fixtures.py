"""Small sources of every kind, and ways to look at the events that come of them."""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from askwho.services.sources import ReadStats, read
from askwho.shared.contracts.events import seconds, type_of
from askwho.shared.settings import Settings
from askwho.shared.state.threads import Thread

_PUBLIC_DATA = Path(__file__).resolve().parents[4] / "shared"
SAMPLES = _PUBLIC_DATA / "samples"
DATA = _PUBLIC_DATA / "data"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason=f"no real files in {SAMPLES}")

START = datetime(2024, 3, 1, 9, tzinfo=UTC)

POSTS = """<?xml version="1.0" encoding="utf-8"?>
<posts>
  <row Id="1" PostTypeId="1" AcceptedAnswerId="2" CreationDate="2024-03-01T09:00:00.000" \
Score="9" \
Body="&lt;p&gt;Crème?&lt;/p&gt;" OwnerUserId="10" \
Title="Why, c++?" Tags="&lt;c++&gt;&lt;.net&gt;" />
  <row Id="2" PostTypeId="2" ParentId="1" CreationDate="2024-03-01T10:00:00.000" Score="5" \
Body="Because." OwnerUserId="20" />
  <row Id="3" PostTypeId="1" CreationDate="2024-03-14T11:00:00.000" Score="0" Body="How?" \
Title="No owner" Tags="|a|b|" ClosedDate="2024-03-15T11:30:00.000" />
  <row Id="4" PostTypeId="5" CreationDate="2024-03-14T12:00:00.000" Body="A tag's wiki" />
</posts>
"""
VOTES = """<votes>
  <row Id="1" PostId="2" VoteTypeId="2" CreationDate="2024-03-01T00:00:00.000" />
  <row Id="2" PostId="2" VoteTypeId="3" CreationDate="2024-03-05T00:00:00.000" />
  <row Id="3" PostId="2" VoteTypeId="1" CreationDate="2024-03-06T00:00:00.000" />
  <row Id="4" PostId="1" VoteTypeId="2" CreationDate="2024-03-06T00:00:00.000" />
  <row Id="5" PostId="99" VoteTypeId="2" CreationDate="2024-03-06T00:00:00.000" />
  <row Id="6" PostId="1" VoteTypeId="8" CreationDate="2024-03-06T00:00:00.000" />
</votes>
"""
COMMENTS = """<comments>
  <row Id="1" PostId="2" Text="Thanks" CreationDate="2024-03-01T10:05:00.000" UserId="10" />
  <row Id="2" PostId="1" Text="Gone" CreationDate="2024-03-01T10:06:00.000" />
</comments>
"""
USERS = """<users>
  <row Id="10" DisplayName="asker" />
  <row Id="20" DisplayName="answerer" />
</users>
"""
DUMP = {"Posts.xml": POSTS, "Votes.xml": VOTES, "Comments.xml": COMMENTS, "Users.xml": USERS}

CSV = """Id,PostTypeId,AcceptedAnswerId,ParentId,CreationDate,Score,Body,OwnerUserId,\
Title,Tags,ClosedDate
1,1,2,,2024-03-01 09:00:00,9,<p>Crème?</p>,10,"Why, c++?",<c++><.net>,
2,2,,1,2024-03-01 10:00:00,5,Because.,20,,,
3,1,,,2024-03-14 11:00:00,0,How?,,No owner,|a|b|,2024-03-15 11:30:00
"""


def at(minutes):
    return (START + timedelta(minutes=minutes)).isoformat()


def post(number, user_id, topic_id=7, **fields):
    """A Discourse post. Its id is its topic's times 1000, plus its number."""
    return {
        "id": topic_id * 1000 + number,
        "topic_id": topic_id,
        "post_number": number,
        "post_type": 1,
        "user_id": user_id,
        "username": f"user{user_id}",
        "created_at": at(number),
        "updated_at": at(number),
        "cooked": f"<p>Text {number}</p>",
        **fields,
    }


def topic(topic_id=7, **fields):
    return {
        "id": topic_id,
        "title": f"Topic {topic_id}",
        "created_at": at(1),
        "archetype": "regular",
        "category_id": 4,
        "user_id": 1,
        "tags": ["kafka"],
        **fields,
    }


def topic_view(*posts, **fields):
    """A topic as the API gives it to a visitor who isn't logged in."""
    stream = {"posts": list(posts), "stream": [each["id"] for each in posts]}
    return {"post_stream": stream, **topic(posts[0]["topic_id"]), "draft_sequence": None, **fields}


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [folder / name for name in files]


def convert(paths, settings=None, **options):
    stats = ReadStats()
    return list(read(paths, Settings(**settings or {}), stats=stats, **options)), stats


def of_type(events, kind):
    return [event for event in events if type_of(event) == kind]


def threads(events):
    """The events as a deployment would hold them, by question."""
    found, versions = defaultdict(Thread), set()
    for event in events:
        if type_of(event) in ("question", "answer"):
            version = (event.question_id, getattr(event, "answer_id", None), event.updated_at)
            if version in versions:
                continue
            versions.add(version)
        if question_id := getattr(event, "question_id", None):
            found[question_id].apply(event, seconds(event.created_at))
    return dict(found)


def mutations(data, seed, count):
    """Copies of `data` with a few bytes cut, repeated or replaced."""
    rng = random.Random(seed)
    scraps = [
        b'"',
        b"<",
        b">",
        b"\n",
        b",",
        b"\x00",
        b"\xff",
        b"&",
        b"9" * 30,
        b"-",
        b"null",
        b"[]",
    ]
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(changed))
            piece = changed[start : start + rng.randint(0, 12)]
            digit = b"%d" % rng.randrange(10)
            changed[start : start + len(piece)] = rng.choice([b"", piece * 2, digit, *scraps])
        yield bytes(changed)
