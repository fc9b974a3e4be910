"""Word vectors in a user's memory: a mapping, or an object like gensim's `KeyedVectors`."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.types import FloatArray

_REAL_KINDS = "biuf"
_EXAMPLE = '{"owl": [0.2, -1.3], "hunt": [0.9, 0.4]}'


@runtime_checkable
class KeyedVectors(Protocol):
    """What is read of gensim's class of this name."""

    index_to_key: Sequence[str]

    def __getitem__(self, word: str, /) -> ArrayLike:
        """A word's vector."""


VectorMapping: TypeAlias = Mapping[str, ArrayLike] | KeyedVectors


def words_and_vectors(mapping: VectorMapping) -> tuple[list[str], FloatArray]:
    """The words and their float32 vectors (words, dimension), as `read_vectors` gives a file's."""
    words = list(mapping if isinstance(mapping, Mapping) else mapping.index_to_key)
    if not words:
        raise ValueError(f"word_vectors has no words: give some, as in {_EXAMPLE}, or None")
    dimension = len(_vector_of(words[0], mapping))
    vectors = np.empty((len(words), dimension), np.float32)
    with np.errstate(over="ignore"):  # What float32 cannot hold is refused below.
        for row, word in enumerate(words):
            vector = _vector_of(word, mapping)
            if len(vector) != dimension:
                raise ValueError(
                    f"word vectors must have one length, but that of {words[0]!r:.40} is "
                    f"{dimension} and that of {word!r:.40} is {len(vector)}"
                )
            vectors[row] = vector
    is_finite = np.isfinite(vectors).all(axis=1)
    if not is_finite.all():
        raise ValueError(f"the word vector of {words[is_finite.argmin()]!r:.40} is not finite")
    return words, vectors


def _vector_of(word: object, mapping: VectorMapping) -> FloatArray:
    if not isinstance(word, str):
        raise ValueError(f"the keys of word_vectors must be words as strings, not {word!r:.40}")
    given = mapping[word]
    try:
        vector = np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:  # Ragged, or a tensor that numpy lacks.
        raise ValueError(f"the word vector of {word!r:.40} is no array: {error}") from error
    if vector.ndim != 1 or not vector.size or vector.dtype.kind not in _REAL_KINDS:
        found = f"an array of shape {vector.shape}" if vector.ndim > 1 else f"{given!r:.40}"
        raise ValueError(
            f"word_vectors maps each word to a row of numbers, as in {_EXAMPLE}, "
            f"not {word!r:.40} to {found}"
        )
    return vector
