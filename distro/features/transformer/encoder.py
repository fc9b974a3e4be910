"""A frozen transformer as the `Encoder` of a part."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from copy import copy
from typing import Self

from distrolearn.base.types import FloatArray, IntArray, LabelIds, PathLike, Sentences
from distrolearn.base.validation import plain
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.features.packing import Packed, pack
from distrolearn.features.sharing import shared, sharing
from distrolearn.features.transformer.pinned import PinnedTransformer
from distrolearn.features.transformer.store import StateStore, keys_of
from distrolearn.features.vector_rows import VectorRows, standardiser_of
from distrolearn.features.vectors import Standardiser


class TransformerStates(Encoder):
    """Each word's state in a frozen transformer, as in `Emission(features=..., rate=8)`.

    That is the mean over the word's pieces and over the middle third of the layers, standardised
    to a length of about 1. A model file names the transformer and holds none of its weights. It
    needs the "transformer" extra.

    Args:
        name: A model on the Hugging Face Hub, as `NAME` or `NAME@REVISION`, or a folder.

    Attributes:
        transformer_: The name and revision that training found, which `str` shows.
    """

    transformer_: PinnedTransformer | None = None
    standardiser_: Standardiser | None = None

    def __init__(self, name: PathLike) -> None:
        name = plain(name)
        if not isinstance(name, str | os.PathLike) or not name:
            raise ValueError(
                'transformer must be a name such as "FacebookAI/xlm-roberta-base", or a folder, '
                f"not {name!r:.60}"
            )
        self.name = os.fspath(name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @staticmethod
    def shared() -> AbstractContextManager[None]:
        """A `with` block in which a transformer reads each sentence once, for any number of models.

        States are kept until it ends, beyond 128 MB in a temporary file.
        """
        return sharing()

    @property
    def widths(self) -> dict[str, int]:
        return {"states": 0 if self.standardiser_ is None else len(self.standardiser_.mean)}

    def learn(
        self, X: Sentences | Packed, gold: LabelIds, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        if extend and self.transformer_ is not None:
            return self, self.encode(X)
        text = _checked(pack(X))
        if not text.size:
            raise ValueError("there is nothing to train on: X has no tokens")
        learned = copy(self)
        learned.transformer_ = shared(PinnedTransformer.find, self.name)
        table, rows = _states(learned.transformer_, text)
        learned.standardiser_ = standardiser_of(table, rows)
        states = VectorRows(table, rows, learned.standardiser_)
        return learned, Batch(text.lengths, {"states": states})

    def encode(self, X: Sentences | Packed) -> Batch:
        if self.transformer_ is None or self.standardiser_ is None:
            raise ValueError(f"{self!r} has learned nothing: call learn first")
        text = _checked(pack(X))
        table, rows = _states(self.transformer_, text)
        return Batch(text.lengths, {"states": VectorRows(table, rows, self.standardiser_)})

    def __post_load__(self) -> None:
        is_untrained = self.transformer_ is None and self.standardiser_ is None
        is_pinned = isinstance(self.transformer_, PinnedTransformer)
        if not is_untrained and not (is_pinned and isinstance(self.standardiser_, Standardiser)):
            raise ValueError("its record of the transformer is malformed")


def compute_states(
    transformer: PinnedTransformer, texts: Sequence[Packed], advance: Callable[[float], None]
) -> bool:
    """Run the transformer now for the models of this `sharing` block, if it has not yet.

    Args:
        advance: Is told what share of the work is done.
    """
    sentences = [key for text in texts for key in keys_of(_checked(text))]
    return shared(StateStore, transformer).add(sentences, advance)


def _checked(text: Packed) -> Packed:
    if text.size and not text.columns:
        raise ValueError(
            f"a transformer reads words, but each token here is {text.kind}: give it as "
            "(word, features)"
        )
    return text


def _states(transformer: PinnedTransformer, text: Packed) -> tuple[FloatArray, IntArray]:
    """A table of states, and each word's row in it."""
    store = shared(StateStore, transformer)
    rows = store.rows(text)
    return store.table, rows
