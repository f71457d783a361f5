"""askwho: who should answer this question?

`Client` talks to a deployment on Kafka. `Recommender` is a whole deployment in this process.
Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from askwho.services.runtime.embedded.recommender import Recommender
    from askwho.services.sources import read
    from askwho.shared.contracts.events import (
        Accept,
        Answer,
        Close,
        Comment,
        Decline,
        Delete,
        Erase,
        Event,
        Question,
        User,
        Vote,
    )
    from askwho.shared.contracts.queries import Advice
    from askwho.shared.contracts.recommendations import Expert, Reason, Recommendation
    from askwho.shared.errors import AskwhoError, InvalidEventError
    from askwho.shared.kafka.client import Client
    from askwho.shared.settings import Settings

__all__ = [
    "Accept",
    "Advice",
    "Answer",
    "AskwhoError",
    "Client",
    "Close",
    "Comment",
    "Decline",
    "Delete",
    "Erase",
    "Event",
    "Expert",
    "InvalidEventError",
    "Question",
    "Reason",
    "Recommendation",
    "Recommender",
    "Settings",
    "User",
    "Vote",
    "read",
]

# The cheapest first.
_HOMES = (
    "shared.errors",
    "shared.contracts.events",
    "shared.contracts.recommendations",
    "shared.settings",
    "shared.contracts.queries",
    "shared.kafka.client",
    "services.sources",
    "services.runtime.embedded.recommender",
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"askwho.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'askwho' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
