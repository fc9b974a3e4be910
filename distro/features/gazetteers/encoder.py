"""The encoder by which a part reads which listed phrases each word is in."""

from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.types import IntArray, LabelIds, Sentences
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.features import NO_BUNDLES, Bundles, one_bundle_each
from distrolearn.features.gazetteers.lists import Matches, PhraseLists
from distrolearn.features.gazetteers.sources import Source, phrases_by_list
from distrolearn.features.gazetteers.trust import as_on_new_text
from distrolearn.features.packing import Packed, pack
from distrolearn.features.tokens.word_names import Named
from distrolearn.storage import model_file

# A match gives each of its tokens two features, and the token on either side of it one.
_PLACES = ("inside", "first", "last", "whole")  # 1 for the first token, plus 2 for the last.
_SPELLINGS = ("respelled", "as listed", "respelled, lower case", "as listed, lower case")
_DETAILS = [*_SPELLINGS, *(f"{spelling}, in a longer match" for spelling in _SPELLINGS)]
_SLOTS = [
    *_PLACES,
    *(f"{place} ({detail})" for detail in _DETAILS for place in _PLACES),
    *(f"before ({spelling})" for spelling in _SPELLINGS),
    *(f"after ({spelling})" for spelling in _SPELLINGS),
]
_DETAILED = len(_PLACES)
_BEFORE = _DETAILED + len(_DETAILS) * len(_PLACES)
_AFTER = _BEFORE + len(_SPELLINGS)

_BITS_OF_A_ROW = 32  # A token and a row are sorted as one int64.


class Gazetteer(Encoder):
    """Which listed phrases each word is in, as in `Emission(features=Gazetteer("places.txt"))`.

    Phrases match however the text is cut into tokens. The lists are read at once, and saved with
    the model.

    Args:
        lists: One file or several, or a dict from each list's name to its phrases. A file has a
            phrase on each line, and may have its type in a second column.
    """

    source_: str  # The digest of the argument, by which an update can tell that it has changed.

    def __init__(self, lists: Source | PhraseLists) -> None:
        if isinstance(lists, PhraseLists):
            self.lists = lists
            self.source_ = ""
        else:
            self.lists = PhraseLists.of(phrases_by_list(lists))
            self.source_ = _digest(lists)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.lists.names)})"

    @property
    def widths(self) -> dict[str, int]:
        return {"sparse": 2 * len(self.lists.names) * len(_SLOTS)}

    def feature_names(self) -> list[str | None]:
        """The name of each feature, such as `list=places: first (as listed)`."""
        return list(map(self._name, range(self.widths["sparse"])))

    def learn(
        self, X: Sentences | Packed, gold: LabelIds, *, extend: bool = False
    ) -> tuple[Self, Batch]:
        text = self._read(X)
        if not text.size:
            raise ValueError("there is nothing to train on: X has no tokens")
        matches = as_on_new_text(self.lists, self.lists.find(text), text, gold)
        return self, self._batch(text, self._features(text, matches))

    def encode(self, X: Sentences | Packed) -> Batch:
        text = self._read(X)
        features = self._features(text, self.lists.find(text)) if text.size else NO_BUNDLES
        return self._batch(text, features)

    def features_at(self, text: Packed, positions: IntArray) -> Iterator[list[Named]]:
        """For each of some tokens, the name, the row and the value of its features."""
        starts, rows, _ = self._features(text, self.lists.find(text))
        for position in positions.tolist():
            own = rows[starts[position] : starts[position + 1]].tolist()
            yield [Named(self._name(row), row) for row in own]

    def _name(self, row: int) -> str:
        index, slot = divmod(row, len(_SLOTS))
        is_of_words, owner = divmod(index, len(self.lists.names))
        kind = "word_of_list" if is_of_words else "list"
        return f"{kind}={self.lists.names[owner]}: {_SLOTS[slot]}"

    def _read(self, X: Sentences | Packed) -> Packed:
        text = pack(X)
        if text.size and not text.columns:
            raise ValueError(f"a gazetteer reads words, but each token here is {text.kind}")
        return text

    def _batch(self, text: Packed, features: Bundles) -> Batch:
        return Batch(text.lengths, {"sparse": one_bundle_each(features, self.widths["sparse"])})

    def _features(self, text: Packed, matches: Matches) -> Bundles:
        """Each token's. It has a feature once, however many matches give it."""
        first_rows = matches.lists.astype(np.int64) * len(_SLOTS)
        spellings = matches.are_as_listed + 2 * matches.are_lower_case
        is_nested = matches.are_nested(text.size)
        details = spellings + len(_SPELLINGS) * is_nested

        # The tokens of each match.
        tokens = matches.tokens()
        match = np.arange(len(first_rows)).repeat(matches.stops - matches.starts)
        places = (tokens == matches.starts[match]) + 2 * (tokens + 1 == matches.stops[match])
        plain = first_rows[match] + places
        detailed = plain + _DETAILED + len(_PLACES) * details[match]

        # The neighbours of the longest, within their sentences.
        is_boundary = np.zeros(text.size + 1, np.bool_)
        is_boundary[offsets_of(text.lengths)] = True
        has_before = ~(is_nested | is_boundary[matches.starts])
        has_after = ~(is_nested | is_boundary[matches.stops])
        before = (first_rows + _BEFORE + spellings)[has_before]
        after = (first_rows + _AFTER + spellings)[has_after]

        owners = [tokens, tokens, matches.starts[has_before] - 1, matches.stops[has_after]]
        rows = [plain, detailed, before, after]
        return _bundles(np.concatenate(owners), np.concatenate(rows), text.size)


def is_made_from(gazetteer: Gazetteer, source: Source | Gazetteer) -> bool:
    """Whether these are the paths or the phrases that it was given. No file is read again."""
    if not isinstance(source, Gazetteer):
        return _digest(source) == gazetteer.source_
    lists = gazetteer.lists
    return source.lists is lists or model_file.digest(source.lists) == model_file.digest(lists)


def _digest(source: Source) -> str:
    """One path counts as a list of one."""
    if isinstance(source, Mapping):
        return model_file.digest(source)
    return model_file.digest(list(source) if isinstance(source, list | tuple) else [source])


def _bundles(tokens: IntArray, rows: IntArray, size: int) -> Bundles:
    """A bundle for each of `size` tokens, from pairs of a token and a row that may repeat."""
    pairs = np.sort(tokens << _BITS_OF_A_ROW | rows)
    is_new = np.ones(len(pairs), np.bool_)
    is_new[1:] = pairs[1:] != pairs[:-1]
    pairs = pairs[is_new]
    starts = offsets_of(np.bincount(pairs >> _BITS_OF_A_ROW, minlength=size))
    return Bundles(starts, pairs.astype(np.int32))  # That keeps the low half.
