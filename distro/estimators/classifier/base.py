"""What the classifiers share: they read rows, and remember the columns of training."""

import warnings
from typing import Any

import numpy as np

from distrolearn.base.errors import DataWarning
from distrolearn.base.types import Array
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.classifier.inputs import as_rows
from distrolearn.features.column_names import are_positions
from distrolearn.features.matrices import MatrixEncoder
from distrolearn.features.per_label import PerLabelEncoder
from distrolearn.features.rows import Rows
from distrolearn.model import Model


class RowClassifier(Estimator):
    """A classifier of texts, or of the rows of a matrix or a data frame."""

    model_: Model

    @property
    def n_features_in_(self) -> int:
        """The number of columns, if training had a matrix or a data frame."""
        columns = self._columns()
        if columns is None:
            raise AttributeError("a classifier that was trained on texts has no columns")
        return columns.width

    @property
    def feature_names_in_(self) -> Array:
        """The names of the columns, if training had a data frame."""
        columns = self._columns()
        if columns is None or columns.names is None:
            raise AttributeError("only a classifier that was trained on a data frame has names")
        return np.array(columns.names, object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        tags.input_tags = InputTags(sparse=True)
        return tags

    def _columns(self) -> MatrixEncoder | None:
        encoder = self.model_.encoder
        if isinstance(encoder, PerLabelEncoder):
            encoder = encoder.inner
        return encoder if isinstance(encoder, MatrixEncoder) else None

    def _rows_to_predict(self, X: Any) -> Rows:
        """`X`, with columns that fit those of training.

        The messages have scikit-learn's phrases, by which its checks and users' filters know them.
        """
        self.check_fitted()
        rows = as_rows(X)
        columns = self._columns()
        if columns is None or isinstance(rows.values, list):
            return rows
        had_names = columns.names is not None and not are_positions(columns.names)
        has_names = rows.names is not None and not are_positions(rows.names)
        if had_names and has_names:  # The encoder matches them, and names any that differ.
            return rows
        kind = type(self).__name__
        _, width = rows.values.shape
        if width != columns.width:
            raise ValueError(
                f"X has {width} features, but {kind} is expecting {columns.width} features as "
                "input: give it the columns of training"
            )
        if had_names:
            _warn(f"X does not have valid feature names, but {kind} was fitted with feature names")
        if has_names:
            _warn(f"X has feature names, but {kind} was fitted without feature names")
        return rows


def _warn(mismatch: str) -> None:
    warnings.warn(f"{mismatch}: its columns are taken in order", DataWarning, stacklevel=5)
