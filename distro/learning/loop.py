"""The one training loop: stages of epochs of minibatches, watched by callbacks."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import aligned, cuts
from distrolearn.base.errors import DivergenceError, is_interrupt
from distrolearn.base.threads import Team, team_of
from distrolearn.base.types import IntArray
from distrolearn.core.bound_part import NO_DROPOUT, Dropout, Weights
from distrolearn.core.scorer import MOST_CELLS
from distrolearn.learning.callbacks import Callback, Record, Run
from distrolearn.learning.objective import Objective
from distrolearn.learning.optimisers.base import Optimiser
from distrolearn.learning.problem import Piece, Problem
from distrolearn.learning.sampling import with_negatives
from distrolearn.learning.schedule import (
    Epoch,
    Stage,
    check_sampling,
    checked_support,
    epoch_numbers,
    frozen_keys,
)


def train(
    problem: Problem, stages: Sequence[Stage], run: Run, callbacks: Sequence[Callback], jobs: int
) -> Weights:
    """Run the stages, and return the weights of the epoch with the best "score", or the last.

    Ctrl-C ends training early, and sets `run.interrupted`.

    Args:
        jobs: The threads that share each step. The weights are the same for any number.
    """
    for callback in callbacks:
        callback.on_start(run)  # This may restore a checkpoint, with some epochs done.
    numbers = epoch_numbers(stages)
    done = int(run.history[-1]["epoch"]) if run.history else 0
    first = next(index for index, own in enumerate(numbers) if done <= own.stop)
    optimiser = stages[first].optimiser
    result = cache(partial(optimiser.result, run.weights, run.state))
    try:
        for index, stage in list(enumerate(stages))[first:]:
            if index > first and _starts_afresh(stage, optimiser):
                _hand_over(run, optimiser)
            optimiser = stage.optimiser
            with team_of(jobs) as team:
                epochs = _Epochs(problem, stage, run, callbacks, numbers[-1].stop, team)
                for number in range(max(numbers[index].start, done), numbers[index].stop):
                    if optimiser.has_converged(run.state):
                        break
                    # Averaging copies all weights, so it waits until they are wanted.
                    result = cache(partial(optimiser.result, run.weights, run.state))
                    record: Record = {"epoch": number + 1, "loss": epochs.run(number)}
                    is_last = number == numbers[index][-1] or optimiser.has_converged(run.state)
                    epoch = Epoch(number, stage, index, is_last)
                    _record(run, epoch, record | optimiser.figures(run.state), result, callbacks)
                    passed = numbers[index].stop if is_last else number + 1
                    for callback in callbacks:
                        callback.on_epoch(run, passed / numbers[-1].stop)
    except BaseException as error:
        if not is_interrupt(error):
            raise
        run.interrupted = True
    weights = run.best or result()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise DivergenceError
    return weights


class _Epochs:
    """Runs the epochs of one stage, in a schedule that has `total`."""

    def __init__(
        self,
        problem: Problem,
        stage: Stage,
        run: Run,
        callbacks: Sequence[Callback],
        total: int,
        team: Team,
    ) -> None:
        instances = np.delete(np.arange(len(problem.data.lengths)), list(stage.skip))
        if not len(instances):
            raise ValueError("there is nothing to train on: a stage skips every instance")
        frozen = frozen_keys(stage, problem.scorer)
        support = checked_support(stage, problem.scorer)
        for key, mask in support.items():
            run.weights[key] *= mask
        self._problem = problem
        self._stage = stage
        self._run = run
        self._callbacks = callbacks
        self._total = total
        self._instances = instances
        self._objective_of = partial(
            Objective, problem, instances, stage.alpha, stage.decay, frozen, support, team
        )

    def run(self, number: int) -> float:
        """Step once on each minibatch, and return the mean loss of an instance."""
        optimiser = self._stage.optimiser
        weights = self._run.weights
        state = self._run.state
        count = len(self._instances)
        if optimiser.batch_size is None:
            return optimiser.step(self._on_all_data, weights, state) / count

        # A generator for each epoch is what lets a resumed run repeat an unbroken one.
        generator = np.random.default_rng([self._problem.seed, number + 1])
        loss = 0.0
        seen = 0
        for pieces in _minibatches(self._problem, self._stage, self._instances, generator):
            loss += optimiser.step(self._objective_of(pieces), weights, state)
            seen += sum(len(piece.instances) for piece in pieces)
            for callback in self._callbacks:
                callback.on_step((number + seen / count) / self._total)
        return loss / count

    @cached_property
    def _on_all_data(self) -> Objective:
        return self._objective_of(list(self._problem.in_pieces(self._instances)))


def _record(
    run: Run,
    epoch: Epoch,
    record: Record,
    result: Callable[[], Weights],
    callbacks: Sequence[Callback],
) -> None:
    """Have the callbacks measure an epoch, and keep its weights if they are the best."""
    for callback in callbacks:
        record |= callback.measure(epoch, result)
    if _is_best(record, run.history):
        run.best = result()
    run.history.append(record)


def _minibatches(
    problem: Problem, stage: Stage, instances: IntArray, generator: np.random.Generator
) -> Iterator[list[Piece]]:
    """The instances shuffled, and cut by the optimiser's batch size and by the bound on memory."""
    negatives = stage.sample_size
    labels = problem.scorer.sizes[0]
    if negatives is not None and negatives >= labels:
        negatives = None
    if negatives is not None:
        assert problem.data.target is not None
        check_sampling(problem.structure, problem.data.target)
    # A shortlist holds the batch's own labels too, which are taken to be about as many.
    cells = problem.scorer.cells if negatives is None else 2 * negatives
    order = generator.permutation(instances)
    lengths = problem.data.lengths[order]
    bounds = cuts(lengths, MOST_CELLS // cells, stage.optimiser.batch_size)
    for start, stop in pairwise(bounds):
        minibatch = order[start:stop]
        if negatives is None:
            pieces = [Piece(problem.data, shard) for shard in problem.shards(minibatch)]
        else:  # One shortlist serves it all.
            whole = Piece(problem.data, minibatch)
            whole.batch = with_negatives(whole.batch, labels, negatives, generator)
            pieces = [whole]
        for piece in pieces:
            piece.dropout = _draw_dropout(problem.dropout, generator)
        yield pieces


def _draw_dropout(share: float, generator: np.random.Generator) -> Dropout:
    if not share:
        return NO_DROPOUT
    return Dropout(share, seed=int(generator.bit_generator.random_raw() >> 2))  # Fits an int64.


def _starts_afresh(stage: Stage, earlier: Optimiser) -> bool:
    """Momentum from an earlier stage would move weights outside a support."""
    return stage.optimiser != earlier or not earlier.keeps_state or bool(stage.support)


def _hand_over(run: Run, optimiser: Optimiser) -> None:
    """The next optimiser starts from this one's result, and with no state."""
    settled = optimiser.result(run.weights, run.state)
    run.weights = {key: aligned(array) for key, array in settled.items()}
    run.state = {}


def _is_best(record: Record, history: Sequence[Record]) -> bool:
    """Whether no earlier epoch scored higher. A NaN is as bad as no score."""
    score = record.get("score", math.nan)
    if math.isnan(score):
        return False
    return not any(earlier.get("score", math.nan) > score for earlier in history)
