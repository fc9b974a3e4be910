"""Training the stages that come before the labelled trees: the tagger and the first pass.

Each is far more often right on its own training data than on new text. So the next stage learns
from jackknifed output: for each fold, that of a model which has not seen it.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.labels import Dimension
from distrolearn.core.targets import OFF, Target
from distrolearn.estimators.parser import build, defaults
from distrolearn.estimators.parser.preliminaries import Preliminaries
from distrolearn.estimators.parser.pruning import (
    FirstPass,
    PrunedArcs,
    all_arcs,
    prune,
    sifted_arcs,
)
from distrolearn.estimators.parser.sieve import learn_sieve
from distrolearn.estimators.tagger.build import untrained_model
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.lattice import best_tags
from distrolearn.estimators.tagger.tag_reading import read_tags
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.arcs.sites import SentenceArcs
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.learning.callbacks import Monitor
from distrolearn.model import Model


def tag(tagger: Tagger, text: Packed) -> Tags:
    """The tagger's answer for packed text."""
    return Tags(tagger.classes_, best_tags(tagger.model_, tagger.tagset_, text))


def train_tagger(
    text: Packed,
    tags: Tags,
    weights: FloatArray | None,
    settings: build.Settings,
    tasks: Preliminaries,
) -> tuple[Callable[[], Tagger], Tags]:
    """What waits for a tagger trained on all the text, and jackknifed tags for that."""
    longest = defaults.LONGEST_TAG_VECTOR
    dim: Dimension = longest if len(tags.names) > longest else "auto"
    untrained = partial(
        Tagger,
        dim=dim,
        word_vectors=settings.word_vectors,
        transformer=settings.transformer,
        spans="none",
        seed=settings.seed,
    )

    def train(monitor: Monitor) -> Tagger:
        return untrained().fit(text, tags, sample_weight=weights, monitor=monitor)

    folds = folds_of(text.lengths)
    if len(folds) == 1:
        tagger = tasks.start(train, defaults.TAGGER_SHARE + defaults.FOLD_TAGGERS_SHARE)
        return tagger, tag(tagger(), text)

    tagger = tasks.start(train, defaults.TAGGER_SHARE)
    hasty = untrained(epochs=defaults.FOLD_TAGGER_EPOCHS.resolve("auto", text.size))
    tag_fold = partial(_tag_fold, hasty, text, tags, weights)
    share = defaults.FOLD_TAGGERS_SHARE / len(folds)
    pieces = [tasks.start(partial(tag_fold, fold), share) for fold in folds]
    return tagger, Tags.joined([piece() for piece in pieces])


def train_first_pass(
    nodes: Nodes,
    heads: IntArray,
    weights: FloatArray | None,
    untrained: Model,
    tasks: Preliminaries,
    *,
    projective: bool,
) -> tuple[FirstPass, PrunedArcs]:
    """A first pass that has learned all the gold `heads` (words,), and jackknifed arcs for them."""
    sieve = learn_sieve(all_arcs(nodes), heads)
    arcs = sifted_arcs(sieve, nodes, heads)
    # Features are folded, so there are none to learn and the same batch serves every fold.
    data = untrained.prepare(arcs, _unlabelled_target(arcs, heads), sample_weight=weights)
    starts = offsets_of(nodes.lengths)
    folds = folds_of(nodes.lengths)

    def prune_fold(fold: slice, monitor: Monitor) -> tuple[Model, PrunedArcs]:
        model = copy(untrained)
        if len(folds) > 1:
            skip = np.arange(fold.start, fold.stop)
            model.stages = [replace(stage, skip=skip) for stage in model.stages]
        first_pass = FirstPass(sieve, model.train(data, monitor=monitor))
        fold_heads = heads[starts[fold.start] : starts[fold.stop]]
        with Renumbering(range(fold.start, fold.stop)):
            return model, prune(first_pass, nodes.take(fold), fold_heads, projective=projective)

    share = defaults.FIRST_PASSES_SHARE / len(folds)
    started = [tasks.start(partial(prune_fold, fold), share) for fold in folds]
    models, pieces = zip(*[result() for result in started], strict=True)
    pruner = build.compacted(_averaged(models))
    first_pass = FirstPass(sieve, pruner, defaults.LEAST_PROBABILITY_IN_PREDICTION)
    return first_pass, PrunedArcs.joined(pieces)


def _averaged(models: Sequence[Model]) -> Model:
    """The first of the folds' models, with the mean of their weights, for `compacted` to take.

    It prunes as well as a further model trained on all the data.
    """
    first = models[0]
    for key, weights in first.weights_.items():
        weights[...] = np.mean([model.weights_[key] for model in models], 0)
    first.stages = [replace(stage, skip=()) for stage in first.stages]
    return first


def _tag_fold(
    settings: Tagger,
    text: Packed,
    tags: Tags,
    weights: FloatArray | None,
    fold: slice,
    monitor: Monitor,
) -> Tags:
    """A fold's tags by a bare model of the others, which needs no calibrating or compacting."""
    others = np.ones(len(text.lengths), np.bool_)
    others[fold] = False
    seen = text.take(others)
    gold = Tags(tags.names, tags.ids[others.repeat(text.lengths)])
    with Renumbering(np.flatnonzero(others)):
        tagset = read_tags(Tagset(), gold, seen.lengths, spans=settings.spans, tag_names=None)
        model = untrained_model(settings, tagset, seen, earlier=None)
        target = tagset.target(gold, seen.lengths)
        data = model.prepare(
            seen, target, sample_weight=None if weights is None else weights[others]
        )
        model.train(data, monitor=monitor)
    with Renumbering(range(fold.start, fold.stop)):
        return Tags(list(tagset.names), best_tags(model, tagset, text.take(fold)))


def folds_of(lengths: IntArray) -> list[slice]:
    """Runs of sentences with about equally many words, so that few documents are split."""
    starts = offsets_of(lengths)
    words = starts[-1]
    even_cuts = np.arange(1, defaults.FOLDS) * words / defaults.FOLDS
    cuts = np.unique(starts.searchsorted(even_cuts))
    cuts_with_words_after = cuts[starts[cuts] < words]
    bounds = [0, *cuts_with_words_after.tolist(), len(lengths)]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def _unlabelled_target(arcs: SentenceArcs, heads: IntArray) -> Target:
    """The first pass's only label for each gold arc."""
    labels = np.full((1, len(arcs.sites)), OFF, np.int32)
    labels[0, arcs.in_trees(heads)] = 0
    return Target(labels)
