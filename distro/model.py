"""The factor-graph model, of which every ready-made model is an assembly."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from os import PathLike
from typing import Any, Self

import numpy as np

from distrolearn.base.arrays import cuts
from distrolearn.base.errors import Interrupted
from distrolearn.base.threads import blas_threads
from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import DenseFeatures, SparseFeatures
from distrolearn.core.graph import Graph
from distrolearn.core.labels import LabelSet
from distrolearn.core.lists import Labels, Lists
from distrolearn.core.part import Part
from distrolearn.core.scorer import Scorer, Weights, predicted_sets
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.learning import loop as training
from distrolearn.learning.loop import Monitor, Record
from distrolearn.learning.losses import Learner, make_learner
from distrolearn.learning.objective import Objective
from distrolearn.learning.schedule import Stage, check_stages, frozen_keys
from distrolearn.storage import model_file as storage
from distrolearn.storage.quantisation import narrow, widen
from distrolearn.structures.base import Structure

# Prediction is fastest when the tables of a batch stay in the processor's cache.
_CELLS_IN_A_PREDICTION = 1 << 18
_CACHED = ("_scorer", "_graph", "_positions_at_once")


class Model:
    """Parts that score labels, a structure that searches them, and a learner.

    `fit` and `predict` take lists of tokens. `train`, `decode` and `graphs` take batches, for
    models that prepare their own.

    Args:
        labels: Settings for label sets, by the names that the parts use. If a part is given a
            set, each token is a dict that holds its label, or a tuple of them, under that name.
        learner: "svm", "perceptron", "crf", or one of their classes with its settings.
        encoder: Turns inputs into features. By default tokens are words, tuples or dicts.
        stages: The schedule of training. By default, ten epochs of AdaGrad.
        dropout: The share of features to leave out at each step.
        dtype: "float32" or "float64".

    Attributes:
        labels_: Each label set, with its names.
        weights_: The learned arrays.
        history_: A record for each epoch.
    """

    labels_: dict[str, LabelSet]
    weights_: Weights
    history_: list[Record]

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
        if not parts or not all(isinstance(part, Part) for part in parts):
            raise ValueError(f"parts must be a list of Part objects, not {parts!r}")
        if not isinstance(structure, Structure):
            raise ValueError(f"structure must be such as Chain(), not {structure!r}")
        if not 0 <= dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {dropout!r}")
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise ValueError(f"seed must be a whole number from 0 up, not {seed!r}")
        if dtype not in ("float32", "float64"):
            raise ValueError(f'dtype must be "float32" or "float64", not {dtype!r}')
        used = dict.fromkeys(name for part in parts for name in part.scored + part.given)
        if unused := set(labels or ()) - set(used):
            raise ValueError(f"no part uses the label set {min(unused)!r}; they use {list(used)}")
        self.labels = {
            name: (labels or {}).get(name, LabelSet()) for name in [*(labels or ()), *used]
        }
        self.parts, self.structure, self.learner = list(parts), structure, make_learner(learner)
        self.encoder = encoder or TokenEncoder()
        self.stages = list(stages or [Stage()])
        self.dropout, self.seed, self.dtype = dropout, seed, dtype
        given = tuple(sorted({name for part in parts for name in part.given}))
        self._lists = Lists(structure.flat, predicted_sets(parts, self.labels), given)
        structure.check(self.parts)
        check_stages(self.stages, self.parts, self.labels, self.learner)

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        dev: tuple[Any, Any] | None = None,
        sample_weight: Any = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from instances `X` and their labels `y`, and keep the epoch that is best on `dev`.

        An instance is a list of tokens with a list of labels, or for `Multiclass` one token with
        one label. With several predicted sets, each label is a tuple in the order of `labels`.
        None stands for a label that is not known, and a set for one of several.
        """
        encoder, labels, data = self._lists.learn(X, y, self.encoder, self.labels)
        data.weights = targets.instance_weights(sample_weight, len(data.lengths))
        self.encoder = encoder
        self._set_weights(None)  # They belong to the old encoder.
        evaluate = None if dev is None else self._accuracy(*dev, labels)
        return self.train(data, labels=labels, evaluate=evaluate, monitor=monitor)

    def predict(self, X: Any) -> list[Any]:
        """The best labels for each instance, shaped like the `y` of `fit`."""
        batch = self.encode(X)
        names = [self.labels_[name].names for name in self._lists.predicted]
        rows = zip(names, self.decode(batch).tolist(), strict=True)
        return self._lists.shaped([[own[label] for label in row] for own, row in rows], batch)

    def predict_marginals(self, X: Any) -> list[Any]:
        """Like `predict`, with a dict from each label to its probability in place of the best."""
        batch = self.encode(X)
        columns: list[list[Any]] = [[] for _ in self._lists.predicted]
        for graph in self.graphs(batch):
            for index, name in enumerate(self._lists.predicted):
                rows = self.structure.label_marginals(graph, index)[1].tolist()
                columns[index] += [
                    dict(zip(self.labels_[name].names, r, strict=True)) for r in rows
                ]
        return self._lists.shaped(columns, batch)

    def score(self, X: Any, y: Any) -> float:
        """The share of labels that `predict` gets right."""
        self._require_weights()
        return self._accuracy(X, y, self.labels_)(self)

    def vectors(self, name: str | None = None) -> Array:
        """`A` (labels, dimension) for one label set, by default the first, in its names' order."""
        self._require_weights()
        return self._scorer.vectors(self.weights_)[name or next(iter(self.labels))][0]

    def save(self, path: str | PathLike[str]) -> None:
        """Write all that prediction needs to one file, which `load` opens."""
        self._require_weights()
        storage.write(path, self)

    def encode(self, X: Any) -> Batch:
        """Instances as a batch."""
        self._require_weights()
        return self._lists.encode(X, self.encoder, self.labels_)

    def graphs(self, batch: Batch) -> Iterator[Graph]:
        """The score tables of a batch, a run of whole instances at a time."""
        if batch.size <= self._positions_at_once or len(batch.lengths) == 1:
            return iter([self._graph(batch)])
        bounds = pairwise(cuts(batch.lengths, self._positions_at_once))
        return (self._graph(batch.take(slice(*run))) for run in bounds)

    def decode(self, batch: Batch) -> Array:
        """The best assignment for a batch: (predicted sets, positions) label ids."""
        if len(batch.lengths) == 1:
            labels, scores = self.structure.argmax(self._graph(batch))
        else:
            found = [self.structure.argmax(graph) for graph in self.graphs(batch)]
            labels, scores = (np.concatenate(arrays, -1) for arrays in zip(*found, strict=True))
        if not math.isfinite(scores[0] if len(scores) == 1 else scores.sum()):
            instance = np.flatnonzero(~np.isfinite(scores))[0]
            cause = "no possible output" if scores[instance] < 0 else "scores that are not numbers"
            raise ValueError(f"sentence {instance} has {cause}")
        return labels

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
    ) -> Self:
        """Learn from a batch that the model's encoder made and that holds gold labels.

        Args:
            labels: The label sets with their names, if those of the constructor lack them.
            start: Weights to carry on from. Label sets and features may have grown since.
            evaluate: Scores the model as it stands after each epoch. The best epoch is kept.
            after_stage: Measures the model after each stage, for that epoch's record.
            threads: For matrix products; None for all cores. Small ones are fastest on one.

        Raises:
            Interrupted: on Ctrl-C, once the model holds its best weights so far.
        """
        if not data.size:
            raise ValueError("there is nothing to train on")
        self.labels_, monitor = dict(labels or self.labels), monitor or Monitor()
        self._set_weights(None)
        scorer = self._scorer
        if not all(scorer.sizes):
            raise ValueError("there is nothing to train on: no token has a label")
        self.structure.check_sizes(scorer.sizes)

        def objective(stage: Stage, epoch: int, advance: Callable[[float], None]) -> Objective:
            # A generator for each epoch is what lets a resumed run repeat an unbroken one.
            generator = np.random.default_rng([self.seed, epoch + 1])
            instances = np.delete(np.arange(len(data.lengths)), list(stage.skip))
            frozen = frozen_keys(stage, scorer)
            return Objective(
                scorer, self.structure, self.learner, data, instances, stage.alpha, stage.decay,
                self.dropout, frozen, generator, advance,
            )  # fmt: skip

        def measure(stage: int, ends_stage: bool, weights: Callable[[], Weights]) -> Record:
            record = {}
            if evaluate:
                record["score"] = evaluate(self._set_weights(weights()))
            if after_stage and ends_stage:
                record |= after_stage(self._set_weights(weights()), stage)
            return record

        identity = ""
        if monitor.checkpoint:
            known: list[Any] = [data.lengths, data.gold, data.weights, data.costs, data.answers]
            known += [data.candidates, list(map(data.columns.get, self._lists.given))]
            plain = DenseFeatures, SparseFeatures
            known += [matrix for matrix in data.features.values() if isinstance(matrix, plain)]
            identity = storage.digest([self, known, start, evaluate is None])
        with blas_threads(threads), np.errstate(over="ignore", invalid="ignore"):
            run = training.Run(scorer.initial(np.random.default_rng([self.seed, 0]), start or {}))
            self._set_weights(
                training.train(run, self.stages, objective, measure, monitor, identity)
            )
        self.history_ = run.history
        if run.interrupted:
            raise Interrupted
        return self

    def compact(self, threshold: float = 0.0, *, most: int | None = None) -> Self:
        """Drop weak features, and round the others' weights so that a file needs a byte for each.

        A feature stays if its weights' norm is over `threshold` and among the `most` largest.
        """
        weights, sparse = dict(self.weights_), self._scorer.sparse
        for name, width in self.encoder.widths.items():
            keys = [key for key in sparse if sparse[key] == name]
            squares = np.zeros(width)
            for key in keys:
                rows = weights[key].reshape(width, math.prod(weights[key].shape[1:]))
                squares += np.einsum("fd,fd->f", rows, rows)
            kept = squares > threshold**2
            if most is not None and most < width:
                kept &= squares > np.partition(squares, width - most - 1)[width - most - 1]
            if encoder := self.encoder.keeping(name, kept):
                self.encoder = encoder
                for key in keys:
                    rows = widen(*narrow(weights[key].compress(kept, 0)))
                    weights[key] = rows.astype(self.dtype, copy=False)
        return self._set_weights(weights)

    def _set_weights(self, weights: Weights | None) -> Self:
        for name in _CACHED if weights is not None else ("weights_", "history_", *_CACHED):
            vars(self).pop(name, None)
        if weights is not None:
            self.weights_ = weights
        return self

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.parts, self.labels_, self.encoder.widths, self.dtype)

    @cached_property
    def _graph(self) -> Callable[[Batch], Graph]:
        return self._scorer.frozen(self.weights_)

    @cached_property
    def _positions_at_once(self) -> int:
        # Large tables miss the cache anyway, and want enough rows for a fast matrix product.
        cells = self._scorer.cells
        return max(_CELLS_IN_A_PREDICTION // cells, min(512, (1 << 25) // cells))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _CACHED}

    def _restored(self) -> None:
        shapes = {key: parameter.shape for key, parameter in self._scorer.parameters.items()}
        if shapes.keys() != self.weights_.keys() or not all(self._scorer.sizes):
            raise ValueError(f"its weights are {list(self.weights_)}, not {list(shapes)}")
        for key, array in self.weights_.items():
            if array.shape != shapes[key] or array.dtype != self.dtype:
                raise ValueError(f"{key} is {array.dtype} {array.shape}, not {shapes[key]}")
            if not np.isfinite(array).all():
                raise ValueError(f"{key} holds a value that is not finite")

    def _require_weights(self) -> None:
        if not hasattr(self, "weights_"):
            raise ValueError("this Model is not trained: call fit first")

    def _accuracy(self, X: Any, y: Any, labels: Labels) -> Callable[["Model"], float]:
        batch = self._lists.encode(X, self.encoder, labels)
        gold, count = self._lists.gold(y, batch, labels)
        return lambda model: float((model.decode(batch) == gold).sum() / max(count, 1))
