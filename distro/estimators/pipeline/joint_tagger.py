"""The built-in tagging stage: a product of two experts (Hinton 2002) that read the same features.

One learns UPOS, XPOS and FEATS as one tag, so that the three always suit each other. The other
learns UPOS alone, which it does better, since a wrong feature costs it nothing. With their label
vectors side by side, the sum of their scores is one ordinary `Tagger`.
"""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.errors import on_dev
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.labels import LabelSet
from distrolearn.datasets.column_specs import ALL_TAGS
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators import calibration
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.parser import defaults as parser_defaults
from distrolearn.estimators.parser.jackknifing import folds_of
from distrolearn.estimators.parser.preliminaries import Preliminaries
from distrolearn.estimators.pipeline import defaults, joined_tags
from distrolearn.estimators.pipeline.joined_tags import WordTags
from distrolearn.estimators.tagger import defaults as tagger_defaults
from distrolearn.estimators.tagger.build import untrained_model
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags, places_among
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model
from distrolearn.parts.emission import Emission

_VECTORS = "label.vectors"


class TaggedText(NamedTuple):
    """Sentences to learn tags from.

    Attributes:
        tags: (words,).
        is_whole: (words,): whether all of a word's tags are known. Others may still have UPOS.
    """

    words: Packed
    tags: list[WordTags]
    is_whole: BoolArray


class JointTagging:
    """The training of one tagger. `tagger` holds the best so far, also after Ctrl-C.

    Args:
        evidence: Further settings of a `Tagger`, for what it reads.
    """

    def __init__(self, seed: int, evidence: Mapping[str, Any] | None = None) -> None:
        self._settings = partial(Tagger, seed=seed, **(evidence or {}))
        self.tagger = self._settings(spans="none", label="+".join(ALL_TAGS))

    def train(self, text: TaggedText, dev: TaggedText | None, monitor: Monitor, jobs: int) -> None:
        """`dev` picks the best epoch of the expert on whole tags, and fits the temperature."""
        tagset = _fine_tagset(text)
        model, data = self._fine_expert(text, tagset, defaults.FINE_DIMENSION)
        unseen = None if dev is None else _encode(model, tagset, dev)
        with Fitting(monitor, n_jobs=jobs) as fitting:
            coarse = None
            if _has_upos_and_more(tagset):
                coarse, upos_data = self._coarse_expert(text, tagset, model, data)
                watching = fitting.preliminary(defaults.COARSE_SHARE)
                coarse.train(upos_data, monitor=watching, n_jobs=jobs)
            evaluate = None if unseen is None else partial(_accuracy, unseen)
            fitting.train(model, data, evaluate=evaluate)
            if coarse is not None:
                model = _product(model, coarse)
            self._keep(model, tagset, unseen, tagger_defaults.most_features(data.size))

    def jackknife(self, text: TaggedText, monitor: Monitor, jobs: int) -> list[WordTags]:
        """(words,): each fold's tags by a hasty model of the other folds.

        All share one batch, whose features hide from each word what the lexicon has from it.
        """
        tagset = _fine_tagset(text)
        epochs = parser_defaults.FOLD_TAGGER_EPOCHS.resolve("auto", text.words.size)
        prepared, data = self._fine_expert(text, tagset, parser_defaults.LONGEST_TAG_VECTOR)

        def tag_fold(fold: slice, watching: Monitor) -> IntArray:
            model = copy.copy(prepared)
            (stage,) = model.stages
            skip = np.union1d(stage.skip, np.arange(fold.start, fold.stop)).astype(int)
            if len(skip) < len(data.lengths):  # Otherwise no other fold has tags.
                model.stages = [replace(stage, epochs=epochs, skip=skip)]
            (labels,) = model.train(data, monitor=watching).decode(data.take(fold))
            return np.asarray(labels)

        folds = folds_of(text.words.lengths)
        with Preliminaries(monitor, jobs) as tasks:
            started = [tasks.start(partial(tag_fold, fold), 1 / len(folds)) for fold in folds]
            ids = np.concatenate([result() for result in started])
        return [joined_tags.split(name) for name in map(str, tagset.spell(ids))]

    def _fine_expert(self, text: TaggedText, tagset: Tagset, longest: int) -> tuple[Model, Batch]:
        """An untrained model of whole tags with vectors no longer than this, and its data."""
        settings = self._settings(dim=longest if len(tagset.labels) > longest else "auto")
        model = untrained_model(settings, tagset, text.words, earlier=None)
        data = model.prepare(text.words, tagset.target(_whole_tags(text), text.words.lengths))
        _skip_the_untagged(model, data)
        return model, data

    def _coarse_expert(
        self, text: TaggedText, fine_tagset: Tagset, fine: Model, data: Batch
    ) -> tuple[Model, Batch]:
        """An untrained model of UPOS on the features of the other, and its data."""
        tagset = _tagset_of(sorted(set(_upos_of(fine_tagset.labels))))
        epochs = defaults.COARSE_EPOCHS.resolve("auto", data.size)
        model = untrained_model(self._settings(epochs=epochs), tagset, text.words, None)
        model.encoder = fine.encoder
        model.part_encoders_ = fine.part_encoders_
        upos = _as_tags([None if own.upos == UNSPECIFIED else own.upos for own in text.tags])
        upos_data = copy.copy(data)
        upos_data.target = tagset.target(upos, data.lengths)
        _skip_the_untagged(model, upos_data)
        return model, upos_data

    def _keep(self, model: Model, tagset: Tagset, unseen: Batch | None, most_features: int) -> None:
        with on_dev():
            figures = {} if unseen is None else calibration.calibrate(model, unseen)
        found = calibration.Calibration.among(figures)
        model.compact(most=most_features)
        tagger = self.tagger
        tagger.temperature_, tagger.calibration_error_ = found or (defaults.TEMPERATURE, None)
        tagger.tagset_ = tagset
        tagger.model_ = model


