"""A tagger's temperatures: one for its tags, and another for whole spans.

The first leaves spans too sure of themselves, since the many easy tokens outside them decide it.
"""

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import BoolArray, FloatArray
from distrolearn.core.batch import Batch
from distrolearn.estimators import calibration
from distrolearn.estimators.tagger.span_marginals import span_weigher, spans_of
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.learning.callbacks import Record
from distrolearn.metrics.spans import SpanTable
from distrolearn.model import Model

_MOST_TOKENS_FOR_SPANS = 30_000  # Few tokens start a span, so it takes more than for tags.


def calibrate(tagset: Tagset, model: Model, unseen: Batch) -> Record:
    """The figures of a `Calibration`, and "span_temperature" if a predicted span can be judged."""
    unseen = model.after_first_pass(unseen)
    figures = calibration.calibrate(model, unseen)
    if not tagset.scheme:
        return figures
    sample = calibration.Sample(model, unseen, _MOST_TOKENS_FOR_SPANS)
    assert sample.batch.target is not None
    (gold,) = sample.batch.target.labels
    (path,) = model.decode(sample.batch)
    spans = spans_of(tagset, path, sample.batch.lengths)
    is_known = _holds_throughout(gold >= 0, spans)
    is_right = _holds_throughout(gold == path, spans)
    if not is_known.any():
        return figures

    def of_truth(temperature: float) -> FloatArray:
        found = np.concatenate(sample.map(span_weigher(model, tagset, path), temperature))
        return np.where(is_right, found, 1 - found)[is_known]

    return figures | {"span_temperature": calibration.best_temperature(of_truth)}


def _holds_throughout(flags: BoolArray, spans: SpanTable) -> BoolArray:
    """(spans,) from (tokens,)."""
    failures_before = offsets_of((~flags).astype(np.int64))
    return np.equal(failures_before[spans.starts], failures_before[spans.ends])
