"""What code that was written for sklearn-crfsuite expects of its model."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from itertools import product
from typing import Any, ParamSpec, Self

import numpy as np

from distrolearn.base.types import Label, Token
from distrolearn.estimators.base import Estimator
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.learning.namesakes import CRFSUITE_ARGUMENTS
from distrolearn.model import Model
from distrolearn.storage import model_file

Arguments = ParamSpec("Arguments")


def pointing_to_the_drop_in(constructor: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """The constructor, with the same signature, saying where sklearn-crfsuite's arguments go."""

    @wraps(constructor)
    def construct(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        _refuse_crfsuite_arguments(kwargs, TypeError)
        constructor(*args, **kwargs)

    return construct


def _refuse_crfsuite_arguments(names: Iterable[str], error: type[Exception]) -> None:
    for name in names:
        if name in CRFSUITE_ARGUMENTS:
            raise error(
                f"Tagger has no setting {name!r}, which is sklearn-crfsuite's: use "
                "distrolearn.crfsuite.CRF, which takes that library's arguments, or leave them out"
            )


class CRFsuiteNames(Estimator):
    """Weights are given for the labels that the model learns, which for spans are BIOES."""

    model_: Model
    predict: Callable[..., list[Any]]
    predict_marginals: Callable[..., list[list[dict[Label, float]]]]

    def set_params(self, **settings: Any) -> Self:
        """Change some of the constructor's arguments for the next `fit`."""
        unknown = settings.keys() - self.get_params(deep=False).keys()  # A subclass may have more.
        _refuse_crfsuite_arguments(sorted(unknown), ValueError)
        return super().set_params(**settings)

    def predict_single(self, sentence: Sequence[Token]) -> Any:
        """`predict` for one sentence."""
        return self.predict([sentence])[0]

    def predict_marginals_single(self, sentence: Sequence[Token]) -> list[dict[Label, float]]:
        """`predict_marginals` for one sentence."""
        return self.predict_marginals([sentence])[0]

    @property
    def state_features_(self) -> dict[tuple[str, Label], float]:
        """The weight of each (feature, label), for the features that have a name."""
        model = self.model_
        encoder = model.encoder
        assert isinstance(encoder, TokenEncoder)
        emission = model.parts[0]
        weights = model.weights_of(emission)["core"] @ model.vectors().T
        weights *= encoder.feature_scales()[:, None]
        labels = model.labels_["label"].names
        # Two traits of a short word may share a name.
        found: Counter[tuple[str, Label]] = Counter()
        for name, row in zip(encoder.feature_names(), weights, strict=True):
            if name is not None:
                found.update(dict(zip(product([name], labels), row.tolist(), strict=True)))
        return dict(found)

    @property
    def transition_features_(self) -> dict[tuple[Label, Label], float]:
        """The weight of each (label, next label) that is possible."""
        (graph,) = self.model_.graphs(self.model_.encode([]))
        labels = self.model_.labels_["label"].names
        weights = np.zeros((len(labels), len(labels)), graph.dtype)
        for table in graph.tables:
            is_shared_by_all_neighbours = len(table.scores) == 1 and table.positions is None
            if len(table.sets) == 2 and is_shared_by_all_neighbours:
                weights += table.scores[0]
        return {
            (labels[first], labels[second]): float(weights[first, second])
            for first, second in np.argwhere(weights > -np.inf)
        }

    @property
    def size_(self) -> int:
        """The bytes in the model's file."""
        if not hasattr(self, "model_"):
            raise AttributeError("size_")
        return len(model_file.to_bytes(self))
