"""As much of Discourse's API as askwho calls, served on loopback."""

import json
import re
import threading
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.services.connectors.fixtures import topic_view

KEY = "a-key"
GROUPS = {"staff": 3, "legal": 41, "members": 42}


class Forum:
    def __init__(self):
        self.url = ""
        self.topics = {}
        self.restricted = {}
        self.users = {}
        self.hidden_tags = set()
        self.muted = set()
        self.muted_tags = set()
        self.last_page = 2000
        self.login_required = False
        self.is_down = False
        self.scopes = None
        """The prefixes of the paths that the key may call, if it is limited."""
        self.key_user = None
        """The one user that the key may act as, if it is limited."""
        self.lacks = ()
        self.faults = {}
        self.before = {}
        """What happens, once, just before a path is answered."""
        self.hidden_topics = set()
        self.requests = []
        self.keyed = []
        self.keys = set()

    def add(self, *posts, **fields):
        before = self.topics.get(posts[0]["topic_id"], {})
        kept = {name: before[name] for name in ("category_id", "tags") if name in before}
        self.topics[posts[0]["topic_id"]] = topic_view(*posts, **kept | fields)

    def posts(self, topic_id):
        return self.topics[topic_id]["post_stream"]["posts"]

    def fetched(self):
        found = (re.match(r"/t/(\d+)\.json", path) for path in self.requests)
        return list(dict.fromkeys(int(match[1]) for match in found if match))

    def answer(self, path, query, key, user):
        self.before.pop(path, lambda: None)()
        self.requests.append(path)
        self.keyed += [path] if key else []
        self.keys.add(key)
        if self.faults.get(path):
            return self.faults[path].pop(0)
        if self.is_down:
            return 503, {}, {}
        if not self._admits(path, key, user):
            return 403, {}, {}
        if path == "/latest.json" and int(query["page"][0]) > self.last_page:
            return 400, {}, {}
        body = None if path.startswith(self.lacks) else self._body(path, query, bool(key))
        return (200, {}, body) if body else (404, {}, {})

    def _admits(self, path, key, user):
        if key is None:
            return not self.login_required
        is_user = user in (None, self.key_user) if self.key_user else user is not None
        return key == KEY and is_user and (self.scopes is None or path.startswith(self.scopes))

    def _body(self, path, query, is_staff):
        number = int(m[0]) if (m := re.search(r"\d+", path)) else None
        topics = {
            i: view | {"tags": [t for t in view["tags"] if is_staff or t not in self.hidden_tags]}
            for i, view in self.topics.items()
            if is_staff or not (view["category_id"] in self.restricted or i in self.hidden_topics)
        }
        if path == "/site.json":
            counts = Counter(view["category_id"] for view in topics.values())
            return {
                "categories": [
                    {"id": i, "read_restricted": i in self.restricted, "topic_count": number}
                    for i, number in counts.items()
                ]
            }
        if path == "/latest.json":
            return self._page(topics, query)
        if path == "/tags.json":
            names = {tag for view in topics.values() for tag in view["tags"]}
            return {"tags": [{"id": name, "text": name} for name in names]}
        if path.startswith("/c/") and (is_staff or number not in self.restricted):
            names = self.restricted.get(number, ["everyone"])
            groups = [{"group_name": name, "group_id": GROUPS.get(name, 0)} for name in names]
            category = {"id": number, "read_restricted": number in self.restricted}
            return {"category": category | ({"group_permissions": groups} if is_staff else {})}
        if path.startswith("/t/") and number in topics:
            posts = self.posts(number)
            if path.endswith("posts.json"):
                wanted = [post for post in posts if str(post["id"]) in query["post_ids[]"]]
                return {"post_stream": {"posts": wanted[:20]}}
            stream = {"posts": posts[:20], "stream": [post["id"] for post in posts]}
            return {**topics[number], "post_stream": stream}
        return self._for_staff(path, query, number) if is_staff else None

    def _for_staff(self, path, query, number):
        if path == "/tag_groups.json":
            return {"tag_groups": [{"tag_names": [*self.hidden_tags], "permissions": {"3": 1}}]}
        if path == "/groups.json":
            groups = [{"id": i, "name": name} for name, i in GROUPS.items()]
            return {"groups": groups if query["page"] == ["0"] else []}
        if path.startswith("/groups/"):
            group = {"id": GROUPS.get(name := path.split("/")[2]), "name": name}
            members = [user for user in self.users.values() if group in user["groups"]]
            start = int(query["offset"][0])
            return {"members": members[start : start + 2], "meta": {"total": len(members)}}
        return self.users.get(number) if path.startswith("/admin/users/") else None

    def _page(self, topics, query):
        only = int(query["category"][0]) if "category" in query else None
        before = datetime.now(UTC) - timedelta(days=int(query.get("before", [0])[0]))
        views = [
            view
            for _, view in sorted(topics.items(), reverse=query.get("ascending") != ["true"])
            if (view["category_id"] == only if only else view["category_id"] not in self.muted)
            and self.muted_tags.isdisjoint(view["tags"])
            and datetime.fromisoformat(view["created_at"]) < before
        ]
        start = int(query["page"][0]) * 3
        more = "/latest?page=next" if len(views) >= start + 3 else None
        views = views[start : start + 3]
        posts = [post for view in views for post in view["post_stream"]["posts"]]
        return {
            "users": [{"id": post["user_id"], "username": post["username"]} for post in posts],
            "topic_list": {"topics": list(map(_row, views)), "more_topics_url": more},
        }


def _row(view):
    posts = view["post_stream"]["posts"]
    likes = (action["count"] for post in posts for action in post.get("actions_summary", ()))
    return {
        **{name: view[name] for name in ("id", "title", "category_id", "tags", "created_at")},
        "posts_count": len(posts),
        "like_count": sum(likes),
        "has_accepted_answer": any(post.get("accepted_answer") for post in posts),
        "posters": [{"user_id": post["user_id"]} for post in posts[:5]],
    }


def user(user_id, *groups, **fields):
    listed = [{"id": GROUPS[name], "name": name} for name in groups]
    return {"id": user_id, "username": f"user{user_id}", "groups": listed, **fields}


@contextmanager
def serving():
    forum = Forum()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            status, headers, body = forum.answer(
                url.path, parse_qs(url.query), self.headers["Api-Key"], self.headers["Api-Username"]
            )
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        forum.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield forum
        finally:
            server.shutdown()
            thread.join()
