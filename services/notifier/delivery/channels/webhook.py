"""Posts each record to the operator's own URL, signed with HMAC-SHA256."""

import hmac

import msgspec

from askwho.services.notifier.delivery.channel import ALL_EXPERTS, Channel, Delivery, Request
from askwho.shared.contracts.recommendations import Status


class WebhookChannel(Channel):
    needs_experts = False

    def recipients(self, status: Status, invited: list[str]) -> list[str]:
        return [] if status == "too_old" else [ALL_EXPERTS]

    def request(self, delivery: Delivery, now: float) -> Request:
        # The time is signed too, so that the request can't be replayed later.
        timestamp, body = str(int(now)), msgspec.json.encode(delivery.record)
        signed = timestamp.encode() + b"." + body
        signature = hmac.new(self.settings.webhook_secret.encode(), signed, "sha256").hexdigest()
        headers = {
            "X-Askwho-Delivery": delivery.record.recommendation_id,
            "X-Askwho-Timestamp": timestamp,
            "X-Askwho-Signature": f"sha256={signature}",
        }
        return Request(self.settings.webhook_url, headers, body)


CHANNEL = WebhookChannel
