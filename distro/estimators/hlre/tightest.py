"""Choosing the number of word classes for the closed form.

More classes reject more trees. But they use up dimensions, and in the end learn the training trees
by rote, which only held-out trees show.
"""

import random
from collections.abc import Iterator, Sequence

from distrolearn.datasets.formats.trees import BracketedTree
from distrolearn.estimators.hlre import defaults
from distrolearn.estimators.hlre.closed_form import Solution, solve
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.trees import leaves, with_leaves
from distrolearn.estimators.hlre.word_classes import word_classes
from distrolearn.learning.callbacks import Monitor

_ALTERED_FOR_A_TREE = 20
_MOST_ALTERED = 1000


def tightest(
    forest: Forest, dev: Sequence[BracketedTree], dim: int | None, seed: int, monitor: Monitor
) -> Solution:
    """The solution that accepts the fewest altered trees, of those that hold the true ones.

    It must hold as many training trees as any with fewer classes, and nearly as many of `dev`.
    Without `dev`, some training trees are held out for this.
    """
    trees, held_out = _with_held_out(forest, dev)
    training = Forest(trees, forest.words)
    judged = Forest(held_out or trees, forest.words)
    altered = _altered(judged, random.Random(seed))

    counts = list(_doubling(len(forest.words), dim or defaults.LARGEST_DIM))
    altered_accepted: dict[int, float] = {}  # By the number of classes.
    best_on_training = 0.0
    best_on_judged = 0.0
    for count in counts:
        solution = solve(training, word_classes(forest, count), dim)
        on_training = _accepted(solution, training)
        on_judged = _accepted(solution, judged)
        if on_training < best_on_training or on_judged < best_on_judged - defaults.SLACK_ON_DEV:
            break
        best_on_training = on_training
        best_on_judged = max(best_on_judged, on_judged)
        altered_accepted[count] = _accepted(solution, altered)
        monitor.advance(len(altered_accepted) / (len(counts) + 1))

    # The trees that were held out take dimensions too, for which the best may have left no room.
    for count in sorted(altered_accepted, key=lambda count: (altered_accepted[count], count)):
        solution = solve(forest, word_classes(forest, count), dim)
        if count == 1 or best_on_training < 1 or _accepted(solution, forest) == 1:
            break
    return solution


def _with_held_out(
    forest: Forest, dev: Sequence[BracketedTree]
) -> tuple[Sequence[BracketedTree], Sequence[BracketedTree]]:
    """The trees to solve for, and those to judge by. Very few trees leave none for that."""
    if readable := forest.readable(dev):
        return forest.trees, readable
    every = defaults.HOLD_OUT_ONE_IN
    kept = [tree for number, tree in enumerate(forest.trees, start=1) if number % every]
    return kept, forest.trees[every - 1 :: every]


def _altered(forest: Forest, generator: random.Random) -> Forest:
    """Trees of the forest, in each of which one word has become a random one."""
    count = min(_ALTERED_FOR_A_TREE * len(forest.trees), _MOST_ALTERED)
    trees = []
    for tree in generator.choices(forest.trees, k=count):
        words = leaves(tree)
        words[generator.randrange(len(words))] = generator.choice(forest.words)
        trees.append(with_leaves(tree, words))
    return Forest(trees, forest.words)


def _doubling(words: int, room: int) -> Iterator[int]:
    """1, 2, 4 and so on, up to a class for each word, or until the words fill half of the room."""
    count = 1
    yield count
    while count < words and 4 * count < room:
        count *= 2
        yield count


def _accepted(solution: Solution, forest: Forest) -> float:
    """The share of the forest's trees that are well formed."""
    codec = Codec(forest.words, solution.model)
    parts = codec.forests(forest.trees)
    accepted = sum(codec.are_well_formed(part, defaults.TOLERANCE).sum() for part in parts)
    return float(accepted / len(forest.trees))
