"""Marginals under linear constraints that are kept on average, from any sum over outputs.

For prices `0 ≤ λ ≤ weights`, `log Z(scores − λᵀA) + λᵀb` is no less than the log-partition under
the constraints `Ay ≤ b`. The prices that make it least give the distribution that is nearest to the
unconstrained one and whose expected sums keep the limits (Ganchev et al. 2010, proposition 2).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.inference.linear.inequalities import Inequalities

_MOST_STEPS = 100
_TOLERANCE = 1e-7  # Of an expected sum.

Sum = Callable[[FloatArray], tuple[FloatArray, FloatArray]]
"""From further scores (variables, labels) to the log-partitions, and probabilities shaped alike."""


class Tilt(NamedTuple):
    """What stands in for the constraints."""

    scores: FloatArray  # (variables, labels): to add to the graph.
    refunds: FloatArray  # (instances,): to add to the log-partitions.
    excess: FloatArray  # (rows,): by how much each expected sum still passes its limit.


def tilt(sum_outputs: Sum, inequalities: Inequalities, shape: tuple[int, int]) -> Tilt:
    """The best prices for rows that some output of each instance can keep.

    Args:
        shape: (variables, most labels).
    """
    from scipy.optimize import Bounds, minimize

    def evaluate(prices: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log-partitions (instances,) at these prices, and the expected sums (rows,)."""
        log_partitions, probabilities = sum_outputs(inequalities.priced(prices, shape))
        of_terms = probabilities[inequalities.variables, inequalities.labels]
        return log_partitions, inequalities.sums(of_terms)

    def bound(prices: FloatArray) -> tuple[float, FloatArray]:
        log_partitions, sums = evaluate(prices)
        total = log_partitions[np.unique(inequalities.owners)].sum()
        return total + prices @ inequalities.limits, inequalities.limits - sums

    prices = np.zeros(len(inequalities.limits))
    if len(prices):
        prices = minimize(
            bound,
            prices,
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(0, inequalities.weights),
            options={"maxiter": _MOST_STEPS, "gtol": _TOLERANCE, "ftol": 0},
        ).x
    log_partitions, sums = evaluate(prices)
    refunds = np.bincount(inequalities.owners, prices * inequalities.limits, len(log_partitions))
    excess = np.where(prices < inequalities.weights, 0, np.maximum(sums - inequalities.limits, 0))
    return Tilt(inequalities.priced(prices, shape), refunds.astype(float), excess)
