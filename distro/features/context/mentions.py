"""The other mentions of each word nearby, their votes on what it is, and the spans around it."""

from typing import NamedTuple

import numpy as np

from distrolearn.base.compiling import in_place, phase
from distrolearn.base.types import BoolArray, IntArray, LabelIds
from distrolearn.features.context import slots
from distrolearn.features.context.slots import Labels

MOST_MENTIONS = 16  # Only the nearest count, which bounds the work on a common word.
TOPIC_REACH = 300  # About a news story.
WEIGHT_IN_A_LONGER_SPAN = 3  # A full name is told more surely than a surname is.
LEAST_FOR_MANY = 4

_VOTES = np.array([vote[1:] for vote in slots.VOTES], np.int64)
_NEEDED, _RESULT, _IS_GRADED = range(3)  # Its columns.
_BEFORE, _AFTER = range(2)
_LABEL, _FLAGS, _COUNT = range(3)  # The columns of the readings of a word.


class Text(NamedTuple):
    """Sentences in the order of their documents, after a first pass.

    Attributes:
        starts: (sentences + 1,): where each starts.
        bounds: (sentences, 2): the first token that each may read, and the one past the last.
        words: (tokens,): the number of each word in lower case.
        cases: (tokens,)
        is_initial: (tokens + 1,): whether each begins a sentence, and last True.
        labels: (tokens,): negative where the first pass gave none.
    """

    starts: IntArray
    bounds: IntArray
    words: IntArray
    cases: IntArray
    is_initial: BoolArray
    labels: LabelIds


def context_features(text: Text, labels: Labels, rows: IntArray, reach: int) -> IntArray:
    """(tokens, TEMPLATES) int32: each token's features, or -1.

    Args:
        rows: (labels, SLOTS): the number of each feature, or -1.
    """
    size = len(text.words)
    links = np.full((size, 2), -1, np.int64)
    latest = np.full(size, -1, np.int64)
    _link(text.words, latest, links)

    features = np.full((size, slots.TEMPLATES), -1, np.int32)
    readings = np.empty((MOST_MENTIONS, 3), np.int64)
    _fill_votes(text, labels, rows, links, reach, _VOTES, readings, features)
    counts = np.zeros(len(rows), np.int64)
    _fill_topics(text, labels, rows, min(reach, TOPIC_REACH), counts, features)
    return features


@in_place
def _link(words: IntArray, latest: IntArray, links: IntArray) -> None:
    """Note in `links` (tokens, 2) the mention of the same word before each token, and after it."""
    for token in range(len(words)):
        before = latest[words[token]]
        if before >= 0:
            links[token, _BEFORE] = before
            links[before, _AFTER] = token
        latest[words[token]] = token


@in_place
def _fill_votes(
    text: Text,
    labels: Labels,
    rows: IntArray,
    links: IntArray,
    reach: int,
    votes: IntArray,
    readings: IntArray,
    features: IntArray,
) -> None:
    """Fill the templates of votes and of spelling."""
    for sentence in range(len(text.bounds)):
        for token in range(text.starts[sentence], text.starts[sentence + 1]):
            low = max(text.bounds[sentence, 0], token - reach)
            high = min(text.bounds[sentence, 1], token + reach + 1)
            count, spellings = _read_mentions(text, labels, links, token, low, high, readings)

            case = text.cases[token]
            if spellings:
                variant = (text.is_initial[token] * slots.CASES + case) * slots.SPELLINGS
                slot = slots.FIRST_SPELLING_SLOT + variant + spellings
                features[token, slots.SPELLING_TEMPLATE] = rows[0, slot]
            for vote in range(len(votes) if count else 0):
                needed = votes[vote, _NEEDED]
                winner, support = _vote(labels, readings, count, needed, votes[vote, _RESULT])
                if winner >= 0:
                    support *= votes[vote, _IS_GRADED]
                    slot = (2 * vote + _has_capital(case)) * slots.SUPPORTS + support
                    features[token, vote] = rows[winner, slot]


@phase
def _has_capital(case: int) -> bool:
    return case >= slots.CAPITALISED


@phase
def _read_mentions(
    text: Text, labels: Labels, links: IntArray, token: int, low: int, high: int, readings: IntArray
) -> tuple[int, int]:
    """List the distinct readings of a token's other mentions between two bounds, nearest first.

    Returns:
        How many there are, which is mostly one, and the set of cases that the mentions have.
    """
    count = 0
    spellings = 0
    before = links[token, _BEFORE]
    after = links[token, _AFTER]
    for _ in range(MOST_MENTIONS):
        has_before = before >= low
        has_after = 0 <= after < high
        if has_before and (not has_after or token - before <= after - token):
            mention = before
            before = links[before, _BEFORE]
        elif has_after:
            mention = after
            after = links[after, _AFTER]
        else:
            break

        case = text.cases[mention]
        if not (text.is_initial[mention] and case == slots.CAPITALISED):  # That says nothing.
            spellings |= 1 << case
        label = text.labels[mention]
        if label < 0:
            continue
        flags = labels.flags[label] | _likeness(text, token, mention)
        place = 0
        while place < count and (
            readings[place, _LABEL] != label or readings[place, _FLAGS] != flags
        ):
            place += 1
        if place == count:
            readings[place, _LABEL] = label
            readings[place, _FLAGS] = flags
            readings[place, _COUNT] = 0
            count += 1
        readings[place, _COUNT] += 1
    return count, spellings


