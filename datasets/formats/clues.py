"""What the readers go by when they tell a file's format from a sample of its lines."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

# Shares of a sample. No rule asks for all of it: a file with a few broken rows should be told for
# what it is, so that the error names the row and not the format.
HALF = 0.5
MOST = 0.75
NEARLY_ALL = 0.9

TITLE_ROWS = 10  # How far down a header is looked for.
ENOUGH_TO_REPEAT = 20  # In this many rows, a column of labels surely holds some twice.

WORD_ID = re.compile(r"\d+([-.]\d+)?")  # 3, the range 3-4, or the empty node 3.1
# A comment as in CoNLL-U, or as in OntoNotes.
METADATA = re.compile(r"# *[\w.:-]+( \w+)? = |# (newdoc|newpar)\b|#(begin|end) document\b")

_TAG = re.compile(
    r"""
    [BIESLU]-.+                      # B-PER
    | [A-Z][A-Z\d$_+:-]*([|=].+)?    # NOUN, PRP$, NOUN|Case=Ine
    | [\W_]+                         # punctuation, which is often its own tag
    | -[A-Z]+-                       # -LRB-
    """,
    re.VERBOSE,
)


class Line(NamedTuple):
    """A line of a sample, with its number in the file."""

    number: int
    text: str


def share(conditions: Iterable[object]) -> float:
    """The fraction of the conditions that hold. As with `all`, it is 1 if there are none."""
    holds = list(map(bool, conditions))
    return sum(holds) / len(holds) if holds else 1.0


def bare(name: str) -> str:
    """A header's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def is_spelled_as_a_tag(value: str) -> bool:
    """Whether a value is spelled as tags usually are."""
    return bool(_TAG.fullmatch(value))


def looks_like_tags(values: Iterable[str] | Mapping[str, int]) -> bool:
    """Whether nearly all values are spelled as tags usually are, and half hold a capital."""
    counts = Counter(values)
    tags = list(filter(is_spelled_as_a_tag, counts))
    spelled_as_tags = sum(counts[tag] for tag in tags)
    with_capitals = sum(counts[tag] for tag in tags if any(map(str.isupper, tag)))
    return spelled_as_tags >= NEARLY_ALL * counts.total() and with_capitals >= HALF * counts.total()
