"""Tagging words with any tagger, around the tags that they already have."""

from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from distrolearn.base.arrays import offsets_of, split_by_lengths
from distrolearn.base.types import BoolArray, IntArray
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.estimators.pipeline import joined_tags, outputs
from distrolearn.estimators.pipeline.build import Predicts
from distrolearn.estimators.pipeline.joined_tags import NO_TAGS, WordTags
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.lattice import Lattice, best_tags
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.packing import Packed, pack_strings
from distrolearn.features.tags import NO_TAG, Tags

_TAGSETS_REMEMBERED = 8
# What agreeing in each column is worth: UPOS more than the others together.
_WORTH = (4, 2, 1)
_FEATS = WordTags._fields.index("feats")


def label_of(tagger: object) -> str | int | None:
    """The columns that a `Tagger` has been told to fill, if any."""
    return tagger.label if isinstance(tagger, Tagger) else None


def columns_of(tagger: Predicts) -> tuple[str, ...]:
    """The columns that it fills."""
    if type(tagger) is Tagger:
        return _inventory(tagger.tagset_, tagger.label).columns
    return WordTags._fields


def tag(tagger: Predicts, forms: list[str], lengths: IntArray) -> list[WordTags]:
    """(words,): the tags of sentences of these lengths."""
    if type(tagger) is Tagger:
        ids = best_tags(tagger.model_, tagger.tagset_, _packed(forms, lengths))
        return _inventory(tagger.tagset_, tagger.label).spell(ids)
    found = tagger.predict(split_by_lengths(list(forms), lengths))
    label = label_of(tagger)
    return [joined_tags.split(name, label) for name in outputs.strings("tagger", found, lengths)]


def tag_around(
    tagger: Predicts, forms: list[str], lengths: IntArray, given: list[WordTags]
) -> list[WordTags]:
    """(words,): the `given` tags, and where those are unspecified, predictions that suit them."""
    if set(given) == {NO_TAGS}:
        return tag(tagger, forms, lengths)
    settled = _has_settled_features(given, lengths)
    constraints = list(zip(given, settled, strict=True))
    if type(tagger) is Tagger:
        predicted = _tag_within(tagger, _packed(forms, lengths), constraints)
    else:
        predicted = tag(tagger, forms, lengths)
    return list(map(_completed, given, settled, predicted))


class _Inventory:
    """A built-in tagger's tags, by column."""

    def __init__(self, tagset: Tagset, label: str | int | None) -> None:
        self._tags = [joined_tags.split(str(name), label) for name in tagset.named(tagset.names)]
        self._cells = np.array(self._tags)
        self.columns = joined_tags.filled_columns(self._tags)

    def spell(self, ids: IntArray) -> list[WordTags]:
        tags = self._tags
        return [tags[index] for index in ids.tolist()]

    def nearest(self, given: WordTags, has_settled_features: bool) -> BoolArray:
        """(tags,): those that agree with all that is given, or else with the most of it."""
        is_given = np.array(given) != UNSPECIFIED
        is_given[_FEATS] |= has_settled_features
        agreement = (self._cells == np.array(given)) @ (is_given * _WORTH)
        is_nearest: BoolArray = agreement == agreement.max()
        return is_nearest


_inventory = lru_cache(_TAGSETS_REMEMBERED)(_Inventory)


def _packed(forms: list[str], lengths: IntArray) -> Packed:
    return Packed(lengths, len(forms), [pack_strings(forms)])


def _tag_within(
    tagger: Tagger, text: Packed, constraints: list[tuple[WordTags, bool]]
) -> list[WordTags]:
    """The best path among the tags that are nearest to what each word is given."""
    inventory = _inventory(tagger.tagset_, tagger.label)
    numbers = {constraint: number for number, constraint in enumerate(set(constraints))}
    # The last column stands for any tag at all.
    rows = np.array([np.append(inventory.nearest(*constraint), False) for constraint in numbers])
    choices = rows[[numbers[constraint] for constraint in constraints]]
    allowed = Tags(tagger.classes_, np.full(text.size, NO_TAG), choices)
    return inventory.spell(Lattice(tagger.model_, tagger.tagset_, text, allowed).best_tags())


def _has_settled_features(given: list[WordTags], lengths: IntArray) -> list[bool]:
    """(words,): whether "_" in FEATS means "none", as in a fully tagged sentence that has some."""
    by_sentence = []
    for start, stop in pairwise(offsets_of(lengths).tolist()):
        sentence = given[start:stop]
        is_tagged = all(own.upos != UNSPECIFIED for own in sentence)
        has_features = any(own.feats != UNSPECIFIED for own in sentence)
        by_sentence.append([is_tagged and has_features] * len(sentence))
    return list(chain.from_iterable(by_sentence))


def _completed(given: WordTags, has_settled_features: bool, predicted: WordTags) -> WordTags:
    if given.upos != UNSPECIFIED and predicted.upos not in (given.upos, UNSPECIFIED):
        return given  # What suits another part of speech would contradict it.
    keeps_features = has_settled_features or given.feats != UNSPECIFIED
    return WordTags(
        predicted.upos if given.upos == UNSPECIFIED else given.upos,
        predicted.xpos if given.xpos == UNSPECIFIED else given.xpos,
        given.feats if keeps_features else predicted.feats,
    )
