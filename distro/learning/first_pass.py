"""The first pass of a model that has a `SecondPassEncoder`, in prediction and in training.

A model is far more often right on its training data than on new text, and a second pass that
learned from such labels would trust them too much. So in training each fold is labelled by weights
that have not seen it.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import ranges
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import IntArray, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import Weights
from distrolearn.core.encoder import Encoder, Instances
from distrolearn.core.graph import Graph
from distrolearn.core.second_pass import SecondPassEncoder, Unread
from distrolearn.core.targets import UNKNOWN
from distrolearn.learning import loop
from distrolearn.learning.callbacks import Callback, Monitor, Run
from distrolearn.learning.problem import Problem
from distrolearn.learning.schedule import Stage
from distrolearn.structures.base import Structure
from distrolearn.structures.predictor import Predictor

_FOLDS = 4
_SHARE_OF_EPOCHS = 1 / 3  # Folds that train for longer gain nothing.

SHARE_OF_TRAINING = 1 - 1 / (1 + (_FOLDS - 1) * _SHARE_OF_EPOCHS)
"""How much of the time of training goes on the folds."""


class Waiting(NamedTuple):
    """A matrix of a batch that waits for a first pass."""

    name: str
    encoder: SecondPassEncoder
    instances: Instances


def waiting_in(batch: Batch, part_encoders: Mapping[str, Encoder]) -> list[Waiting]:
    """Those of a batch that these encoders made."""
    found = []
    for name, encoder in part_encoders.items():
        matrix = batch.features.get(name)
        if isinstance(matrix, Unread) and matrix.instances is not None:
            assert isinstance(encoder, SecondPassEncoder)
            found.append(Waiting(name, encoder, matrix.instances))
    return found


def first_labels(predictor: Predictor, structure: Structure, batch: Batch) -> LabelIds:
    """(positions,): the best labels in the first set.

    An instance with no output has none, and is left for the second pass to refuse.
    """

    def search(graph: Graph) -> LabelIds:
        assignment, scores = structure.argmax(graph)
        has_output = np.isfinite(scores)
        if has_output.all():
            return np.asarray(assignment[0])
        return np.where(has_output.repeat(graph.batch.lengths), assignment[0], UNKNOWN)

    return np.concatenate(list(predictor.map_graphs(batch, search)), dtype=np.int32)


def after(
    first: LabelIds, batch: Batch, waiting: Sequence[Waiting], folds: IntArray | None = None
) -> Batch:
    """A copy of the batch in which the waiting matrices have read the first pass."""
    second = copy.copy(batch)
    second.features = dict(batch.features)
    for name, encoder, instances in waiting:
        second.features[name] = encoder.read(instances, first, folds)
    return second


def jackknifed(
    problem: Problem,
    waiting: Sequence[Waiting],
    stages: Sequence[Stage],
    *,
    start: Weights,
    monitor: Monitor | None,
    jobs: int,
) -> Batch:
    """The training data, after a first pass by weights that were trained on the other folds.

    No fold reads another's labels, since those come from weights that have seen its gold ones.
    """
    data = problem.data
    folds = waiting[0].encoder.folds(waiting[0].instances, _FOLDS)
    first = np.full(data.size, UNKNOWN, np.int32)
    for fold in range(_FOLDS):
        members = np.flatnonzero(folds == fold)
        hasty = list(_without(members, stages))
        leaves_none = any(len(stage.skip) == len(folds) for stage in hasty)
        if leaves_none or not len(members):
            continue
        callbacks = [_FoldProgress(monitor, fold)] if monitor else []
        run = Run(problem.scorer.initial(np.random.default_rng([problem.seed, 0]), start))
        weights = loop.train(problem, hasty, run, callbacks, jobs)
        if run.interrupted:  # There is no model yet to keep.
            raise KeyboardInterrupt
        predictor = Predictor(problem.scorer, weights, problem.structure)
        positions = ranges(data.offsets[members], data.lengths[members])
        with Renumbering(members):
            first[positions] = first_labels(predictor, problem.structure, data.take(members))
    return after(first, data, waiting, folds)


def _without(instances: IntArray, stages: Sequence[Stage]) -> Iterator[Stage]:
    """A shorter schedule that skips these instances."""
    for stage in stages:
        epochs = max(round(stage.epochs * _SHARE_OF_EPOCHS), 1)
        yield replace(stage, epochs=epochs, skip=np.union1d(instances, stage.skip).astype(int))


class _FoldProgress(Callback):
    """Shows a fold's training as its stretch of the whole, and reports none of its epochs."""

    def __init__(self, monitor: Monitor, fold: int) -> None:
        self._monitor = monitor
        self._fold = fold

    def on_step(self, done: float) -> None:
        self._monitor.advance(SHARE_OF_TRAINING * (self._fold + done) / _FOLDS)
