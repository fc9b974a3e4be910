"""Forward-backward in log space, on the tables of `higher_order_forward_backward`.

It is over a hundred times slower than `forward_backward`, but it never underflows, so it takes the
sentences that the scaled passes give up on. Few need it, so it is plain numpy and is not compiled.
"""

import numpy as np

from distrolearn.base.types import FloatArray, IntArray


@np.errstate(all="ignore")  # The log-partition reports bad scores.
def redo_in_log_space(
    local: FloatArray,
    steps: FloatArray,
    lengths: IntArray,
    weights: FloatArray,
    order: int,
    log_partition: FloatArray,
    states: FloatArray,
    flows: FloatArray,
    log_forward: FloatArray | None = None,
) -> None:
    """Fill `log_partition` and `states`, and add to `flows`, wherever `log_partition` is NaN.

    `local` and `states` are (tokens, S), and `steps` and `flows` are each (tokens or 1, S, L).
    `log_forward` (tokens, S) is filled too, unless it is empty.
    """
    size = steps.shape[2]
    firsts = lengths.cumsum() - lengths

    def table_of(token: int) -> int:
        return token if len(steps) > 1 else 0

    def arrivals(previous: FloatArray, token: int, position: int) -> FloatArray:
        """Scores (L, S): the label that leaves the window, and the new state."""
        step = steps[table_of(token)] if position >= order else np.zeros(size)
        return np.reshape(previous[:, None] + step, (size, -1))

    for sentence in np.flatnonzero(np.isnan(log_partition)):
        first = firsts[sentence]
        length = lengths[sentence]
        forward = local[first : first + length].astype(np.float64)
        log_masses = np.zeros(length)
        for position, row in enumerate(forward):
            if position:
                _, arriving = _softmax(arrivals(forward[position - 1], first + position, position))
                row += arriving
            marginal, log_masses[position] = _softmax(row)
            if np.isfinite(log_masses[position]):
                row -= log_masses[position]
        log_partition[sentence] = log_masses.sum()
        states[first : first + length] = 0
        if not np.isfinite(log_partition[sentence]):
            continue
        if log_forward is not None and len(log_forward):
            log_forward[first : first + length] = forward

        summed_flow = np.zeros(flows.shape[1:])  # In float64, which holds over any length.
        for position in reversed(range(length)):
            token = first + position
            states[token] = weights[sentence] * marginal
            if position:
                given_next, _ = _softmax(arrivals(forward[position - 1], token, position))
                flow = (given_next * marginal).reshape(-1, size)
                marginal = flow.sum(axis=1)
                if position >= order:
                    target = flows[token] if len(flows) > 1 else summed_flow
                    target += weights[sentence] * flow
        if len(flows) == 1:
            flows[0] += summed_flow


def _softmax(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Probabilities along the first axis, 0 if all is -inf, and the log-sum-exp, NaN for +inf."""
    peak = np.maximum(scores.max(axis=0), np.finfo(scores.dtype).min)
    terms = np.exp(scores - peak)
    mass = terms.sum(axis=0)
    return terms / np.maximum(mass, 1), peak + np.log(mass)
