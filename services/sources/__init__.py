"""A community's history, from wherever it is kept, as events in time order."""

from askwho.services.sources.reading import read
from askwho.services.sources.tally import Tally

__all__ = ["Tally", "read"]
