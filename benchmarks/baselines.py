"""What askwho is timed against. None of it uses askwho. Run as `python -m ... NAME ARGUMENTS`."""

import asyncio
import heapq
import json
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

Events = list[dict[str, Any]]


def tag_shares(file: str) -> None:
    """Rank the last fifth of the questions by shares of recent answers in their tags."""
    events = [json.loads(line) for line in Path(file).read_bytes().splitlines()]
    questions = {e["question_id"]: e for e in events if e["type"] == "question"}
    judged = set(list(questions)[len(questions) * 4 // 5 :])
    activity: defaultdict[str, float] = defaultdict(float)
    in_tag: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    totals: defaultdict[str, float] = defaultdict(float)
    origin = datetime.fromisoformat(events[0]["created_at"])
    for event in events:
        question, user = questions.get(event.get("question_id"), {}), event.get("user_id")
        if event["type"] == "answer" and user and user != question.get("user_id"):
            weight = 2 ** (
                (datetime.fromisoformat(event["created_at"]) - origin).total_seconds()
                / (90 * 86400)
            )
            activity[user] += weight
            for tag in question.get("tags", ()):
                in_tag[tag][user] += weight
                totals[tag] += weight
        elif event["type"] == "question" and event["question_id"] in judged:
            share: Counter[str] = Counter()
            for tag in event.get("tags", ()):
                share.update(
                    {person: weight / totals[tag] for person, weight in in_tag[tag].items()}
                )
            best = heapq.nlargest(100, activity, key=lambda p, s=share: (s.get(p, 0), activity[p]))  # type: ignore[misc]
            print(
                json.dumps(
                    {"question_id": event["question_id"], "experts": [{"user_id": p} for p in best]}
                )
            )


def papers_recipe(history: Events, recent: Events) -> float:
    """Seconds to profile and rank `recent` as the papers describe: one post at a time through
    gensim's LDA, river's k-means and HER in torch, over all who have answered. Nothing learns."""
    import torch
    from gensim import corpora, matutils, models, utils
    from river.cluster import KMeans
    from torch import nn

    topics = 50

    def read(post: dict[str, Any]) -> list[list[str]]:
        plain = re.sub("<[^>]+>", " ", f"{post.get('title', '')}. {post.get('body', '')}")
        return list(filter(None, map(utils.simple_preprocess, re.split("[.?!\n]", plain))))

    def summary(level: nn.ModuleList, vectors: torch.Tensor) -> torch.Tensor:
        states = level[0](vectors)[0]
        attended: torch.Tensor = (level[1](states).softmax(1) * states).sum(1)
        return attended

    def level() -> nn.ModuleList:
        attention = nn.Sequential(nn.Linear(100, 100), nn.Tanh(), nn.Linear(100, 1))
        return nn.ModuleList([nn.GRU(100, 50, batch_first=True, bidirectional=True), attention])

    corpus = [
        [word for part in read(e) for word in part]
        for e in [e for e in history if e["type"] == "question"][-2000:]
    ]
    vocabulary = corpora.Dictionary(corpus)
    lda = models.LdaModel(
        list(map(vocabulary.doc2bow, corpus)), topics, vocabulary, eval_every=None, random_state=0
    )
    embedding, word_level, sentence_level, head = (
        nn.Embedding(len(vocabulary), 100),
        level(),
        level(),
        nn.Linear(100, 1),
    )
    dense = nn.Sequential(
        nn.Linear(2 * topics, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1)
    )
    known = dict.fromkeys(e.get("user_id") for e in history if e["type"] == "answer")
    row = {user: n for n, user in enumerate(known)}
    profiles, clusters, asked = torch.zeros(len(row) + len(recent), topics), KMeans(20, seed=0), {}

    started = time.perf_counter()
    with torch.inference_mode():
        for post in (e for e in recent if e["type"] in ("question", "answer")):
            parts = read(post)
            bag = vocabulary.doc2bow([word for part in parts for word in part])
            mix = torch.from_numpy(matutils.sparse2full(lda[bag] if bag else [], topics))
            if post["type"] == "question":
                asked[post["question_id"]] = mix
                ids = [
                    torch.tensor(vocabulary.doc2idx(part[:12], 0)) for part in parts[:10] or [[""]]
                ]
                words = embedding(nn.utils.rnn.pad_sequence(ids, batch_first=True))
                text = head(summary(sentence_level, summary(word_level, words)[None]))
                everyone = torch.cat([profiles[: len(row)], mix.expand(len(row), -1)], 1)
                (dense(everyone) + text).flatten().topk(min(len(row), 100))
            else:
                profile = profiles[row.setdefault(post.get("user_id"), len(row))]
                profile += mix + asked.get(post["question_id"], 0)
                shares = (profile / profile.sum().clamp(min=1e-9)).tolist()
                clusters.learn_predict_one(dict(enumerate(shares)))
    return time.perf_counter() - started


def parse_only(file: str) -> None:
    for _, element in iterparse(file):
        element.clear()


def relay(broker: str, source: str, target: str, keep: str) -> None:
    """A Faust service that only passes events on: all, or with `keep`, those of that type."""
    import faust

    async def serve(folder: str) -> None:
        raw = {"key_serializer": "raw", "value_serializer": "raw"}
        bare = {"web_enabled": False, "topic_disable_leader": True, "topic_allow_declare": False}
        app = faust.App(
            f"{source}-relay", broker=f"kafka://{broker}", datadir=folder, **raw, **bare
        )
        onward = app.topic(target)

        async def agent(stream: Any) -> None:
            async for events in stream.noack_take(500, within=0.002):
                wanted = (e for e in events if not keep or json.loads(e.value)["type"] == keep)
                await asyncio.gather(*[await onward.send(key=e.key, value=e.value) for e in wanted])
                for event in events:
                    await stream.ack(event)

        app.agent(app.topic(source))(agent)
        await app.start()
        await asyncio.Event().wait()

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(serve(folder))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
