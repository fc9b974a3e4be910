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

VOTES = {
    "elsewhere": (0, TYPE),
    "elsewhere_also": (0, SECOND_TYPE),
    "in_this_case": (SAME_CAPITAL, TYPE),
    "label_in_this_case": (SAME_CAPITAL, LABEL),
    "nearest": (SAME_CAPITAL, NEAREST_TYPE),
    "in_longer_span": (IN_A_LONGER_SPAN, TYPE),
    "as_whole_span": (A_SPAN_BY_ITSELF, TYPE),
    "after_same_word": (SAME_BEFORE, LABEL),
    "before_same_word": (SAME_AFTER, LABEL),
}
"""What must be true of a mention for it to take part in each vote, and what the vote gives."""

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
        for vote, (_, result) in enumerate(VOTES.values()):
            if result == LABEL:
                possible[:, vote * 2 * SUPPORTS : (vote + 1) * 2 * SUPPORTS] = True
        possible[1:, FIRST_SPELLING_SLOT:FIRST_TOPIC_SLOT] = False
        return possible


def feature_name(label: Label, slot: int) -> str:
    """Such as `in_longer_span=PER (once) & capital`."""
    _, kind = _flag_and_type(label)
    if slot >= FIRST_TOPIC_SLOT:
        has_capital, share = divmod(slot - FIRST_TOPIC_SLOT, SHARES)
        name = f"spans_nearby={kind} ({share / SHARES:.0%} to {(share + 1) / SHARES:.0%})"
    elif slot >= FIRST_SPELLING_SLOT:
        is_initial, own, found = np.unravel_index(slot - FIRST_SPELLING_SLOT, (2, CASES, SPELLINGS))
        cases = "+".join(name for case, name in enumerate(_CASE_NAMES) if found >> case & 1)
        return f"spelled_elsewhere={cases} & {_CASE_NAMES[own]}" + " & first" * int(is_initial)
    else:
        vote, has_capital, support = map(int, np.unravel_index(slot, (len(VOTES), 2, SUPPORTS)))
        template, (_, result) = list(VOTES.items())[vote]
        name = f"{template}={label if result == LABEL else kind} ({_SUPPORT_NAMES[support]})"
    return name + " & capital" * has_capital


def _flag_and_type(name: Label) -> tuple[int, str]:
    prefix, dash, kind = str(name).partition("-")
    if prefix in _FLAG_OF_A_PREFIX:
        return _FLAG_OF_A_PREFIX[prefix], kind if dash else "span"
    return 0, str(name)
