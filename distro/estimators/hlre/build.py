"""How HLRE is assembled from the core, and how one of its restarts is picked."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from distrolearn.core.labels import LabelSet
from distrolearn.datasets.formats.trees import MAX_TREE_DEPTH, Tree
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.forest import Forest, depth_of, leaves
from distrolearn.estimators.lre.build import annealed, free_vectors
from distrolearn.learning.abstention import Abstention
from distrolearn.learning.optimisers.full_batch import LBFGS
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.parts.compose import Compose
from distrolearn.parts.relation import Relation
from distrolearn.structures.multiclass import Multiclass

TOLERANCE = 0.1
"""The paper's bound on the error of reconstructing a well-formed node's children."""

_DIMENSIONS = (10, 16, 24, 40, 64)
_MOST_CONCEPTS = 2000
_FEW_CONCEPTS = 200
_CLOSEST_WORDS = 0.2
_EXACT = 1e-6
_MOST_COUNTED = 5000
_ANNEALING = 10


class Round(NamedTuple):
    """Some restarts at one dimension."""

    dim: int
    alpha: float
    vector_decay: float
    matrix_decay: float
    restarts: int


def rounds(forest: Forest, settings: Mapping[str, Any]) -> list[Round]:
    """The rounds to try in turn, given the settings of `HLRE` that are not left open.

    Strong decay finds the tightest grammar, and in few dimensions it needs more luck. But it merges
    rare words, so the later rounds all but drop it.
    """
    if forest.size > _MOST_CONCEPTS:
        raise ValueError(
            f"these trees have {forest.size:,} distinct words and subtrees, and the limit is "
            f"{_MOST_CONCEPTS:,}, since each is a rival of every other: train on a sample"
        )
    dimensions = (settings["dim"],) if "dim" in settings else _DIMENSIONS
    first, few = dimensions[0], forest.size <= _FEW_CONCEPTS
    found = [Round(own, 0.9, 0.01, 0.01, 2 if few else 1) for own in dimensions]
    if few:
        found.insert(0, Round(first, 0.7, 1, 1, 20) if first < 10 else Round(first, 0.3, 0.3, 1, 5))
    given = {name: settings[name] for name in ("alpha", "restarts") if name in settings}
    if "decay" in settings:
        given |= dict.fromkeys(["vector_decay", "matrix_decay"], settings["decay"])
    return list(dict.fromkeys(own._replace(**given) for own in found))


def assemble(forest: Forest, settings: Round, polish: bool, seed: int) -> Model:
    """The compressor `C` is a Compose part, and the reconstructors `Rᵢ` are one Relation."""
    valence, decay = forest.children.shape[1], 2 * settings.matrix_decay
    concepts = free_vectors(settings.dim, settings.vector_decay)
    labels = {
        "concept": replace(concepts, names=forest.names()),
        "relation": LabelSet(dim="one-hot", names=[f"R{child + 1}" for child in range(valence)]),
    }
    stages = annealed(LBFGS(), _ANNEALING, settings.alpha)
    if polish:
        stages.append(Stage(optimiser=LBFGS(iterations=1000), epochs=1, alpha=0.0, decay=False))
    return Model(
        [Compose(arguments=valence, decay=decay), Relation(decay=decay)], Multiclass(),
        labels=labels, learner="crf", stages=stages, seed=seed, dtype="float64",
    )  # fmt: skip


def search(
    forest: Forest,
    dev: Sequence[Tree],
    rounds: Sequence[Round],
    polish: bool,
    seed: int,
    fitting: Fitting,
) -> tuple[Model, Abstention]:
    """The best restart and its stopping rule, from the first round that holds the trees."""
    data, judged = forest.examples(), []

    for settings in rounds:
        for own_seed in fitting.seeds(seed, settings.restarts):
            model = assemble(forest, settings, polish, own_seed)
            if not fitting.train(model, data):
                continue
            codec = Codec(forest.words, model)
            stops = codec.fit_stops(forest)
            judged.append((_faults(model, codec, stops, forest, dev), model, stops))
        if any(not faults.lost and not (polish and faults.inexact) for faults, _, _ in judged):
            break
    return min(judged, key=lambda entry: entry[0])[1:]


class _Faults(NamedTuple):
    """What counts against a restart, the gravest first."""

    lost: int  # Training trees that do not decode.
    inexact: bool  # A training tree is barely well formed, or two words have all but merged.
    lost_from_dev: int
    generated: int  # Of those that hold all the trees, the tightest has learned their grammar.
    loss: float  # Before polishing.


def _faults(
    model: Model, codec: Codec, stops: Abstention, forest: Forest, dev: Sequence[Tree]
) -> _Faults:
    def lost(trees: Sequence[Tree]) -> int:
        count = len(trees)
        for tree in trees:
            with suppress(ValueError):  # A dev tree may hold an unknown word.
                count -= round_trip(codec, stops, tree) == tree
        return count

    losses = [record["loss"] * forest.children.size for record in model.history_] or [1.0]
    error = max(codec.encode(tree)[1] for tree in forest.trees)
    inexact = error > TOLERANCE / 2 or codec.closest_words() < _CLOSEST_WORDS
    generated = _MOST_COUNTED  # Where an error is left, few trees are no sign of a tight grammar.
    countable = len(forest.words) ** (codec.valence - 1) <= _MOST_COUNTED
    if countable and not inexact and abs(losses[-1]) <= _EXACT:
        longest = max(len(leaves(tree)) for tree in forest.trees)
        generated = len(list(islice(codec.generate(longest, TOLERANCE), _MOST_COUNTED)))
    return _Faults(lost(forest.trees), inexact, lost(dev), generated, losses[:_ANNEALING][-1])


def round_trip(codec: Codec, stops: Abstention, tree: Tree) -> Tree:
    """The tree as decoded from its code. The depth limit is loose, so that it gives no help."""
    return codec.decode(codec.encode(tree)[0], stops, min(depth_of(tree) + 2, MAX_TREE_DEPTH))
