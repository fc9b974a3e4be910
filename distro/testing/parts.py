"""Hold a part's table and backward pass against the protocol and finite differences."""

import copy
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.core.batch import Batch
from distrolearn.core.features import DenseFeatures
from distrolearn.core.graph import Graph
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Backward, Operands, Part
from distrolearn.core.scorer import Scorer, Weights
from distrolearn.parts.constraints import Constraint
from distrolearn.storage import model_file as storage
from distrolearn.structures.factor_graph import FactorGraph
from distrolearn.testing.enumeration import instance_of, scores_of
from distrolearn.testing.structures import check_graph
from distrolearn.testing.verdicts import context, require, require_close

_SENTENCES = ("Ada met Ada .", "Go", "", "the owl saw the owl", "In 1843 , Ada wrote")
_NAMES = ("O", "B-PER", "I-PER")
_DIMENSION = 4
_FEATURES = 6
_STEP = 1e-6
_MOST_OUTPUTS = 10_000
_HINT = "If the part needs tokens or labels of its own, pass them as `examples` and `labels`."


def joint_features(features: ArrayLike | None, *vectors: ArrayLike) -> Array:
    """The explicit feature vector `vec(φ ⊗ A[y₀] ⊗ …)`, which parts never form.

    Its product with a tensor-product part's flattened weights is that part's score.

    Args:
        features: φ (features,), or None for a part with no input.
        vectors: The vector of each label scored, then of each label given.
    """
    factors = [np.asarray(f, np.float64) for f in ([1] if features is None else features, *vectors)]
    if any(factor.ndim != 1 for factor in factors):
        raise ValueError(f"joint_features takes flat vectors, not {[f.shape for f in factors]}")
    product: Array = reduce(np.multiply.outer, factors)
    return product.flatten()


def check_part(
    part: Part,
    *,
    examples: Sequence[Sequence[Any]] | Batch | None = None,
    labels: Mapping[str, LabelSet | Sequence[str]] | None = None,
    seed: int = 0,
) -> None:
    """Verify a part's shapes, wiring and gradients, and search its table by enumeration.

    Features, weights and label vectors are random, in float64.

    Args:
        examples: Sentences of tokens as `Model.fit` takes them, or a batch with the columns that
            the wiring reads. By default, a few sentences of words; if the part has labels given,
            each token is a dict of "word" and those labels.
        labels: The names in some label sets, or a `LabelSet` with names and a dimension.

    Raises:
        AssertionError: with what is wrong and where.
    """
    generator = np.random.default_rng(seed)
    with context(type(part).__name__, _HINT):
        require(isinstance(part, Part), "it must be an object of a subclass of Part")
        for names in (part.scored, part.given):
            require(isinstance(names, tuple), f"scored and given must be tuples, not {names!r}")
        sets = {name: _label_set(part, name, labels or {}) for name in part.scored + part.given}
        batch = _batch(part, examples, sets, generator)
        widths = {} if part.features is None else {part.features: _FEATURES}
        scorer = Scorer([_watched(part)], sets, widths, np.float64)
        weights = {k: generator.normal(0, 0.7, p.shape) for k, p in scorer.parameters.items()}
        graph = scorer.forward(weights, batch)[0]
        sites = graph.positions(graph.tables[0])
        require(len(sites), f"it applies nowhere in the examples. {_HINT}")
        _check_gradients(scorer, weights, batch, generator)
        _check_instances(scorer, weights, graph, generator)
        storage.digest(part)
        loaded = Scorer([type(part)(**storage.arguments_of(part))], sets, widths, np.float64)
        again = loaded.forward(weights, batch)[0]
        what = "rebuilt from its attributes, as `load` does, it must have the same"
        require_close(again.positions(again.tables[0]), sites, f"{what} sites")
        require_close(again.tables[0].scores, graph.tables[0].scores, f"{what} table")


def _label_set(part: Part, name: str, labels: Mapping[str, LabelSet | Sequence[str]]) -> LabelSet:
    chosen = labels.get(name)
    if chosen is None:
        # Sets of different sizes show up axes in the wrong order.
        chosen = list(_NAMES[: 3 if name == (part.scored + part.given)[0] else 2])
        if isinstance(part, Constraint):
            pairs = [zip(part.scored, names, strict=True) for names in part.forbidden]
            chosen += [label for own, label in chain.from_iterable(pairs) if own == name]
    if isinstance(chosen, LabelSet):
        return chosen.including(() if chosen.names or chosen.vectors else _NAMES)
    return LabelSet(dim=_DIMENSION, unit=False).including(chosen)


