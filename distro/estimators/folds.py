"""Predictions for sentences, in a form that scikit-learn's `cross_val_predict` can join."""

from collections.abc import Callable, Collection, Mapping
from itertools import chain
from typing import Any

import numpy as np

from distrolearn.base.types import Array


class FoldPredictions(list[Any]):
    """A list with an output for each instance, which `numpy.concatenate` joins to others.

    `cross_val_predict` makes that call on its folds, and numpy refuses plain lists whose sentences
    differ in length. For any other purpose this is a list.
    """

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Collection[type],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> Any:
        if function is np.concatenate and len(args) == 1 and kwargs.get("axis", 0) == 0:
            (folds,) = args
            has_options = bool(kwargs.keys() - {"axis"})
            if not has_options and all(isinstance(fold, FoldPredictions) for fold in folds):
                return _as_array(list(chain.from_iterable(folds)))
        # An array answers with numpy's own implementation, which is what a list gets.
        return np.empty(0).__array_function__(function, [np.ndarray], args, kwargs)


def _as_array(outputs: list[Any]) -> Array:
    """(instances, tokens) if the outputs make a table of labels, or else (instances,)."""
    if all(type(output) is list for output in outputs) and len(set(map(len, outputs))) == 1:
        label_types = set(map(type, chain.from_iterable(outputs)))
        if label_types in ({str}, {int}):  # numpy would turn the numbers of a mixture into strings.
            return np.array(outputs)
    return np.fromiter(outputs, object, len(outputs))
