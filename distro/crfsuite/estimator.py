"""The estimator that stands in for `sklearn_crfsuite.CRF`."""

import inspect
import time
import warnings
from functools import cached_property
from typing import Any, Self

import numpy as np

from distrolearn.base.errors import DataWarning, Interrupted, ModelFileError, SettingError
from distrolearn.base.output import check_output
from distrolearn.base.types import Array, PathLike
from distrolearn.crfsuite import build
from distrolearn.crfsuite.attributes import AttributeEncoder
from distrolearn.crfsuite.inputs import as_labels, as_sentences
from distrolearn.crfsuite.native_file import is_native, read_native
from distrolearn.crfsuite.settings import settings_of
from distrolearn.crfsuite.tagger import PairWeights, SentenceTagger
from distrolearn.crfsuite.training_log import Log, Logger, TrainingLog, records_in
from distrolearn.crfsuite.utils import flatten
from distrolearn.estimators.base import Estimator
from distrolearn.learning.callbacks import Record
from distrolearn.loading import load
from distrolearn.model import Model
from distrolearn.storage import model_file

_STUCK = (
    "training stopped far from the optimum, since no step lowered the loss: scale down features "
    "whose values are very large, or raise max_linesearch"
)


class CRF(Estimator):
    """A linear-chain CRF with the arguments, methods and attributes of `sklearn_crfsuite.CRF`.

    By default it minimises `NLL + c1 · ‖w‖₁ + c2 · ‖w‖²` over the same features as CRFsuite. None
    stands for CRFsuite's default. Arguments that are not listed here are ignored, with one warning.

    Args:
        algorithm: "lbfgs", or "l2sgd", which has the same optimum and is solved alike. "ap", "pa"
            and "arow" all train by softmax-margin and AdaGrad, for at most 15 epochs.
        min_freq: Leave out each feature whose values in training sum to less.
        all_possible_states: Pair each attribute with all labels, not only those that it had.
        all_possible_transitions: The same for pairs of labels.
        c1, c2: The penalties, by default 0 and 1.
        max_iterations: By default, training runs until it converges.
        num_memories, epsilon, period, delta, max_linesearch: The settings of `OWLQN`.
        verbose: Print a line for each iteration.
        model_filename: A model to predict with, saved by CRFsuite or by this class. `fit` writes
            its model there, as `save` does.

    Attributes:
        model_: The `Model` beneath. The other attributes are None until there is one.
    """

    saved_as = "CRFsuiteCRF"
    model_: Model
    log_: Log

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
        verbose: bool = False,
        model_filename: PathLike | None = None,
        keep_tempfiles: bool = False,
        trainer_cls: type | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.c1 = c1
        self.c2 = c2
        self.max_iterations = max_iterations
        self.num_memories = num_memories
        self.epsilon = epsilon
        self.period = period
        self.delta = delta
        self.linesearch = linesearch
        self.max_linesearch = max_linesearch
        self.calibration_eta = calibration_eta
        self.calibration_rate = calibration_rate
        self.calibration_samples = calibration_samples
        self.calibration_candidates = calibration_candidates
        self.calibration_max_trials = calibration_max_trials
        self.pa_type = pa_type
        self.c = c
        self.error_sensitive = error_sensitive
        self.averaging = averaging
        self.variance = variance
        self.gamma = gamma
        self.verbose = verbose
        self.model_filename = model_filename
        self.keep_tempfiles = keep_tempfiles
        self.trainer_cls = trainer_cls

    def fit(self, X: Any, y: Any, X_dev: Any = None, y_dev: Any = None) -> Self:
        """Learn from sentences of feature dicts or lists, and their labels, which are strings.

        A dev set adds its scores to `training_log_`, and does not change the model.

        Raises:
            Interrupted: on Ctrl-C, once the estimator holds the weights so far.
        """
        if (X_dev is None) != (y_dev is None):
            raise ValueError("give both X_dev and y_dev, or neither")
        X = as_sentences(X)
        # Not `get_params`, since a subclass may have a constructor of its own.
        arguments = {name: getattr(self, name) for name in inspect.signature(CRF).parameters}
        settings = settings_of(arguments, len(X))
        if settings.warning:
            warnings.warn(settings.warning, stacklevel=2)
        if self.model_filename is not None:
            check_output(self.model_filename)

        start = time.perf_counter()
        model, data = build.prepare(X, as_labels(y, X), settings)
        logger = Logger(model, data, time.perf_counter() - start, verbose=settings.verbose)
        if X_dev is not None:
            X_dev = as_sentences(X_dev, "X_dev")
            logger.watch(model, X_dev, as_labels(y_dev, X_dev, "y_dev"))

        try:
            model.train(data, evaluate=None if X_dev is None else logger.evaluate, monitor=logger)
        except Interrupted:
            self._keep(model, logger.log())
            raise
        except SettingError as error:  # Memory is short, and the core's advice does not apply.
            cause, _, _ = error.message.rpartition(": ")
            raise SettingError(f"{cause}: set min_freq=2 or more", "min_freq") from None
        self._keep(model, logger.log())
        if logger.is_stuck():
            warnings.warn(_STUCK, DataWarning, stacklevel=2)
        if self.model_filename is not None:
            self.save(self.model_filename)
        return self

    def predict(self, X: Any) -> Array:
        """An array of objects that holds each sentence's list of labels.

        As numpy makes it, it is (sentences, tokens) if all are equally long.
        """
        return np.array(self._model().predict(as_sentences(X)), dtype=object)

    def predict_single(self, xseq: Any) -> list[str]:
        """The labels of one sentence."""
        return self._tagger.tag(xseq if type(xseq) is list else as_sentences([xseq])[0])

    def predict_marginals(self, X: Any) -> Array:
        """Like `predict`, with a dict from each label to its probability in place of the best."""
        return np.array(self._model().predict_marginals(as_sentences(X)), dtype=object)

    def predict_marginals_single(self, xseq: Any) -> list[dict[str, float]]:
        """The probabilities for one sentence."""
        (marginals,) = self._model().predict_marginals(as_sentences([xseq]))
        return list(marginals)

    def score(self, X: Any, y: Any) -> float:
        """The share of tokens that `predict` gets right."""
        X = as_sentences(X)
        gold = flatten(as_labels(y, X))
        if not gold:
            raise ValueError("there is nothing to score: X has no tokens")
        pairs = zip(gold, flatten(self._model().predict(X)), strict=True)
        return sum(label == found for label, found in pairs) / len(gold)

    def check_fitted(self) -> None:
        """Open `model_filename` if there is no model yet. With neither, raise an error."""
        if not hasattr(self, "model_") and self.model_filename is not None:
            self.model_ = _opened(self.model_filename)
        super().check_fitted()

    @property
    def tagger_(self) -> SentenceTagger | None:
        """Has the methods of `pycrfsuite.Tagger`, such as `set`, `marginal` and `probability`."""
        return self._tagger if self._has_model() else None

    @property
    def classes_(self) -> list[str] | None:
        """The labels, in the order in which training first met them."""
        return self._tagger.labels() if self._has_model() else None

    @property
    def attributes_(self) -> list[str] | None:
        """The attributes that have a weight other than 0."""
        return list(self._tagger.info().attributes) if self._has_model() else None

    @property
    def num_attributes_(self) -> int | None:
        """How many of those there are."""
        return self._model().encoder.widths["sparse"] if self._has_model() else None

    @property
    def state_features_(self) -> PairWeights | None:
        """The weight of each (attribute, label) that has one other than 0."""
        return self._tagger.info().state_features if self._has_model() else None

    @property
    def transition_features_(self) -> PairWeights | None:
        """The same for each (label, next label)."""
        return self._tagger.info().transitions if self._has_model() else None

    @property
    def size_(self) -> int | None:
        """The bytes in the file that `save` writes."""
        if not self._has_model():
            return None
        self.check_fitted()
        return len(model_file.to_bytes(self))

    @property
    def training_log_(self) -> TrainingLog | None:
        """Its `iterations` hold the loss, the active features and any dev scores of each."""
        return self._training_log if hasattr(self, "log_") else None

    @property
    def history_(self) -> list[Record]:  # type: ignore[override]
        """The same iterations, as the other estimators give theirs."""
        return records_in(self.log_)

    def __saved_arguments__(self) -> dict[str, None]:
        """A file holds no code, and no path that a later `fit` would write over."""
        return {"trainer_cls": None, "model_filename": None}

    def __post_load__(self) -> None:
        super().__post_load__()
        is_ours = isinstance(self.model_.encoder, AttributeEncoder)
        if not is_ours or self.model_.weights_.keys() != {build.STATES, build.TRANSITIONS}:
            raise ValueError("it is no chain over CRFsuite's attributes")

    @cached_property
    def _tagger(self) -> SentenceTagger:
        return SentenceTagger(self._model())

    @cached_property
    def _training_log(self) -> TrainingLog:
        return TrainingLog(self.log_)

    def _has_model(self) -> bool:
        return hasattr(self, "model_") or self.model_filename is not None

    def _model(self) -> Model:
        self.check_fitted()
        return self.model_

    def _keep(self, model: Model, log: Log) -> None:
        self.model_ = build.pruned(model)
        self.log_ = log
        for cached in ("_tagger", "_training_log"):
            vars(self).pop(cached, None)


def _opened(path: PathLike) -> Model:
    if is_native(path):
        return read_native(path)
    saved = load(path)
    if not isinstance(saved, CRF):
        kind = type(saved).__name__
        raise ModelFileError(f"{path}: it holds a {kind}, not a CRF: open it with distrolearn.load")
    return saved.model_
