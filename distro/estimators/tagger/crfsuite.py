"""What code that was written for sklearn-crfsuite expects of its model."""

import os
from collections import Counter
from collections.abc import Callable
from itertools import product
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from distrolearn.estimators.base import Estimator
from distrolearn.features.tokens.encoder import TokenEncoder


class CRFsuiteNames(Estimator):
    """Weights are given for the labels that the model learns, which for spans are BIOES."""

    predict: Callable[..., list[Any]]
    predict_marginals: Callable[..., list[Any]]

    def predict_single(self, sentence: Any) -> Any:
        """`predict` for one sentence."""
        return self.predict([sentence])[0]

    def predict_marginals_single(self, sentence: Any) -> Any:
        """`predict_marginals` for one sentence."""
        return self.predict_marginals([sentence])[0]

    @property
    def state_features_(self) -> dict[tuple[str, Any], float]:
        """The weight of each (feature, label), for the features that have a name."""
        model, encoder = self.model_, self.model_.encoder
        assert isinstance(encoder, TokenEncoder)
        weights = model.weights_["0.core"] @ model.vectors().T
        if encoder.scales is not None:
            weights *= encoder.scales[:, None]
        labels = model.labels_["label"].names
        found: Counter[tuple[str, Any]] = Counter()  # Two traits of a short word may share a name.
        for name, row in zip(encoder.feature_names(), weights, strict=True):
            if name is not None:
                found.update(dict(zip(product([name], labels), row.tolist(), strict=True)))
        return dict(found)

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float]:
        """The weight of each (label, next label) that is possible."""
        from distrolearn.structures.chain import transitions

        (graph,) = self.model_.graphs(self.model_.encoder.encode([]))
        weights, labels = transitions(graph), self.model_.labels_["label"].names
        possible = np.argwhere(weights > -np.inf)
        return {(labels[a], labels[b]): float(weights[a, b]) for a, b in possible}

    @property
    def size_(self) -> int:
        """The bytes in the model's file."""
        if not hasattr(self, "model_"):
            raise AttributeError("size_")
        with TemporaryDirectory() as folder:
            self.save(path := os.path.join(folder, "model"))
            return os.path.getsize(path)
