"""The spans in labelled sentences: finding them, and marking them in another scheme.

Sentences lie end to end. `ids` (tokens,) index the list `names`, with -1 for a token that is not
labelled, and `lengths` (sentences,) may hold zeros.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, IntArray, LabelIds
from distrolearn.metrics.schemes import (
    BEGIN,
    END,
    INSIDE,
    NO_TYPE,
    OUTSIDE,
    PARTING_PREFIX,
    SINGLE,
    UNLABELLED,
    EndMarks,
    Translation,
    allowed_moves,
    carries_on,
    check_scheme,
    label_ids,
    parting_label_ids,
    roles_and_types,
    scheme_labels,
    span_types,
    stays_open,
)

# With what it passes on from `schemes`, this is all that a tag set needs to know of spans.
__all__ = [
    "Spans",
    "Translation",
    "allowed_moves",
    "convert",
    "scheme_labels",
    "span_types",
]


class SpanTable(NamedTuple):
    """Spans in the order of the text. Each array is (spans,)."""

    starts: IntArray  # Counted from the first token of all.
    ends: IntArray  # One past the last token.
    types: IntArray  # Indices into `span_types(names)`.


class Spans:
    """The spans of labelled sentences by conlleval's rules, which accept any sequence of labels."""

    def __init__(self, names: Sequence[str], ids: IntArray, lengths: IntArray) -> None:
        lengths = np.asarray(lengths, np.intp)
        ids = _checked_ids(names, np.asarray(ids), lengths)
        label_roles, label_types = roles_and_types(names)
        # One more entry, at the end, serves the id -1.
        roles = np.append(label_roles, np.int8(UNLABELLED)).take(ids)
        types = np.append(label_types, np.int32(NO_TYPE)).take(ids)
        self._token_roles = roles
        self._token_types = types

        gaps = _describe_gaps(roles, types, lengths)
        in_span = types != NO_TYPE
        starts = np.flatnonzero(in_span & ~gaps.within_span[:-1])
        ends = np.flatnonzero(in_span & ~gaps.within_span[1:]) + 1
        self._all = SpanTable(starts, ends, types[starts])

        # The roles of each span's first and last tokens, and of its neighbours in the sentence.
        self._first = roles[starts]
        self._last = roles[ends - 1]
        self._before = np.where(gaps.within_sentence[starts], roles[starts - 1], OUTSIDE)
        self._after = np.where(gaps.within_sentence[ends], roles.take(ends, mode="clip"), OUTSIDE)
        # Whether those neighbours are of the span's own type.
        self._touches_previous = gaps.within_type[starts]
        self._touches_next = gaps.within_type[ends]

    def end_marks(self) -> EndMarks:
        """How the labels mark the ends of these spans, by which their scheme shows."""
        firsts = self._first[~self._touches_previous & (self._before != UNLABELLED)]
        lasts = self._last[~self._touches_next & (self._after != UNLABELLED)]
        return EndMarks(
            first=int(np.where(carries_on(firsts), -1, 1).sum()),
            last=int(np.where(stays_open(lasts), -1, 1).sum()),
        )

    def select(self, strict: str | None = None) -> SpanTable:
        """All the spans, or those that seqeval's strict mode finds in the scheme `strict`."""
        if strict is None:
            return self._all
        check_scheme(strict)
        starts, ends, types = self._all
        if strict == "IOB1":
            # seqeval skips a needless B but keeps the I that follow it, and does not close a
            # lone B that stands before the B of another type.
            needless_b = (self._first == BEGIN) & ~self._touches_previous
            starts = starts + needless_b
            unclosed = (self._last == BEGIN) & (self._after == BEGIN) & ~self._touches_next
            keep = (starts < ends) & ~unclosed
        elif strict == "IOE1":
            # Unlike seqeval, this keeps the first span of O E-X I-X, which is well formed.
            keep = (self._last != END) | self._touches_next
        elif strict == "IOB2":
            keep = ~carries_on(self._first)
        elif strict == "IOE2":
            keep = ~stays_open(self._last)
        elif strict == "IO":
            return self._all
        else:
            keep = ~carries_on(self._first) & ~stays_open(self._last)
        return SpanTable(starts[keep], ends[keep], types[keep])

    def spell(self, scheme: str) -> LabelIds:
        """The labels (tokens,) of these spans as ids into `scheme_labels(names, scheme)`."""
        ids = label_ids(self._well_formed_roles(), self._token_types, scheme)
        if scheme in PARTING_PREFIX:
            tokens = self._parting_tokens(scheme)
            ids[tokens] = parting_label_ids(self._token_types[tokens], scheme)
        ids[self._token_roles == OUTSIDE] = 0  # O is the first of `scheme_labels`.
        ids[self._token_roles == UNLABELLED] = -1
        return ids

    def _parting_tokens(self, scheme: str) -> IntArray:
        """The tokens that take IOB1's B or IOE1's E. An unlabelled neighbour may be of any type."""
        starts, ends, _ = self._all
        if scheme == "IOB1":
            may_touch = (self._before == UNLABELLED) & (self._first == BEGIN)
            tokens: IntArray = starts[self._touches_previous | may_touch]
        else:
            may_touch = (self._after == UNLABELLED) & (self._last == END)
            tokens = ends[self._touches_next | may_touch] - 1
        return tokens

    def _well_formed_roles(self) -> IntArray:
        """The role (tokens,) that each token has by its place in its span. The rest are INSIDE."""
        starts, ends, _ = self._all
        # A span may go on into an unlabelled neighbour, and then has no first or no last token.
        runs_back = (self._before == UNLABELLED) & carries_on(self._first)
        runs_on = (self._after == UNLABELLED) & stays_open(self._last)
        firsts = starts[~runs_back]
        lasts = ends[~runs_on] - 1
        roles = np.full(len(self._token_roles), INSIDE, np.int8)
        roles[lasts] = END
        roles[firsts] = np.where(roles[firsts] == END, SINGLE, BEGIN)
        return roles


