"""Every ranker, by name. None is imported until it is asked for."""

from importlib import import_module

from askwho.models.model import Ranker
from askwho.shared.errors import AskwhoError

_SERVED = {
    "her": "her.ranker.HER",
    "her-paper": "her.paper.PaperHER",
    "recent": "baselines.counts.Recent",
    "tags": "baselines.counts.Tags",
}
SERVED = tuple(_SERVED)
FITTED = (
    *("mf", "gmf", "mlp", "neumf", "deepfm", "pnn"),
    *("naive-bayes", "logistic-regression", "random-forest", "svm", "jaccard"),
)
"""These learn once, from a whole history, so they can be evaluated but not served."""


def make_ranker(name: str, seed: int = 0, device: str = "auto") -> Ranker:
    """A new ranker that can be served. `device` is where torch runs, for those that use it."""
    if name not in SERVED:
        cause = "is for `askwho evaluate` alone" if name in FITTED else "is not a model"
        raise AskwhoError(f"{name!r} {cause}; choose one of {', '.join(SERVED)}")
    module, _, attribute = _SERVED[name].rpartition(".")
    ranker: Ranker = getattr(import_module(f"askwho.models.{module}"), attribute)(seed, device)
    return ranker
