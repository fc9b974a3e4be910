"""Exact inference on any factor graph, for a batch of instances at a time.

`sizes` (variables,) holds each variable's number of labels, and `offsets` (instances + 1,) cuts
the variables into instances. A factor group is `(variables, scores)`: `variables` (sites, k) names
the variables of each factor, all in one instance and perhaps repeated, and `scores` is
(sites, L1, ..., Lk), or (1, L1, ..., Lk) if all the sites share one table.

An instance with no possible labelling scores -inf, and one that holds NaN or +inf scores NaN;
the labels and marginals of either are 0. The two methods may break ties differently.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from distrolearn.base.types import Array
from distrolearn.inference.graph.elimination import eliminate
from distrolearn.inference.graph.enumeration import Graph, enumerate_all
from distrolearn.inference.validation import InferenceError

Factors = Sequence[tuple[Array, Array]]
Method = Literal["eliminate", "enumerate"]


def best(
    sizes: Array, offsets: Array, factors: Factors, method: Method = "eliminate"
) -> tuple[Array, Array]:
    """The best labels (variables,) and their scores (instances,)."""
    scores, labels, _ = _solve(_flatten(sizes, offsets, factors), None, method)
    return labels, scores


def marginals(
    sizes: Array, offsets: Array, factors: Factors, weights: Array, method: Method = "eliminate"
) -> tuple[Array, list[Array]]:
    """Log-partition (instances,), and marginals shaped like each group's scores.

    `weights` (instances,) multiply the marginals, and those of a shared table are summed.
    """
    graph, weights = _flatten(sizes, offsets, factors), np.array(weights, np.float64)
    if weights.shape != (len(offsets) - 1,):
        raise InferenceError(f"weights must have shape {(len(offsets) - 1,)}, not {weights.shape}")
    log_partition, _, flat = _solve(graph, weights, method)
    pieces = np.split(flat, np.cumsum([scores.size for _, scores in factors], dtype=int))
    return log_partition, [
        piece.reshape(scores.shape).astype(np.result_type(scores, np.float32))
        for piece, (_, scores) in zip(pieces, factors, strict=False)
    ]


def _solve(graph: Graph, weights: Array | None, method: Method) -> tuple[Array, Array, Array]:
    if method not in ("eliminate", "enumerate"):
        raise InferenceError(f"method must be 'eliminate' or 'enumerate', not {method!r}")
    return (eliminate if method == "eliminate" else enumerate_all)(graph, weights)


def _flatten(sizes: Array, offsets: Array, factors: Factors) -> Graph:
    """Check the graph, since kernels trust every index in it, and lay it out flat."""
    sizes, offsets = np.array(sizes, np.int64), np.array(offsets, np.int64)
    if sizes.ndim != 1 or (sizes < 1).any():
        raise InferenceError("sizes must be a flat list, with at least one label a variable")
    cuts = offsets.ndim == 1 and len(offsets) > 0 and (np.diff(offsets) >= 0).all()
    if not cuts or offsets[0] != 0 or offsets[-1] != len(sizes):
        raise InferenceError(f"offsets must rise from 0 to the number of variables, {len(sizes)}")
    instances = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    empty = np.empty(0, np.int64)
    scopes, arities, bases, values, base = [empty], [empty], [empty], [np.empty(0)], 0
    for group, (variables, scores) in enumerate(factors):
        _check_group(f"factor group {group}", variables, scores, sizes, instances)
        sites, arity = variables.shape
        scopes.append(variables.ravel().astype(np.int64))
        arities.append(np.full(sites, arity))
        bases.append(base + np.arange(sites) * (scores[0].size if len(scores) > 1 else 0))
        values.append(scores.ravel())
        base += scores.size
    starts = np.append(0, np.concatenate(arities).cumsum())
    return Graph(
        sizes,
        offsets,
        starts,
        np.concatenate(scopes),
        np.concatenate(bases),
        np.concatenate(values),
    )


def _check_group(
    name: str, variables: Array, scores: Array, sizes: Array, instances: Array
) -> None:
    if variables.ndim != 2 or variables.shape[1] == 0 or variables.dtype.kind not in "iu":
        raise InferenceError(
            f"{name}: variables must be integers of shape (sites, k), with k from 1 up, "
            f"not {variables.dtype} of shape {variables.shape}"
        )
    sites, arity = variables.shape
    if scores.ndim != arity + 1 or len(scores) not in (1, sites):
        raise InferenceError(
            f"{name}: scores must have shape ({sites} or 1, then {arity} label counts), "
            f"not {scores.shape}"
        )

    def refuse(faults: Array, cause: str) -> None:
        if faults.any():
            site = np.argwhere(faults)[0, 0]
            raise InferenceError(
                f"{name}, site {site}: variables {variables[site].tolist()} {cause}"
            )

    refuse((variables < 0) | (variables >= len(sizes)), f"are not all among the {len(sizes)} given")
    refuse(instances[variables] != instances[variables[:, :1]], "span two instances")
    refuse(sizes[variables] != scores.shape[1:], f"do not have {scores.shape[1:]} labels")
