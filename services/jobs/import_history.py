"""Loads history straight into a deployment's database, inviting nobody."""

import dataclasses
from collections.abc import Iterable

from askwho.services.core.service import Context
from askwho.services.runtime.embedded.pipeline import Pipeline
from askwho.shared.contracts.batches import RankingBatch
from askwho.shared.contracts.events import Event
from askwho.shared.store import parked


class _Importing(Pipeline):
    """It has no notifier, which would decide by the importer's settings and deliver to nobody."""

    def _notify(self, batch: RankingBatch) -> None:
        if batch.ranked:  # live questions that the deployment's own scorer hadn't reached
            with self.context.database.write() as connection:
                parked.add(connection, batch)


def load_history(context: Context, events: Iterable[Event]) -> None:
    """Journal the events and learn from them. A server that is running carries on from there."""
    # With housekeeping's clock stopped, the only snapshots are those at the end.
    pipeline = _Importing(dataclasses.replace(context, monotonic=lambda: 0))
    pipeline.submit(events, history=True)
    pipeline.settle(pipeline.scorer)
    pipeline.close()
