"""Loads and compiles the models' code before the first real question has to wait for it."""

import atexit
import gc
from collections.abc import Collection
from contextlib import suppress

from askwho.shared import text
from askwho.shared.contracts.facts import Answered, Asked, Fact
from askwho.shared.settings import Settings


def warm_up(
    settings: Settings, services: Collection[str] = ("profiler", "scorer", "notifier")
) -> None:
    """Each service imports only its own models: the scorer alone needs torch."""
    if "profiler" in services:
        from askwho.models.topics.topic_model import TopicModel

        with suppress(Exception):  # each community's profiler reports that, and goes on
            TopicModel(settings.seed).apply(_facts())
    if "scorer" in services:
        from askwho.models.rankers.registry import make_ranker

        make_ranker(settings.model, settings.seed, settings.device).apply(_facts())
    if "notifier" in services:
        from askwho.models.invitations.prices import Prices
        from askwho.shared.time_units import DAY

        prices = Prices()
        prices.add_offers(0, [("someone", 0.5)])
        prices.of("someone", DAY, 1)
    # The libraries' million objects never die; collections that visit them show in the latency.
    gc.freeze()
    atexit.register(gc.unfreeze)  # or torch's extensions report leaks at exit
    gc.set_threshold(50_000)


def _facts() -> list[Fact]:
    facts: list[Fact] = []
    for n in range(120):
        post = text.document(f"Why {n % 5}?", f"It is {n % 3}. Or {n % 7}.", [f"tag-{n % 5}"])
        at, asker = n * 600.0, f"asker-{n}"
        facts.append(Asked(at, str(n), asker, post))
        facts.append(Answered(at + 60, str(n), f"answerer-{n % 5}", str(n), asker, at, post, post))
    return facts
