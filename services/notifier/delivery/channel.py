"""The requests that deliver a recommendation outside Kafka. Users' text stays text in each."""

import hmac
import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from askwho.shared.contracts.recommendations import Recommendation
from askwho.shared.settings import Settings
from askwho.shared.state.roster import Roster
from askwho.shared.state.threads import Post

_TITLE_LENGTH = 150
_JSON = {"Content-Type": "application/json"}


class Delivery(NamedTuple):
    """One entry of the outbox, with what is known of it at the time of delivery."""

    stored: bytes
    record: Recommendation
    recipient: str
    question: Post | None
    """None once the question has been deleted."""
    roster: Roster


class Request(NamedTuple):
    url: str
    headers: dict[str, str]
    body: bytes


def webhook(delivery: Delivery, settings: Settings, now: float) -> Request | None:
    """The stored record, signed together with the time so that it can't be replayed later."""
    timestamp = str(int(now))
    signed = timestamp.encode() + b"." + delivery.stored
    signature = hmac.new(settings.webhook_secret.encode(), signed, "sha256").hexdigest()
    headers = {
        "X-Askwho-Delivery": delivery.record.recommendation_id,
        "X-Askwho-Timestamp": timestamp,
        "X-Askwho-Signature": f"sha256={signature}",
    }
    return Request(settings.webhook_url, _JSON | headers, delivery.stored)


def slack(delivery: Delivery, settings: Settings, now: float) -> Request | None:
    """A channel has no audience, so it learns nothing of a restricted question but its id."""
    question, record = delivery.question, delivery.record
    if question is None or not record.experts:
        return None
    public = not question.audience
    subject = f"“{_title(question)}”" if public else f"restricted question {record.question_id}"
    lines = [_slack_text(f"Who can help with {subject}?")]
    for expert in record.experts:
        name = delivery.roster[expert.user_id].name or expert.user_id
        reason = f": {expert.reasons[0].text}" if public and expert.reasons else ""
        lines.append(_slack_text(f"• {name}{reason}"))
    if public and (url := _link(question)):
        lines.append(f"<{url.replace('&', '&amp;')}>")
    message = {"text": "\n".join(lines), "mrkdwn": False, "unfurl_links": False}
    return Request(settings.slack_url, _JSON, msgspec.json.encode(message))


def discourse(delivery: Delivery, settings: Settings, now: float) -> Request | None:
    """A private message, unless the person has become unfit for it while it waited."""
    question, member = delivery.question, delivery.roster[delivery.recipient]
    username = member.name or delivery.recipient
    expert = next((e for e in delivery.record.experts if e.user_id == delivery.recipient), None)
    if question is None or expert is None or not re.fullmatch(r"[\w.-]+", username):
        return None
    if member.opted_out or member.suspended or not member.may_see(question.audience):
        return None
    lines = [f"You may know the answer to “{_markdown_text(_title(question))}”.", ""]
    lines += [f"- {_markdown_text(reason.text)}" for reason in expert.reasons]
    if url := _link(question):
        lines += ["", f"<{url}>"]
    message = {
        "archetype": "private_message",
        "target_recipients": username,
        "title": "Can you help with a question?",
        "raw": "\n".join(lines),
    }
    headers = {"Api-Key": settings.discourse_api_key, "Api-Username": settings.discourse_api_user}
    url = f"{settings.discourse_url.rstrip('/')}/posts.json"
    return Request(url, _JSON | headers, msgspec.json.encode(message))


Channel = Callable[[Delivery, Settings, float], Request | None]


def configured(settings: Settings) -> dict[str, Channel]:
    wanted = (
        (webhook, settings.webhook_url),
        (slack, settings.slack_url),
        (discourse, settings.discourse_messages),
    )
    return {channel.__name__: channel for channel, setting in wanted if setting}


def _title(question: Post) -> str:
    title = " ".join((question.title or ", ".join(question.tags) or "a new question").split())
    return title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1] + "…"


def _link(question: Post) -> str | None:
    url = question.url or ""
    return url if re.fullmatch(r"https?://[^\s<>|\"]+", url) else None


def _unmentioned(text: str) -> str:
    """On one line, and with a word joiner after each @, where a mention would begin."""
    return " ".join(text.split()).replace("@", "@\u2060")


def _slack_text(text: str) -> str:
    # Mattermost and Discord read Markdown here whatever the message says, so links are broken up.
    text = _unmentioned(text).replace("](", "]\u2060(")
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _markdown_text(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", _unmentioned(text))
