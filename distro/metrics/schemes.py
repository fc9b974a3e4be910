"""The schemes that mark spans with labels, such as IOB2 and BIOES, at the level of label sets.

A span label is a prefix and a type, as in B-PER. The prefix gives the token's role in its span.
`notation` turns the user's tags, which may be spelled otherwise, into such labels.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, IntArray, LabelIds

# A token's role. The first four index the strings of `PREFIX_OF_ROLE`.
BEGIN, INSIDE, END, SINGLE, OUTSIDE, UNLABELLED = range(6)
NO_TYPE = -1

PREFIX_OF_ROLE = {
    "IO": "IIII",
    "IOB1": "IIII",
    "IOB2": "BIIB",
    "IOE1": "IIII",
    "IOE2": "IIEE",
    "BIOES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
    "BMEWO": "BMEW",
}
MARK_BOTH_ENDS = ("BIOES", "BILOU", "BMES", "BMEWO")  # They differ only in their letters.
PARTING_PREFIX = {"IOB1": "B", "IOE1": "E"}  # It is written only where two spans of a type touch.
ROLE_OF_PREFIX = {
    prefix: role for scheme in MARK_BOTH_ENDS for role, prefix in enumerate(PREFIX_OF_ROLE[scheme])
}


class EndMarks(NamedTuple):
    """How many more spans have their first token, and their last, marked as such than have not.

    An end at which two spans of a type touch is not counted, since every scheme marks one there.
    """

    first: int = 0
    last: int = 0

    def plus(self, other: "EndMarks") -> "EndMarks":
        """Those of two texts together."""
        return EndMarks(self.first + other.first, self.last + other.last)


class _SpanLabel(NamedTuple):
    prefix: str
    type: str  # Empty for a bare prefix.


def _parse(name: str) -> _SpanLabel | None:
    """The two halves of a label such as "B-PER" or "B". Any other label gives None."""
    prefix, hyphen, span_type = name.partition("-")
    if prefix not in ROLE_OF_PREFIX or (hyphen and not span_type):
        return None
    return _SpanLabel(prefix, span_type)


def span_types(names: Iterable[str]) -> list[str]:
    """The span types in `names`, sorted. Type numbers index this list."""
    return sorted({label.type for label in map(_parse, names) if label})


def roles_and_types(names: Sequence[str]) -> tuple[IntArray, IntArray]:
    """Each label's role and type number, both (L,). What is no span label is OUTSIDE, NO_TYPE."""
    numbers = {span_type: number for number, span_type in enumerate(span_types(names))}
    labels = [_parse(name) for name in names]
    roles = [ROLE_OF_PREFIX[label.prefix] if label else OUTSIDE for label in labels]
    types = [numbers[label.type] if label else NO_TYPE for label in labels]
    return np.array(roles, np.int8), np.array(types, np.int32)


def stays_open(roles: IntArray) -> BoolArray:
    """Whether each role, BEGIN or INSIDE, lets its span go on to the next token."""
    return roles <= INSIDE


def carries_on(roles: IntArray) -> BoolArray:
    """Whether each role, INSIDE or END, continues a span from the token before."""
    result: BoolArray = (roles == INSIDE) | (roles == END)
    return result


def check_scheme(scheme: str) -> None:
    """Refuse the name of a scheme that we do not know."""
    if scheme not in PREFIX_OF_ROLE:
        choices = ", ".join(PREFIX_OF_ROLE)
        raise ValueError(f"unknown span scheme {scheme!r}: choose from {choices}")


def choose_scheme(counts: Mapping[str, int], marks: EndMarks, among: Sequence[str]) -> str:
    """The scheme that best fits labels with these counts, or the nearest one `among` some.

    The labels alone do not tell. IOB1 and IOB2 have the same, and one stray E makes no BIOES.
    """
    prefixes: Counter[str] = Counter()
    roles: Counter[int] = Counter()
    for name, count in counts.items():
        if label := _parse(name):
            prefixes[label.prefix] += count
            roles[ROLE_OF_PREFIX[label.prefix]] += count

    def tokens_that_fit(scheme: str) -> int:
        return sum(prefixes[prefix] for prefix in prefixes_of(scheme))

    marks_first = marks.first > 0 if marks.first else roles[BEGIN] + roles[SINGLE] > 0
    marks_last = marks.last > 0 if marks.last else roles[END] + roles[SINGLE] > 0
    if marks_first and marks_last:
        best = max(MARK_BOTH_ENDS, key=tokens_that_fit)
    elif marks_first:
        best = "IOB2"
    elif marks_last:
        best = "IOE2"
    else:
        best = "IOE1" if roles[END] > roles[BEGIN] else "IOB1"
    return best if best in among else max(among, key=tokens_that_fit)


def prefixes_of(scheme: str) -> list[str]:
    """The scheme's prefixes in the order of its labels."""
    check_scheme(scheme)
    return list(dict.fromkeys(PARTING_PREFIX.get(scheme, "") + PREFIX_OF_ROLE[scheme]))


