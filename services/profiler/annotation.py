"""Adds LDA topic mixes and cluster changes to the facts of journal entries."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from askwho.services.core import host
from askwho.services.core.checkpoints import CheckpointedModel
from askwho.services.core.service import Context
from askwho.shared import metrics
from askwho.shared.contracts.facts import Fact, Forgotten, Merged, Profiled

if TYPE_CHECKING:
    from askwho.models.topics.topic_model import TopicModel

log = logging.getLogger(__name__)

_LONGEST_RETRY_SECONDS = 900


class TopicAnnotator:
    """A community's topic model, whose failure stops nothing: facts then go without topics."""

    def __init__(self, context: Context, community: str, generation: int) -> None:
        self._context, self._community, self.generation = context, community, generation
        self.checkpointed: CheckpointedModel[TopicModel] | None = None
        """None until it is loaded, and after it has failed."""
        self._failures, self._retry_at = 0, float("-inf")

    @property
    def model(self) -> "TopicModel":
        """One that knows no topics, while the real one is out of order."""
        return self.checkpointed.model if self.checkpointed else _new_model(self._context)

    def load(self) -> int:
        """Start from the snapshot. Returns the entry that it reaches."""
        with self.isolated():
            self.checkpointed = CheckpointedModel(
                self._context,
                self._community,
                "profiler",
                self.generation,
                lambda: _new_model(self._context),
            )
        return self.checkpointed.position if self.checkpointed else 0

    def catch_up(self, through: int) -> None:
        """Bring the model up to an entry of the journal, loading it if it is time to try that."""
        if self.checkpointed is None and self._context.monotonic() >= self._retry_at:
            self.load()
        while self.checkpointed and self.checkpointed.position < through:
            if not (updates := self.checkpointed.unread(through)):
                break
            self.annotate([update.facts for update in updates], updates[-1].seq)

    def annotate(self, entries: list[list[Fact]], through: int) -> list[list[Fact]]:
        """Each entry's facts, with topics and with the changes to profiles that follow from them.

        Entries may come from the journal, annotated already: what was added then is made anew.
        """
        plain: list[list[Fact]] = [
            [f for f in facts if not isinstance(f, Profiled | Merged)] for facts in entries
        ]
        if self.checkpointed:
            with self.isolated():
                flat = [fact for facts in plain for fact in facts]
                results = iter(self.checkpointed.feed(flat, through))
                return [
                    [new for f in facts for new in ([f] if type(f) is Forgotten else next(results))]
                    for facts in plain
                ]
        return plain

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """An error of the model's in this block drops it, until a later try."""
        try:
            yield
        except host.SHARED_ERRORS:
            raise
        except Exception:
            log.exception("the topics of %r failed; its events go on without them", self._community)
            metrics.FAILURES.labels("profiler").inc()
            wait = min(host.RETRY_SECONDS * 2 ** min(self._failures, 10), _LONGEST_RETRY_SECONDS)
            self.checkpointed, self._retry_at = None, self._context.monotonic() + wait
            self._failures += 1


def _new_model(context: Context) -> "TopicModel":
    # gensim and river take seconds to load, and the other services' processes don't need them.
    from askwho.models.topics.topic_model import TopicModel

    return TopicModel(context.settings.seed)
