"""Training a tagger's model, and scoring it on tagged text."""

import warnings
from functools import partial

import numpy as np

from distrolearn.core.batch import Batch
from distrolearn.estimators.dev_sets import reading_dev, split_off_documents
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.tagger import defaults
from distrolearn.estimators.tagger.calibrating import calibrate
from distrolearn.estimators.tagger.inputs import TaggerLike, labelled
from distrolearn.estimators.tagger.lattice import Lattice
from distrolearn.estimators.tagger.tag_reading import warn_of_strays
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags, places_among
from distrolearn.learning.callbacks import Record
from distrolearn.metrics import labels as label_metrics
from distrolearn.metrics.score import Score
from distrolearn.model import Model

_WORDS_OF_A_WHOLE_TEXT = 100  # "Sentences" that are this long on average are their own context.


def warn_if_context_is_empty(text: Packed) -> None:
    """Say so if no sentence of the training data has another in its document."""
    sentences = len(text.lengths)
    documents = 1 if text.documents is None else len(np.unique(text.documents))
    if documents == sentences and text.size < _WORDS_OF_A_WHOLE_TEXT * sentences:
        warnings.warn(
            "each document of the training data is a single sentence, so context has no others to "
            "learn from: keep each text's sentences in one document (in JSON Lines, one row), or "
            "train faster without context",
            stacklevel=4,
        )


def _read_dev(tagger: TaggerLike, dev: object, model: Model) -> tuple[Batch, Tags]:
    """What `fit` takes as `dev`, encoded by a model that is prepared."""
    dev, documents = split_off_documents(dev)
    with reading_dev(dev) as (X, y):
        text, tags = labelled(tagger, X, y, documents)
        if not (tags.ids >= 0).any():
            raise ValueError("no token has a tag")
        return model.encode(text), tags


def train(
    tagger: TaggerLike,
    fitting: Fitting,
    model: Model,
    data: Batch,
    tagset: Tagset,
    *,
    dev: object,
    earlier: Model | None,
) -> Record:
    """Train the model, and return the figures of its calibration."""
    start = earlier.weights_ if earlier else None
    model.structure.check_marginals(model.parts)
    measure = partial(calibrate, tagset)
    if dev is not None:
        unseen, tags = _read_dev(tagger, dev, model)
        warn_of_strays("dev", tags, tagset)
        unseen.target = tagset.target(tags, unseen.lengths)
        evaluate = partial(score, tagset, unseen, tags)
        return fitting.train_measured(
            model, data, measure, dev=unseen, evaluate=evaluate, start=start
        )
    if earlier and data.size < defaults.TOKENS_TO_RECALIBRATE:
        fitting.train(model, data, start=start)
        return {}
    return fitting.train_measured(model, data, measure, start=start)


def score(tagset: Tagset, batch: Batch, gold: Tags, model: Model) -> Score:
    """Span F1 if the tags mark spans, and otherwise accuracy."""
    predicted = Lattice(model, tagset, model.after_first_pass(batch)).best_tags()
    gold_names = tagset.named(gold.names)
    # The model's tags come first, so that its ids stay as they are.
    names = list(dict.fromkeys([*tagset.named(tagset.names), *gold_names]))
    gold_ids = places_among(gold_names, names)[gold.ids]
    return label_metrics.score(
        list(map(str, names)), gold_ids, predicted, batch.lengths, tagset.notation
    )
