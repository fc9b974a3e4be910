"""The features that speak most for each label."""

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.features.documents.encoder import TextEncoder
from distrolearn.inspection.geometry import lowest
from distrolearn.model import Model
from distrolearn.parts.emission import Emission

_LABELS_AT_ONCE = 32  # Bounds the table of scores (labels, features).


def strongest_features(
    model: Model, name: str, count: int, *, limit: int | None = None
) -> dict[str, list[str]]:
    """For each label of a set, the named features that most raise it over the average label.

    Args:
        limit: Answer for only this many labels, the set's first.
    """
    weights = _emission_weights(model, name)
    if weights is None:
        return {}
    feature_names = model.encoder.feature_names()
    named = np.flatnonzero([feature is not None for feature in feature_names])
    weights = weights[named]
    if isinstance(model.encoder, TextEncoder):  # What one occurrence of a term adds.
        weights *= model.encoder.importance[:, None]
    vectors = model.vectors(name)
    directions = (vectors - vectors.mean(0))[:limit]
    by_label = zip(model.labels_[name].names, _highest(weights, directions, count), strict=False)
    return {
        str(label): [str(feature_names[feature]) for feature in named[rows]]
        for label, rows in by_label
    }


def _emission_weights(model: Model, name: str) -> FloatArray | None:
    """(features, d) of the set's emission over the first matrix, whose features have names."""
    matrix = next(iter(model.encoder.widths), None)
    for index, part in enumerate(model.parts):
        if isinstance(part, Emission) and part.labels == name and part.features == matrix:
            weights = model.weights_.get(f"{index}.core")
            # A user's subclass may have weights of its own shape.
            if weights is not None and weights.shape[1:] == (model.labels_[name].dimension,):
                return weights
    return None


def _highest(weights: FloatArray, vectors: FloatArray, count: int) -> list[IntArray]:
    """For each of `vectors` (labels, d), the rows of `weights` (features, d) that score best.

    Rows that score 0 or less are left out.
    """
    if not len(weights):
        return []
    by_label = []
    for start in range(0, len(vectors), _LABELS_AT_ONCE):
        table = vectors[start : start + _LABELS_AT_ONCE] @ weights.T
        for rows, scores in zip(lowest(-table, count), table, strict=True):
            by_label.append(rows[scores[rows] > 0])
    return by_label
