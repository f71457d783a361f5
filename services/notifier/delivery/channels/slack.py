"""Posts one message for each wave to a Slack-compatible incoming webhook."""

import re

import msgspec

from askwho.services.notifier.delivery.channel import ALL_EXPERTS, Channel, Delivery, Request
from askwho.services.notifier.delivery.wording import link_of, title_of, without_mentions
from askwho.shared.contracts.recommendations import Status

_LOOKALIKES = {"*": "∗", "_": "＿", "~": "∼", "`": "ˋ", "|": "∣", ":": "∶"}
# An underscore inside a word marks nothing, and names in code are full of them.
_MARKUP = re.compile(r"[*~`]|(?<![^\W_])_|_(?![^\W_])|\|(?=\|)|(?<!\w):(?=[\w+-]+:)")


class SlackChannel(Channel):
    """Anyone may be in the room, so it learns nothing of a restricted question but its id."""

    def recipients(self, status: Status, invited: list[str]) -> list[str]:
        return [ALL_EXPERTS] if invited else []

    def request(self, delivery: Delivery, now: float) -> Request:
        question, record = delivery.question, delivery.record
        subject = (
            f"“{title_of(question)}”" if question else f"restricted question {record.question_id}"
        )
        lines = [_escaped(f"Who can help with {subject}?")]
        for expert in record.experts:
            name = delivery.roster[expert.user_id].name or expert.user_id
            reason = f": {expert.reasons[0].text}" if question and expert.reasons else ""
            lines.append(_escaped(f"• {name}{reason}"))
        if question and (url := link_of(question)):
            lines.append(f"<{url.replace('&', '&amp;')}>")
        message = {"text": "\n".join(lines), "mrkdwn": False, "unfurl_links": False}
        return Request(self.settings.slack_url, {}, msgspec.json.encode(message))


def _escaped(text: str) -> str:
    """Mattermost and Discord read Markdown whatever the message says, and Slack has no escapes.

    So each mark that could begin markup or an emoji becomes a character that only looks like it.
    """
    text = _MARKUP.sub(lambda mark: _LOOKALIKES[mark[0]], without_mentions(text))
    text = text.replace("](", "]\u2060(")
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


CHANNEL = SlackChannel
