"""Hold a part's table and backward pass against the protocol and finite differences."""

import copy
import math
from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import Array, FloatArray, Token
from distrolearn.core.batch import Batch
from distrolearn.core.bound_part import Weights
from distrolearn.core.graph import Graph, LinearTable
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Backward, Operands, Part
from distrolearn.core.scorer import Scorer
from distrolearn.storage import model_file
from distrolearn.storage.serialising import arguments_of
from distrolearn.structures.constrained import Constrained
from distrolearn.structures.factor_graph import FactorGraph
from distrolearn.testing.enumeration import scores_of
from distrolearn.testing.examples import FEATURES, example_batch, label_sets
from distrolearn.testing.structures import check_graph
from distrolearn.testing.verdicts import context, require, require_close

_WEIGHTS_SPREAD = 0.7  # Large enough to leave the linear range of a tanh.
_STEP = 1e-6
_DIRECTIONS = 3
_GRADIENT_TOLERANCE = 1e-5
_ROUNDING = 1e-9
_RANDOM_OUTPUTS = 20
_MOST_OUTPUTS = 10_000
_HINT = "If the part needs tokens or labels of its own, pass them as `examples` and `labels`."


def joint_features(features: ArrayLike | None, *vectors: ArrayLike) -> FloatArray:
    """The explicit feature vector `vec(φ ⊗ A[y₀] ⊗ …)`, which parts never form.

    Its product with a tensor-product part's flattened weights is that part's score.

    Args:
        features: φ (features,), or None for a part with no input.
        vectors: The vector of each label scored, then of each label given.
    """
    inputs = [1] if features is None else features
    factors = [np.asarray(factor, np.float64) for factor in (inputs, *vectors)]
    if any(factor.ndim != 1 for factor in factors):
        raise ValueError(f"joint_features takes flat vectors, not {[f.shape for f in factors]}")
    product: FloatArray = reduce(np.multiply.outer, factors)
    return product.flatten()


def check_part(
    part: Part,
    *,
    examples: Sequence[Sequence[Token]] | Batch | None = None,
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
    require(isinstance(part, Part), f"{part!r} must be an object of a subclass of Part")
    with context(type(part).__name__, _HINT):
        for names in (part.scored, part.given):
            require(isinstance(names, tuple), f"scored and given must be tuples, not {names!r}")
        sets = label_sets(part, labels or {})
        batch = example_batch(part, examples, sets, generator)
        widths = dict.fromkeys(batch.features, FEATURES)
        scorer = Scorer([_watched(part)], sets, widths, np.float64)
        weights: Weights = {
            key: generator.normal(0, _WEIGHTS_SPREAD, parameter.shape)
            for key, parameter in scorer.parameters.items()
        }
        graph, _ = scorer.forward(weights, batch)
        require(len(_places(graph)), f"it applies nowhere in the examples. {_HINT}")
        _check_gradients(scorer, weights, batch, generator)
        _check_instances(scorer, weights, graph, generator)

        model_file.digest(part)  # This refuses what cannot be saved.
        rebuilt = type(part)(**arguments_of(part))
        again, _ = Scorer([rebuilt], sets, widths, np.float64).forward(weights, batch)
        _check_same_table(again, graph)


def _check_same_table(rebuilt: Graph, original: Graph) -> None:
    what = "rebuilt from its attributes, as `load` does, it must have the same"
    require_close(_places(rebuilt), _places(original), f"{what} sites")
    require_close(rebuilt.tables[0].scores, original.tables[0].scores, f"{what} table")


def _places(graph: Graph) -> Array:
    """Where the graph's one part applies: its sites, or a linear constraint's terms and limits."""
    (table,) = graph.tables
    if isinstance(table, LinearTable):
        return np.concatenate(table.inequalities)
    return graph.positions(table)


def _watched(part: Part) -> Part:
    """A copy whose every call of `score`, and of its backward pass, is checked."""

    def score(operands: Operands) -> tuple[FloatArray, Backward]:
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
            not part.nonpositive or (table <= _ROUNDING).all(),
            "it is not nonpositive, as it claims",
        )

        def checked(residual: FloatArray) -> Operands:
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


def _arrays(operands: Operands) -> dict[str, FloatArray]:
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

    def value(key: str, move: FloatArray) -> float:
        moved, _ = scorer.forward(weights | {key: weights[key] + move}, batch)
        return float(moved.tables[0].scores[finite] @ residual[finite])

    for key, array in weights.items():
        owner, _, name = key.rpartition(".")
        title = f"the {name} of {owner!r}" if key in scorer.vector_keys else repr(name)
        for direction in generator.normal(size=(_DIRECTIONS, *array.shape)):
            slope = (value(key, _STEP * direction) - value(key, -_STEP * direction)) / (2 * _STEP)
            found = np.vdot(gradients[key].values, direction) if key in gradients else 0.0
            what = f"the gradient of {title} along a random direction, against finite differences"
            require_close(found, slope, what, _GRADIENT_TOLERANCE)


def _check_instances(
    scorer: Scorer, weights: Weights, graph: Graph, generator: np.random.Generator
) -> None:
    """Each instance must score alone, as in prediction, what it does in a training batch."""
    predict = scorer.frozen(weights)
    is_linear = isinstance(graph.tables[0], LinearTable)
    structure = Constrained(FactorGraph()) if is_linear else FactorGraph()
    for index, length in enumerate(graph.batch.lengths.tolist()):
        within = graph.instance(index)
        alone = predict(within.batch)
        highest = np.array(graph.sizes or (1,))[:, None]
        outputs = generator.integers(0, highest, (_RANDOM_OUTPUTS, len(highest), length))
        what = f"instance {index} must score the same alone as in a batch"
        require_close(
            scores_of(structure, alone, outputs), scores_of(structure, within, outputs), what
        )
        if graph.sizes and math.prod(graph.sizes) ** length <= _MOST_OUTPUTS:
            check_graph(structure, alone, generator)
