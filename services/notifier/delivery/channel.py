"""The interface of a delivery channel."""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import NamedTuple

from askwho.shared.contracts.recommendations import Recommendation, Status
from askwho.shared.settings import Settings
from askwho.shared.state.roster import Roster
from askwho.shared.state.threads import Post

ALL_EXPERTS = ""
"""The recipient of a message that covers a whole recommendation."""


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


class Channel(ABC):
    """Words a recommendation as a POST of JSON. `OutboxRelay` sends it, and retries.

    A channel is a module of `channels/` that names its class `CHANNEL`. It is registered by giving
    the module's name, as `channel`, to the setting that turns it on.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def recipients(self, status: Status, invited: list[str]) -> list[str]:
        """The messages that a new recommendation needs: user ids, `ALL_EXPERTS`, or none."""

    @abstractmethod
    def request(self, delivery: Delivery, now: float) -> Request | None:
        """The request for one message, or None if there is nothing to send any more."""


def load_channel(name: str, settings: Settings) -> Channel:
    channel: Channel = import_module(f"{__package__}.channels.{name}").CHANNEL(settings)
    return channel
