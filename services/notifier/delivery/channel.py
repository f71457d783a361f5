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
    """One message, with all that it may say. The rules have just been checked again."""

    record: Recommendation
    """With only the experts whom this message is for, and who may still be invited."""
    question: Post | None
    """None unless the message's readers may see it."""
    roster: Roster


class UndeliverableError(Exception):
    """A channel has no way to send a message. The text says why, and is shown by why-not."""


class Request(NamedTuple):
    url: str
    headers: dict[str, str]
    body: bytes


class Channel(ABC):
    """Words a recommendation as a POST of JSON. `OutboxRelay` sends it, and retries.

    A channel is a module of `channels/` that names its class `CHANNEL`. It is registered by giving
    the module's name, as `channel`, to the setting that turns it on.
    """

    needs_experts = True
    """Whether a message is dropped once none of its people may be invited."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def recipients(self, status: Status, invited: list[str]) -> list[str]:
        """The messages that a new recommendation needs: user ids, `ALL_EXPERTS`, or none."""

    @abstractmethod
    def request(self, delivery: Delivery, now: float) -> Request:
        """The request for one message. Raises `UndeliverableError`."""


def load_channel(name: str, settings: Settings) -> Channel:
    channel: Channel = import_module(f"{__package__}.channels.{name}").CHANNEL(settings)
    return channel
