"""Which sentences form a document, as users say it: by an id for each sentence."""

from collections.abc import Hashable, Iterable, Mapping, Set
from typing import TypeAlias

import numpy as np

from distrolearn.base.types import IntArray

DocumentIds: TypeAlias = Iterable[Hashable]


def number_documents(ids: DocumentIds, sentences: int) -> IntArray:
    """(sentences,) int64: the ids as numbers from 0, in the order in which they first come."""
    if isinstance(ids, str | bytes | Mapping | Set) or not isinstance(ids, Iterable):
        raise ValueError(f"documents must be a list of an id for each sentence, not {ids!r:.60}")
    if hasattr(ids, "columns"):  # A table would give the names of its columns.
        raise ValueError(
            "documents must hold an id for each sentence: give one column of this table"
        )
    listed = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
    if len(listed) != sentences:
        raise ValueError(
            f"X has {sentences} sentences, but documents has {len(listed)} ids: give one for each"
        )
    try:
        numbers = {name: number for number, name in enumerate(dict.fromkeys(listed))}
    except TypeError:
        raise ValueError(
            f"documents must hold ids such as numbers or strings, not {listed!r:.60}"
        ) from None
    missing = list(filter(_is_missing, numbers))
    if missing:
        raise ValueError(
            f"documents holds {missing[0]}, which is no id: give every sentence its document's"
        )
    return np.fromiter(map(numbers.__getitem__, listed), np.int64, sentences)


def _is_missing(name: object) -> bool:
    """Whether it is None, or like NaN and pandas' NA does not equal itself."""
    try:
        return name is None or bool(name != name)
    except TypeError:  # NA is neither true nor false.
        return True
