"""Deliveries to servers that these tests run on loopback."""

import hmac
import json
import time

import pyromark
import pytest
from selectolax.lexbor import LexborHTMLParser

from askwho.services.notifier.delivery.channel import Channel, load_channel
from askwho.shared import metrics
from askwho.shared.settings import CHANNELS, Settings
from askwho.shared.store import communities
from tests.support.forum import DAY, NOON, answer, event, question, regulars
from tests.support.receiver import Relay
from tests.support.servers import Process, eventually

NASTY = "@everyone <!channel> [click](http://x.example) <b>now</b> & *more*"


@pytest.fixture
def deployment(embedded, receiver):
    deployment = embedded(model="tags", **receiver.settings("webhook", "slack", "discourse"))
    deployment.load(regulars(NOON))
    return deployment


def test_the_webhook_gets_the_record_signed_and_once(deployment, receiver):
    deployment.send(question("q", NOON))
    Relay(deployment, "webhook").after(0)
    Relay(deployment, "webhook").after(3600)
    ((path, headers, body),) = receiver.requests
    assert (path, json.loads(body)) == ("/hook", deployment.records("q")[0])
    signed = hmac.new(b"sesame", headers["X-Askwho-Timestamp"].encode() + b"." + body, "sha256")
    assert headers["X-Askwho-Signature"] == f"sha256={signed.hexdigest()}"


def test_failures_back_off_and_retry_after_holds_the_whole_channel(deployment, receiver, caplog):
    receiver.script = [(500, {}), (302, {"Location": "/elsewhere"}), (429, {"Retry-After": "300"})]
    deployment.send(question("q1", NOON))
    post, counts = Relay(deployment, "slack"), []
    for seconds in (0, 0, 1, 1, 1):
        post.after(seconds)
        counts.append(len(receiver.requests))
    assert counts == [1, 1, 2, 2, 3]
    deployment.send(question("q2", NOON))
    post.after(290)
    assert len(receiver.requests) == 3
    post.after(11)
    post.after(3600)
    assert [path for path, _, _ in receiver.requests] == ["/slack/hush"] * 5
    assert "HTTP 500" in caplog.text
    assert "hush" not in caplog.text


def test_a_pause_holds_deliveries_and_old_ones_expire(deployment, receiver):
    deployment.send(question("q", NOON))
    communities.set_mode(deployment.database, "default", "paused", 10)
    webhook, slack = Relay(deployment, "webhook"), Relay(deployment, "slack")
    webhook.after(0)
    assert receiver.requests == []
    communities.set_mode(deployment.database, "default", "live", 10)
    webhook.after(60)
    slack.after(DAY + 1)
    assert [path for path, _, _ in receiver.requests] == ["/hook"]


def test_a_title_stays_text_in_slack(deployment, receiver):
    deployment.send(question("q", NOON, title=NASTY, url="https://forum.example/q|<!here>"))
    Relay(deployment, "slack").after(0)
    text = json.loads(receiver.requests[0][2])["text"]
    assert "&lt;!channel&gt;" in text
    assert not [bad for bad in ("@everyone", "<", "](") if bad in text]


def test_slack_learns_nothing_of_a_restricted_question(deployment, receiver):
    member = event("user", NOON, user_id="ann", groups=["staff"])
    deployment.send(
        member,
        question(
            "q", NOON, title="Zanzibar", audience=["staff"], url="https://forum.example/zanzibar"
        ),
    )
    Relay(deployment, "slack").after(0)
    assert (
        json.loads(receiver.requests[0][2])["text"]
        == "Who can help with restricted question q?\n• ann"
    )


def test_discourse_messages_go_to_one_username_each_and_stay_text(deployment, receiver):
    names = {"ann": "ann.b", "bob": "bob,everyone"}
    deployment.send(
        *(
            event("user", NOON, user_id=user, accounts={"discourse": name})
            for user, name in names.items()
        )
    )
    deployment.send(question("q", NOON, title=NASTY))
    deployment.send(event("user", NOON, user_id="cho", opted_out=True))
    Relay(deployment, "discourse").after(0)
    ((path, headers, body),) = receiver.requests
    message = json.loads(body)
    assert (path, headers["Api-Key"], message["target_recipients"]) == (
        "/posts.json",
        "key",
        "ann.b",
    )
    page = LexborHTMLParser(pyromark.html(message["raw"]))
    assert NASTY in page.text().replace("\u2060", "")
    assert "@everyone" not in page.text()
    assert not page.css("a, b, em")


