"""A word's UPOS, XPOS and FEATS, to and from one tag such as `NOUN|Number=Plur|xpos=NNS`."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from distrolearn.datasets.column_specs import ALL_TAGS, join_values, split_joined
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.parser.tagged_tokens import columns_named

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
    columns = _columns(label)
    return join_values([getattr(tags, name) for name in columns], columns)


@lru_cache(_TAGS_REMEMBERED)
def split(tag: str, label: str | int | None = None) -> WordTags:
    """Undo `join`."""
    columns = _columns(label)
    values = split_joined(tag, *columns) if len(columns) > 1 else [tag]
    return WordTags(**dict(zip(columns, values, strict=True)))


def filled_columns(tags: Iterable[WordTags]) -> tuple[str, ...]:
    """The columns in which some of these have a value."""
    by_column = zip(WordTags._fields, zip(*set(tags), strict=True), strict=False)
    return tuple(name for name, values in by_column if set(values) != {UNSPECIFIED})


def as_columns(tags: Sequence[WordTags]) -> dict[str, list[str]]:
    """A list for each column."""
    return {name: [own[place] for own in tags] for place, name in enumerate(WordTags._fields)}


def _columns(label: str | int | None) -> Sequence[str]:
    return ALL_TAGS if label is None else columns_named(label)
