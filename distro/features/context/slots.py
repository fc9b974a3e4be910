"""The features of context. Saved models hold their numbers, so none may change.

A feature is a label and a *slot*, which is a template with one of its variants. A feature about a
type, such as PER, stands under the first label of that type, and one about spelling under label 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, IntArray, Label

UNCASED, LOWER, CAPITALISED, CAPITALS = range(4)
CASES = 4
_CASE_NAMES = ("uncased", "lower", "Capitalised", "CAPITALS")

# What may be true of another mention of a word.
SAME_CAPITAL = 1  # Both begin with a capital, or neither does.
SAME_BEFORE = 2  # The same word comes before both.
SAME_AFTER = 4
IN_A_LONGER_SPAN = 8
A_SPAN_BY_ITSELF = 16

TYPE, LABEL, NEAREST_TYPE, SECOND_TYPE = range(4)
"""What a vote gives: the commonest type or label, the nearest type, or the second commonest."""


class Vote(NamedTuple):
    """A template by which the other mentions of a word say what it is.

    Attributes:
        needed: The flags that a mention must have to take part.
        result: What it gives.
        is_graded: Whether the winner comes with its support.
    """

    name: str
    needed: int
    result: int
    is_graded: bool = False


VOTES = (
    Vote("elsewhere", 0, TYPE),
    Vote("elsewhere_also", 0, SECOND_TYPE),
    Vote("in_this_case", SAME_CAPITAL, TYPE),
    Vote("in_this_case", SAME_CAPITAL, TYPE, is_graded=True),
    Vote("label_in_this_case", SAME_CAPITAL, LABEL),
    Vote("nearest", SAME_CAPITAL, NEAREST_TYPE),
    Vote("in_longer_span", IN_A_LONGER_SPAN, TYPE),
    Vote("as_whole_span", A_SPAN_BY_ITSELF, TYPE),
    Vote("after_same_word", SAME_BEFORE, LABEL),
    Vote("before_same_word", SAME_AFTER, LABEL),
)

ONE, FEW, MANY, DISPUTED = range(4)
"""The support for a vote's winner: so many mentions that all agree, or else some dissent."""
SUPPORTS = 4
_SUPPORT_NAMES = ("once", "a few times", "often", "disputed")

SPELLINGS = 1 << CASES  # The sets of cases in which a word may be found.
TOPICS = 4  # So many of the commonest types in the sentences nearby are features,
SHARES = 5  # each with its share in so many steps.

# The slots of votes and topics come twice: for a word with no capital, and for one with.
FIRST_SPELLING_SLOT = len(VOTES) * 2 * SUPPORTS
FIRST_TOPIC_SLOT = FIRST_SPELLING_SLOT + 2 * CASES * SPELLINGS
SLOTS = FIRST_TOPIC_SLOT + 2 * SHARES

SPELLING_TEMPLATE = len(VOTES)
FIRST_TOPIC_TEMPLATE = SPELLING_TEMPLATE + 1
TEMPLATES = FIRST_TOPIC_TEMPLATE + TOPICS

_OUTSIDE = "O"
_FLAG_OF_A_PREFIX = dict.fromkeys("BIELM", IN_A_LONGER_SPAN) | dict.fromkeys("SU", A_SPAN_BY_ITSELF)


class Labels(NamedTuple):
    """What each label is. One that marks no span is a type by itself.

    Attributes:
        types: (labels,): the first label of the same type.
        flags: (labels,): IN_A_LONGER_SPAN, A_SPAN_BY_ITSELF or 0.
        is_outside: (labels,)
    """

    types: IntArray
    flags: IntArray
    is_outside: BoolArray

    @classmethod
    def of(cls, names: Sequence[Label]) -> "Labels":
        """From their names, such as B-PER."""
        split = list(map(_flag_and_type, names))
        firsts: dict[str, int] = {}
        types = [firsts.setdefault(kind, label) for label, (_, kind) in enumerate(split)]
        flags = [flag for flag, _ in split]
        is_outside = [name == _OUTSIDE for name in names]
        return cls(
            np.array(types, np.int64), np.array(flags, np.int64), np.array(is_outside, np.bool_)
        )

    def possible(self) -> BoolArray:
        """(labels, SLOTS): the features that can occur."""
        possible = np.zeros((len(self.types), SLOTS), np.bool_)
        possible[self.types] = True
        for index, vote in enumerate(VOTES):
            of_vote = possible[:, index * 2 * SUPPORTS : (index + 1) * 2 * SUPPORTS]
            of_vote |= vote.result == LABEL
            of_vote &= vote.is_graded | (np.arange(2 * SUPPORTS) % SUPPORTS == 0)
        possible[1:, FIRST_SPELLING_SLOT:FIRST_TOPIC_SLOT] = False
        return possible


def feature_name(label: Label, slot: int) -> str:
    """Such as `in_longer_span=PER & capital`."""
    _, kind = _flag_and_type(label)
    if slot >= FIRST_TOPIC_SLOT:
        has_capital, share = divmod(slot - FIRST_TOPIC_SLOT, SHARES)
        name = f"spans_nearby={kind} ({share / SHARES:.0%} to {(share + 1) / SHARES:.0%})"
    elif slot >= FIRST_SPELLING_SLOT:
        is_initial, own, found = np.unravel_index(slot - FIRST_SPELLING_SLOT, (2, CASES, SPELLINGS))
        cases = "+".join(name for case, name in enumerate(_CASE_NAMES) if found >> case & 1)
        return f"spelled_elsewhere={cases} & {_CASE_NAMES[own]}" + " & first" * int(is_initial)
    else:
        index, has_capital, support = map(int, np.unravel_index(slot, (len(VOTES), 2, SUPPORTS)))
        vote = VOTES[index]
        name = f"{vote.name}={label if vote.result == LABEL else kind}"
        if vote.is_graded:
            name += f" ({_SUPPORT_NAMES[support]})"
    return name + " & capital" * has_capital


def _flag_and_type(name: Label) -> tuple[int, str]:
    prefix, dash, kind = str(name).partition("-")
    if prefix in _FLAG_OF_A_PREFIX:
        return _FLAG_OF_A_PREFIX[prefix], kind if dash else "span"
    return 0, str(name)