def test_a_receiver_that_hangs_does_not_hold_up_the_stream(receiver, tmp_path):
    receiver.open.clear()
    with Process(
        "serve",
        "--model",
        "tags",
        "--webhook-url",
        receiver.url,
        "--webhook-secret",
        "s",
        cwd=tmp_path,
    ) as server:
        server.ready().post("/v1/events", question("q1", time.time()))
        eventually(lambda: receiver.requests)
        server.post("/v1/events", question("q2", time.time()))
        assert server.get("/v1/recommendations", question_id="q2")
        assert len(receiver.requests) == 1
        receiver.open.set()
        eventually(lambda: len(receiver.requests) == 2)


def test_a_question_restricted_while_a_delivery_waits_is_not_quoted(deployment, receiver):
    title = {"title": "Zanzibar merger"}
    deployment.send(question("old", NOON, "zanzibar", **title), answer("old", NOON, "fay"))
    assert "Answered “Zanzibar merger”" in str(
        deployment.route(question("q", NOON, "zanzibar", title="Zanzibar?"))
    )
    deployment.send(
        question("old", NOON, audience=["staff"], updated_at="2024-03-01T12:00:01Z", **title)
    )
    Relay(deployment, "slack").after(0)
    Relay(deployment, "discourse").after(0)
    assert len(receiver.requests) > 1
    assert not [body for _, _, body in receiver.requests if b"merger" in body]


def test_slack_text_holds_no_markup_escape_codes_or_mentions(deployment, receiver):
    title = "**bold** _it_ ~~no~~ `x` :tada: \x1b[31mred\x07 \u202eback max_age"
    deployment.send(question("q", NOON, title=title, url="https://forum.example/t/@everyone/*1*"))
    Relay(deployment, "slack").after(0)
    first, *_, link = receiver.bodies("/slack/hush")[0]["text"].splitlines()
    assert first == "Who can help with “∗∗bold∗∗ ＿it＿ ∼∼no∼∼ ˋxˋ ∶tada: red back max_age”?"
    assert link == "<https://forum.example/t/%40everyone/%2A1%2A>"


@pytest.mark.parametrize(
    ("fields", "audience", "expected"),
    [
        ({"name": "cat"}, [], []),
        ({"name": "cat", "accounts": {"discourse": "ann.b"}}, ["staff"], ["ann.b"]),
        ({"accounts": {"discourse": ""}}, [], []),
        ({}, [], ["ann"]),
        ({}, ["staff"], []),
    ],
)
def test_a_private_message_is_addressed_by_account(
    deployment, receiver, fields, audience, expected
):
    others = [
        event("user", NOON, user_id=name, opted_out=True)
        for name in ("bob", "cho", "dee", "eli", "fay", "pat")
    ]
    deployment.send(*others, event("user", NOON, user_id="ann", groups=["staff"], **fields))
    deployment.send(question("q", NOON, audience=audience))
    Relay(deployment, "discourse").after(0)
    assert receiver.messaged == expected


@pytest.mark.parametrize(
    "hiding",
    [
        {"type": "question", "question_id": "old", "audience": ["staff"]},
        {"type": "delete", "question_id": "old"},
    ],
    ids=["restricted", "deleted"],
)
def test_neither_a_queued_webhook_nor_the_api_quotes_a_hidden_question(
    deployment, receiver, hiding
):
    deployment.send(
        question("old", NOON, "zanzibar", title="Zanzibar merger"), answer("old", NOON, "fay")
    )
    assert "merger" in str(deployment.route(question("q", NOON, "zanzibar", title="Zanzibar?")))
    deployment.send(hiding)
    Relay(deployment, "webhook").after(0)
    assert "q" in [record["question_id"] for record in receiver.bodies("/hook")]
    assert "merger" not in str([receiver.bodies("/hook"), deployment.records("q")])


def test_the_tags_of_a_question_restricted_since_are_named_nowhere(deployment, receiver):
    assert "tagged kafka" in str(deployment.route(question("q", NOON)))
    deployment.send({"type": "question", "question_id": "q", "audience": ["staff"]})
    assert "tagged kafka" not in str(deployment.records("q"))


def test_every_channel_is_off_in_the_demo_and_has_its_metrics(receiver):
    settings = Settings(**receiver.settings(*CHANNELS))
    assert settings.channels == ["webhook", "slack", "discourse"]
    assert settings.without_channels().channels == []
    for name in CHANNELS:
        assert isinstance(load_channel(name, settings), Channel)
        labels = {"channel": name, "outcome": "failed"}
        assert metrics.REGISTRY.get_sample_value("askwho_deliveries_total", labels) is not None
