"""Training HLRE several times, and picking the run that has best learned the trees' grammar."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.hlre import build, defaults
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.defaults import Round
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.generation import generate
from distrolearn.estimators.hlre.minibatches import train_by_adam
from distrolearn.estimators.hlre.trees import leaves
from distrolearn.learning.abstention import Abstention
from distrolearn.model import Model

_NEGLIGIBLE_LOSS = 1e-6
_MOST_COUNTED = 5000  # Bounds the time that it takes to count the trees that a run generates.


class Faults(NamedTuple):
    """What counts against a restart, the gravest first.

    Attributes:
        lost: The training trees that do not decode.
        inexact: A training tree is barely well formed, or two words have all but merged.
        lost_from_dev: The held-out trees that do not decode.
        generated: The well-formed trees. Of the runs that hold all the training trees, the one
            with the fewest has learned their grammar.
        loss: Before polishing.
    """

    lost: int
    inexact: bool
    lost_from_dev: int
    generated: int
    loss: float


class Restart(NamedTuple):
    """A trained model, its stopping rule, the round that made them, and how they did."""

    model: Model
    stops: Abstention
    settings: Round
    faults: Faults


def best_restart(
    fitting: Fitting,
    forest: Forest,
    dev: Sequence[BracketedTree],
    rounds: Sequence[Round],
    *,
    polish: bool,
    seed: int,
) -> Restart:
    """The best of all restarts, up to the first round in which one holds the trees."""
    held_out = forest.readable(dev)
    judged = [forest, Forest(held_out, forest.words)] if held_out else [forest]
    restarts = []
    for settings in rounds:
        for own_seed in fitting.seeds(seed, settings.restarts):
            if settings.optimiser == "adam":
                trained = train_by_adam(fitting, forest, settings, own_seed)
            else:
                trained = _train_by_lbfgs(fitting, forest, settings, polish=polish, seed=own_seed)
            if trained:
                model, stops = trained
                restarts.append(Restart(model, stops, settings, _faults(model, stops, *judged)))
        if any(_holds_the_trees(restart.faults, polish) for restart in restarts):
            break
    return min(restarts, key=lambda restart: restart.faults)


def _train_by_lbfgs(
    fitting: Fitting, forest: Forest, settings: Round, *, polish: bool, seed: int
) -> tuple[Model, Abstention] | None:
    model = build.untrained_model(forest, settings, polish=polish, seed=seed)
    if not fitting.train(model, forest.examples()):
        return None
    return model, Codec(forest.words, model).fit_stops(forest)


def _holds_the_trees(faults: Faults, polished: bool) -> bool:
    """Only polishing can be expected to make a run exact."""
    if faults.lost:
        return False
    return not faults.inexact or not polished


def _faults(model: Model, stops: Abstention, forest: Forest, dev: Forest | None = None) -> Faults:
    codec = Codec(forest.words, model)
    _, errors = codec.encode_all(forest)
    inexact = (
        errors.max() > defaults.LARGEST_SAFE_ERROR
        or codec.closest_words() < defaults.LEAST_DISTANCE_BETWEEN_WORDS
    )
    # The history holds mean losses. It is empty if Ctrl-C came in the first epoch.
    losses = [record["loss"] * forest.children.size for record in model.history_] or [1.0]
    epochs_of_annealing = sum(stage.epochs for stage in model.stages if stage.decay)
    annealing_losses = losses[:epochs_of_annealing]
    # Where an error is left, few trees are no sign of a tight grammar.
    is_solved = not inexact and abs(losses[-1]) <= _NEGLIGIBLE_LOSS
    return Faults(
        lost=_count_lost(codec, stops, forest),
        inexact=inexact,
        lost_from_dev=_count_lost(codec, stops, dev) if dev else 0,
        generated=_count_generated(codec, forest) if is_solved else _MOST_COUNTED,
        loss=annealing_losses[-1],
    )


def _count_lost(codec: Codec, stops: Abstention, forest: Forest) -> int:
    return int(np.count_nonzero(~codec.are_decoded(forest, stops)))


def _count_generated(codec: Codec, forest: Forest) -> int:
    """The well-formed trees that are no longer than the longest in training."""
    searches_for_one_merge = len(forest.words) ** (forest.valence - 1)
    if searches_for_one_merge > _MOST_COUNTED:
        return _MOST_COUNTED
    longest = max(len(leaves(tree)) for tree in forest.trees)
    return len(list(islice(generate(codec, longest, defaults.TOLERANCE), _MOST_COUNTED)))
