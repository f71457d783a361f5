"""Every ranker, by name. None is imported until it is asked for."""

from importlib import import_module

from askwho.models.model import Ranker
from askwho.shared.errors import AskwhoError

_SERVED = {
    "her": "her.ranker.HER",
    "her-paper": "her.paper.PaperHER",
    "clusters": "nearest_clusters.NearestClusters",
    "domains": "domains.ranker.Domains",
    "popular": "baselines.counts.Popular",
    "recent": "baselines.counts.Recent",
    "tags": "baselines.counts.Tags",
    "bm25": "baselines.bm25.BM25",
}
_FITTED = {
    "mf": "baselines.neural.MF",
    "gmf": "baselines.neural.GMF",
    "mlp": "baselines.neural.MLP",
    "neumf": "baselines.neural.NeuMF",
    "deepfm": "baselines.neural.DeepFM",
    "pnn": "baselines.neural.PNN",
    "naive-bayes": "baselines.classifiers.NaiveBayes",
    "logistic-regression": "baselines.classifiers.LogisticRegression",
    "random-forest": "baselines.classifiers.RandomForest",
    "svm": "baselines.classifiers.SVM",
    "jaccard": "baselines.jaccard.Jaccard",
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
