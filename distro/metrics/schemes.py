"""The schemes that spell spans as labels (IOB1, IOB2, BIOES, BILOU), at the level of label sets.

A span label is a prefix and a type, as in B-PER. The prefix gives the token's role in its span.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, IntArray, LabelIds

# A token's role. The first four index the strings of `_PREFIX_OF_ROLE`.
BEGIN, INSIDE, END, SINGLE, OUTSIDE, UNLABELLED = range(6)
NO_TYPE = -1

_PREFIX_OF_ROLE = {"IOB1": "IIII", "IOB2": "BIIB", "BIOES": "BIES", "BILOU": "BILU"}
_ROLE_OF_PREFIX = {"B": BEGIN, "I": INSIDE, "E": END, "L": END, "S": SINGLE, "U": SINGLE}


class _SpanLabel(NamedTuple):
    prefix: str
    type: str  # Empty for a bare prefix.


def _parse(name: str) -> _SpanLabel | None:
    """The two halves of a label such as "B-PER" or "B". Any other label gives None."""
    prefix, hyphen, span_type = name.partition("-")
    if prefix not in _ROLE_OF_PREFIX or (hyphen and not span_type):
        return None
    return _SpanLabel(prefix, span_type)


def span_types(names: Iterable[str]) -> list[str]:
    """The span types in `names`, sorted. Type numbers index this list."""
    return sorted({label.type for label in map(_parse, names) if label})


def roles_and_types(names: Sequence[str]) -> tuple[IntArray, IntArray]:
    """Each label's role and type number, both (L,). What is no span label is OUTSIDE, NO_TYPE."""
    numbers = {span_type: number for number, span_type in enumerate(span_types(names))}
    labels = [_parse(name) for name in names]
    roles = [_ROLE_OF_PREFIX[label.prefix] if label else OUTSIDE for label in labels]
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
    if scheme not in _PREFIX_OF_ROLE:
        choices = ", ".join(_PREFIX_OF_ROLE)
        raise ValueError(f"unknown span scheme {scheme!r}: choose from {choices}")


def choose_scheme(names: Iterable[str], iob1_lead: int = 0) -> str | None:
    """The scheme of a label set, or None if its labels do not mark spans.

    IOB1 and IOB2 have the same labels, so only their use tells them apart: see `Spans.iob1_lead`.
    """
    distinct = set(names)
    if not _mark_spans(distinct):
        return None
    prefixes = {label.prefix for label in map(_parse, distinct) if label}
    if prefixes <= {"B", "I"}:
        return "IOB1" if iob1_lead > 0 or "B" not in prefixes else "IOB2"
    for scheme in ("BIOES", "BILOU"):
        if prefixes <= set(_PREFIX_OF_ROLE[scheme]):
            return scheme
    return None


def _mark_spans(names: set[str]) -> bool:
    """Whether these are O and span labels, and not an ordinary tag set that is spelled alike."""
    labels = [label for label in map(_parse, names) if label]
    if not labels or len(labels) != len(names - {"O"}):
        return False
    prefixes = {label.prefix for label in labels}
    types = {label.type for label in labels}
    # Single letters make tag sets too. They mark spans only if B and I occur, and no type does.
    if "" in types and (len(types) > 1 or not prefixes >= {"B", "I"}):
        return False
    if "B" in prefixes:
        return True
    # So do names such as L-shape and U-shape. No span can end in E or L without a B.
    return not prefixes & {"E", "L"} and ("O" in names or "I" in prefixes)


def _prefixes(scheme: str) -> list[str]:
    """The scheme's prefixes in the order of its labels. B comes first, even in IOB1."""
    check_scheme(scheme)
    return list(dict.fromkeys("B" + _PREFIX_OF_ROLE[scheme]))


def scheme_labels(names: Sequence[str], scheme: str) -> list[str]:
    """O, then every label of the scheme for each span type in `names`, types sorted."""
    prefixes = _prefixes(scheme)
    suffixes = [f"-{span_type}" if span_type else "" for span_type in span_types(names)]
    return ["O", *(prefix + suffix for suffix in suffixes for prefix in prefixes)]


def b_label_ids(types: IntArray, scheme: str) -> IntArray:
    """Where the B label of each type number stands in `scheme_labels`."""
    return 1 + types * len(_prefixes(scheme))


def label_ids(roles: IntArray, types: IntArray, scheme: str) -> LabelIds:
    """Where the label for each role within a span, and each type number, stands in `scheme_labels`.

    IOB1 gives I for every role: only the caller can know where two spans touch and need a B.
    """
    prefixes = _prefixes(scheme)
    past_b = np.array([prefixes.index(prefix) for prefix in _PREFIX_OF_ROLE[scheme]], np.int8)
    ids = b_label_ids(types, scheme) + past_b[roles]
    return ids.astype(np.int32, copy=False)


def allowed_moves(names: Sequence[str], scheme: str) -> tuple[BoolArray, BoolArray, BoolArray]:
    """Which of `names` may start (L,), follow [previous, next] (L, L) and end (L,) a sentence."""
    check_scheme(scheme)
    roles, types = roles_and_types(names)
    same_type = types[:, None] == types
    any_label = np.ones(len(names), bool)
    if scheme == "IOB1":  # B only parts two spans of one type.
        may_start = roles != BEGIN
        return may_start, may_start | same_type, any_label
    may_start = ~carries_on(roles)
    may_end = any_label if scheme == "IOB2" else ~stays_open(roles)
    within_span = same_type & stays_open(roles)[:, None] & carries_on(roles)
    between_spans = may_end[:, None] & may_start
    return may_start, within_span | between_spans, may_end


class Translation:
    """From the BIOES labels that a model predicts to the labels of the user's scheme.

    Attributes:
        internal: the BIOES labels.
        external: the user's labels.
        stands_for: (internal, external) which BIOES labels each of the user's may mean. A row holds
            one True, except that in IOB1 a span's first token may be either B or I.
    """

    def __init__(self, names: Sequence[str], scheme: str) -> None:
        self.internal = scheme_labels(names, "BIOES")
        self.external = scheme_labels(names, scheme)
        roles, types = roles_and_types(self.internal)
        in_span = types != NO_TYPE

        # Pickles of a tagger may hold these two tables under these names.
        self._plain = np.zeros(len(self.internal), np.intp)  # The external id of each internal one.
        self._by_previous: IntArray | None = None  # The same by [previous, this], where it matters.

        self._plain[in_span] = label_ids(roles[in_span], types[in_span], scheme)
        self.stands_for = self._plain[:, None] == np.arange(len(self.external))
        if scheme == "IOB1":
            opens = in_span & ~carries_on(roles)
            b_labels = b_label_ids(types, scheme)
            self.stands_for[opens, b_labels[opens]] = True
            # Whoever labels with I and O alone expects no B back.
            if any(name.partition("-")[0] == "B" for name in names):
                touches_previous = (types[:, None] == types) & opens
                self._by_previous = np.where(touches_previous, b_labels, self._plain)

    def __call__(self, ids: IntArray, lengths: IntArray | None = None) -> IntArray:
        """External ids (tokens,) for well-formed internal ids. No `lengths` means one sentence."""
        external = self._plain.take(ids)
        if self._by_previous is None:
            return external
        external[1:] = self._by_previous[ids[:-1], ids[1:]]
        if lengths is not None and len(lengths) > 1:  # A sentence's first token has no previous.
            firsts = np.cumsum(lengths)
            firsts = firsts[firsts < len(ids)]
            external[firsts] = self._plain[ids[firsts]]
        return external
