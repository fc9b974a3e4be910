"""Pointing those who take the loss `CRF` for another library's class to the right drop-in."""

from collections.abc import Mapping, Sequence
from functools import wraps
from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type[Any])

_CRFSUITE = "for sklearn-crfsuite's estimator, use `from distrolearn.crfsuite import CRF`"
_TORCH = "for pytorch-crf's module, use `from distrolearn.torch import CRF`"

_CRFSUITE_SETTINGS = """
    algorithm min_freq all_possible_states all_possible_transitions c1 c2 max_iterations
    num_memories epsilon period delta linesearch max_linesearch calibration_eta calibration_rate
    calibration_samples calibration_candidates calibration_max_trials pa_type c error_sensitive
    averaging variance gamma model_filename keep_tempfiles trainer_cls
"""
CRFSUITE_ARGUMENTS = frozenset(_CRFSUITE_SETTINGS.split())
"""Those of `sklearn_crfsuite.CRF` but for `verbose`, which our estimators have too."""

_OTHER_CRFSUITE_NAMES = """
    verbose fit predict predict_single predict_marginals predict_marginals_single score
    get_params set_params classes_ state_features_ transition_features_
"""
_TORCH_NAMES = "num_tags batch_first forward decode reset_parameters state_dict"
_ADVICE = dict.fromkeys([*CRFSUITE_ARGUMENTS, *_OTHER_CRFSUITE_NAMES.split()], _CRFSUITE)
_ADVICE |= dict.fromkeys(_TORCH_NAMES.split(), _TORCH)


def pointing_to_drop_ins(kind: Kind) -> Kind:
    """Make a class's errors for the namesakes' arguments and methods say what to import."""
    construct = kind.__init__

    @wraps(construct)
    def initialise(self: object, *arguments: object, **keywords: object) -> None:
        _refuse_arguments(arguments, keywords)
        construct(self, *arguments, **keywords)

    def missing(self: object, name: str) -> None:
        message = f"{type(self).__name__!r} object has no attribute {name!r}"
        if name in _ADVICE:
            message += f", since distrolearn.CRF is only a loss: {_ADVICE[name]}"
        raise AttributeError(message)

    kind.__init__ = initialise
    kind.__getattr__ = missing
    return kind


def _refuse_arguments(arguments: Sequence[object], keywords: Mapping[str, object]) -> None:
    for name in keywords:
        if name in _ADVICE:
            raise TypeError(f"distrolearn.CRF is only a loss, and takes no {name}: {_ADVICE[name]}")
    if arguments:  # An algorithm's name comes first in one library, and a count in the other.
        advice = _CRFSUITE if isinstance(arguments[0], str | None) else _TORCH
        raise TypeError(f"distrolearn.CRF is only a loss, and takes only keywords: {advice}")