class _Gaps(NamedTuple):
    """Gap t lies before token t, and one more follows the last. Each array is (tokens + 1,)."""

    within_sentence: BoolArray
    within_type: BoolArray  # It also has the same type on both sides.
    within_span: BoolArray  # And their roles join them.


def _describe_gaps(roles: IntArray, types: IntArray, lengths: IntArray) -> _Gaps:
    within_sentence = np.ones(len(roles) + 1, bool)
    within_sentence[0] = False
    within_sentence[np.cumsum(lengths)] = False
    within_type = within_sentence.copy()
    within_type[1:-1] &= types[:-1] == types[1:]
    within_span = within_type.copy()
    within_span[1:-1] &= stays_open(roles[:-1]) & carries_on(roles[1:])
    return _Gaps(within_sentence, within_type, within_span)


def _checked_ids(names: Sequence[str], ids: IntArray, lengths: IntArray) -> IntArray:
    if lengths.sum() != len(ids) or lengths.min(initial=0) < 0:
        raise ValueError(f"the sentence lengths do not add up to the {len(ids)} labels")
    if not len(ids):
        return ids.astype(np.intp)  # An empty list becomes an array of floats.
    if ids.min() < -1 or ids.max() >= len(names):
        raise ValueError(f"label ids must lie between -1 and {len(names) - 1}")
    return ids


def convert(names: Sequence[str], ids: IntArray, lengths: IntArray, scheme: str) -> LabelIds:
    """The same spans, well formed, as ids (tokens,) into `scheme_labels(names, scheme)`.

    Id -1 stays, and a span beside it may run on into it. So converting partly labelled sentences
    to their own scheme mends what is certainly ill formed and changes nothing else.
    """
    return Spans(names, ids, lengths).spell(scheme)
