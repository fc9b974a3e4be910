"""Labels that mark spans: telling their scheme, finding the spans and changing the scheme.

Sentences lie end to end. `ids` (tokens,) index the list `names`, with -1 for a token that is not
labelled, and `lengths` (sentences,) may hold zeros.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from distrolearn.base.types import Array

# Each scheme's prefix for a span's first token, an inner token, its last token and a lone token.
_PREFIXES = {"IOB1": "IIII", "IOB2": "BIIB", "BIOES": "BIES", "BILOU": "BILU"}
_BEGIN, _INSIDE, _END, _SINGLE, _OUTSIDE, _UNLABELLED = range(6)
_ROLES = {"B": _BEGIN, "I": _INSIDE, "E": _END, "L": _END, "S": _SINGLE, "U": _SINGLE}


def _split(name: str) -> tuple[str, str] | None:
    """The prefix and type of a span label. A bare prefix has the type ""."""
    prefix, hyphen, kind = name.partition("-")
    return (prefix, kind) if prefix in _ROLES and bool(hyphen) == bool(kind) else None


def _prefixes(scheme: str) -> str:
    if scheme not in _PREFIXES:
        raise ValueError(f"unknown span scheme {scheme!r}: choose from {', '.join(_PREFIXES)}")
    return _PREFIXES[scheme]


def _look_ups(names: Sequence[str]) -> tuple[Array, Array]:
    """Each label's role and type number (-1 outside), both (L + 1,): the last serves id -1."""
    numbers = {kind: number for number, kind in enumerate(span_types(names))}
    parts = [_split(name) for name in names]
    roles = [_ROLES[part[0]] if part else _OUTSIDE for part in parts]
    types = [numbers[part[1]] if part else -1 for part in parts]
    return np.array([*roles, _UNLABELLED], np.int8), np.array([*types, -1], np.int32)


def _stays_open(roles: Array) -> Array:
    return roles <= _INSIDE


def _carries_on(roles: Array) -> Array:
    result: Array = (roles == _INSIDE) | (roles == _END)
    return result


def span_types(names: Iterable[str]) -> list[str]:
    """The span types in `names`, sorted. Type numbers index this list."""
    return sorted({part[1] for part in map(_split, names) if part})


def choose_scheme(names: Iterable[str], iob1_lead: int = 0) -> str | None:
    """The scheme of a label set, or None. `Spans.iob1_lead` tells IOB1 from IOB2."""
    labels = set(names)
    parts = [part for part in map(_split, labels) if part]
    prefixes = {prefix for prefix, _ in parts}
    types = {kind for _, kind in parts}
    if not parts or len(parts) != len(labels - {"O"}):
        return None
    # Single letters, and names such as L-shape and U-shape, make ordinary tag sets too.
    if "" in types and (len(types) > 1 or not prefixes >= {"B", "I"}):
        return None
    if "B" not in prefixes and (prefixes & {"E", "L"} or not ("O" in labels or "I" in prefixes)):
        return None
    if prefixes <= {"B", "I"}:
        return "IOB1" if iob1_lead > 0 or "B" not in prefixes else "IOB2"
    return next((name for name in ("BIOES", "BILOU") if prefixes <= set(name)), None)


class Spans:
    """The spans of labelled sentences by conlleval's rules, which accept any sequence.

    `starts`, `ends` (one past the last token) and `types` are (spans,), in the order of the text.
    """

    def __init__(self, names: Sequence[str], ids: Array, lengths: Array) -> None:
        ids, lengths = np.asarray(ids), np.asarray(lengths, np.intp)
        if lengths.sum() != len(ids) or lengths.min(initial=0) < 0:
            raise ValueError(f"the sentence lengths do not add up to the {len(ids)} labels")
        if not len(ids):
            ids = ids.astype(np.intp)
        elif ids.min() < -1 or ids.max() >= len(names):
            raise ValueError(f"label ids must lie between -1 and {len(names) - 1}")
        roles, types = (table.take(ids) for table in _look_ups(names))

        # These describe the gaps: gap t lies before token t, and one more follows the last token.
        within = np.ones(len(ids) + 1, bool)
        within[0] = within[np.cumsum(lengths)] = False
        same_type = within.copy()
        same_type[1:-1] &= types[:-1] == types[1:]
        joined = same_type.copy()
        joined[1:-1] &= _stays_open(roles[:-1]) & _carries_on(roles[1:])

        self.starts = np.flatnonzero((types >= 0) & ~joined[:-1])
        self.ends = np.flatnonzero((types >= 0) & ~joined[1:]) + 1
        self.types = types[self.starts]
        self._roles, self._token_types = roles, types
        self._first, self._last = roles[self.starts], roles[self.ends - 1]
        self._before = np.where(within[self.starts], roles[self.starts - 1], _OUTSIDE)
        self._after = np.where(within[self.ends], roles.take(self.ends, mode="clip"), _OUTSIDE)
        self._touches_previous, self._touches_next = same_type[self.starts], same_type[self.ends]

    def iob1_lead(self) -> int:
        """How many more spans open as only IOB1 would have it than as only IOB2 would."""
        first = self._first[~self._touches_previous & (self._before != _UNLABELLED)]
        return int(np.count_nonzero(first == _INSIDE) - np.count_nonzero(first == _BEGIN))

    def select(self, strict: str | None = None) -> tuple[Array, Array, Array]:
        """Starts, ends and types: all, or those that seqeval's strict mode finds in a scheme."""
        starts = self.starts
        if strict is None:
            return starts, self.ends, self.types
        _prefixes(strict)
        if strict == "IOB1":
            # seqeval skips a needless B but keeps the I that follow it, and does not close a
            # lone B that stands before the B of another type.
            starts = starts + ((self._first == _BEGIN) & ~self._touches_previous)
            unclosed = (self._last == _BEGIN) & (self._after == _BEGIN) & ~self._touches_next
            keep = (starts < self.ends) & ~unclosed
        elif strict == "IOB2":
            keep = ~_carries_on(self._first)
        else:
            keep = ~_carries_on(self._first) & ~_stays_open(self._last)
        return starts[keep], self.ends[keep], self.types[keep]

    def spell(self, scheme: str) -> Array:
        """The labels (tokens,) of these spans as ids into `scheme_labels(names, scheme)`."""
        letters = _letters(scheme)
        opens = ~((self._before == _UNLABELLED) & _carries_on(self._first))
        closes = ~((self._after == _UNLABELLED) & _stays_open(self._last))
        roles = np.full(len(self._roles), _INSIDE, np.int8)
        roles[self.ends[closes] - 1] = _END
        firsts = self.starts[opens]
        roles[firsts] = np.where(roles[firsts] == _END, _SINGLE, _BEGIN)
        places = np.array([letters.index(prefix) for prefix in _prefixes(scheme)], np.int8)[roles]
        if scheme == "IOB1":
            may_touch = (self._before == _UNLABELLED) & (self._first == _BEGIN)
            places[self.starts[self._touches_previous | may_touch]] = letters.index("B")
        ids: Array = 1 + self._token_types * len(letters) + places
        ids[self._roles == _OUTSIDE] = 0
        ids[self._roles == _UNLABELLED] = -1
        return ids