@phase
def _likeness(text: Text, token: int, mention: int) -> int:
    """The flags for what two mentions share. A neighbour in another sentence is none."""
    words = text.words
    is_initial = text.is_initial
    flags = slots.SAME_CAPITAL * (
        _has_capital(text.cases[token]) == _has_capital(text.cases[mention])
    )
    if not (is_initial[token] | is_initial[mention]):
        flags |= slots.SAME_BEFORE * (words[token - 1] == words[mention - 1])
    if not (is_initial[token + 1] | is_initial[mention + 1]):
        flags |= slots.SAME_AFTER * (words[token + 1] == words[mention + 1])
    return flags


@phase
def _vote(
    labels: Labels, readings: IntArray, count: int, needed: int, result: int
) -> tuple[int, int]:
    """The winner among the readings that have the `needed` flags, or -1, and its support."""
    winner, support = _commonest(labels, readings, count, needed, result, -1)
    if result == slots.SECOND_TYPE:
        if support != slots.DISPUTED:
            return -1, support
        return _commonest(labels, readings, count, needed, result, winner)
    return winner, support


@phase
def _commonest(
    labels: Labels, readings: IntArray, count: int, needed: int, result: int, barred: int
) -> tuple[int, int]:
    """`_vote` among all choices but one. A tie goes to the nearer."""
    winner = -1
    most = 0
    voters = 0
    is_disputed = False
    for reading in range(count):
        choice = _choice(labels, readings, reading, needed, result)
        if choice < 0 or choice == barred:
            continue
        voters += readings[reading, _COUNT]
        if choice == winner:
            continue
        is_disputed = winner >= 0
        if is_disputed and result == slots.NEAREST_TYPE:
            continue
        weight = 0
        for other in range(reading, count):
            if _choice(labels, readings, other, needed, result) == choice:
                is_longer = readings[other, _FLAGS] & slots.IN_A_LONGER_SPAN
                weight += readings[other, _COUNT] * (WEIGHT_IN_A_LONGER_SPAN if is_longer else 1)
        if weight > most:
            winner = choice
            most = weight
    if is_disputed:
        return winner, slots.DISPUTED
    if voters == 1:
        return winner, slots.ONE
    return winner, slots.FEW if voters < LEAST_FOR_MANY else slots.MANY


@phase
def _choice(labels: Labels, readings: IntArray, reading: int, needed: int, result: int) -> int:
    """What a reading votes for, or -1 if it takes no part."""
    if readings[reading, _FLAGS] & needed != needed:
        return -1
    label: int = readings[reading, _LABEL]
    return label if result == slots.LABEL else labels.types[label]


@in_place
def _fill_topics(
    text: Text, labels: Labels, rows: IntArray, reach: int, counts: IntArray, features: IntArray
) -> None:
    """Fill the templates of the commonest types on either side of each sentence."""
    for sentence in range(len(text.bounds)):
        start = text.starts[sentence]
        stop = text.starts[sentence + 1]
        counts[:] = 0
        total = _count_types(
            text, labels, max(text.bounds[sentence, 0], start - reach), start, counts
        )
        total += _count_types(
            text, labels, stop, min(text.bounds[sentence, 1], stop + reach), counts
        )
        for template in range(slots.FIRST_TOPIC_TEMPLATE, slots.TEMPLATES):
            commonest = 0
            for label in range(len(counts)):
                if counts[label] > counts[commonest]:
                    commonest = label
            if not counts[commonest]:
                break
            share = min(slots.SHARES * counts[commonest] // total, slots.SHARES - 1)
            counts[commonest] = 0
            for token in range(start, stop):
                variant = _has_capital(text.cases[token]) * slots.SHARES + share
                features[token, template] = rows[commonest, slots.FIRST_TOPIC_SLOT + variant]


@phase
def _count_types(text: Text, labels: Labels, start: int, stop: int, counts: IntArray) -> int:
    """Add the tokens of a run that lie in spans to `counts` (labels,), and return their number."""
    total = 0
    for token in range(start, stop):
        label = text.labels[token]
        if label >= 0 and not labels.is_outside[label]:
            counts[labels.types[label]] += 1
            total += 1
    return total
