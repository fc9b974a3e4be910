"""`sklearn_crfsuite.metrics`: scikit-learn's scores, over the tokens of all sentences.

Further keywords, such as `average` and `labels`, go to scikit-learn's function of that name.
"""

from collections.abc import Sequence
from typing import Any

from distrolearn.base.errors import missing_extra
from distrolearn.base.types import Label
from distrolearn.crfsuite.utils import flatten

try:
    from sklearn import metrics as _sklearn
except ImportError as error:
    raise missing_extra("distrolearn.crfsuite.metrics", "sklearn") from error

_Labels = Sequence[Sequence[Label]]


def flat_accuracy_score(y_true: _Labels, y_pred: _Labels) -> Any:
    """The share of tokens that are right."""
    return _sklearn.accuracy_score(flatten(y_true), flatten(y_pred))


def flat_precision_score(y_true: _Labels, y_pred: _Labels, **options: Any) -> Any:
    """Precision by token."""
    return _sklearn.precision_score(flatten(y_true), flatten(y_pred), **options)


def flat_recall_score(y_true: _Labels, y_pred: _Labels, **options: Any) -> Any:
    """Recall by token."""
    return _sklearn.recall_score(flatten(y_true), flatten(y_pred), **options)


def flat_f1_score(y_true: _Labels, y_pred: _Labels, **options: Any) -> Any:
    """F1 by token, which is not that of whole spans."""
    return _sklearn.f1_score(flatten(y_true), flatten(y_pred), **options)


def flat_fbeta_score(y_true: _Labels, y_pred: _Labels, beta: float, **options: Any) -> Any:
    """The F-score by token in which recall counts `beta` times as much as precision."""
    return _sklearn.fbeta_score(flatten(y_true), flatten(y_pred), beta=beta, **options)


def flat_classification_report(
    y_true: _Labels, y_pred: _Labels, labels: Sequence[Label] | None = None, **options: Any
) -> Any:
    """A table of each label's precision, recall and F1 by token."""
    gold = flatten(y_true)
    return _sklearn.classification_report(gold, flatten(y_pred), labels=labels, **options)


def sequence_accuracy_score(y_true: _Labels, y_pred: _Labels) -> float:
    """The share of sentences in which every token is right."""
    if len(y_true) != len(y_pred):
        raise ValueError(f"y_true has {len(y_true)} sentences, but y_pred has {len(y_pred)}")
    right = sum(list(gold) == list(found) for gold, found in zip(y_true, y_pred, strict=True))
    return right / max(len(y_true), 1)
