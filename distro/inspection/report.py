"""The report and the picture of any trained model.

A ready-made model may add or replace sections with `_describe() -> dict`, where an empty section is
left out, and replace the picture with `_draw(figure)`.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.labels import LabelSet
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.features.documents.encoder import TextEncoder
from distrolearn.inspection import geometry, plots, relational
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.storage.serialising import arguments_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LABELS = 3000  # Each costs a pass over all labels and all features.
_LABELS_AT_ONCE = 32
_EPOCHS_SHOWN = 5


def describe(model: Estimator | Model, *, count: int = 5) -> dict[str, Any]:
    """What `inspect --json` prints, with `count` nearest labels and features for each label."""
    core = _core(model)
    report: dict[str, Any] = {
        "model": type(model).__name__,
        "structure": type(core.structure).__name__,
        "parts": [type(part).__name__ for part in core.parts],
        "features": sum(core.encoder.widths.values()),
        "weights": sum(array.size for array in core.weights_.values()),
        "settings": _settings(model),
        "training": _history(core),
        "label_sets": {name: _label_set(core, name) for name in core.labels_},
    }
    spread = [name for name, labels in core.labels_.items() if not geometry.is_one_hot(labels)]
    report["singular_values"] = {
        name: geometry.spectrum(core, name=name).round(4).tolist() for name in spread
    }
    for name in spread:
        report[_title("nearest_labels", core, name)] = _neighbours(core, name, count, False)
        labels = core.labels_[name]
        if core.learner.margin and labels.unit and _origin(labels) == "learned":
            report["note"] = "A margin pushes labels that are easy to confuse apart, not together."
            report[_title("farthest_labels", core, name)] = _neighbours(core, name, count, True)
    first = next(iter(core.encoder.widths), None)  # The matrix whose features have names.
    for index, part in enumerate(core.parts):
        if isinstance(part, Emission) and part.features == first:
            section = _strongest_features(core, index, part.labels, count)
            report[_title("strongest_features", core, part.labels)] = section
    report |= getattr(model, "_describe", dict)()
    if isinstance(model, LRE):
        report |= relational.describe_lre(model)
    if isinstance(model, HLRE):
        report |= relational.describe_hlre(model)
    return {key: value for key, value in report.items() if value not in ({}, [])}


def draw(model: Estimator | Model, figure: "Figure") -> None:
    """Draw what `inspect --plot` draws on a matplotlib figure."""
    core = _core(model)
    if isinstance(model, LRE):
        relational.draw_lre(model, figure)
        return
    if isinstance(model, HLRE):
        relational.draw_hlre(model, figure)
        return
    name = min(core.labels_, key=lambda name: geometry.is_one_hot(core.labels_[name]))
    plots.label_vectors(figure, core.labels_[name].names, core.vectors(name))


def _core(model: Estimator | Model) -> Model:
    model.check_fitted()
    core: Model = model if isinstance(model, Model) else vars(model)["model_"]
    return core


def _settings(model: Estimator | Model) -> dict[str, Any]:
    if isinstance(model, Estimator):
        return {name: _plain(value) for name, value in model.get_params().items()}
    names = "learner", "stages", "dropout", "seed", "dtype"
    return {name: _plain(getattr(model, name)) for name in names}


def _plain(value: Any) -> Any:
    """A setting as JSON values."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(item) for item in value]
    return {type(value).__name__: _plain(arguments_of(value))}


def _history(model: Model) -> list[dict[str, Any]]:
    """A few epochs from the first to the last, and the one that was best on the dev set."""
    history = getattr(model, "history_", [])
    shown = {step * (len(history) - 1) // (_EPOCHS_SHOWN - 1) for step in range(_EPOCHS_SHOWN)}
    scores = [(record["score"], i) for i, record in enumerate(history) if "score" in record]
    shown |= {max(scores)[1]} if scores else set()
    names = {"epoch": "epoch", "loss": "loss", "score": "dev_score"}
    return [
        {names[key]: value for key, value in record.items() if key in names}
        for index, record in enumerate(history)
        if index in shown
    ]


def _label_set(model: Model, name: str) -> dict[str, Any]:
    labels = model.labels_[name]
    one_hot = geometry.is_one_hot(labels)
    return {
        "labels": len(labels.names),
        "vectors": "one-hot" if one_hot else _origin(labels),
        "dimension": labels.dimension,
        "rank": labels.dimension if one_hot else geometry.label_rank(model, name=name),
        "rank_tolerance": geometry.RANK_TOLERANCE,
    }


def _origin(labels: LabelSet) -> str:
    return "composed" if labels.compose else "learned" if labels.learned else "given"


def _title(section: str, model: Model, name: str) -> str:
    """The first label set's section has the plain title."""
    return section if name == next(iter(model.labels_)) else f"{section}_of_{name}"


def _neighbours(model: Model, name: str, count: int, farthest: bool) -> dict[str, list[str]]:
    found = geometry.nearest_labels(model, count, name=name, limit=_MOST_LABELS, farthest=farthest)
    return {str(label): list(map(str, others)) for label, others in found.items()}


def _strongest_features(model: Model, part: int, name: str, count: int) -> dict[str, list[str]]:
    """For each label of an Emission part, the features that most raise it over the average one."""
    names, vectors = _feature_names(model), model.vectors(name)
    known = np.flatnonzero([feature is not None for feature in names])
    weights = model.weights_[f"{part}.core"][known]
    if isinstance(model.encoder, TextEncoder):  # What one occurrence of a term adds.
        weights *= model.encoder.importance[:, None]
    best = _highest(weights, (vectors - vectors.mean(0))[:_MOST_LABELS], count)
    found = zip(model.labels_[name].names, best, strict=False)
    return {str(label): [str(names[i]) for i in known[rows]] for label, rows in found}


def _feature_names(model: Model) -> Sequence[str | None]:
    return getattr(model.encoder, "feature_names", list)()


def _highest(weights: Array, vectors: Array, count: int) -> list[Array]:
    """For each of vectors (labels, d), the best rows of weights (features, d) above 0."""
    best = []
    for start in range(0, len(vectors) if len(weights) else 0, _LABELS_AT_ONCE):
        scores = vectors[start : start + _LABELS_AT_ONCE] @ weights.T
        found = zip(geometry.lowest(-scores, count), scores, strict=True)
        best += [rows[own[rows] > 0] for rows, own in found]
    return best
