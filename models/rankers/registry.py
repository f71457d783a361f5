"""The rankers that can be served, by name. None is imported until it is asked for."""

from pkgutil import resolve_name

from askwho.models.rankers.interface import Ranker
from askwho.shared.errors import AskwhoError

_SERVED = {
    "her": "her.ranker:HER",
    "her-paper": "her.paper:PaperHER",
    "clusters": "papers.nearest_clusters:NearestClusters",
    "domains": "papers.domains:Domains",
    "popular": "simple.counts:Popular",
    "recent": "simple.counts:Recent",
    "tags": "simple.counts:Tags",
    "bm25": "simple.bm25:BM25",
}
SERVED = tuple(_SERVED)


def make_ranker(name: str, seed: int = 0, device: str = "auto") -> Ranker:
    """A new ranker that can be served. `device` is where torch runs, for those that use it."""
    if name not in SERVED:
        raise AskwhoError(
            f"{name!r} is not a model that can be served; choose one of {', '.join(SERVED)}. "
            "A fitted baseline is for `askwho evaluate` alone"
        )
    ranker: Ranker = resolve_name(f"{__package__}.{_SERVED[name]}")(seed, device)
    return ranker