def _batch(
    part: Part, examples: Any, sets: dict[str, LabelSet], generator: np.random.Generator
) -> Batch:
    """The examples with random features. Labels that they observe are added to `sets`."""
    if examples is None:
        examples = [[_token(part, w, sets, generator) for w in s.split()] for s in _SENTENCES]
    if isinstance(examples, Batch):
        batch = replace(examples, features={}, gold=None)
    else:
        batch = Batch(targets.lengths_of(targets.as_instances(examples, "examples")))
        batch.columns["token"] = np.fromiter(chain.from_iterable(examples), object, batch.size)
        for name in part.given:
            observed = [token[name] for token in batch["token"]]
            seen = list(chain.from_iterable(map(targets.as_tuple, observed)))
            sets[name] = sets[name].including(targets.names_in(seen))
            batch.columns[name] = targets.number_given(observed, sets[name].ids)
    if part.features is not None:
        batch.features[part.features] = DenseFeatures(
            generator.normal(size=(batch.size, _FEATURES))
        )
    return batch


def _token(part: Part, word: str, sets: dict[str, LabelSet], generator: np.random.Generator) -> Any:
    """The word, with a random label of each set given, or a tuple for a set given repeatedly."""
    token: dict[str, Any] = {"word": word}
    for name, count in Counter(part.given).items():
        drawn = generator.choice(np.array(sets[name].names, object), count)
        token[name] = drawn[0] if count == 1 else tuple(drawn)
    return token if part.given else word


def _watched(part: Part) -> Part:
    """A copy whose every call of `score`, and of its backward pass, is checked."""

    def score(operands: Operands) -> tuple[Array, Backward]:
        arrays = _arrays(operands)
        before = copy.deepcopy(arrays)
        result = part.score(operands)
        require(
            isinstance(result, tuple) and len(result) == 2 and callable(result[1]),
            "score must return a table and a backward function",
        )
        table, backward = result
        require((table < np.inf).all(), "its table holds NaN or +inf")
        require(
            not part.nonpositive or (table <= 1e-9).all(), "it is not nonpositive, as it claims"
        )

        def checked(residual: Array) -> Operands:
            handed = residual.copy()
            gradients = backward(handed)
            require(isinstance(gradients, Operands), "backward must return Operands")
            require(np.array_equal(handed, residual), "backward changed the residual in place")
            for name, gradient in _arrays(gradients).items():
                require(name in arrays, f"backward gave a gradient for {name}, which it lacks")
                require(
                    np.shape(gradient) == arrays[name].shape,
                    f"the gradient of {name} is {np.shape(gradient)}, not {arrays[name].shape}",
                )
            for name, array in arrays.items():
                require(np.array_equal(array, before[name]), f"it changed {name} in place")
            return gradients

        return table, checked

    watched = copy.copy(part)
    vars(watched)["score"] = score
    return watched


def _arrays(operands: Operands) -> dict[str, Array]:
    arrays = {} if operands.core is None else {"core": operands.core}
    arrays |= {f"scored[{index}]": array for index, array in enumerate(operands.scored)}
    arrays |= {f"given[{index}]": array for index, array in enumerate(operands.given)}
    return arrays | {f"dense[{name!r}]": array for name, array in operands.dense.items()}


def _check_gradients(
    scorer: Scorer, weights: Weights, batch: Batch, generator: np.random.Generator
) -> None:
    graph, backward = scorer.forward(weights, batch)
    finite = np.isfinite(graph.tables[0].scores)
    residual = generator.normal(size=finite.shape) * finite
    gradients = backward([residual])

    def value(key: str, move: Array) -> float:
        scores = scorer.forward(weights | {key: weights[key] + move}, batch)[0].tables[0].scores
        return float(scores[finite] @ residual[finite])

    for key, array in weights.items():
        owner, _, name = key.rpartition(".")
        title = f"the {name} of {owner!r}" if key in scorer.vector_keys else repr(name)
        for direction in generator.normal(size=(3, *array.shape)):
            slope = (value(key, _STEP * direction) - value(key, -_STEP * direction)) / (2 * _STEP)
            found = np.vdot(gradients[key].values, direction) if key in gradients else 0.0
            what = f"the gradient of {title} along a random direction, against finite differences"
            require_close(found, slope, what, 1e-5)


def _check_instances(
    scorer: Scorer, weights: Weights, graph: Graph, generator: np.random.Generator
) -> None:
    """Each instance must score alone, as in prediction, what it does in a training batch."""
    predict = scorer.frozen(weights)
    for index, length in enumerate(graph.batch.lengths.tolist()):
        within = instance_of(graph, index)[0]
        alone = predict(within.batch)
        highest = np.array(graph.sizes or (1,))[:, None]
        outputs = generator.integers(0, highest, (20, len(highest), length))
        what = f"instance {index} must score the same alone as in a batch"
        require_close(scores_of(alone, outputs), scores_of(within, outputs), what)
        if graph.sizes and math.prod(graph.sizes) ** length <= _MOST_OUTPUTS:
            check_graph(FactorGraph(), alone, generator)
