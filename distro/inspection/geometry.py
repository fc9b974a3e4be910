"""How label vectors lie: which are near each other, and how many directions they use."""

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, Label
from distrolearn.core.labels import LabelSet
from distrolearn.model import Model

RANK_TOLERANCE = 1e-3

_ROWS_AT_ONCE = 256  # Bounds the table of distances.
_LEAST_NORM = 1e-30  # A vector of zeros has the cosine 0 with all others.


def nearest_labels(
    model: Model,
    count: int = 3,
    *,
    name: str | None = None,
    limit: int | None = None,
    farthest: bool = False,
) -> dict[Label, list[Label]]:
    """Each label's `count` nearest others, nearest first. One-hot labels have none.

    Nearness is Euclidean, which for DISTRO's unit vectors is the order of their cosines.

    Args:
        name: The label set; by default the first.
        limit: Answer for only this many labels, the set's first.
        farthest: Give the farthest labels instead, farthest first.
    """
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    vectors = model.vectors(name).astype(np.float64)
    labels = model.labels_[name or next(iter(model.labels_))]
    asked = labels.names[:limit]
    if is_one_hot(labels):
        return {label: [] for label in asked}
    count = min(count, len(vectors) - 1)
    squared_norms = np.vecdot(vectors, vectors)
    nearest = []
    for start in range(0, len(asked), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(asked)))
        # |a − b|² without |a|², which is the same all along a row.
        distances = squared_norms - 2 * vectors[rows] @ vectors.T
        if farthest:
            distances = -distances
        distances[np.arange(len(rows)), rows] = np.inf  # A label is not its own neighbour.
        nearest += lowest(distances, count).tolist()
    return {
        label: [labels.names[i] for i in row] for label, row in zip(asked, nearest, strict=True)
    }


def lowest(values: FloatArray, count: int) -> IntArray:
    """(rows, count): the columns of each row's lowest values, in order, without a full sort."""
    columns = values.argpartition(min(count, values.shape[1] - 1), 1)[:, :count]
    order = np.take_along_axis(values, columns, 1).argsort(1, kind="stable")
    return np.take_along_axis(columns, order, 1)


def is_one_hot(labels: LabelSet) -> bool:
    """Whether `A` is the identity, about which there is nothing to say."""
    return labels.dim == "one-hot" and labels.vectors is None


def spectrum(model: Model, *, name: str | None = None) -> FloatArray:
    """The singular values of a label set's `A`, largest first."""
    return np.linalg.svd(model.vectors(name).astype(np.float64), compute_uv=False)


def label_rank(model: Model, *, name: str | None = None) -> int:
    """The number of singular values of `A` above 0.001 times the largest.

    After alternating minimisation this is the rank that the last threshold left, since scaling
    the rows back to unit length does not change it.
    """
    values = spectrum(model, name=name)
    return int((values > RANK_TOLERANCE * values[0]).sum())


def cosines(vectors: FloatArray) -> FloatArray:
    """(labels, labels): the cosine of each pair of vectors."""
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), _LEAST_NORM)
    similarity: FloatArray = np.clip(unit @ unit.T, -1, 1)
    return similarity


def clustered(vectors: FloatArray) -> IntArray:
    """An order (labels,) that puts similar vectors side by side, by average-link clustering."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(vectors) < 3:
        return np.arange(len(vectors))
    distances = 1 - cosines(vectors.astype(np.float64))[np.triu_indices(len(vectors), 1)]
    return leaves_list(linkage(distances, "average", optimal_ordering=True))
