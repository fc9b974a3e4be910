"""Training the stages that come before the labelled trees: the tagger and the first pass.

Each is far more often right on its own training data than on new text. So the next stage learns
from cross-validated output: for each fold, that of a model which has not seen it.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import Array
from distrolearn.core.batch import OFF
from distrolearn.core.labels import Dimension
from distrolearn.estimators.parser import build as assembly
from distrolearn.estimators.parser.pruning import Shortlist, all_arcs, shortlist
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.learning.loop import Monitor, Record
from distrolearn.model import Model

FOLDS = 4
_LONGEST_TAG_VECTOR = 32  # Longer ones take more time and give no better trees.


class Phase(Monitor):
    """Shows some training as the stretch from `start` to `stop` of another monitor's progress.

    Only the last phase, which stops at 1, reports its epochs and keeps checkpoints.
    """

    def __init__(self, whole: Monitor, start: float, stop: float) -> None:
        last = stop == 1
        super().__init__(
            checkpoint=whole.checkpoint if last else None, resume=whole.resume and last
        )
        self._whole, self._start, self._stop = whole, start, stop

    def advance(self, done: float) -> None:
        self._whole.advance(self._start + done * (self._stop - self._start))

    def report(self, record: Record) -> None:
        if self._stop == 1:
            self._whole.report(record)

    def split(self, count: int) -> Iterator["Phase"]:
        """Equal parts of this phase."""
        bounds = np.linspace(self._start, self._stop, count + 1).tolist()
        return (Phase(self._whole, start, stop) for start, stop in pairwise(bounds))


def tag(tagger: Tagger, text: Packed) -> Tags:
    """The tagger's answer for packed text."""
    return Tags(tagger.classes_, tagger._decode(tagger._encode(text)))


def train_tagger(
    text: Packed, tags: Tags, weights: Array | None, seed: int, phase: Phase
) -> tuple[Tagger, Tags]:
    """A tagger trained on all the text, and cross-validated tags for it."""
    folds, owners = _folds(text.lengths), np.arange(len(text.lengths)).repeat(text.lengths)
    phases = phase.split(len(folds) + 1)
    dim: Dimension = _LONGEST_TAG_VECTOR if len(tags.names) > _LONGEST_TAG_VECTOR else "auto"

    def trained(seen: Array) -> Tagger:
        return Tagger(dim=dim, seed=seed).fit(
            text.take(seen),
            Tags(tags.names, tags.ids[seen[owners]]),
            sample_weight=None if weights is None else weights[seen],
            monitor=next(phases),
        )

    tagger, ids = trained(np.ones(len(text.lengths), np.bool_)), []
    numbers: dict[str, int] = {}
    for fold in folds:
        unseen = np.zeros(len(text.lengths), np.bool_)
        unseen[fold] = True
        found = tag(trained(~unseen) if len(folds) > 1 else tagger, text.take(unseen))
        ids.append(np.array([numbers.setdefault(n, len(numbers)) for n in found.names])[found.ids])
    return tagger, Tags(list(numbers), np.concatenate(ids))


def train_first_pass(
    nodes: Nodes, heads: Array, weights: Array | None, seed: int, phase: Phase, *, projective: bool
) -> tuple[Model, Shortlist]:
    """A first pass trained on all the trees, and their cross-validated shortlist."""
    folds, starts = _folds(nodes.lengths), offsets_of(nodes.lengths)
    phases, pruner = phase.split(len(folds) + 1), assembly.first_pass(nodes.lengths, seed)
    arcs, parents = all_arcs(nodes, heads), np.zeros(len(nodes.links), np.int32)
    parents[ranges(nodes.roots + 1, nodes.lengths)] = heads + nodes.roots.repeat(nodes.lengths)
    data = pruner.encoder.encode(arcs)
    data.gold = np.where(parents[arcs.sites[:, 1]] == arcs.sites[:, 0], 0, np.int32(OFF))[None]
    data.weights = weights
    pruner.train(data, monitor=next(phases))
    pieces = []
    for fold in folds:
        own = pruner
        if len(folds) > 1:
            own = assembly.first_pass(nodes.lengths, seed, fold).train(data, monitor=next(phases))
        gold = heads[starts[fold.start] : starts[fold.stop]]
        pieces.append(shortlist(own, nodes.take(fold), gold, projective=projective))
    return pruner, Shortlist.joined(pieces)


def _folds(lengths: Array) -> list[slice]:
    """Runs of sentences with about equally many words, so that few documents are split."""
    starts = offsets_of(lengths)
    cuts = np.unique(starts.searchsorted(np.arange(1, FOLDS) * starts[-1] / FOLDS))
    bounds = [0, *cuts[starts[cuts] < starts[-1]].tolist(), len(lengths)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]
