"""The shape of each served model's saved state, and the record of it in state_shapes.json.

After raising a model's `state_version`, record its shape: `python -m tests.models.state_shapes`.
"""

import json
import sys
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import groupby
from pathlib import Path
from unittest import mock

import numpy as np

from askwho.models.features import catalogue
from askwho.models.numerics.arrays import packed
from askwho.models.rankers.her.ranker import HER
from askwho.models.rankers.registry import SERVED, make_ranker
from askwho.models.topics.topic_model import TopicModel
from askwho.shared.contracts.facts import Asked, Declined, Described
from askwho.shared.store import snapshots
from askwho.shared.text import document
from askwho.shared.time_units import HOUR
from tests.models import forum

RECORD = Path(__file__).with_suffix(".json")
MODELS = ("topics", *SERVED)
COMMAND = "python -m tests.models.state_shapes"


def new(name):
    return TopicModel() if name == "topics" else make_ranker(name, device="cpu")


@cache
def stages():
    """Facts in steps, between which whatever can grow does, and every part of a state is filled."""
    topic_model, steps, first = TopicModel(), [[]], 0
    for count, subjects in ((33, 3), (32, 5), (64, 6), (128, 8), (70, 8)):
        facts = forum.threads(count, forum.SUBJECTS[:subjects], first)
        first += count
        now, groups = forum.START + first * HOUR, tuple(f"group{n}" for n in range(subjects))
        asked = forum.question(now, f"last{first}", "oven")
        ahead = forum.answer(asked, "oven-novice", now + forum.YEAR)
        gone = forum.answer(asked, "oven-expert")
        facts += [Described(now, f"member{first}", groups), asked, ahead, gone]
        facts += [forum.withdrawal(gone), Declined(now, asked.question_id, "chatter")]
        steps.append(forum.annotated(topic_model, facts))
    # Enough words to make the lexicon grow, and a question with two answers.
    wordy = Asked(now, "wordy", None, document(None, " ".join(f"word{n}" for n in range(300))))
    thread = [wordy, forum.answer(wordy, "oven-expert"), forum.answer(wordy, "newcomer")]
    return [*steps, forum.annotated(topic_model, thread)]


def shape(model):
    """Lines that describe what the model saves. A size that varies with the data is `n`."""
    seen, dtypes = defaultdict(list), set()
    for facts in stages():
        model.apply(facts)
        with _noting_packed(dtypes):
            state = model.save()
        _walk(snapshots.unpack(snapshots.pack(state)), "", seen)
    lines = []
    for (path, kind, _), sizes in seen.items():
        axes = (str(axis[0]) if len(set(axis)) == 1 else "n" for axis in zip(*sizes, strict=True))
        lines.append(f"{path}: {kind} {' x '.join(axes)}".strip())
    lines += map(_describe_record, dtypes)
    if isinstance(model, HER):
        lines.append(f"feature steps: {catalogue.STEPS}")
        for number, feature in enumerate(catalogue.FEATURES):
            lines.append(f"feature {number:02}: {feature.name} x {feature.width} in {feature.unit}")
    return sorted(lines)


def _walk(value, path, seen):
    if isinstance(value, dict):
        for key, item in value.items():
            _walk(item, f"{path}/{'*' if key.isdigit() else key}", seen)
    elif isinstance(value, np.ndarray):
        if value.size or value.ndim != 1 or value.dtype != float:  # `np.array([])` has no shape yet
            seen[path, str(value.dtype), value.ndim].append(value.shape)
    elif isinstance(value, list):
        seen[path, "list", 1].append((len(value),))
        # A list may be a tuple of fields, so the order of its types counts.
        for run, (_, items) in enumerate(groupby(value, type)):
            for item in items:
                _walk(item, f"{path}[{run}]", seen)
    else:
        seen[path, type(value).__name__, 0].append(())


@contextmanager
def _noting_packed(dtypes):
    """Records are saved as bare bytes, so their types are noted as they are packed."""

    def noting(array):
        dtypes.add(array.dtype)
        return packed(array)

    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("askwho.models") and getattr(module, "packed", None) is packed:
                stack.enter_context(mock.patch.object(module, "packed", noting))
        yield


def _describe_record(dtype):
    fields = ((name, dtype[name]) for name in dtype.names)
    parts = (f"{name} {kind.base}{list(kind.shape) or ''}" for name, kind in fields)
    return f"record of {dtype.itemsize} bytes: {', '.join(parts)}"


def unversioned_change(name, recorded, version, lines):
    """Why a shape can't go under this version, or None if it can."""
    if version > recorded["version"] or lines == recorded["shape"]:
        return None
    removed = [f"  - {line}" for line in recorded["shape"] if line not in lines]
    added = [f"  + {line}" for line in lines if line not in recorded["shape"]]
    advice = (
        f"The saved state of `{name}` has changed shape, so its old snapshots would be misread. "
        f"Raise its class's `state_version` to {recorded['version'] + 1}, then run `{COMMAND}`."
    )
    return "\n".join([advice, *removed, *added])


def main():
    before, after = json.loads(RECORD.read_text()), {}
    for name in MODELS:
        model = new(name)
        version, lines = model.state_version, shape(model)
        if name in before and (problem := unversioned_change(name, before[name], version, lines)):
            sys.exit(problem)
        after[name] = {"version": version, "shape": lines}
    RECORD.write_text(json.dumps(after, indent=1) + "\n")


if __name__ == "__main__":
    main()
