"""Tokens that bring their own tags: (word, tag), or (word, upos, xpos, feats)."""

import numpy as np

from distrolearn.datasets.column_specs import ALL_TAGS, CONLLU_COLUMNS, join_values
from distrolearn.document.rows import TAG_COLUMNS
from distrolearn.estimators.parser import defaults
from distrolearn.features.packing import Packed, TokenKind
from distrolearn.features.tags import Tags

UNTAGGED = "_"

_KINDS = (TokenKind(1), TokenKind(2), TokenKind(1 + len(TAG_COLUMNS)))


def check_kind(text: Packed) -> None:
    """Refuse tokens that are neither words nor tagged words."""
    if text.kind not in _KINDS:
        raise ValueError(
            "a parser reads words, (word, tag) or (word, upos, xpos, feats), but each token here "
            f"is {text.kind}"
        )


def columns_named(label: str | int | None) -> list[str]:
    """Those of `TAG_COLUMNS` that a setting such as "upos+feats" names."""
    selection = CONLLU_COLUMNS.select(str(label or defaults.LABEL))
    names = [CONLLU_COLUMNS.names[column] for column in selection.columns] if selection else []
    is_one_or_two = 1 <= len(names) <= 2 and set(names) <= set(TAG_COLUMNS)
    if not is_one_or_two and tuple(names) != ALL_TAGS:
        raise ValueError(
            "label must name one or two of upos, xpos and feats here, or be "
            f"{'+'.join(ALL_TAGS)!r}, not {label!r:.60}"
        )
    return names


def words_and_tags(text: Packed, label: str | int | None) -> tuple[Packed, Tags | None]:
    """The bare words, and any tags that they came with. `label` picks among several columns."""
    if len(text.columns) == 1:
        return text, None
    words, *columns = text.columns
    if len(columns) == 1:
        tags = Tags.from_column(columns[0], None)
    else:
        by_name = dict(zip(TAG_COLUMNS, columns, strict=True))
        names = columns_named(label)
        tags = _joined([Tags.from_column(by_name[name], None) for name in names], names)
    return Packed(text.lengths, text.size, [words]), tags


def completed(given: Tags, guessed: Tags) -> Tags:
    """The given tags, with a guess for each word that has none."""
    both = Tags.joined([given, guessed])
    own_ids, guessed_ids = np.split(both.ids, 2)
    is_untagged = own_ids == both.names.index(UNTAGGED)
    return Tags(both.names, np.where(is_untagged, guessed_ids, own_ids))


def _joined(columns: list[Tags], column_names: list[str]) -> Tags:
    """One tag for each word, spelt as the reader of files spells a label of these columns."""
    if len(columns) == 1:
        return columns[0]
    keys = np.zeros(len(columns[0].ids), np.int64)
    for column in columns:
        keys = keys * len(column.names) + column.ids
    _, first_words, ids = np.unique(keys, return_index=True, return_inverse=True)
    values = [[column.names[own] for own in column.ids[first_words].tolist()] for column in columns]
    return Tags([join_values(row, column_names) for row in zip(*values, strict=True)], ids)