def _product(fine: Model, coarse: Model) -> Model:
    """The model whose score for a tag is the sum of the experts' scores for it and for its UPOS."""
    labels = fine.labels_["label"].names
    upos_ids = places_among(_upos_of(labels), coarse.labels_["label"].names)[:-1]
    vectors = np.hstack([fine.vectors(), coarse.vectors()[upos_ids]])

    weights = {}
    for index, part in enumerate(fine.parts):
        key = f"{index}.core"
        pair = fine.weights_[key], defaults.COARSE_WEIGHT * coarse.weights_[key]
        weights[key] = np.hstack(pair) if isinstance(part, Emission) else _on_the_diagonal(*pair)

    product = copy.copy(fine)
    product.labels = {"label": LabelSet(dim=vectors.shape[1], names=labels, unit=False)}
    product.labels_ = product.labels
    product.weights_ = weights | {_VECTORS: vectors}
    return product


def _on_the_diagonal(first: FloatArray, second: FloatArray) -> FloatArray:
    """The transitions of two experts, (1, d, d) and (1, e, e), as one (1, d + e, d + e)."""
    width = first.shape[1]
    joined = np.pad(first, [(0, 0), (0, second.shape[1]), (0, second.shape[1])])
    joined[:, width:, width:] = second
    return joined


def _fine_tagset(text: TaggedText) -> Tagset:
    """The commonest whole tags, and one for each UPOS that none of those has."""
    counts = Counter(own for own, whole in zip(text.tags, text.is_whole, strict=True) if whole)
    kept = [own for own, _ in counts.most_common(defaults.MOST_FINE_TAGS)]
    covered = {UNSPECIFIED, *(own.upos for own in kept)}
    for own, _ in Counter(text.tags).most_common():
        if own.upos not in covered:
            covered.add(own.upos)
            kept.append(own)
    return _tagset_of(sorted(map(joined_tags.join, kept)))


def _tagset_of(names: Sequence[str]) -> Tagset:
    return Tagset(seen=tuple(names), labels=tuple(names))


def _upos_of(labels: Sequence[object]) -> list[str]:
    return [joined_tags.split(str(label)).upos for label in labels]


def _has_upos_and_more(tagset: Tagset) -> bool:
    return 1 < len(set(_upos_of(tagset.labels))) < len(tagset.labels)


def _whole_tags(text: TaggedText) -> Tags:
    names = {own: joined_tags.join(own) for own in set(text.tags)}
    pairs = zip(text.tags, text.is_whole, strict=True)
    return _as_tags([names[own] if whole else None for own, whole in pairs])


def _as_tags(names: list[str | None]) -> Tags:
    return Tags.from_lists([names], np.array([len(names)]), None)


def _skip_the_untagged(model: Model, data: Batch) -> None:
    """A sentence with no known label teaches nothing, and takes two searches to show it."""
    assert data.target is not None
    known = np.bincount(data.owners[data.target.labels[0] >= 0], minlength=len(data.lengths))
    model.stages = [replace(stage, skip=np.flatnonzero(known == 0)) for stage in model.stages]


def _encode(model: Model, tagset: Tagset, dev: TaggedText) -> Batch:
    unseen = model.encode(dev.words)
    unseen.target = tagset.target(_whole_tags(dev), unseen.lengths)
    return unseen


def _accuracy(unseen: Batch, model: Model) -> Score:
    """Among the words whose whole tag is known, to the dev set and to the model."""
    assert unseen.target is not None
    gold = unseen.target.labels
    right = np.count_nonzero(model.decode(unseen) == gold)
    return Score(right / max(int(np.count_nonzero(gold >= 0)), 1), "accuracy")
