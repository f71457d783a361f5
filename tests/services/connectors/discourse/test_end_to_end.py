"""`askwho import` and `askwho serve` as processes, against a mock forum."""

import hmac
import json
import os
from datetime import UTC, datetime, timedelta

from tests.services.connectors.discourse.hook import post
from tests.services.connectors.discourse.mock_forum import KEY, serving, user
from tests.services.connectors.fixtures import topic
from tests.support.servers import Process, askwho, eventually


def ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).isoformat()


def written(number, user_id, topic_id, hours, **fields):
    times = dict.fromkeys(("created_at", "updated_at"), ago(hours))
    return post(number, user_id, topic_id, cooked="My consumer keeps rebalancing", **times | fields)


def deliver(server, name, **payload):
    body = json.dumps(payload).encode()
    signature = "sha256=" + hmac.digest(b"secret", body, "sha256").hex()
    headers = {"X-Discourse-Event": name, "X-Discourse-Event-Signature": signature}
    assert server.request("POST", "/webhooks/discourse", body, headers=headers).status == 202


def invited(server, question_id):
    def experts():
        records = server.get("/v1/recommendations", question_id=question_id)
        return {expert["user_id"] for record in records for expert in record["experts"]}

    eventually(experts, 60, f"invitations to {question_id}")
    return experts()


def test_a_forum_is_imported_and_then_followed(tmp_path):
    with serving() as forum:
        forum.restricted, forum.hidden_tags = {8: ["staff"], 9: ["legal"]}, {"churn-risk"}
        forum.users = {2: user(2, "legal"), 3: user(3)}
        for i in range(1, 9):
            posts = written(1, 1, i, 50 - i), written(2, 2 + i % 2, i, 49 - i)
            forum.add(*posts, created_at=ago(50 - i), tags=["kafka", "churn-risk"])
        settings = {"URL": forum.url, "API_KEY": KEY, "SECRET": "secret"}
        env = os.environ | {f"ASKWHO_DISCOURSE_{name}": value for name, value in settings.items()}
        env |= {"XDG_CACHE_HOME": str(tmp_path), "ASKWHO_DATABASE": f"sqlite:///{tmp_path}/db"}
        askwho("import", forum.url, env=env)
        assert "no change in 8 topics" in askwho("import", forum.url, env=env).stderr
        with Process("serve", env=env) as server:
            server.ready()
            # Asked where nobody may read it, then moved to where user 2 may.
            first = written(1, 1, 20, 0, category_id=8)
            forum.add(first, category_id=8, created_at=ago(0))
            deliver(server, "post_created", post=first)
            forum.topics[20]["category_id"] = 9
            deliver(server, "topic_edited", topic=topic(20, category_id=9, created_at=ago(0)))
            assert invited(server, "20") == {"2"}
            # A reply is split off, and only a notice tells of it.
            reply = written(3, 4, 1, 0)
            deliver(server, "post_created", post=reply)
            split = reply | {"topic_id": 21, "post_number": 1}
            forum.add(split, user_id=4, created_at=ago(0), tags=["kafka", "churn-risk"])
            notice = {"post_type": 3, "action_code": "split_topic", "raw": "[Title](/t/title/21)"}
            deliver(server, "post_created", post=written(4, 9, 1, 0, **notice))
            assert "3" in invited(server, "21")
            shown = json.dumps(server.get("/v1/recommendations"))
            assert ("kafka" in shown, "churn" in shown) == (True, False)
            assert server.stop() == 0
            assert "Traceback" not in server.log
