"""The fitted baselines, by name. None is imported until it is asked for."""

from pkgutil import resolve_name

from askwho.models.rankers.interface import Ranker
from askwho.models.rankers.registry import make_ranker

_FITTED = {
    "mf": "neural:MF",
    "gmf": "neural:GMF",
    "mlp": "neural:MLP",
    "neumf": "neural:NeuMF",
    "deepfm": "neural:DeepFM",
    "pnn": "neural:PNN",
    "naive-bayes": "classifiers:NaiveBayes",
    "logistic-regression": "classifiers:LogisticRegression",
    "random-forest": "classifiers:RandomForest",
    "svm": "classifiers:SVM",
    "jaccard": "jaccard:Jaccard",
}
FITTED = tuple(_FITTED)
"""These learn once, from a whole history, so they can be evaluated but not served."""


def make_any_ranker(name: str, seed: int = 0, device: str = "auto") -> Ranker:
    """A new ranker of a name in `SERVED` or `FITTED`. One of the latter waits for its `fit()`."""
    if name not in FITTED:
        return make_ranker(name, seed, device)
    ranker: Ranker = resolve_name(f"{__package__}.{_FITTED[name]}")(seed, device)
    return ranker
