"""Whole commands, and the HTTP API of a server that holds the history."""

import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from xml.sax.saxutils import quoteattr

from benchmarks.figures import ASKWHO, Bench, Figure, resident_megabytes, timed
from tests.support.servers import Process

_baseline = partial(timed, sys.executable, "-m", "benchmarks.baselines")


def replay(bench: Bench) -> Iterator[Figure]:
    seconds = timed(ASKWHO, "replay", bench.file, "--rankings", bench.folder / "rankings.jsonl")
    yield Figure(
        "`replay`, learning on", "s", seconds, "tag shares", _baseline("tag_shares", bench.file)
    )
    yield Figure("`import`", "s", bench.imported[1], "`replay`", seconds)


def convert(bench: Bench) -> Iterator[Figure]:
    """The history's posts, repeated into a `Posts.xml` of 100 MB."""
    posts, dump = (
        [e for e in bench.events if e["type"] in ("question", "answer")],
        bench.folder / "Posts.xml",
    )
    with dump.open("w", encoding="utf-8") as file:
        file.write("<posts>\n")
        size, numbers = 0, {}
        for number, post in enumerate(cycle(posts), 1):
            fields = {
                "Id": number,
                "CreationDate": time.strftime("%FT%T", time.gmtime(1.2e9 + 60 * number)),
            }
            fields |= {
                "OwnerUserId": number % 5000,
                "Score": 0,
                "Body": post.get("body") or f"<p>{'Some text. ' * 80}</p>",
            }
            if post["type"] == "question":
                numbers[post["question_id"]] = number
                fields |= {
                    "PostTypeId": 1,
                    "Title": post.get("title", ""),
                    "Tags": f"|{'|'.join(post.get('tags', ()))}|",
                }
            else:
                fields |= {"PostTypeId": 2, "ParentId": numbers.get(post["question_id"], 1)}
            row = " ".join(
                f"{name}={quoteattr(' '.join(str(value).split()))}"
                for name, value in fields.items()
            )
            size += file.write(f"  <row {row} />\n")
            if size > 1e8:
                break
        file.write("</posts>\n")
    yield Figure(
        "`convert` of a 100 MB dump",
        "s",
        timed(ASKWHO, "convert", dump),
        "`iterparse`",
        _baseline("parse_only", dump),
    )


def http(bench: Bench) -> Iterator[Figure]:
    asked = [event for event in bench.events if event["type"] == "question"][-200:]
    community, database = asked[0].get("community", "default"), bench.imported[0]
    queries = [
        {key: event.get(key) for key in ("title", "body")} | {"tags": event.get("tags", [])}
        for event in asked
    ]
    started = time.perf_counter()
    with Process(
        "serve", "--database", database, "--clock", "event", "--community", community
    ) as server:
        server.ready().post("/v1/ask", queries[0])
        yield Figure("Restart, to the first answer", "s", time.perf_counter() - started)
        yield Figure("Memory of that server", "MB", resident_megabytes(server.popen.pid))
        yield Figure("Database", "bytes an event", database.stat().st_size / len(bench.events))
        again = {"created_at": bench.events[-1]["created_at"], "user_id": None}
        requests = {
            "`/healthz`": lambda n: server.get("/healthz"),
            "`POST /v1/events`, a question": lambda n: server.post(
                "/v1/events", asked[n] | again | {"question_id": f"again-{n}"}
            ),
            "`POST /v1/ask`": lambda n: server.post("/v1/ask", queries[n]),
            "`GET /v1/recommendations`": lambda n: server.get(
                "/v1/recommendations", question_id=f"again-{n}"
            ),
        }
        medians = {}
        for name, request in requests.items():
            times = []
            for n in range(len(asked)):
                started = time.perf_counter()
                request(n)
                times.append(1000 * (time.perf_counter() - started))
            medians[name] = statistics.median(times)
    floor = medians.pop("`/healthz`")
    yield from (
        Figure(f"{name}, median", "ms", value, "`/healthz`", floor)
        for name, value in medians.items()
    )
