"""Sends each invited person a private message on Discourse."""

import re

import msgspec

from askwho.services.notifier.delivery.channel import Channel, Delivery, Request
from askwho.services.notifier.delivery.wording import link_of, title_of, without_mentions
from askwho.shared.contracts.recommendations import Status


class DiscourseChannel(Channel):
    def recipients(self, status: Status, invited: list[str]) -> list[str]:
        return invited

    def request(self, delivery: Delivery, now: float) -> Request | None:
        question, member = delivery.question, delivery.roster[delivery.recipient]
        username = member.name or delivery.recipient
        expert = next((e for e in delivery.record.experts if e.user_id == delivery.recipient), None)
        if question is None or expert is None or not re.fullmatch(r"[\w.-]+", username):
            return None
        if member.opted_out or member.suspended or not member.may_see(question.audience):
            return None
        lines = [f"You may know the answer to “{_escaped(title_of(question))}”.", ""]
        lines += [f"- {_escaped(reason.text)}" for reason in expert.reasons]
        if url := link_of(question):
            lines += ["", f"<{url}>"]
        message = {
            "archetype": "private_message",
            "target_recipients": username,
            "title": "Can you help with a question?",
            "raw": "\n".join(lines),
        }
        settings = self.settings
        headers = {
            "Api-Key": settings.discourse_api_key,
            "Api-Username": settings.discourse_api_user,
        }
        url = f"{settings.discourse_url.rstrip('/')}/posts.json"
        return Request(url, headers, msgspec.json.encode(message))


def _escaped(text: str) -> str:
    """With a backslash before each ASCII punctuation mark, so that none is Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", without_mentions(text))


CHANNEL = DiscourseChannel
