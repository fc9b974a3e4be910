"""The passes of forward-backward for four sentences at once. Shapes are not checked here.

Each transition that is read serves four products, and both passes skip the states whose mass would
vanish in rounding. That wins over `batched_forward_backward` with many labels or few sentences.
"""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import kernel, phase
from distrolearn.base.simd import (
    LANES,
    Real,
    above,
    epsilon,
    exp,
    first_lane,
    full_like,
    largest,
    load_row,
    load_whole,
    maximum,
    padded_rows,
    splat,
    store_row,
    store_whole,
    tiny,
    total,
    where_above,
)
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.inference.chain.batching import longest_first
from distrolearn.inference.chain.higher_order_forward_backward import (
    FLOOR_EXPONENT,
    GREATEST_PRODUCT,
    NEGLIGIBLE_ULPS,
)

# Four sentences by two vectors make eight independent sums, which fit in the registers.
GROUP = 4
PANEL = 2 * LANES


class _Work(NamedTuple):
    """What the passes keep. `width` is L padded to whole vectors."""

    forward: FloatArray  # (tokens, width): α, scaled to sum to 1.
    ratios: FloatArray  # (tokens, width): what arrived, and then the weighted marginal over that.
    sent: FloatArray  # (4, width): what each sentence of the group sends to its next token.
    received: FloatArray  # (4, width): that times the transitions.
    senders: IntArray  # (width / 16,): masks of the states that send enough to matter.
    states: IntArray  # (L,): room to list those.


