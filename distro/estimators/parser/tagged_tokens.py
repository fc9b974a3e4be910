"""Tokens that bring their own tags: (word, tag), or (word, upos, xpos, feats)."""

from functools import reduce

import numpy as np

from distrolearn.datasets.column_specs import CONLLU_COLUMNS
from distrolearn.estimators.parser import defaults
from distrolearn.features.packing import Packed, TokenKind
from distrolearn.features.tags import Tags

TAG_COLUMNS = ("upos", "xpos", "feats")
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
    if not names or not set(names) <= set(TAG_COLUMNS):
        raise ValueError(f"label must name some of upos, xpos and feats here, not {label!r:.60}")
    return names


def words_and_tags(text: Packed, label: str | int | None) -> tuple[Packed, Tags | None]:
    """The bare words, and any tags that they came with. `label` picks among several columns."""
    if len(text.columns) == 1:
        return text, None
    words, *columns = text.columns
    if len(columns) > 1:
        columns = [columns[TAG_COLUMNS.index(name)] for name in columns_named(label)]
    tags = reduce(_joined, (Tags.from_column(column, None) for column in columns))
    return Packed(text.lengths, text.size, [words]), tags


def completed(given: Tags, guessed: Tags) -> Tags:
    """The given tags, with a guess for each word that has none."""
    both = Tags.joined([given, guessed])
    own_ids, guessed_ids = np.split(both.ids, 2)
    is_untagged = own_ids == both.names.index(UNTAGGED)
    return Tags(both.names, np.where(is_untagged, guessed_ids, own_ids))


def _joined(first: Tags, second: Tags) -> Tags:
    """As the reader of files joins two columns: a second part of "_" is left out."""
    width = len(second.names)
    pairs, ids = np.unique(first.ids.astype(np.int64) * width + second.ids, return_inverse=True)
    names = []
    for pair in pairs.tolist():
        start, end = first.names[pair // width], second.names[pair % width]
        names.append(start if end == UNTAGGED else f"{start}|{end}")
    return Tags(names, ids)
