"""The best output under linear constraints, from a search that knows nothing of them.

Each constraint gets a price, which is charged to the scores of its labels. The best output at any
prices bounds the optimum from above (Lagrangian relaxation). A small linear program mixes the
outputs found so far into the best blend that keeps the constraints, and its duals are the next
prices (Dantzig and Wolfe 1960). Where the best blend is no single output, the search branches on a
label about which the blended outputs disagree (Barnhart et al. 1998).
"""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray, IntArray, LabelIds
from distrolearn.inference.graph.bounded import Found
from distrolearn.inference.linear.inequalities import Inequalities
from distrolearn.inference.validation import UnsearchableError

_SEARCHES_FOR_A_PROOF = 1000
_SEARCHES_WITHOUT_PROOF = 30  # An approximate search can prove nothing, and is slow as a rule.
_MOST_SEARCHES = 5000  # For any output that keeps the hard constraints.
_TOLERANCE = 1e-6  # A little over that of the linear program's solver.
_RISE_OF_PRICES = 1000
_OUTPUTS_RECALLED = 100  # A node starts from the latest, or a long search would slow as it went.


Search = Callable[[FloatArray], Found]
"""Finds the best output with further scores (variables, labels) added, of which some are -inf."""


class _Choice(NamedTuple):
    """That a variable must have one of some labels, or must not."""

    variable: int
    labels: IntArray
    required: bool

    def admits(self, labels: LabelIds) -> bool:
        return bool(labels[self.variable] in self.labels) == self.required


class _Node(NamedTuple):
    """The outputs that all the `choices` admit, none of which scores over `bound`."""

    choices: tuple[_Choice, ...]
    bound: float


class _Output(NamedTuple):
    labels: LabelIds
    score: float  # Without penalties.
    holding: BoolArray  # (terms,)
    sums: FloatArray  # (rows,)


def branch_and_price(
    search: Search, inequalities: Inequalities, shape: tuple[int, int], spread: float
) -> Found:
    """The best output of one instance, or the best found in a fixed number of searches.

    Args:
        shape: (variables, most labels).
        spread: No two outputs' scores are further apart.

    Raises:
        UnsearchableError: if no output that keeps the hard constraints was found or ruled out.
    """
    return _Tree(search, inequalities, shape, spread).solve()


def best_prices(
    search: Search, inequalities: Inequalities, shape: tuple[int, int], spread: float
) -> FloatArray:
    """(rows,): the prices that bound the best output most tightly, without branching."""
    return _Tree(search, inequalities, shape, spread).root_prices()


