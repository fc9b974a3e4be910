"""The columns of a label such as upos+feats, scored as Universal Dependencies' scorer does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import IntArray, Report
from distrolearn.datasets.column_specs import split_joined
from distrolearn.features.tags import places_among
from distrolearn.metrics.labels import LabelMetrics
from distrolearn.metrics.rates import ratio

# The features that count towards UFeats in the scorer of the CoNLL 2018 shared task.
_UNIVERSAL_FEATURES = frozenset(
    """Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person
    Polarity Polite Poss PronType Reflex Tense VerbForm Voice""".split()  # noqa: SIM905
)
_SCORED_COLUMNS = {"upos": "upos", "xpos": "xpos", "feats": "ufeats"}  # The key of each score.


class Projection(NamedTuple):
    """What a model's tags say of one column.

    Attributes:
        names: The column's distinct values.
        ids: (tags,) the value of each tag.
    """

    names: list[str]
    ids: IntArray

    @classmethod
    def of(cls, values: Sequence[str]) -> "Projection":
        """From each tag's value."""
        names = sorted(set(values))
        return cls(names, places_among(values, names)[:-1])


def values_in(tags: Sequence[str], label: str, part: int) -> list[str]:
    """Each tag's value in one of the columns of a joined label."""
    columns = label.lower().split("+")
    return [split_joined(tag, *columns)[part] for tag in tags]


def as_scored(column: str, values: Sequence[str]) -> list[str]:
    """The values of a column as the scorer compares them."""
    return list(map(_universal_features, values)) if column == "feats" else list(values)


def column_scores(metrics: LabelMetrics, label: str) -> Report:
    """The accuracy of each column of a joined label, or UFeats of the label "feats"."""
    columns = label.lower().split("+")
    if len(columns) == 1 and columns != ["feats"]:
        return {}
    names, confusions = metrics.confusion_matrix()
    scores = {}
    for part, column in enumerate(columns):
        if column in _SCORED_COLUMNS:
            values = values_in(names, label, part) if len(columns) > 1 else names
            ids = Projection.of(as_scored(column, values)).ids
            correct = confusions[np.equal.outer(ids, ids)].sum()
            scores[_SCORED_COLUMNS[column]] = ratio(int(correct), int(confusions.sum()))
    return scores


def _universal_features(value: str) -> str:
    """Features without names, as CoNLL-X has them, all count."""
    if "=" not in value:
        return value
    features = [item for item in value.split("|") if item.partition("=")[0] in _UNIVERSAL_FEATURES]
    return "|".join(sorted(features)) or "_"
