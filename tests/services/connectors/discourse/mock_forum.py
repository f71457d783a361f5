"""As much of Discourse's API as askwho calls, served on loopback."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.services.connectors.fixtures import topic_view

KEY = "a-key"


class Forum:
    def __init__(self):
        self.url = ""
        self.topics = {}
        self.restricted = {}
        self.muted = set()
        self.login_required = False
        self.faults = {}
        self.requests = []
        self.keys = set()

    def add(self, *posts, **fields):
        self.topics[posts[0]["topic_id"]] = topic_view(*posts, **fields)

    def fetched(self):
        return [int(m[1]) for path in self.requests if (m := re.match(r"/t/(\d+)\.json", path))]

    def answer(self, path, query, key):
        self.requests.append(path)
        self.keys.add(key)
        if self.faults.get(path):
            return self.faults[path].pop(0)
        if key not in (None, KEY) or (self.login_required and not key):
            return 403, {}, {}
        body = self._body(path, query, lambda category: key or category not in self.restricted)
        return (200, {}, body) if body else (404, {}, {})

    def _body(self, path, query, sees):
        number = int(m[0]) if (m := re.search(r"\d+", path)) else None
        topics = {i: view for i, view in self.topics.items() if sees(view["category_id"])}
        if path == "/site.json":
            ids = {view["category_id"] for view in topics.values()}
            return {"categories": [{"id": i, "read_restricted": i in self.restricted} for i in ids]}
        if path == "/latest.json":
            return self._page(topics, query)
        if path.startswith("/c/") and sees(number):
            groups = [{"group_name": name} for name in self.restricted.get(number, ["everyone"])]
            category = {"id": number, "read_restricted": number in self.restricted}
            return {"category": {**category, "group_permissions": groups}}
        if path.startswith("/t/") and number in topics:
            posts = topics[number]["post_stream"]["posts"]
            if path.endswith("posts.json"):
                wanted = [post for post in posts if str(post["id"]) in query["post_ids[]"]]
                return {"post_stream": {"posts": wanted[:20]}}
            stream = {"posts": posts[:20], "stream": [post["id"] for post in posts]}
            return {**topics[number], "post_stream": stream}
        return None

    def _page(self, topics, query):
        only = int(query["category"][0]) if "category" in query else None
        rows = [
            {
                **{name: view[name] for name in ("id", "title", "category_id")},
                "posts_count": len(posts := view["post_stream"]["posts"]),
                "has_accepted_answer": any(post.get("accepted_answer") for post in posts),
            }
            for _, view in sorted(topics.items())
            if (view["category_id"] == only if only else view["category_id"] not in self.muted)
        ]
        start = int(query["page"][0]) * 3
        more = "/latest?page=next" if len(rows) >= start + 3 else None
        return {"topic_list": {"topics": rows[start : start + 3], "more_topics_url": more}}


@contextmanager
def serving():
    forum = Forum()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            status, headers, body = forum.answer(
                url.path, parse_qs(url.query), self.headers["Api-Key"]
            )
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        forum.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield forum
        finally:
            server.shutdown()
            thread.join()
