"""Input of the kind that a trained model takes, made from the bundled sample."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path
from distrolearn.features.packing import PLAIN_WORD
from distrolearn.files.model.words import token_kind
from distrolearn.model import Model

UNKNOWN_WORDS = ["Zqx-9", "ǆőξqz", "鿐鿑"]

_SHORT_WORD = 3


@cache
def sample() -> tuple[list[list[str]], list[list[str]]]:
    """The words of the bundled sentences, and their tags."""
    return read_tagged(sample_path())


def sentences_for(model: Model, sentences: Sequence[Sequence[str]]) -> list[list[Any]]:
    """Sentences of words, with each word as the kind of token that the model was trained on."""
    kind = token_kind(model) or PLAIN_WORD
    given = {name: model.labels_[name].names[0] for part in model.parts for name in part.given}
    vector = np.ones(kind.vector_size, np.float32)

    def token(word: str) -> Any:
        items: list[Any] = [word] * kind.strings or [own_features(word) | given]
        if kind.adds_features:
            items.append(own_features(word))
        if kind.vector_size:
            items.append(vector)
        return tuple(items) if len(items) > 1 else items[0]

    return [list(map(token, words)) for words in sentences]


def own_features(word: str) -> dict[str, Any]:
    """A value of each plain type."""
    return {"bias": 1.0, "word": word, "is_title": word.istitle(), "length": len(word)}


def matrices(width: int) -> list[Any]:
    """Two rows in each type of matrix that kernels tell apart."""
    from scipy.sparse import csr_array  # It is slow to import, and seldom needed.

    found = []
    for dtype in (np.float32, np.float64):
        dense: FloatArray = np.eye(2, width, dtype=dtype)
        wide = csr_array(dense)
        wide.indices = wide.indices.astype(np.int64)
        wide.indptr = wide.indptr.astype(np.int64)
        found += [dense, np.asfortranarray(dense), csr_array(dense), wide]
    return found


def as_conllu(sentences: Sequence[Sequence[str]]) -> str:
    """Each word hangs from the one before it. Its tag and its relation go by its length."""
    lines = []
    for words in sentences:
        for head, word in enumerate(words):
            kind = "long" if len(word) > _SHORT_WORD else "short"
            lines.append(f"{head + 1}\t{word}\t_\t{kind}\t_\t_\t{head}\t{kind}\t_\t_\n")
        lines.append("\n")
    return "".join(lines)


def as_text(sentences: Sequence[Sequence[str]]) -> str:
    """One paragraph, with a line for each sentence."""
    return "".join(" ".join(words) + "\n" for words in sentences)


def as_columns(sentences: Sequence[Sequence[str]], columns: int) -> str:
    """A line for each word, which holds it in so many columns."""
    blocks = []
    for words in sentences:
        blocks.append("".join(" ".join([word] * columns) + "\n" for word in words) + "\n")
    return "".join(blocks)
