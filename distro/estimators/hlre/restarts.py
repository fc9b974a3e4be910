"""Training HLRE several times, and picking the run that has best learned the trees' grammar."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.hlre import build, defaults
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.defaults import Round
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.generation import generate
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
    """A trained model, its stopping rule, and how they did."""

    model: Model
    stops: Abstention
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
    data = forest.examples()
    restarts = []
    for settings in rounds:
        for own_seed in fitting.seeds(seed, settings.restarts):
            model = build.untrained_model(forest, settings, polish=polish, seed=own_seed)
            if fitting.train(model, data):
                restarts.append(_judged(model, forest, dev))
        if any(_holds_the_trees(restart.faults, polish) for restart in restarts):
            break
    return min(restarts, key=lambda restart: restart.faults)


def _holds_the_trees(faults: Faults, polished: bool) -> bool:
    """Only polishing can be expected to make a run exact."""
    if faults.lost:
        return False
    return not faults.inexact or not polished


def _judged(model: Model, forest: Forest, dev: Sequence[BracketedTree]) -> Restart:
    codec = Codec(forest.words, model)
    stops = codec.fit_stops(forest)
    largest_error = max(codec.encode(tree).error for tree in forest.trees)
    inexact = (
        largest_error > defaults.LARGEST_SAFE_ERROR
        or codec.closest_words() < defaults.LEAST_DISTANCE_BETWEEN_WORDS
    )
    # The history holds mean losses. It is empty if Ctrl-C came in the first epoch.
    losses = [record["loss"] * forest.children.size for record in model.history_] or [1.0]
    annealing_losses = losses[: defaults.EPOCHS_OF_ANNEALING]
    # Where an error is left, few trees are no sign of a tight grammar.
    is_solved = not inexact and abs(losses[-1]) <= _NEGLIGIBLE_LOSS
    faults = Faults(
        lost=_count_lost(codec, stops, forest.trees),
        inexact=inexact,
        lost_from_dev=_count_lost(codec, stops, dev),
        generated=_count_generated(codec, forest) if is_solved else _MOST_COUNTED,
        loss=annealing_losses[-1],
    )
    return Restart(model, stops, faults)


def _count_lost(codec: Codec, stops: Abstention, trees: Sequence[BracketedTree]) -> int:
    lost = 0
    for tree in trees:
        try:
            lost += codec.round_trip(tree, stops) != tree
        except ValueError:  # A dev tree may hold an unknown word.
            lost += 1
    return lost


def _count_generated(codec: Codec, forest: Forest) -> int:
    """The well-formed trees that are no longer than the longest in training."""
    searches_for_one_merge = len(forest.words) ** (forest.valence - 1)
    if searches_for_one_merge > _MOST_COUNTED:
        return _MOST_COUNTED
    longest = max(len(leaves(tree)) for tree in forest.trees)
    return len(list(islice(generate(codec, longest, defaults.TOLERANCE), _MOST_COUNTED)))
