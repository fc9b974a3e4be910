"""Capping the size of a trained model's file."""

import copy
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, TypeVar

from distrolearn.base.errors import SettingError
from distrolearn.base.validation import Number
from distrolearn.estimators.base import Estimator
from distrolearn.model import Model
from distrolearn.storage import model_file
from distrolearn.storage.serialising import fitted_attributes

Trained = TypeVar("Trained", bound=Estimator | Model)

MEGABYTE = 1_000_000

_STEPS = 1000  # The cap is met to within about one part in so many, for each matrix.


def shrink(model: Trained, *, max_megabytes: float) -> Trained:
    """A copy of a trained model without the features that matter least, whose file fits the cap.

    Every feature matrix gets the same allowance of bytes, so the largest give way first.

    Raises:
        ValueError: if the model would be too large even with no features that can be dropped.
    """
    if not isinstance(model, Estimator | Model):
        raise ValueError(f"shrink takes a trained model, not {model!r:.60}: `load` opens a file")
    model.check_fitted()
    cap = Number(0).check("max_megabytes", max_megabytes) * MEGABYTE
    if file_size(model) <= cap:
        return copy.deepcopy(model)

    allowances = range(0, int(cap) + 1, max(int(cap) // _STEPS, 1))
    fitting = bisect_right(allowances, cap, key=lambda own: file_size(_within(model, own)))
    if fitting <= 1:  # With no allowance at all, it would fit but know nothing.
        least = file_size(_within(model, 0)) / MEGABYTE
        raise SettingError(
            f"this model cannot shrink to {max_megabytes:g} MB, since it takes {least:.3g} MB "
            "without any of the features that can be dropped: allow well over that",
            "max_megabytes",
        )
    shrunk = _within(model, allowances[fitting - 1])
    for own in _trained_within(shrunk):
        if "calibration_error_" in vars(own):  # It was measured with all the features.
            vars(own)["calibration_error_"] = None
    return shrunk


def file_size(model: Estimator | Model) -> int:
    """The bytes that `save` would write."""
    return len(model_file.to_bytes(model))


def _within(model: Trained, allowance: int) -> Trained:
    """A copy in which no feature matrix takes more bytes than this."""
    models = [own for own in _trained_within(model) if isinstance(own, Model)]
    # `deepcopy` takes from its memo what it need not copy, here the smaller models.
    memo: dict[int, Any] = {id(own): copy.copy(own).compact(most_bytes=allowance) for own in models}
    return copy.deepcopy(model, memo)


def _trained_within(value: object) -> Iterator[Estimator | Model]:
    """A trained model, and those that it holds at any depth, as a pipeline does its stages."""
    if isinstance(value, Estimator | Model) and value.__sklearn_is_fitted__():
        yield value
    if isinstance(value, Estimator):
        value = list(fitted_attributes(value).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _trained_within(item)
