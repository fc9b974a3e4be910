"""UPOS, XPOS and FEATS as one tag, such as `NOUN|Number=Plur|xpos=NNS`.

XPOS comes last since it may hold any character. No feature of UD has a name in lower case.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from distrolearn.datasets.column_specs import split_joined
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.parser.tagged_tokens import columns_named

_BEFORE_XPOS = "|xpos="
_TAGS_REMEMBERED = 1 << 14


class WordTags(NamedTuple):
    """A word's tags as CoNLL-U spells them."""

    upos: str = UNSPECIFIED
    xpos: str = UNSPECIFIED
    feats: str = UNSPECIFIED

    def only(self, columns: Iterable[str]) -> "WordTags":
        """These tags, with the other columns unspecified."""
        return WordTags(**{name: getattr(self, name) for name in columns})


NO_TAGS = WordTags()


def join(tags: WordTags, label: str | int | None = None) -> str:
    """One tag, which holds every column, or those that a `Tagger`'s `label` names."""
    if label is not None:
        first, *others = (getattr(tags, name) for name in columns_named(label))
        return "|".join([first, *(value for value in others if value != UNSPECIFIED)])
    joined = tags.upos
    if tags.feats != UNSPECIFIED:
        joined += f"|{tags.feats}"
    if tags.xpos != UNSPECIFIED:
        joined += f"{_BEFORE_XPOS}{tags.xpos}"
    return joined


@lru_cache(_TAGS_REMEMBERED)
def split(tag: str, label: str | int | None = None) -> WordTags:
    """Undo `join`."""
    if label is not None:
        first, *others = columns_named(label)
        values = split_joined(tag, first, others[0]) if others else [tag]
        return WordTags(**dict(zip([first, *others], values, strict=True)))
    rest, _, xpos = tag.partition(_BEFORE_XPOS)
    upos, _, feats = rest.partition("|")
    return WordTags(upos or UNSPECIFIED, xpos or UNSPECIFIED, feats or UNSPECIFIED)


def filled_columns(tags: Iterable[WordTags]) -> tuple[str, ...]:
    """The columns in which some of these have a value."""
    by_column = zip(WordTags._fields, zip(*set(tags), strict=True), strict=False)
    return tuple(name for name, values in by_column if set(values) != {UNSPECIFIED})


def as_columns(tags: Sequence[WordTags]) -> dict[str, list[str]]:
    """A list for each column."""
    return {name: [own[place] for own in tags] for place, name in enumerate(WordTags._fields)}
