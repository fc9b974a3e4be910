"""The one training loop: stages of epochs of minibatches, watched by callbacks."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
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
from distrolearn.learning.schedule import Epoch, Stage, check_sampling, epochs_of, frozen_keys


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
    epochs = epochs_of(stages)
    done = len(run.history)
    optimiser = epochs[max(done - 1, 0)].stage.optimiser
    result = cache(partial(optimiser.result, run.weights, run.state))
    try:
        for epoch in epochs[done:]:
            if epoch.stage.optimiser != optimiser:
                _hand_over(run, optimiser)
                optimiser = epoch.stage.optimiser
            # Averaging copies all weights, so it waits until they are wanted.
            result = cache(partial(optimiser.result, run.weights, run.state))
            record: Record = {"epoch": epoch.number + 1}
            with team_of(jobs) as team:
                record["loss"] = _run_epoch(problem, epoch, run, callbacks, len(epochs), team)
            for callback in callbacks:
                record |= callback.measure(epoch, result)
            if _is_best(record, run.history):
                run.best = result()
            run.history.append(record)
            for callback in callbacks:
                callback.on_epoch(run, len(run.history) / len(epochs))
    except BaseException as error:
        if not is_interrupt(error):
            raise
        run.interrupted = True
    weights = run.best or result()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise DivergenceError
    return weights


def _run_epoch(
    problem: Problem, epoch: Epoch, run: Run, callbacks: Sequence[Callback], epochs: int, team: Team
) -> float:
    """Step once on each minibatch, and return the mean loss of an instance."""
    stage = epoch.stage
    instances = np.delete(np.arange(len(problem.data.lengths)), list(stage.skip))
    if not len(instances):
        raise ValueError("there is nothing to train on: a stage skips every instance")
    frozen = frozen_keys(stage, problem.scorer)
    objective_of = partial(Objective, problem, instances, stage.alpha, stage.decay, frozen, team)
    if stage.optimiser.batch_size is None:
        objective = objective_of(list(problem.in_pieces(instances)))
        return stage.optimiser.step(objective, run.weights, run.state) / len(instances)

    # A generator for each epoch is what lets a resumed run repeat an unbroken one.
    generator = np.random.default_rng([problem.seed, epoch.number + 1])
    loss = 0.0
    seen = 0
    for pieces in _minibatches(problem, stage, instances, generator):
        loss += stage.optimiser.step(objective_of(pieces), run.weights, run.state)
        seen += sum(len(piece.instances) for piece in pieces)
        for callback in callbacks:
            callback.on_step((epoch.number + seen / len(instances)) / epochs)
    return loss / len(instances)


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
