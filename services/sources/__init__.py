"""Reads a community's history from files, archives or a forum, as events in time order."""

from askwho.services.connectors.core.read_stats import ReadStats
from askwho.services.sources.reading import read

__all__ = ["ReadStats", "read"]
