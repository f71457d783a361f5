"""Posts one message for each wave to a Slack-compatible incoming webhook."""

import msgspec

from askwho.services.notifier.delivery.channel import ALL_EXPERTS, Channel, Delivery, Request
from askwho.services.notifier.delivery.wording import link_of, title_of, without_mentions
from askwho.shared.contracts.recommendations import Status


class SlackChannel(Channel):
    """Anyone may be in the room, so it learns nothing of a restricted question but its id."""

    def recipients(self, status: Status, invited: list[str]) -> list[str]:
        return [ALL_EXPERTS] if invited else []

    def request(self, delivery: Delivery, now: float) -> Request | None:
        question, record = delivery.question, delivery.record
        if question is None or not record.experts:
            return None
        public = not question.audience
        subject = (
            f"“{title_of(question)}”" if public else f"restricted question {record.question_id}"
        )
        lines = [_escaped(f"Who can help with {subject}?")]
        for expert in record.experts:
            name = delivery.roster[expert.user_id].name or expert.user_id
            reason = f": {expert.reasons[0].text}" if public and expert.reasons else ""
            lines.append(_escaped(f"• {name}{reason}"))
        if public and (url := link_of(question)):
            lines.append(f"<{url.replace('&', '&amp;')}>")
        message = {"text": "\n".join(lines), "mrkdwn": False, "unfurl_links": False}
        return Request(self.settings.slack_url, {}, msgspec.json.encode(message))


def _escaped(text: str) -> str:
    # Mattermost and Discord read Markdown here whatever the message says, so links are broken up.
    text = without_mentions(text).replace("](", "]\u2060(")
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


CHANNEL = SlackChannel
