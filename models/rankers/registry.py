"""Every ranker, by name. None is imported until it is asked for."""

from importlib import import_module

from askwho.models.rankers.interface import Ranker
from askwho.shared.errors import AskwhoError

_SERVED = {
    "her": "rankers.her.ranker.HER",
    "her-paper": "rankers.her.paper.PaperHER",
    "clusters": "rankers.papers.nearest_clusters.NearestClusters",
    "domains": "rankers.papers.domains.Domains",
    "popular": "rankers.simple.counts.Popular",
    "recent": "rankers.simple.counts.Recent",
    "tags": "rankers.simple.counts.Tags",
    "bm25": "rankers.simple.bm25.BM25",
}
_FITTED = {
    "mf": "evaluation.baselines.neural.MF",
    "gmf": "evaluation.baselines.neural.GMF",
    "mlp": "evaluation.baselines.neural.MLP",
    "neumf": "evaluation.baselines.neural.NeuMF",
    "deepfm": "evaluation.baselines.neural.DeepFM",
    "pnn": "evaluation.baselines.neural.PNN",
    "naive-bayes": "evaluation.baselines.classifiers.NaiveBayes",
    "logistic-regression": "evaluation.baselines.classifiers.LogisticRegression",
    "random-forest": "evaluation.baselines.classifiers.RandomForest",
    "svm": "evaluation.baselines.classifiers.SVM",
    "jaccard": "evaluation.baselines.jaccard.Jaccard",
}
SERVED = tuple(_SERVED)
FITTED = tuple(_FITTED)
"""These learn once, from a whole history, so they can be evaluated but not served."""


def make_ranker(name: str, seed: int = 0, device: str = "auto") -> Ranker:
    """A new ranker that can be served. `device` is where torch runs, for those that use it."""
    if name not in SERVED:
        cause = "is for `askwho evaluate` alone" if name in FITTED else "is not a model"
        raise AskwhoError(f"{name!r} {cause}; choose one of {', '.join(SERVED)}")
    return make_any_ranker(name, seed, device)


def make_any_ranker(name: str, seed: int = 0, device: str = "auto") -> Ranker:
    """A new ranker of a name in `SERVED` or `FITTED`. One of the latter waits for its `fit()`."""
    module, _, attribute = (_SERVED | _FITTED)[name].rpartition(".")
    ranker: Ranker = getattr(import_module(f"askwho.models.{module}"), attribute)(seed, device)
    return ranker
