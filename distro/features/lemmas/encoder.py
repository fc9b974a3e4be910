"""The encoder whose positions are a word's candidate lemmas."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray, IntArray, Keys, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import Bundles, Features, Gradient, Scatter, one_bundle_each
from distrolearn.core.targets import OFF, Target
from distrolearn.features.hashing import GrowingTable, KeyTable
from distrolearn.features.lemmas import templates
from distrolearn.features.lemmas.atoms import with_mistaken_tags
from distrolearn.features.lemmas.candidates import Candidates

_COUNTED = templates.columns_of(list(templates.COUNTED.values()))
_OF_WORDS = templates.columns_of(templates.OF_WORDS)
_OF_CANDIDATES = templates.columns_of(templates.OF_CANDIDATES)
_ENTRY = templates.columns_of(["form shape coarse lemma"])

_COUNT_STEPS = (1, 2, 3, 5, 9, 25, 85)  # Counts between two of these are not told apart.
_FEWEST_USES = 2  # A feature that one candidate alone has is not worth its room.
_PIECES_TO_COUNT = 16  # A table makes room for all the keys that it is given at once.


@dataclass(frozen=True, eq=False)
class LemmaEncoder(Encoder):
    """Makes of `Candidates` the matrices "word" and "candidate", and the column "edit".

    Attributes:
        counted: The keys of the `COUNTED` templates at the true lemmas of training.
        steps: (counted,): how many of the steps of counts each has reached.
    """

    counted: KeyTable = field(default_factory=KeyTable)
    steps: IntArray = field(default_factory=lambda: np.empty(0, np.uint8))
    of_words: KeyTable = field(default_factory=KeyTable)
    of_candidates: KeyTable = field(default_factory=KeyTable)

    @property
    def widths(self) -> dict[str, int]:
        return {"word": len(self.of_words), "candidate": len(self.of_candidates)}

    def learn(self, X: Candidates, gold: LabelIds, *, extend: bool = False) -> tuple[Self, Batch]:
        """The batch has its target, and leaves out the words that have no true candidate."""
        if extend:
            raise ValueError("the features of lemmas cannot be extended: fit again")
        are_right = gold != OFF
        keys = X.keys(_COUNTED)
        _, entries = np.unique(X.keys(_ENTRY)[are_right], return_index=True)
        distinct, counts = np.unique(keys[are_right][entries], return_counts=True)
        counted = KeyTable(distinct, exact=True)

        # The model is for words that the lexicon lacks, so no word may count its own entry.
        own_keys = np.zeros((len(X.word_atoms), len(_COUNTED)), np.uint64)
        own_keys[X.owners[are_right]] = keys[are_right]
        X = X._replace(word_atoms=with_mistaken_tags(X.word_atoms))
        keys = X.keys(_COUNTED)
        of_others = _look_up(counted, counts, keys) - (keys == own_keys[X.owners])
        _set_counts(X, _steps_of(of_others))

        word_keys = _word_keys(X)
        candidate_keys = X.keys(_OF_CANDIDATES)
        tables = _common(word_keys), _common(candidate_keys)
        learned = type(self)(counted, _steps_of(counts), *tables)
        batch = learned._batch(X, word_keys, candidate_keys)  # noqa: SLF001
        batch.target = Target(gold[None])
        return learned, batch.take(X.owners[are_right])

    def encode(self, X: Candidates) -> Batch:
        if not isinstance(X, Candidates):
            raise ValueError("this Model takes its words from a Lemmatizer: call that")
        _set_counts(X, _look_up(self.counted, self.steps, X.keys(_COUNTED)))
        return self._batch(X, _word_keys(X), X.keys(_OF_CANDIDATES))

    def keeping(self, name: str, kept: BoolArray) -> Self:
        if name == "word":
            return replace(self, of_words=self.of_words.keeping(kept))
        return replace(self, of_candidates=self.of_candidates.keeping(kept))

    def __post_load__(self) -> None:
        if self.steps.shape != (len(self.counted),):
            raise ValueError("its counts do not fit their keys")

    def _batch(self, X: Candidates, word_keys: Keys, candidate_keys: Keys) -> Batch:
        features = {
            "word": _Shared(_numbered(self.of_words, word_keys), X.owners),
            "candidate": _numbered(self.of_candidates, candidate_keys),
        }
        return Batch(np.bincount(X.owners), features, {"edit": X.atom("edit").astype(np.int32)})


def _word_keys(X: Candidates) -> Keys:
    words = np.arange(len(X.word_atoms))
    return templates.join(_OF_WORDS, X.word_atoms, words, np.empty((len(words), 0), np.uint64))


def _look_up(table: KeyTable, values: IntArray, keys: Keys) -> IntArray:
    """The value of each key, or 0."""
    numbers = table.find(keys.ravel()).reshape(keys.shape)
    return values.take(numbers) * (numbers >= 0)


def _steps_of(counts: IntArray) -> IntArray:
    return np.searchsorted(_COUNT_STEPS, counts, "right").astype(np.uint8)


def _set_counts(X: Candidates, steps: IntArray) -> None:
    X.atoms[:, len(templates.LEMMA_ATOMS) :] = steps


def _common(keys: Keys) -> KeyTable:
    table = GrowingTable(KeyTable())
    pieces = np.array_split(keys.ravel(), _PIECES_TO_COUNT)
    uses = np.bincount(np.concatenate([table.add(piece) for piece in pieces]))
    return table.table(uses >= _FEWEST_USES)


def _numbered(table: KeyTable, keys: Keys) -> Features:
    starts = np.arange(len(keys) + 1) * keys.shape[1]
    return one_bundle_each(Bundles(starts, table.find(keys.ravel())), len(table))


@dataclass(slots=True)
class _Shared(Features):
    """A matrix whose rows repeat: each candidate has the features of its word.

    Attributes:
        matrix: A row for each word.
        owners: (candidates,): the row of each. They rise by steps of 0 or 1.
    """

    matrix: Features
    owners: IntArray

    def take(self, positions: IntArray | slice) -> "_Shared":
        owners = self.owners[positions]
        is_first = np.diff(owners, prepend=-1) != 0
        return _Shared(self.matrix.take(owners[is_first]), is_first.cumsum() - 1)

    def gather(
        self, weights: FloatArray, dropout: float = 0, seed: int = 0
    ) -> tuple[FloatArray, Scatter]:
        by_word, scatter_by_word = self.matrix.gather(weights, dropout, seed)

        def scatter(gradient: FloatArray) -> Gradient:
            firsts = np.flatnonzero(np.diff(self.owners, prepend=-1))
            return scatter_by_word(np.add.reduceat(gradient, firsts))

        return by_word.take(self.owners, 0), scatter
