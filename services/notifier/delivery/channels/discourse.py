"""Sends each invited person a private message on Discourse."""

import re

import msgspec

from askwho.services.notifier.delivery.channel import Channel, Delivery, Request, UndeliverableError
from askwho.services.notifier.delivery.wording import link_of, title_of, without_mentions
from askwho.shared.contracts.recommendations import Status
from askwho.shared.state.roster import Member
from askwho.shared.state.threads import Post


class DiscourseChannel(Channel):
    def recipients(self, status: Status, invited: list[str]) -> list[str]:
        return invited

    def request(self, delivery: Delivery, now: float) -> Request:
        question, (expert,) = delivery.question, delivery.record.experts
        assert question  # they have just passed the rules
        username = _username(expert.user_id, delivery.roster[expert.user_id], question)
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


def _username(user_id: str, member: Member, question: Post) -> str:
    """Never a display name, which anyone may choose and which may be another person's account."""
    username = member.accounts.discourse
    if username is None and not question.audience and member.name in (None, user_id):
        # Producers may use usernames as ids. The connectors' ids are numbers, and are not.
        username = None if re.fullmatch(r"(github-)?-?\d+", user_id) else user_id
    if not username or not re.fullmatch(r"[\w.-]+", username):
        raise UndeliverableError("they have no known Discourse account")
    return username


def _escaped(text: str) -> str:
    """With a backslash before each ASCII punctuation mark, so that none is Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", without_mentions(text))


CHANNEL = DiscourseChannel