class _Tree:
    """A depth-first search over nodes, which share the outputs that they find."""

    def __init__(
        self, search: Search, inequalities: Inequalities, shape: tuple[int, int], spread: float
    ) -> None:
        self._search = search
        self._rows = inequalities
        self._shape = shape
        self._spread = spread + 1
        self._is_hard = np.isinf(inequalities.weights)
        # At this price a unit of a hard row outweighs all scores. Any price gives a true bound.
        magnitudes = np.abs(inequalities.coefficients)
        self._highest_price = self._spread / magnitudes[magnitudes > 0].min(initial=1)
        self._outputs: dict[bytes, _Output] = {}
        self._best_labels = np.zeros(shape[0], np.int32)
        self._best_score = -np.inf
        self._floor = -np.inf  # Every output that keeps the hard rows scores more.
        self._root_bound = np.inf
        self._root_prices: FloatArray = np.zeros(len(inequalities.limits))
        self._is_exact = True
        self._searches = 0

    def solve(self) -> Found:
        nodes = [_Node((), np.inf)]
        while nodes and not self._is_spent():
            nodes += self._children(nodes.pop())
        bound = self._root_bound
        if self._is_exact:
            bound = max([node.bound for node in nodes], default=-np.inf)
        if self._is_hopeless(bound):
            bound = self._best_score
        if bound > self._best_score == -np.inf:
            raise UnsearchableError(
                0,
                f"{self._searches:,} searches found no output of {{}} that keeps the hard linear "
                "constraints: see whether they contradict each other, or give them a finite weight",
                "instance",
            )
        return Found(self._best_labels, self._best_score, bound)

    def root_prices(self) -> FloatArray:
        self._children(_Node((), np.inf))
        return self._root_prices

    def _is_spent(self) -> bool:
        if self._best_score == -np.inf:
            return self._searches >= _MOST_SEARCHES
        budget = _SEARCHES_FOR_A_PROOF if self._is_exact else _SEARCHES_WITHOUT_PROOF
        return self._searches >= budget

    def _is_hopeless(self, bound: float) -> bool:
        return bool(bound <= max(self._best_score + _TOLERANCE, self._floor))

    def _children(self, node: _Node) -> list[_Node]:
        """Bound a node, and split it unless that settles it. The more promising child is last."""
        outputs = [
            output
            for output in islice(reversed(self._outputs.values()), _OUTPUTS_RECALLED)
            if all(choice.admits(output.labels) for choice in node.choices)
        ]
        bound = node.bound
        prices: FloatArray = np.zeros(len(self._rows.limits))
        shares: FloatArray = np.ones(0)
        blend_score = -np.inf
        while not self._is_hopeless(bound):
            if self._is_spent():
                return [node._replace(bound=bound)]
            if outputs:
                shares, blend_score, prices = self._blend(outputs)
            output, value = self._best_at(prices, node.choices)
            bound = min(bound, value)
            if output is None:
                return []
            if value <= blend_score + _TOLERANCE or any(output is own for own in outputs):
                break
            outputs.append(output)
        if self._is_hopeless(bound):
            return []
        return self._split(node._replace(bound=bound), outputs, shares)

    def _split(self, node: _Node, outputs: list[_Output], shares: FloatArray) -> list[_Node]:
        rows = self._rows
        blended = np.array([outputs[index].holding for index in np.flatnonzero(shares)])
        disputed = blended.any(0) & ~blended.all(0)
        if not disputed.any():
            if np.isfinite(rows.penalties(outputs[shares.argmax()].labels)).all():
                return []
            self._highest_price *= _RISE_OF_PRICES  # It breaks a hard row by a very small amount.
            return [node]
        likelihoods = shares[shares != 0] @ blended
        term = np.where(disputed, likelihoods, -1).argmax()
        variable = int(rows.variables[term])
        # Labels that count alike go together, unless the outputs differ only among those.
        alike = (rows.rows == rows.rows[term]) & (rows.variables == variable)
        alike &= rows.coefficients == rows.coefficients[term]
        labels = (
            rows.labels[term : term + 1] if blended[:, alike].any(1).all() else rows.labels[alike]
        )
        choices = [_Choice(variable, labels, required) for required in (False, True)]
        return [_Node((*node.choices, choice), node.bound) for choice in choices]

    def _blend(self, outputs: list[_Output]) -> tuple[FloatArray, float, FloatArray]:
        """The best mixture of outputs: their shares, its score less penalties, and the prices."""
        from scipy.optimize import linprog

        count = len(self._rows.limits)
        weights = np.where(self._is_hard, self._highest_price, self._rows.weights)
        # The variables are each output's share, and then each row's excess.
        result = linprog(
            np.concatenate([[-output.score for output in outputs], weights]),
            A_ub=np.column_stack([*(output.sums for output in outputs), -np.eye(count)]),
            b_ub=self._rows.limits,
            A_eq=[[1] * len(outputs) + [0] * count],
            b_eq=[1],
        )
        if result.x is None or result.fun is None:
            raise UnsearchableError(
                0, "the scores or coefficients of {} are too large: scale them down", "instance"
            )
        prices = np.clip(-result.ineqlin.marginals, 0, weights)
        return result.x[: len(outputs)], -result.fun, prices

    def _best_at(
        self, prices: FloatArray, choices: tuple[_Choice, ...]
    ) -> tuple[_Output | None, float]:
        """The best output that the choices admit, if any, and its score at these prices."""
        extra = self._rows.priced(prices, self._shape)
        # A variable may be left out of an output, so forbidding its other labels requires nothing.
        bonus = self._spread + 2 * np.abs(extra).max(1).sum()
        for variable, labels, required in choices:
            extra[variable, labels] += bonus if required else -np.inf
        found = self._search(extra)
        self._searches += 1
        self._is_exact &= found.bound <= found.score
        bound = found.bound + float(prices @ self._rows.limits)
        if not choices and bound < self._root_bound:
            self._root_bound = bound
            self._root_prices = prices
        if found.score == -np.inf or not all(choice.admits(found.labels) for choice in choices):
            return None, -np.inf
        (present,) = (found.labels >= 0).nonzero()
        score = found.score - extra[present, found.labels[present]].sum()
        output = self._record(found.labels, score)
        return output, output.score - float(prices @ (output.sums - self._rows.limits))

    def _record(self, labels: LabelIds, score: float) -> _Output:
        rows = self._rows
        if not self._outputs:
            reach = np.bincount(rows.rows, np.abs(rows.coefficients), len(rows.limits))
            soft_weights = np.where(self._is_hard, 0, rows.weights)
            worst_penalty = float(soft_weights @ (reach + np.abs(rows.limits)))
            self._floor = score - self._spread - worst_penalty
        net_score = score - rows.penalties(labels).sum()
        if net_score > self._best_score:
            self._best_labels = labels
            self._best_score = net_score
        holding = rows.holding(labels)
        output = _Output(labels, score, holding, rows.sums(holding))
        return self._outputs.setdefault(labels.tobytes(), output)
