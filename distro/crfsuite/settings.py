"""From sklearn-crfsuite's arguments to a learner and a stage, and which of them cannot apply."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from distrolearn.base.validation import AnyNumber, Boolean, Number, OneOf, Whole, plain
from distrolearn.learning.losses import CRF, Learner
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.optimisers.owlqn import OWLQN
from distrolearn.learning.schedule import Stage

_ALGORITHMS = OneOf(("lbfgs", "l2sgd", "ap", "pa", "arow"))
_LONG_NAMES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}

# The arguments that can apply, each with its range and CRFsuite's default.
_SETTINGS = {
    "min_freq": (AnyNumber(), 0.0),
    "all_possible_states": (Boolean(), False),
    "all_possible_transitions": (Boolean(), False),
    "max_iterations": (Whole(0), 0),  # 0 sets no limit.
    "verbose": (Boolean(), False),
    "c1": (Number(0), 0.0),
    "c2": (Number(0), 1.0),
    "num_memories": (Whole(1), 6),
    "epsilon": (Number(0), 1e-5),
    "period": (Whole(0), 10),
    "delta": (Number(0), 1e-5),
    "max_linesearch": (Whole(1), 20),
}
_OF_ALL = {
    "algorithm",
    "min_freq",
    "all_possible_states",
    "all_possible_transitions",
    "max_iterations",
    "verbose",
    "model_filename",
}
_APPLYING = {
    "lbfgs": {*_OF_ALL, *_SETTINGS},
    "l2sgd": {*_OF_ALL, "c2", "period", "delta"},
    "ap": _OF_ALL,
    "pa": _OF_ALL,
    "arow": _OF_ALL,
}

_NO_LIMIT = 2**31 - 1
# An epoch of SGD gets about as far as this many iterations of L-BFGS.
_ITERATIONS_OF_AN_EPOCH = 20
# For the online algorithms, chosen on six dev sets. A hinge scored up to 2.5 points less, and
# smaller steps or more decay lost recall on rare labels.
_MOST_EPOCHS = 15
_SOFTMAX_MARGIN = CRF(margin=4.0, l2=0.01)
_RATE = 1.5
_STEPS_OF_AN_EPOCH = 100  # Small data needs small minibatches to get so many.
_BATCH_SIZES = (4, 32)


class Settings(NamedTuple):
    """How to train.

    Attributes:
        stage: It has no support yet.
        warning: Names the arguments that were given and cannot apply, if there are any.
    """

    learner: Learner
    stage: Stage
    min_freq: float
    all_possible_states: bool
    all_possible_transitions: bool
    verbose: bool
    warning: str | None


def settings_of(arguments: Mapping[str, Any], sentences: int) -> Settings:
    """For so many sentences, from the constructor's arguments. None stands for the default."""
    algorithm = _algorithm(arguments["algorithm"])
    values: dict[str, Any] = {}
    for name, (allowed, default) in _SETTINGS.items():
        applies = arguments[name] is not None and name in _APPLYING[algorithm]
        values[name] = allowed.check(name, _parsed(arguments[name])) if applies else default

    learner: Learner
    limit = values["max_iterations"] or _NO_LIMIT
    if algorithm in ("lbfgs", "l2sgd"):
        learner = CRF(l1=values["c1"], l2=2 * values["c2"])  # CRFsuite's term has no half.
        optimiser = OWLQN(
            memory=values["num_memories"],
            epsilon=values["epsilon"],
            period=values["period"],
            delta=values["delta"],
            trials=values["max_linesearch"],
        )
        if algorithm == "l2sgd":
            limit *= _ITERATIONS_OF_AN_EPOCH
        stage = Stage(optimiser=optimiser, epochs=limit)
    else:
        learner = _SOFTMAX_MARGIN
        smallest, largest = _BATCH_SIZES
        batch_size = min(max(sentences // _STEPS_OF_AN_EPOCH, smallest), largest)
        adagrad = AdaGrad(rate=_RATE, batch_size=batch_size)
        stage = Stage(optimiser=adagrad, epochs=min(limit, _MOST_EPOCHS))
    return Settings(
        learner,
        stage,
        values["min_freq"],
        values["all_possible_states"],
        values["all_possible_transitions"],
        values["verbose"],
        _warning(algorithm, arguments),
    )


def _algorithm(given: object) -> str:
    given = plain(given)
    if isinstance(given, str):
        given = _LONG_NAMES.get(given.lower(), given.lower())
    return "lbfgs" if given is None else str(_ALGORITHMS.check("algorithm", given))


def _parsed(value: object) -> object:
    """CRFsuite takes every setting as text, so a number may come as that."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _warning(algorithm: str, arguments: Mapping[str, Any]) -> str | None:
    given = [name for name, value in arguments.items() if value is not None]
    if not arguments["keep_tempfiles"] and "keep_tempfiles" in given:
        given.remove("keep_tempfiles")
    ignored = [name for name in given if name not in _APPLYING[algorithm]]
    if not ignored:
        return None
    trainer = "OWL-QN" if algorithm in ("lbfgs", "l2sgd") else "softmax-margin with AdaGrad"
    return (
        f"distrolearn.crfsuite.CRF ignores these arguments: {', '.join(ignored)}. It trains "
        f'algorithm="{algorithm}" by its own {trainer}, to which they do not apply'
    )
