"""The factor-graph model, of which every ready-made model is an assembly."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.errors import Interrupted, Renumbering, naming_dev, not_fitted
from distrolearn.base.threads import blas_threads, count_jobs
from distrolearn.base.types import FloatArray, Inputs, LabelIds, Outputs, PathLike
from distrolearn.base.validation import DROPOUT, SEED, AnyNumber, OneOf, Whole, settle
from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import Weights
from distrolearn.core.encoder import Encoder
from distrolearn.core.global_part import local_parts
from distrolearn.core.graph import Graph
from distrolearn.core.labels import LabelSet
from distrolearn.core.numbering import Numbering
from distrolearn.core.part import Part, matrix_name
from distrolearn.core.scorer import Scorer, predicted_sets
from distrolearn.core.second_pass import reach_of
from distrolearn.core.targets import OFF, Target
from distrolearn.features.batching import Batcher
from distrolearn.features.compacting import Limits, compact_matrix
from distrolearn.features.defaults import default_encoder
from distrolearn.features.packing import Packed, pack
from distrolearn.fused.choosing import fuse
from distrolearn.fused.word_chain import WordChain
from distrolearn.learning import first_pass, loop
from distrolearn.learning.callbacks import (
    AfterStage,
    Callback,
    Checkpoint,
    DevScore,
    Monitor,
    Progress,
    Record,
    Run,
)
from distrolearn.learning.losses import Learner, make_learner
from distrolearn.learning.problem import Problem
from distrolearn.learning.schedule import Stage, check_stages
from distrolearn.metrics.score import Score
from distrolearn.model_checks import (
    all_label_sets,
    check_batch,
    check_positions,
    check_search,
    check_types,
    warn_of_impossible_targets,
)
from distrolearn.storage import model_file
from distrolearn.storage.classes import is_built_in
from distrolearn.storage.pickling import PicklesAsFile
from distrolearn.structures.base import Structure
from distrolearn.structures.predictor import Answer, Predictor, Ranked, Result

_RANGES = {"dropout": DROPOUT, "seed": SEED, "dtype": OneOf(("float32", "float64"))}
_CACHED = ("_batcher", "_numbering", "_scorer", "_predictor", "_fused")


class Model(PicklesAsFile):
    """Parts that score labels, a structure that searches them, and a learner.

    `fit` and the `predict` methods take lists of tokens. They are made of `prepare` and `train`,
    and of `encode` and `decode`, which other models can use on batches of their own.

    Args:
        labels: Settings for label sets, by the names that the parts use. If a part is given a
            set, each token is a dict that holds its label, or a tuple of them, under that name.
        learner: "svm", "perceptron", "crf", or a `Learner`.
        encoder: Turns inputs into features. By default tokens are words, tuples or dicts.
        stages: The schedule of training. By default, ten epochs of AdaGrad.
        dropout: The share of features to leave out at each step.
        dtype: "float32" or "float64".

    Attributes:
        labels_: Each label set, with its names.
        weights_: The learned arrays. Prediction keeps sums of them, so do not edit them in
            place: train from them with `start`, or edit those of a model that has not predicted.
        history_: A record for each epoch.
        part_encoders_: What was learned by the encoders that parts have for themselves.
    """

    labels_: dict[str, LabelSet]
    weights_: Weights
    history_: list[Record]
    part_encoders_: Mapping[str, Encoder] = MappingProxyType({})
    _extended: tuple[str, ...] = ()  # As `Numbering` takes it.

    def __init__(
        self,
        parts: Sequence[Part],
        structure: Structure,
        *,
        labels: Mapping[str, LabelSet] | None = None,
        learner: str | Learner = "svm",
        encoder: Encoder | None = None,
        stages: Sequence[Stage] | None = None,
        dropout: float = 0.0,
        seed: int = 0,
        dtype: str = "float32",
    ) -> None:
        check_types(parts, structure)
        self.parts = list(parts)
        self.structure = structure
        self.labels = all_label_sets(parts, labels or {})
        self.learner = make_learner(learner)
        self.encoder = encoder or default_encoder(structure)
        self.stages = list(stages or [Stage()])
        self.dropout = dropout
        self.seed = seed
        self.dtype = dtype
        settle(self, _RANGES)
        check_positions(self.parts, structure, self.encoder)
        check_search(self.parts, structure, self.labels, sums=self.learner.needs_marginals)
        check_stages(self.stages, self.parts, self.labels, self.learner)

    def fit(
        self,
        X: Inputs,
        y: Outputs,
        *,
        dev: tuple[Inputs, Outputs] | None = None,
        sample_weight: ArrayLike | None = None,
        monitor: Monitor | None = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Learn from instances `X` and their labels `y`, and keep the epoch that is best on `dev`.

        An instance is a list of tokens with a list of labels, or for `Multiclass` one token with
        one label. With several predicted sets, each label is a tuple in the order of `labels`.
        None stands for a label that is not known, and a set for one of several. `n_jobs` is as
        `train` takes it.
        """
        data = self.prepare(X, y, sample_weight=sample_weight)
        warn_of_impossible_targets(self.structure, data, self._batcher.sizes)
        evaluate = None
        if dev is not None:
            with naming_dev():
                evaluate = self._accuracy(*dev)
        return self.train(data, evaluate=evaluate, monitor=monitor, n_jobs=n_jobs)

    def predict(self, X: Inputs, *, allowed: Outputs | None = None) -> list[Any]:
        """The best labels for each instance, shaped like the `y` of `fit`.

        `allowed` is shaped alike, and holds for each token a label, a set, or None for any.
        """
        fused = self._fused if allowed is None else None
        if fused is not None:
            is_one_sentence = type(X) is list and len(X) == 1 and type(X[0]) is list
            if is_one_sentence and (labels := fused.predict_sentence(X[0])):
                return [labels]
            text = pack(X)
            return self._batcher.outputs(self.predict_ids(text), Batch(text.lengths))
        batch = self._encode_within(X, allowed)
        return self._batcher.outputs(self.decode(batch), batch)

    def predict_ids(self, X: Inputs) -> LabelIds:
        """`decode(encode(X))`, which is faster if the model `is_fused`."""
        fused = self._fused
        if fused is not None:
            X = X if isinstance(X, Packed) else pack(X)
            labels = fused.decode(X)
            if labels is not None:
                return labels
        return self.decode(self.encode(X))

    @property
    def is_fused(self) -> bool:
        """Whether the trained model finds its best labels in one kernel, straight from the words.

        That takes a `Chain` of order 1 over words or tuples, with one `Emission` that reads them.
        A second may read their `hf:` vectors. The other parts must be the same at every token, or a
        `Boundary`.
        """
        return self.__sklearn_is_fitted__() and self._fused is not None

    @property
    def search(self) -> Structure:
        """What searches the model's `graphs`: its structure, under any linear constraints."""
        if len(local_parts(self.parts)) == len(self.parts):
            return self.structure
        from distrolearn.structures.constrained import Constrained  # Other models start sooner.

        return Constrained(self.structure)

    def predict_bounded(self, X: Inputs, *, allowed: Outputs | None = None) -> list[Answer]:
        """Like `predict`, with each output's `labels`, `score`, `bound` and `is_exact`.

        No output scores more than the bound, which is infinite if the search knows none.
        """
        batch = self._encode_within(X, allowed)
        assignment, scores, bounds = self._predictor.decode_bounded(batch)
        outputs = self._batcher.outputs(assignment, batch)
        return list(map(Answer, outputs, scores.tolist(), bounds.tolist()))

    def predict_marginals(self, X: Inputs, *, allowed: Outputs | None = None) -> list[Any]:
        """Like `predict`, with a dict from each label to its probability in place of the best."""
        batch = self._encode_within(X, allowed)
        return self._batcher.marginal_outputs(self._predictor.label_marginals(batch), batch)

    def predict_k_best(
        self, X: Inputs, *, k: int, allowed: Outputs | None = None
    ) -> list[list[Ranked]]:
        """Each instance's k best outputs, best first, with their scores and probabilities."""
        batch = self._encode_within(X, allowed)
        found = []
        for index, best in enumerate(self.decode_k_best(batch, k)):
            instance = batch.take(slice(index, index + 1))
            outputs = []
            for assignment, score, probability in best:
                (labels,) = self._batcher.outputs(assignment, instance)
                outputs.append(Ranked(labels, score, probability))
            found.append(outputs)
        return found

    def score(self, X: Inputs, y: Outputs) -> Score:
        """The share of labels that `predict` gets right.

        Where outputs may have more or fewer labels than `y`, it is their F1.
        """
        self.check_fitted()
        return self._accuracy(X, y)(self)

    def vectors(self, name: str | None = None) -> FloatArray:
        """`A` (labels, dimension) for one label set, by default the first, in its names' order."""
        self.check_fitted()
        return self._scorer.vectors(self.weights_)[name or next(iter(self.labels))].matrix

    def weights_of(self, part: Part) -> Weights:
        """The learned arrays of one of `parts`, by the names that its `parameters` gave them."""
        self.check_fitted()
        if part not in self.parts:
            raise ValueError("this part is not the model's: take it from the model's `parts`")
        prefix = f"{self.parts.index(part)}."
        keys = [key for key in self.weights_ if key.startswith(prefix)]
        return {key.removeprefix(prefix): self.weights_[key] for key in keys}

    def save(self, path: PathLike) -> None:
        """Write all that prediction needs to one file, which `load` opens."""
        self.check_fitted()
        model_file.write(path, self)

    def compact(
        self, threshold: float = 0.0, *, most: int | None = None, most_bytes: int | None = None
    ) -> Self:
        """Drop weak features, and round the others' weights so that a file needs a byte for each.

        A feature stays if its weights' norm is over `threshold` and among the `most` largest.
        `most_bytes` bounds what each feature matrix takes in a file, and favours common features.
        """
        self.check_fitted()
        limits = Limits(
            AnyNumber().check("threshold", threshold),
            Whole(0, also=(None,)).check("most", most),
            Whole(0, also=(None,)).check("most_bytes", most_bytes),
        )
        weights = dict(self.weights_)
        matrices = self._scorer.matrices

        def compacted(encoder: Encoder, own_name: str, name: str) -> Encoder:
            keys = [key for key in matrices if matrices[key] == name]
            return compact_matrix(encoder, own_name, weights, keys, limits)

        encoder = self.encoder
        for name in self.encoder.widths:
            encoder = compacted(encoder, name, name)
        part_encoders = {
            name: compacted(own, next(iter(own.widths)), name)
            for name, own in self.part_encoders_.items()
        }
        self._set_encoders(encoder, part_encoders)
        self._extended = ()
        return self._with_weights(weights)

    def check_fitted(self) -> None:
        """Raise scikit-learn's `NotFittedError`, a ValueError, unless the model is trained."""
        if not self.__sklearn_is_fitted__():
            raise not_fitted(self)

    def prepare(
        self,
        X: Inputs,
        y: Outputs | Target,
        *,
        sample_weight: ArrayLike | None = None,
        extend: "Model | None" = None,
    ) -> Batch:
        """Learn the labels and features of the data, and return it as a batch for `train`.

        Args:
            y: As `fit` takes it, or a `Target` of ids into the names that `labels` gives.
            extend: A trained model of the same parts, whose features keep their numbers.
        """
        part_encoders: Mapping[str, Encoder] = {
            str(matrix_name(part, index)): part.features
            for index, part in enumerate(self.parts)
            if isinstance(part.features, Encoder)
        }
        batcher = self._make_batcher(self.labels, self.encoder, part_encoders)
        if extend is not None:
            labels = {
                name: extend.labels_[name].including(own.names) for name, own in self.labels.items()
            }
            batcher = self._make_batcher(labels, extend.encoder, extend.part_encoders_)
        batcher, data = batcher.learn(X, y, sample_weight, extend=extend is not None)
        self._extended = () if extend is None else extend._numbering.lineage  # noqa: SLF001
        self._forget_weights()  # They belong to the old encoders.
        self._set_encoders(batcher.encoder, batcher.part_encoders)
        self.labels_ = dict(batcher.labels)
        data.numbering = self._numbering
        return data

    def train(
        self,
        data: Batch,
        *,
        labels: Mapping[str, LabelSet] | None = None,
        start: Weights | None = None,
        evaluate: Callable[["Model"], float] | None = None,
        after_stage: Callable[["Model", int], Record] | None = None,
        monitor: Monitor | None = None,
        threads: int | None = 1,
        n_jobs: int | None = None,
    ) -> Self:
        """Learn from a batch that the model's encoder made and that holds a target.

        If a part reads a `DocumentContext`, the batch gains its features here, by jackknifing.

        Args:
            labels: The label sets with their names, if neither the constructor nor `prepare` gave
                them.
            start: Weights to carry on from. Label sets and features may have grown since.
            evaluate: Scores the model as it stands after each epoch. The best epoch is kept.
            after_stage: Measures the model after each stage, for that epoch's record.
            threads: For matrix products; None for all cores. Small ones are fastest on one.
            n_jobs: Threads that share each large minibatch; -1 for all cores. The model is the
                same for any number. A class of your own runs on one unless it is `thread_safe`.

        Raises:
            Interrupted: on Ctrl-C, once the model holds its best weights so far.
        """
        jobs = count_jobs(n_jobs)
        labels = dict(labels or getattr(self, "labels_", self.labels))
        check_batch(data, self._numbering_with(labels))
        self._forget_weights()
        self.labels_ = labels
        problem = Problem(
            self._scorer,
            self.search,
            self.learner,
            data,
            self.dropout,
            self.seed,
            self._is_thread_safe(),
        )
        waiting = first_pass.waiting_in(data, self.part_encoders_)
        if waiting:
            with blas_threads(threads), np.errstate(over="ignore", invalid="ignore"):
                second = first_pass.jackknifed(
                    problem, waiting, self.stages, start=start or {}, monitor=monitor, jobs=jobs
                )
            data.features = second.features  # The caller may measure on instances that it held out.
        callbacks: list[Callback] = []
        if evaluate:
            callbacks.append(DevScore(lambda weights: evaluate(self._with_weights(weights))))
        if after_stage:
            callbacks.append(
                AfterStage(lambda weights, stage: after_stage(self._with_weights(weights), stage))
            )
        if monitor and monitor.checkpoint:
            documents = [each.instances.documents for each in waiting]
            identity = model_file.digest(
                [self, problem.fingerprint(), *documents, start, evaluate is None]
            )
            checkpoint = Checkpoint(monitor.checkpoint, resume=monitor.resume, identity=identity)
            callbacks.append(checkpoint)
        if monitor:
            callbacks.append(Progress(monitor, first_pass.SHARE_OF_TRAINING if waiting else 0))

        with blas_threads(threads), np.errstate(over="ignore", invalid="ignore"):
            run = Run(problem.scorer.initial(np.random.default_rng([self.seed, 0]), start or {}))
            self._with_weights(loop.train(problem, self.stages, run, callbacks, jobs))
        self.history_ = run.history
        if run.interrupted:
            raise Interrupted
        return self

    def encode(self, X: Inputs) -> Batch:
        """Instances as a batch. It takes `prepare`, and no weights.

        A trained model that reads a `DocumentContext` makes its first pass here.
        """
        if not hasattr(self, "labels_"):
            self.check_fitted()
        if self.part_encoders_ and isinstance(X, Packed) and X.surroundings is not None:
            whole, own = X.surroundings
            with Renumbering(X.surroundings.places):
                return self.encode(whole).take(own)
        batch = self._batcher.encode(X)
        batch.numbering = self._numbering
        if self.part_encoders_ and self.__sklearn_is_fitted__():
            return self.after_first_pass(batch)
        return batch

    def after_first_pass(self, batch: Batch) -> Batch:
        """A batch that was encoded before training, as the present weights would encode it.

        Only a `DocumentContext` makes that another batch.
        """
        waiting = first_pass.waiting_in(batch, self.part_encoders_)
        if not waiting:
            return batch
        first = first_pass.first_labels(self._predictor_of(batch), self.search, batch)
        return first_pass.after(first, batch, waiting)

    @property
    def reach(self) -> int:
        """How many tokens away, in other instances, the model may look. For most it is 0."""
        return reach_of(self.parts)

    def graphs(self, batch: Batch) -> Iterator[Graph]:
        """The score tables of a batch and its masks, a run of whole instances at a time."""
        return self._predictor_of(batch).graphs(batch)

    def map_graphs(
        self, batch: Batch, search: Callable[[Graph], Result], *, sums: bool = False
    ) -> Iterator[Result]:
        """What a function makes of each of `graphs`. Errors count instances in the whole batch.

        Args:
            sums: Whether it takes marginals. If those are approximate, the model then warns once.
        """
        predictor = self._predictor_of(batch)
        return predictor.map_sums(batch, search) if sums else predictor.map_graphs(batch, search)

    def decode(self, batch: Batch) -> LabelIds:
        """The best assignment for a batch: (predicted sets, positions) label ids.

        Like all methods that take one, it refuses a batch from another model or before `compact`.
        """
        return self._predictor_of(batch).decode(batch)

    def decode_k_best(
        self, batch: Batch, k: int, *, temperature: float = 1.0
    ) -> list[list[Ranked]]:
        """`predict_k_best` for a batch, with assignments as the labels.

        `temperature` divides the scores to give the probabilities.
        """
        return self._predictor_of(batch).k_best(batch, k, temperature)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __post_load__(self) -> None:
        self._scorer.check(self.weights_)

    @cached_property
    def _batcher(self) -> Batcher:
        return self._make_batcher(self.labels_, self.encoder, self.part_encoders_)

    @cached_property
    def _numbering(self) -> Numbering:
        return self._numbering_with(self.labels_)

    @cached_property
    def _scorer(self) -> Scorer:
        widths = dict(self.encoder.widths)
        for name, encoder in self.part_encoders_.items():
            (widths[name],) = encoder.widths.values()
        return Scorer(self.parts, self.labels_, widths, self.dtype)

    @cached_property
    def _predictor(self) -> Predictor:
        self.check_fitted()
        return Predictor(self._scorer, self.weights_, self.search)

    @cached_property
    def _fused(self) -> WordChain | None:
        self.check_fitted()
        if not is_built_in(type(self)):  # A subclass may encode or decode in a way of its own.
            return None
        return fuse(self.parts, self.structure, self.encoder, self._scorer, self.weights_)

    def _predictor_of(self, batch: Batch) -> Predictor:
        predictor = self._predictor
        check_batch(batch, self._numbering)
        return predictor

    def _numbering_with(self, labels: Mapping[str, LabelSet]) -> Numbering:
        encoders = [self.encoder, *self.part_encoders_.values()]
        given = {name: labels[name].names for part in self.parts for name in part.given}
        return Numbering(self.structure.position_kind, encoders, given, self._extended)

    def _make_batcher(
        self, labels: Mapping[str, LabelSet], encoder: Encoder, part_encoders: Mapping[str, Encoder]
    ) -> Batcher:
        predicted = predicted_sets(self.parts, self.labels)
        given = tuple(sorted({name for part in self.parts for name in part.given}))
        pieces = [*self.parts, self.structure, encoder, *part_encoders.values()]
        has_own_code = not all(is_built_in(type(piece)) for piece in pieces)
        return Batcher(
            self.structure, labels, predicted, given, encoder, part_encoders, unpacks=has_own_code
        )

    def _is_thread_safe(self) -> bool:
        """Whether all the code that scores a batch and finds its loss is ours, or says so."""
        encoders = [self.encoder, *self.part_encoders_.values()]
        pieces = [*self.parts, self.structure, self.learner, *encoders]
        return all(
            is_built_in(type(piece)) or getattr(piece, "thread_safe", False) for piece in pieces
        )

    def _encode_within(self, X: Inputs, allowed: Outputs | None) -> Batch:
        batch = self.encode(X)
        if allowed is not None:
            self._batcher.restrict(batch, allowed)
        return batch

    def _accuracy(self, X: Inputs, y: Outputs) -> Callable[["Model"], Score]:
        """The share of right labels, as a function of a model whose weights may change."""
        batch = self.encode(X)
        target, labelled, true_labels = self._batcher.target(y, batch)
        judged = labelled | (target.labels == OFF)
        measure = "F1" if self.structure.has_optional_positions else "accuracy"

        def accuracy(model: Model) -> Score:
            labels = model.decode(model.after_first_pass(batch))
            right = int(np.count_nonzero(labelled & (labels == target.labels)))
            predicted = int(np.count_nonzero(judged & (labels != OFF)))
            return Score(2 * right / max(predicted + true_labels, 1), measure)

        return accuracy

    def _set_encoders(self, encoder: Encoder, part_encoders: Mapping[str, Encoder]) -> None:
        self.encoder = encoder
        if part_encoders:
            self.part_encoders_ = dict(part_encoders)

    def _with_weights(self, weights: Weights) -> Self:
        self._forget(*_CACHED)
        self.weights_ = weights
        return self

    def _forget_weights(self) -> None:
        self._forget("weights_", "history_", *_CACHED)

    def _forget(self, *attributes: str) -> None:
        for name in attributes:
            vars(self).pop(name, None)
