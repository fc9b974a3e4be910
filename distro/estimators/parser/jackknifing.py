"""Training the stages that come before the labelled trees: the tagger and the first pass.

Each is far more often right on its own training data than on new text. So the next stage learns
from jackknifed output: for each fold, that of a model which has not seen it.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.labels import Dimension
from distrolearn.core.targets import OFF, Target
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.parser import build, defaults
from distrolearn.estimators.parser.pruning import PrunedArcs, all_arcs, prune
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.lattice import Lattice
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.arcs.sites import DEPENDENT, HEAD, SentenceArcs
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags, places_among
from distrolearn.model import Model


def tag(tagger: Tagger, text: Packed) -> Tags:
    """The tagger's answer for packed text."""
    lattice = Lattice(tagger.model_, tagger.tagset_, tagger.model_.encode(text))
    return Tags(tagger.classes_, lattice.best_tags())


def train_tagger(
    text: Packed, tags: Tags, weights: FloatArray | None, seed: int, fitting: Fitting
) -> tuple[Tagger, Tags]:
    """A tagger trained on all the text, and jackknifed tags for it."""
    folds = _folds(text.lengths)
    share = defaults.TAGGERS_SHARE / (len(folds) + 1)
    longest = defaults.LONGEST_TAG_VECTOR
    dim: Dimension = longest if len(tags.names) > longest else "auto"

    def trained_on(sentences: BoolArray) -> Tagger:
        words = sentences.repeat(text.lengths)
        with Renumbering(np.flatnonzero(sentences)):
            return Tagger(dim=dim, spans="none", seed=seed).fit(
                text.take(sentences),
                Tags(tags.names, tags.ids[words]),
                sample_weight=None if weights is None else weights[sentences],
                monitor=fitting.preliminary(share),
            )

    tagger = trained_on(np.ones(len(text.lengths), np.bool_))
    if len(folds) == 1:
        return tagger, tag(tagger, text)
    pieces = []
    for fold in folds:
        others = np.ones(len(text.lengths), np.bool_)
        others[fold] = False
        fold_tagger = trained_on(others)
        with Renumbering(range(fold.start, fold.stop)):
            pieces.append(tag(fold_tagger, text.take(fold)))
    return tagger, _joined(pieces)


def train_first_pass(
    nodes: Nodes,
    heads: IntArray,
    weights: FloatArray | None,
    seed: int,
    fitting: Fitting,
    *,
    projective: bool,
) -> tuple[Model, PrunedArcs]:
    """A first pass trained on all the gold `heads` (words,), and jackknifed arcs for them."""
    folds = _folds(nodes.lengths)
    share = defaults.FIRST_PASSES_SHARE / (len(folds) + 1)
    arcs = all_arcs(nodes, heads)
    pruner = build.first_pass(nodes.lengths, seed)
    data = pruner.prepare(arcs, _unlabelled_target(arcs, heads), sample_weight=weights)
    pruner.train(data, monitor=fitting.preliminary(share))
    if len(folds) == 1:
        return pruner, prune(pruner, nodes, heads, projective=projective)

    starts = offsets_of(nodes.lengths)
    pieces = []
    for fold in folds:
        # Its features are folded, so there are none to learn and the same batch serves.
        fold_pruner = build.first_pass(nodes.lengths, seed, skip=fold)
        fold_pruner.train(data, monitor=fitting.preliminary(share))
        fold_heads = heads[starts[fold.start] : starts[fold.stop]]
        with Renumbering(range(fold.start, fold.stop)):
            pieces.append(prune(fold_pruner, nodes.take(fold), fold_heads, projective=projective))
    return pruner, PrunedArcs.joined(pieces)


def _folds(lengths: IntArray) -> list[slice]:
    """Runs of sentences with about equally many words, so that few documents are split."""
    starts = offsets_of(lengths)
    words = starts[-1]
    even_cuts = np.arange(1, defaults.FOLDS) * words / defaults.FOLDS
    cuts = np.unique(starts.searchsorted(even_cuts))
    cuts_with_words_after = cuts[starts[cuts] < words]
    bounds = [0, *cuts_with_words_after.tolist(), len(lengths)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def _joined(pieces: Sequence[Tags]) -> Tags:
    """Tags end to end. Each fold's tagger knows only some of the names."""
    names = list(dict.fromkeys(name for piece in pieces for name in piece.names))
    ids = [places_among(piece.names, names)[piece.ids] for piece in pieces]
    return Tags(names, np.concatenate(ids))


def _unlabelled_target(arcs: SentenceArcs, heads: IntArray) -> Target:
    """The first pass's only label for each gold arc."""
    nodes = arcs.nodes
    parents = np.zeros(len(nodes.tables.links), np.int32)
    parents[nodes.words] = nodes.rows_of(heads)
    is_gold = parents[arcs.sites[:, DEPENDENT]] == arcs.sites[:, HEAD]
    labels = np.full((1, len(is_gold)), OFF, np.int32)
    labels[0, is_gold] = 0
    return Target(labels)