def scheme_labels(names: Sequence[str], scheme: str) -> list[str]:
    """O, then every label of the scheme for each span type in `names`, types sorted."""
    prefixes = prefixes_of(scheme)
    suffixes = [f"-{span_type}" if span_type else "" for span_type in span_types(names)]
    return ["O", *(prefix + suffix for suffix in suffixes for prefix in prefixes)]


def parting_label_ids(types: IntArray, scheme: str) -> IntArray:
    """Where IOB1's B, or IOE1's E, of each type number stands in `scheme_labels`."""
    return _first_label_ids(types, scheme)


def label_ids(roles: IntArray, types: IntArray, scheme: str) -> LabelIds:
    """Where the label for each role within a span, and each type number, stands in `scheme_labels`.

    IOB1 and IOE1 give I for every role: only the caller can know where two spans touch.
    """
    prefixes = prefixes_of(scheme)
    past_first = np.array([prefixes.index(prefix) for prefix in PREFIX_OF_ROLE[scheme]], np.int8)
    ids = _first_label_ids(types, scheme) + past_first[roles]
    return ids.astype(np.int32, copy=False)


def _first_label_ids(types: IntArray, scheme: str) -> IntArray:
    return 1 + types * len(prefixes_of(scheme))


def allowed_moves(names: Sequence[str], scheme: str) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Which of `names` may start (L,), follow [previous, next] (L, L) and end (L,) a sentence."""
    check_scheme(scheme)
    roles, types = roles_and_types(names)
    same_type = types[:, None] == types
    any_label = np.ones(len(names), bool)
    if scheme in ("IO", "IOB1"):
        may_start = roles != BEGIN
        return may_start, may_start | same_type, any_label
    if scheme == "IOE1":
        may_end = roles != END
        return any_label, may_end[:, None] | same_type, may_end
    may_start = any_label if scheme == "IOE2" else ~carries_on(roles)
    may_end = any_label if scheme == "IOB2" else ~stays_open(roles)
    within_span = same_type & stays_open(roles)[:, None] & carries_on(roles)
    between_spans = may_end[:, None] & may_start
    return may_start, within_span | between_spans, may_end


def spans_may_touch(names: Iterable[str], scheme: str) -> bool:
    """Whether these labels can part two spans of a type. With I and O alone, they cannot."""
    if scheme not in PARTING_PREFIX:
        return scheme != "IO"
    return any(label.prefix == PARTING_PREFIX[scheme] for label in map(_parse, names) if label)


class Translation:
    """From the BIOES labels that a model predicts to the labels of the user's scheme.

    Attributes:
        internal: the BIOES labels.
        external: the user's labels.
        stands_for: (internal, external) which BIOES labels each of the user's may mean. A row holds
            one True, except that a span's first token in IOB1, or its last in IOE1, has two.
    """

    _by_next: IntArray | None = None  # For IOE1: the external id by [this, next].

    def __init__(self, names: Sequence[str], scheme: str) -> None:
        self.internal = scheme_labels(names, "BIOES")
        self.external = scheme_labels(names, scheme)
        roles, types = roles_and_types(self.internal)
        in_span = types != NO_TYPE

        # Pickles of a tagger may hold these two tables under these names.
        self._plain = np.zeros(len(self.internal), np.intp)  # The external id of each internal one.
        self._by_previous: IntArray | None = None  # For IOB1: the same by [previous, this].

        self._plain[in_span] = label_ids(roles[in_span], types[in_span], scheme)
        self.stands_for = self._plain[:, None] == np.arange(len(self.external))
        if scheme not in PARTING_PREFIX:
            return
        may_part = in_span & ~(carries_on(roles) if scheme == "IOB1" else stays_open(roles))
        parting = parting_label_ids(types, scheme)
        self.stands_for[may_part, parting[may_part]] = True
        if spans_may_touch(names, scheme):
            touches = (types[:, None] == types) & may_part
            by_neighbour = np.where(touches, parting, self._plain)  # [neighbour, this]
            if scheme == "IOB1":
                self._by_previous = by_neighbour
            else:
                self._by_next = by_neighbour.T

    def __call__(self, ids: IntArray, lengths: IntArray | None = None) -> IntArray:
        """External ids (tokens,) for well-formed internal ids. No `lengths` means one sentence."""
        external = self._plain.take(ids)
        if self._by_previous is not None:
            later = _later_tokens(len(ids), lengths)
            external[later] = self._by_previous[ids[later - 1], ids[later]]
        elif self._by_next is not None:
            later = _later_tokens(len(ids), lengths)
            external[later - 1] = self._by_next[ids[later - 1], ids[later]]
        return external


def _later_tokens(count: int, lengths: IntArray | None) -> IntArray:
    """The places of the tokens that are not the first of their sentence."""
    is_later = np.ones(count + 1, bool)
    is_later[0] = False
    if lengths is not None:
        is_later[np.cumsum(lengths, dtype=np.intp)] = False
    return np.flatnonzero(is_later[:count])
