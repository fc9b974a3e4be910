"""Training the stages that come before the labelled trees: the tagger and the first pass.

Each is far more often right on its own training data than on new text. So the next stage learns
from cross-validated output: for each fold, that of a model which has not seen it.
"""

from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import offsets_of, ranges
from distrolearn.base.types import Array
from distrolearn.core.labels import Dimension
from distrolearn.core.targets import OFF
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.parser import build as assembly
from distrolearn.estimators.parser.pruning import Shortlist, all_arcs, shortlist
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.lattice import Lattice
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.model import Model

FOLDS = 4
# Shares of a parser's training time, for showing progress.
_TAGGERS_SHARE = 0.3
_FIRST_PASSES_SHARE = 0.4
_LONGEST_TAG_VECTOR = 32  # Longer ones take more time and give no better trees.


def tag(tagger: Tagger, text: Packed) -> Tags:
    """The tagger's answer for packed text."""
    lattice = Lattice(tagger.model_, tagger.tagset_, tagger.model_.encode(text))
    return Tags(tagger.classes_, lattice.best_tags())


def train_tagger(
    text: Packed, tags: Tags, weights: Array | None, seed: int, fitting: Fitting
) -> tuple[Tagger, Tags]:
    """A tagger trained on all the text, and cross-validated tags for it."""
    folds, owners = _folds(text.lengths), np.arange(len(text.lengths)).repeat(text.lengths)
    share = _TAGGERS_SHARE / (len(folds) + 1)
    dim: Dimension = _LONGEST_TAG_VECTOR if len(tags.names) > _LONGEST_TAG_VECTOR else "auto"

    def trained(seen: Array) -> Tagger:
        return Tagger(dim=dim, seed=seed).fit(
            text.take(seen),
            Tags(tags.names, tags.ids[seen[owners]]),
            sample_weight=None if weights is None else weights[seen],
            monitor=fitting.preliminary(share),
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
    nodes: Nodes,
    heads: Array,
    weights: Array | None,
    seed: int,
    fitting: Fitting,
    *,
    projective: bool,
) -> tuple[Model, Shortlist]:
    """A first pass trained on all the trees, and their cross-validated shortlist."""
    folds, starts = _folds(nodes.lengths), offsets_of(nodes.lengths)
    share = _FIRST_PASSES_SHARE / (len(folds) + 1)
    pruner = assembly.first_pass(nodes.lengths, seed)
    arcs, parents = all_arcs(nodes, heads), np.zeros(len(nodes.links), np.int32)
    parents[ranges(nodes.roots + 1, nodes.lengths)] = heads + nodes.roots.repeat(nodes.lengths)
    data = pruner.encoder.encode(arcs)
    data.gold = np.where(parents[arcs.sites[:, 1]] == arcs.sites[:, 0], 0, np.int32(OFF))[None]
    data.weights = weights
    pruner.train(data, monitor=fitting.preliminary(share))
    pieces = []
    for fold in folds:
        own = pruner
        if len(folds) > 1:
            own = assembly.first_pass(nodes.lengths, seed, fold).train(
                data, monitor=fitting.preliminary(share)
            )
        gold = heads[starts[fold.start] : starts[fold.stop]]
        pieces.append(shortlist(own, nodes.take(fold), gold, projective=projective))
    return pruner, Shortlist.joined(pieces)


def _folds(lengths: Array) -> list[slice]:
    """Runs of sentences with about equally many words, so that few documents are split."""
    starts = offsets_of(lengths)
    cuts = np.unique(starts.searchsorted(np.arange(1, FOLDS) * starts[-1] / FOLDS))
    bounds = [0, *cuts[starts[cuts] < starts[-1]].tolist(), len(lengths)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]
