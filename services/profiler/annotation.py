"""Adds LDA topic mixes and cluster changes to the facts of journal entries."""

from typing import TYPE_CHECKING

from askwho.services.core.checkpoints import CheckpointedModel
from askwho.services.core.service import Context
from askwho.shared.contracts.facts import Fact, Forgotten, Merged, Profiled
from askwho.shared.store.journal import END

if TYPE_CHECKING:
    from askwho.models.topics.topic_model import TopicModel


def open_topic_model(
    context: Context, community: str, generation: int
) -> "CheckpointedModel[TopicModel]":
    # gensim and river take seconds to load, and the other services' processes don't need them.
    from askwho.models.topics.topic_model import TopicModel

    return CheckpointedModel(
        context, community, "profiler", generation, lambda: TopicModel(context.settings.seed)
    )


def annotate(
    checkpointed: "CheckpointedModel[TopicModel]", entries: list[list[Fact]], through: int
) -> list[list[Fact]]:
    """Each entry's facts, with topics and with the changes to profiles that follow from them.

    Entries may come from the journal, annotated already: what was added then is made anew.
    """
    plain = [[f for f in facts if not isinstance(f, Profiled | Merged)] for facts in entries]
    results = iter(checkpointed.feed([fact for facts in plain for fact in facts], through))
    return [
        [new for fact in facts for new in ([fact] if type(fact) is Forgotten else next(results))]
        for facts in plain
    ]


def catch_up(checkpointed: "CheckpointedModel[TopicModel]", through: int = END) -> None:
    """Bring the model up to an entry of the journal."""
    while updates := checkpointed.unread(through):
        annotate(checkpointed, [update.facts for update in updates], updates[-1].seq)
