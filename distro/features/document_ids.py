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
    if any(isinstance(name, float) and np.isnan(name) for name in numbers):
        raise ValueError("documents holds NaN, which is no id: give every sentence its document's")
    return np.fromiter(map(numbers.__getitem__, listed), np.int64, sentences)
