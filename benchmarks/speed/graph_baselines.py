"""Generated graphs of pairs, and what a user would write to solve one with scipy or numpy."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from distrolearn.base.types import FloatArray, IntArray

_EDGE_SPREAD = 0.6  # The standard deviation of the pairwise scores, where the unary ones have 1.
_ITERATIONS = 30
_DAMPING = 0.5


class PairGraph(NamedTuple):
    """The arguments of `solve_graph`."""

    unary: FloatArray  # (variables, L)
    edges: IntArray  # (E, 2)
    pairwise: FloatArray  # (E, L, L)

    def score(self, labels: IntArray) -> float:
        first, second = labels[self.edges].T
        unary = self.unary[np.arange(len(labels)), labels]
        return float(unary.sum() + self.pairwise[np.arange(len(first)), first, second].sum())


def random_graph(edges: IntArray, labels: int, seed: int) -> PairGraph:
    """With normal scores."""
    generator = np.random.default_rng(seed)
    unary = generator.standard_normal((edges.max() + 1, labels))
    pairwise = _EDGE_SPREAD * generator.standard_normal((len(edges), labels, labels))
    return PairGraph(unary, edges, pairwise)


def grid(side: int) -> IntArray:
    """The edges between neighbours in a square."""
    cells = np.arange(side * side).reshape(side, side)
    across = np.column_stack([cells[:, :-1].ravel(), cells[:, 1:].ravel()])
    down = np.column_stack([cells[:-1].ravel(), cells[1:].ravel()])
    return np.concatenate([across, down])


def wheel(spokes: int) -> IntArray:
    """The edges of a ring, and those from a hub to each of its variables."""
    ring = np.arange(1, spokes + 1)
    from_hub = np.column_stack([np.zeros_like(ring), ring])
    return np.concatenate([from_hub, np.column_stack([ring, np.roll(ring, -1)])])


def complete(variables: int) -> IntArray:
    """An edge for every pair."""
    return np.column_stack(np.triu_indices(variables, 1))


def highs(graph: PairGraph) -> IntArray:
    """The best labels, from the integer program over the local polytope."""
    variables, size = graph.unary.shape
    edges = len(graph.edges)
    labels = sparse.eye_array(size)
    ones = np.ones((1, size))
    blocks = [[sparse.kron(sparse.eye_array(variables), ones), None]]
    for end, sums in enumerate([sparse.kron(labels, ones), sparse.kron(ones, labels)]):
        ends = sparse.eye_array(variables, format="csr")[graph.edges[:, end]]
        blocks.append([-sparse.kron(ends, labels), sparse.kron(sparse.eye_array(edges), sums)])
    matrix = sparse.block_array(blocks, format="csc")
    matrix.eliminate_zeros()
    matrix.indices = matrix.indices.astype(np.int32)  # As HiGHS has them.
    matrix.indptr = matrix.indptr.astype(np.int32)
    sides = np.arange(matrix.shape[0]) < variables
    scores = np.append(graph.unary, graph.pairwise)
    result = milp(
        -scores,
        integrality=np.where(np.arange(len(scores)) < graph.unary.size, 1, 0),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(matrix, sides, sides),
        options={"mip_rel_gap": 0, "presolve": False},  # Which is faster on these graphs.
    )
    assert result.x is not None
    best: IntArray = result.x[: graph.unary.size].reshape(variables, size).argmax(1)
    return best


def numpy_max_product(graph: PairGraph) -> IntArray:
    """Damped max-product on all edges at once. Returns the best labels of any iteration."""
    variables, size = graph.unary.shape
    senders = graph.edges.T.ravel()  # Each edge forward, then each backward.
    receivers = graph.edges[:, ::-1].T.ravel()
    # With the edges last, numpy's loops run along the long axis.
    both_ways = np.concatenate([graph.pairwise, graph.pairwise.swapaxes(1, 2)])
    tables = np.ascontiguousarray(both_ways.transpose(1, 2, 0))
    messages = np.zeros((size, len(senders)))
    beliefs = graph.unary.T
    candidates = []
    for _ in range(_ITERATIONS):
        sent = beliefs.take(senders, 1) - np.roll(messages, len(graph.edges), 1)
        new = (tables + sent[:, None]).max(0)
        messages = _DAMPING * messages + (1 - _DAMPING) * (new - new.max(0))
        beliefs = graph.unary.T + [np.bincount(receivers, row, variables) for row in messages]
        candidates.append(beliefs.argmax(0))
    best: IntArray = max(candidates, key=graph.score)
    return best