def grouped_passes(
    emissions: FloatArray,
    lengths: IntArray,
    weights: FloatArray,
    factors: FloatArray,
    shift: float,
    log_partition: FloatArray,
    unary: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """As `batched_passes`, four sentences at a time."""
    tokens, size = emissions.shape
    forward = padded_rows(tokens, size, emissions.dtype)
    ratios = padded_rows(tokens, size, emissions.dtype)
    scaled_passes(
        emissions,
        lengths,
        longest_first(lengths),
        weights,
        _panels(factors),
        _panels(factors.T),
        factors.min(),
        shift,
        forward,
        ratios,
        padded_rows(2 * GROUP, size, emissions.dtype),
        log_partition,
        unary,
    )
    return forward[:-1, :size], ratios[1:, :size]


def _panels(matrix: FloatArray) -> FloatArray:
    """`matrix` (L, L) cut into strips (panels, L, 32), so that a product reads it in order."""
    size = len(matrix)
    whole, rest = divmod(size, PANEL)
    count = whole + 1 if rest else whole
    panels = padded_rows(count * size, PANEL, matrix.dtype).reshape(count, size, PANEL)
    panels[:whole] = matrix[:, : size - rest].reshape(size, whole, PANEL).swapaxes(0, 1)
    if rest:
        panels[whole, :, :rest] = matrix[:, size - rest :]
        panels[whole, :, rest:] = 0
    return panels


@kernel
def scaled_passes(
    emissions: FloatArray,
    lengths: IntArray,
    order: IntArray,
    weights: FloatArray,
    outgoing: FloatArray,
    incoming: FloatArray,
    least_factor: Real,
    shift: float,
    forward: FloatArray,
    ratios: FloatArray,
    messages: FloatArray,
    log_partition: FloatArray,
    unary: FloatArray,
) -> None:
    """Fill `forward`, `ratios`, `unary` and `log_partition`, which is NaN if log space is needed.

    `outgoing` holds the panels of the factors exp(T - shift), and `incoming` those of their
    transpose. `messages` (8, width) is room for what is sent and received.
    """
    width = messages.shape[1]
    work = _Work(
        forward,
        ratios,
        sent=messages[:GROUP],
        received=messages[GROUP:],
        senders=np.empty(width // LANES, np.int64),
        states=np.empty(emissions.shape[1], np.uint32),
    )
    _clear(messages, 0, len(messages))
    for block in range(len(work.senders)):
        work.senders[block] = 0
    firsts = np.empty(len(lengths), np.int64)
    first = 0
    for sentence in range(len(lengths)):
        firsts[sentence] = first
        first += lengths[sentence]
    products = np.empty(GROUP)  # Of each sentence's masses since its last logarithm.

    for rank in range(0, len(order), GROUP):
        members = min(GROUP, len(order) - rank)
        longest = lengths[order[rank]]
        for member in range(members):
            products[member] = 1

        # Forward. The group is longest first, so the sentences that have ended come last.
        for position in range(longest):
            _multiply(outgoing, work)
            for member in range(members):
                sentence = order[rank + member]
                if position >= lengths[sentence]:
                    break
                token = firsts[sentence] + position
                is_last = position == lengths[sentence] - 1
                peak, mass = _forward_step(
                    emissions, token, member, position == 0, is_last, least_factor, work
                )
                log_partition[sentence] += peak + (shift if position else 0.0)
                products[member] *= mass
                if is_last or not 1 / GREATEST_PRODUCT < products[member] < GREATEST_PRODUCT:
                    log_partition[sentence] += np.log(products[member])
                    products[member] = 1

        # Backward.
        for position in range(longest - 1, -1, -1):
            _multiply(incoming, work)
            for member in range(members):
                sentence = order[rank + member]
                if position >= lengths[sentence]:
                    break
                token = firsts[sentence] + position
                is_last = position == lengths[sentence] - 1
                reliable = _backward_step(
                    unary, token, member, position == 0, is_last, weights[sentence], work
                )
                if not reliable:
                    log_partition[sentence] = np.nan

    for sentence in order:
        if not np.isfinite(log_partition[sentence]):  # Keep it out of the pairwise marginals.
            log_partition[sentence] = np.nan
            _clear(forward, firsts[sentence], lengths[sentence])
            _clear(ratios, firsts[sentence], lengths[sentence])


@phase
def _clear(rows: FloatArray, first: int, count: int) -> None:
    """Set `count` padded rows to 0."""
    width = rows.shape[1]
    for index in range(first * width, (first + count) * width, LANES):
        store_whole(rows, index, full_like(rows, 0))


@phase
def _multiply(panels: FloatArray, work: _Work) -> None:
    """`received = sent @ matrix`, over the states in `senders`, which is then cleared."""
    count = 0
    for block in range(len(work.senders)):
        mask = work.senders[block]
        work.senders[block] = 0
        while mask:
            work.states[count] = block * LANES + first_lane(mask)
            mask &= mask - 1
            count += 1

    for panel in range(len(panels)):
        # The sums for sentences a to d, over the panel's left and right vectors.
        a_left = b_left = c_left = d_left = full_like(panels, 0)
        a_right = b_right = c_right = d_right = full_like(panels, 0)
        for sender in range(count):
            state = work.states[sender]
            row = (panel * panels.shape[1] + state) * PANEL
            left = load_whole(panels, row)
            right = load_whole(panels, row + LANES)
            a = splat(work.sent[0, state])
            b = splat(work.sent[1, state])
            c = splat(work.sent[2, state])
            d = splat(work.sent[3, state])
            a_left, a_right = a_left + a * left, a_right + a * right
            b_left, b_right = b_left + b * left, b_right + b * right
            c_left, c_right = c_left + c * left, c_right + c * right
            d_left, d_right = d_left + d * left, d_right + d * right
        column = panel * PANEL
        sums = (a_left, a_right), (b_left, b_right), (c_left, c_right), (d_left, d_right)
        for member, (left, right) in enumerate(sums):
            store_whole(work.received, (member, column), left)
            if column + LANES < work.received.shape[1]:
                store_whole(work.received, (member, column + LANES), right)


@phase
def _forward_step(
    emissions: FloatArray,
    token: int,
    member: int,
    is_first: bool,
    is_last: bool,
    least_factor: Real,
    work: _Work,
) -> tuple[Real, Real]:
    """α[t] = received · exp(e[t] - peak) / mass, which is sent on. Returns the peak and mass."""
    size = emissions.shape[1]
    real = emissions.dtype.type
    zero = full_like(emissions, 0)
    floor = full_like(emissions, tiny(emissions) ** FLOOR_EXPONENT)

    top = full_like(emissions, -np.inf)
    for block in range(0, size, LANES):
        top = maximum(load_row(emissions, (token, block), -np.inf), top)
    peak = largest(top)

    sums = zero
    for block in range(0, size, LANES):
        received = load_whole(work.received, (member, block))
        arriving = full_like(emissions, 1) if is_first else received
        emitted = exp(load_row(emissions, (token, block), -np.inf) - splat(peak))
        alpha = maximum(floor, arriving * emitted)
        # An arrival of 0 marks a state that was raised to the floor.
        store_whole(work.ratios, (token, block), where_above(alpha, floor, arriving, zero))
        store_whole(work.sent, (member, block), alpha)
        sums = sums + alpha
    mass = total(sums)

    inverse = splat(real(1) / mass)
    # Every state receives at least `least_factor`, so less than this would be lost in rounding.
    faint = splat(real(NEGLIGIBLE_ULPS * epsilon(emissions)) * real(least_factor))
    for block in range(0, size, LANES):
        alpha = load_whole(work.sent, (member, block)) * inverse
        store_whole(work.sent, (member, block), alpha)
        store_whole(work.forward, (token, block), alpha)
        if not is_last:
            real_labels = (1 << min(size - block, LANES)) - 1
            work.senders[block // LANES] |= above(alpha, faint) & real_labels
    return peak, mass


@phase
def _backward_step(
    unary: FloatArray,
    token: int,
    member: int,
    is_first: bool,
    is_last: bool,
    weight: float,
    work: _Work,
) -> bool:
    """marginal[t] = α[t] · received. What is sent back is that over what had arrived at t.

    Returns whether the states that were raised to the floor got no mass to speak of.
    """
    size = unary.shape[1]
    zero = full_like(unary, 0)
    negligible = full_like(unary, NEGLIGIBLE_ULPS * epsilon(unary))

    sums = zero
    for block in range(0, size, LANES):
        marginal = load_whole(work.forward, (token, block))
        if not is_last:
            marginal = marginal * load_whole(work.received, (member, block))
        store_whole(work.sent, (member, block), marginal)
        sums = sums + marginal
    inverse = splat(unary.dtype.type(1) / total(sums))  # Near 1; keeps rounding from building up.

    doubtful = 0
    for block in range(0, size, LANES):
        marginal = load_whole(work.sent, (member, block)) * inverse
        arriving = load_whole(work.ratios, (token, block))
        sure = where_above(arriving, zero, marginal, zero)
        doubtful |= above(marginal - sure, negligible)
        store_row(unary, (token, block), sure * full_like(unary, weight))
        handed_back = zero if is_first else sure
        ratio = where_above(handed_back, negligible, handed_back / arriving, zero)
        work.senders[block // LANES] |= above(handed_back, negligible)
        store_whole(work.sent, (member, block), ratio)
        store_whole(work.ratios, (token, block), ratio * full_like(unary, weight))
    return not doubtful