def detect_scheme(names: Sequence[str], ids: Array, lengths: Array) -> str | None:
    """One of "IOB1", "IOB2", "BIOES" and "BILOU", or None when the labels are not spans."""
    scheme = choose_scheme(names)
    if scheme == "IOB2":
        return choose_scheme(names, Spans(names, ids, lengths).iob1_lead())
    return scheme


def find_spans(
    names: Sequence[str], ids: Array, lengths: Array, *, strict: str | None = None
) -> tuple[Array, Array, Array]:
    """Starts, ends (exclusive) and indices into `span_types(names)`, each (spans,).

    Positions count from the first token of all. `strict` names a scheme whose ill-formed spans
    are left out, as in seqeval's strict mode.
    """
    return Spans(names, ids, lengths).select(strict)


def _letters(scheme: str) -> list[str]:
    return list(dict.fromkeys("B" + _prefixes(scheme)))


def scheme_labels(names: Sequence[str], scheme: str) -> list[str]:
    """O, then every label of the scheme for each span type in `names`, types sorted."""
    letters = _letters(scheme)
    suffixes = [f"-{kind}" if kind else "" for kind in span_types(names)]
    return ["O", *(letter + suffix for suffix in suffixes for letter in letters)]


def convert(names: Sequence[str], ids: Array, lengths: Array, scheme: str) -> Array:
    """The same spans, well formed, as ids (tokens,) into `scheme_labels(names, scheme)`.

    Id -1 stays, and a span beside it may run on into it. So converting partly labelled sentences
    to their own scheme mends what is certainly ill formed and changes nothing else.
    """
    return Spans(names, ids, lengths).spell(scheme)


class Translation:
    """From the BIOES labels that a model predicts to the labels of the user's scheme.

    `internal` and `external` name the two. `stands_for` (internal, external) says which BIOES
    labels each of the user's may mean. A row holds one True, except that in IOB1 a span's first
    token may be either B or I.
    """

    def __init__(self, names: Sequence[str], scheme: str) -> None:
        self.internal = scheme_labels(names, "BIOES")
        self.external = scheme_labels(names, scheme)
        roles, types = (table[:-1] for table in _look_ups(self.internal))
        letters = _letters(scheme)
        places = np.array([letters.index(prefix) for prefix in _prefixes(scheme)])
        begins = 1 + types.astype(np.intp) * len(letters)
        self._plain = np.concatenate([[0], begins[1:] + places[roles[1:]]])
        self.stands_for = self._plain[:, None] == np.arange(len(self.external))
        self._by_previous: Array | None = None
        if scheme == "IOB1":
            opens = (types >= 0) & ~_carries_on(roles)
            self.stands_for[opens, begins[opens]] = True
            # Whoever labels with I and O alone expects no B back.
            if any(name.partition("-")[0] == "B" for name in names):
                touching = (types[:, None] == types) & opens
                self._by_previous = np.where(touching, begins, self._plain)

    def __call__(self, ids: Array, lengths: Array | None = None) -> Array:
        """External ids (tokens,) for well-formed internal ids. No `lengths` means one sentence."""
        result: Array = self._plain.take(ids)
        if self._by_previous is not None:
            result[1:] = self._by_previous[ids[:-1], ids[1:]]
            if lengths is not None and len(lengths) > 1:
                firsts = np.cumsum(lengths)
                firsts = firsts[firsts < len(ids)]
                result[firsts] = self._plain[ids[firsts]]
        return result


def allowed_moves(names: Sequence[str], scheme: str) -> tuple[Array, Array, Array]:
    """Which of `names` may start (L,), follow [previous, next] (L, L) and end (L,) a sentence."""
    _prefixes(scheme)
    roles, types = (table[:-1] for table in _look_ups(names))
    same_type = types[:, None] == types
    end = np.ones(len(names), bool)
    if scheme == "IOB1":
        start = roles != _BEGIN
        return start, start | same_type, end
    start = ~_carries_on(roles)
    if scheme != "IOB2":
        end = ~_stays_open(roles)
    joined = same_type & _stays_open(roles)[:, None] & _carries_on(roles)
    return start, joined | (end[:, None] & start), end
