"""The HTTP API of an embedded server."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

from tests.support.forum import names, question, regulars
from tests.support.servers import Process, askwho

pytestmark = pytest.mark.xdist_group("gateway")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    with Process("serve", "--daily-limit", 1000, "--max-communities", 5, cwd=folder) as process:
        process.ready().post("/v1/events", regulars(time.time() - 86400))
        yield process


def fresh(question_id, tag="postgres"):
    return {"type": "question", "question_id": question_id, "tags": [tag]}


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("array", json.dumps),
        ("lines", lambda events: "\ufeff" + "\r\n\r\n".join(map(json.dumps, events)) + "\r\n"),
        ("one", lambda events: json.dumps(events[-1], indent=2)),
    ],
)
def test_posted_events_get_their_recommendations(server, name, encode):
    response = server.request(
        "POST", "/v1/events", encode([fresh(f"{name}-1"), fresh(f"{name}-2")]).encode()
    )
    assert (response.status, response.json()) == (202, {"accepted": 1 if name == "one" else 2})
    (record,) = server.get("/v1/recommendations", question_id=f"{name}-2", community="default")
    assert names(record)[0] == "pat"
    assert server.get("/v1/recommendations", limit=1) == [record]


def test_one_invalid_event_refuses_the_request_and_is_named(server):
    response = server.request(
        "POST", "/v1/events", [fresh("innocent"), {"type": "answer", "question_id": 1}]
    )
    assert response.status == 400
    assert response.json()["error"].startswith("event 2: Object missing required field `answer_id`")
    assert server.get("/v1/recommendations", question_id="innocent") == []


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "/v1/events", b"", 400, "JSON"),
        ("POST", "/v1/events", b"[" * 300_000, 400, "JSON"),
        ("POST", "/v1/events", b"{}\n" * 60_000, 400, "at most"),
        ("POST", "/v1/ask", {"text": " "}, 400, "needs one of"),
        ("POST", "/v1/ask", b'{"text": "\xff"}', 400, "bad request"),
        ("POST", "/v1/ask", {"text": "x", "community": "nowhere"}, 404, "no community 'nowhere'"),
        ("GET", "/v1/recommendations?limit=0", None, 400, "limit"),
        ("GET", "/v1/recommendations?question_id=%00", None, 400, "question_id"),
        ("GET", "/v1/why-not?question_id=none&user_id=ann", None, 404, "no question"),
        ("PUT", "/v1/mode", {"mode": "off"}, 400, "mode"),
        ("GET", "/v1/nothing", None, 404, "Not Found"),
    ],
    ids=range(11),
)
def test_a_bad_request_is_told_its_cause(server, method, path, body, status, cause):
    response = server.request(method, path, body)
    assert response.status == status
    assert cause in response.json()["error"]


def test_an_oversized_request_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as connection:
        connection.sendall(
            b"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000000\r\n\r\n"
        )
        assert b" 413 " in connection.recv(100)


def test_communities_past_the_limit_are_refused(server):
    events = [[fresh("q") | {"community": f"c{n}"}] for n in range(6)]
    assert [server.request("POST", "/v1/events", body).status for body in events] == [202] * 4 + [
        400
    ] * 2


def test_ask_explains_and_invites_nobody(server):
    before = server.get("/v1/recommendations", limit=1)
    advice = server.post(
        "/v1/ask", {"text": "How do I tune postgres?\nIt is slow.", "explain": True, "limit": 2}
    )
    assert (names(advice)[0], len(advice["experts"])) == ("pat", 2)
    assert [[word["word"] for word in s["words"]] for s in advice["saliency"]] == [
        ["how", "do", "i", "tune", "postgres"],
        ["it", "is", "slow"],
    ]
    assert server.get("/v1/recommendations", limit=1) == before


def test_answers_match_the_openapi_description(server):
    server.post("/v1/events", fresh("described"))
    description = server.get("/openapi.json")
    answers = {
        ("get", "/v1/recommendations"): server.get("/v1/recommendations", question_id="described"),
        ("get", "/v1/why-not"): server.get("/v1/why-not", question_id="described", user_id="ann"),
        ("get", "/v1/holdout"): server.get("/v1/holdout"),
        ("put", "/v1/mode"): server.request("PUT", "/v1/mode", {"mode": "live"}).json(),
        ("post", "/v1/ask"): server.post("/v1/ask", {"tags": ["kafka"]}),
    }
    for (method, path), answer in answers.items():
        schema = description["paths"][path][method]["responses"]["200"]["content"][
            "application/json"
        ]["schema"]
        jsonschema.validate(answer, schema | {"components": description["components"]})


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example:80"},
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_web_page_cannot_use_the_loopback_api(server, headers):
    assert server.request("POST", "/v1/events", fresh("forged"), headers=headers).status == 403
    assert server.request("GET", "/v1/recommendations", headers=headers).status == 403
    assert (
        server.request("GET", "/v1/recommendations", headers={"Origin": server.url}).status == 200
    )


def test_the_gateway_needs_a_token_beyond_loopback(tmp_path):
    done = askwho("serve", "--host", "0.0.0.0", cwd=tmp_path, check=False, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "admin_token" in done.stderr


def test_tokens_are_kept_apart_and_requests_are_rate_limited(tmp_path):
    flags = ["--admin-token", "admin-hush", "--ingest-token", "ingest-hush", "--request-rate", 20]
    with Process("serve", "--model", "tags", *flags, cwd=tmp_path) as server:

        def statuses(token):
            headers = {"Authorization": f"Bearer {token}"}
            requests = [
                ("POST", "/v1/events", question("q", time.time())),
                ("GET", "/v1/recommendations"),
                ("PUT", "/v1/mode", {"mode": "live"}),
            ]
            return [server.request(*request, headers=headers).status for request in requests]

        server.ready()
        assert statuses("admin-hush") == [202, 200, 200]
        assert statuses("ingest-hush") == [202, 403, 403]
        assert statuses("") == statuses("wrong") == [401] * 3
        with ThreadPoolExecutor(4) as pool:
            assert 429 in pool.map(server.status, ["/openapi.json"] * 300)
        assert server.stop() == 0
        assert "hush" not in server.log
