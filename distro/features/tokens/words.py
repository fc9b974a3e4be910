"""Sparse features of words in their sentences, computed once for each word type."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of
from distrolearn.base.types import BoolArray, IntArray, Keys
from distrolearn.core.features import NO_BUNDLES, Bundles, SparseFeatures, all_bundles, of_width
from distrolearn.features.hashing import GrowingTable, KeyTable, hash_strings, intern, new_numbers
from distrolearn.features.packing import Packed
from distrolearn.features.tokens.lexicon import BOUNDARY_WORDS, Lexicon
from distrolearn.features.tokens.selection import Selector, all_but_rare_joins, keep_only
from distrolearn.features.tokens.templates import COLUMN, MOST_TERMS, REACH, Template, Term
from distrolearn.features.tokens.windows import SLOTS, Joins, join, plan_joins
from distrolearn.features.traits import (
    TAGS_AND_RARITY,
    Description,
    Entries,
    Templates,
    Trait,
    describe,
    plan_templates,
)

_FOLDS = 10  # Each is described by a lexicon that has not seen it.
_LARGEST_FOLD = 1 << 19  # In tokens. This bounds the memory that the keys of one take.
_COMMON_WORDS = 50_000  # A trained model keeps the summed weights of this many words.

_NO_COLUMNS = np.empty((0, 0), np.uint64)  # Making one would show on one sentence a call.
_PADDING = Term(-2, -2, -2)  # As saved models hold it. -1 would be the trait COLUMN.
# A file's numbers are held to these, which lie well past any use.
_MOST_INPUTS = 10_000
_HIGHEST_N = 99


class Plan(NamedTuple):
    """The templates as `describe` takes them, and the joined ones as `join` does."""

    templates: Templates
    joins: Joins


class CommonWords(NamedTuple):
    """The lexicon's first words, described once: their bundles, and (words, attributes) keys."""

    bundles: Bundles
    attributes: Keys


@dataclass(frozen=True, eq=False)
class WordFeatures:
    """Turns packed sentences into features.

    Attributes:
        traits: (templates, 3): the `Term` of each template that reads one word, in order of offset.
        pairs: (joins, MOST_TERMS, 3): the terms of each other template, padded with -2.
        inputs: The number of columns besides the word.
        table: Numbers the features' keys.
    """

    traits: IntArray
    pairs: IntArray
    inputs: int = 0
    lexicon: Lexicon = field(default_factory=Lexicon)
    table: KeyTable = field(default_factory=KeyTable)

    @classmethod
    def from_templates(cls, templates: Sequence[Template], inputs: int) -> Self:
        """Features that have seen no text yet."""
        bundled = []
        joined = []
        for terms in templates:
            if len(terms) == 1 and terms[0].trait != COLUMN:
                bundled.append(terms[0])
            else:
                joined.append([*terms, *[_PADDING] * (MOST_TERMS - len(terms))])
        bundled.sort(key=lambda term: term.offset)
        traits = np.array(bundled, np.int64).reshape(-1, 3)
        pairs = np.array(joined, np.int64).reshape(-1, MOST_TERMS, 3)
        return cls(traits, pairs, inputs)

    def __post_init__(self) -> None:
        # The kernels trust all of this, and it may come from a file.
        if not (self._has_right_types() and self._has_right_terms()):
            raise ValueError("the feature templates are malformed")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return WordFeatures, (self.traits, self.pairs, self.inputs, self.lexicon, self.table)

    @cached_property
    def bundled_terms(self) -> list[Term]:
        """The rows of `traits`."""
        return [Term(*row) for row in self.traits.tolist()]

    @cached_property
    def joined_templates(self) -> list[Template]:
        """The rows of `pairs`, without their padding."""
        templates = []
        for rows in self.pairs.tolist():
            terms = [Term(*row) for row in rows]
            templates.append(tuple(term for term in terms if term.trait != _PADDING.trait))
        return templates

    @property
    def reads_lexicon(self) -> bool:
        """Whether any template asks which tags a word was seen with."""
        return any(term.trait >= Trait.TAGS for term in self._terms())

    def learn(
        self, text: Packed, tags: IntArray, select: Selector = all_but_rare_joins
    ) -> tuple[Self, SparseFeatures]:
        """These features extended by those of `text`, whose tags are (tokens,), and its own."""
        if np.shape(tags) != (text.size,):
            raise ValueError(
                f"gold must hold {text.size} label ids, not the shape {np.shape(tags)}"
            )
        lexicon, types = self.lexicon.including(text.columns[0], tags)
        table = GrowingTable(self.table)
        features = self._learn_by_folds(text, types, tags, lexicon, table)
        kept = select(features, len(table), len(self.table))
        if kept is not None:
            keep_only(features, kept)
        learned = replace(self, lexicon=lexicon, table=table.table(kept))
        return learned, of_width(features, len(learned.table))

    def encode(self, text: Packed) -> SparseFeatures:
        """The features of new text. A model sums the weights of the common words only once."""
        return self._encode(text, self.common_words)

    def encode_afresh(self, text: Packed) -> SparseFeatures:
        """The same with no sums kept, which would be large for a part with many weights a row."""
        features = self._encode(text, self._boundaries)
        afresh = SparseFeatures(all_bundles(features), features.members, features.singles)
        return of_width(afresh, len(self.table))

    def keeping(self, kept: BoolArray) -> Self:
        """Only the `kept` features."""
        return replace(self, table=self.table.keeping(kept))

    def knows(self, text: Packed) -> BoolArray:
        """(tokens,): whether training saw each word."""
        keys, _ = hash_strings(text.columns[0], text.size)
        return self.lexicon.table.find(keys) >= 0

    def describe(
        self, text: bytes, words: IntArray, entries: Entries, trace: bool = False
    ) -> Description:
        """`traits.describe` with these templates."""
        return describe(text, words, self.plan.templates, entries, trace=trace)

    def _learn_by_folds(
        self, text: Packed, types: IntArray, tags: IntArray, lexicon: Lexicon, table: GrowingTable
    ) -> SparseFeatures:
        """The features of training text, whose keys are added to `table`."""
        columns = self.column_keys(text)
        folds = cuts(text.lengths, min(text.size // _FOLDS + 1, _LARGEST_FOLD))
        bounds = offsets_of(text.lengths)[folds]
        members = np.empty((text.size, SLOTS), np.int32)
        singles = np.empty((text.size, len(self.pairs)), np.int32)
        bundle_sizes = []
        bundle_rows = []
        earlier_bundles = 0
        for fold, entries in enumerate(lexicon.entries_without(types, tags, bounds)):
            lengths = text.lengths[folds[fold] : folds[fold + 1]]
            tokens = slice(bounds[fold], bounds[fold + 1])

            # Describe the words of this fold.
            present = np.zeros(len(lexicon.words), np.bool_)
            present[:BOUNDARY_WORDS] = True
            present[types[tokens]] = True
            words = self.describe(lexicon.text, lexicon.words[present], entries)
            bundle_sizes.append(np.diff(words.starts))
            bundle_rows.append(table.add(words.keys))

            # Give each token its window of them.
            own_types = new_numbers(present)[types[tokens]]
            attributes = words.attributes  # All count as common, so the fresh ones go unread.
            bundles, keys = join(
                own_types, lengths, attributes, attributes, columns[tokens], self.plan.joins
            )
            members[tokens] = earlier_bundles + bundles
            singles[tokens] = table.add(keys).reshape(len(own_types), len(self.pairs))
            earlier_bundles += len(words.starts) - 1
        starts = offsets_of(np.concatenate(bundle_sizes))
        return SparseFeatures(Bundles(starts, np.concatenate(bundle_rows)), members, singles)

    def _encode(self, text: Packed, common: CommonWords) -> SparseFeatures:
        columns = self.column_keys(text)
        words = text.columns[0]
        types, others = intern(words, text.size, self.lexicon.table.slots, len(common.attributes))
        bundles = NO_BUNDLES
        attributes = common.attributes  # They go unread unless there are other words.
        if len(others):
            fresh = self.describe(words, others, self.lexicon.entries)
            bundles = Bundles(fresh.starts, self.table.find(fresh.keys))
            attributes = fresh.attributes
        members, keys = join(
            types, text.lengths, common.attributes, attributes, columns, self.plan.joins
        )
        singles = self.table.find(keys).reshape(text.size, len(self.pairs))
        return of_width(SparseFeatures(bundles, members, singles, common.bundles), len(self.table))

    def column_keys(self, text: Packed) -> Keys:
        """(tokens, inputs), or with no inputs an array that has no rows either."""
        if len(text.columns) != self.inputs + 1:
            raise ValueError(f"each token needs a word and {self.inputs} inputs")
        if not self.inputs:
            return _NO_COLUMNS
        keys = np.empty((text.size, self.inputs), np.uint64)
        for index in range(self.inputs):
            keys[:, index], _ = hash_strings(text.columns[index + 1], text.size)
        return keys

    @cached_property
    def plan(self) -> Plan:
        """The templates as the kernels take them."""
        # A word has an attribute for each trait that some template joins. The columns follow.
        joined_terms = [term for terms in self.joined_templates for term in terms]
        of_word = sorted({(term.trait, term.n) for term in joined_terms if term.trait != COLUMN})
        attributes = of_word + [(COLUMN, column) for column in range(self.inputs)]

        templates = [(REACH + term.offset, term.trait, term.n) for term in self.bundled_terms]
        templates += [(SLOTS, trait, n) for trait, n in of_word]  # Past the window: attributes.
        joins = [
            [(attributes.index((term.trait, term.n)), term.offset) for term in terms]
            for terms in self.joined_templates
        ]
        return Plan(plan_templates(templates, SLOTS), plan_joins(joins, len(attributes)))

    @cached_property
    def common_words(self) -> CommonWords:
        """The words whose summed weights a trained model keeps."""
        return self._first_words(_COMMON_WORDS)

    @cached_property
    def _boundaries(self) -> CommonWords:
        return self._first_words(BOUNDARY_WORDS)

    def _first_words(self, count: int) -> CommonWords:
        lexicon = self.lexicon
        words = self.describe(lexicon.text, lexicon.words[:count], lexicon.entries)
        return CommonWords(Bundles(words.starts, self.table.find(words.keys)), words.attributes)

    def _terms(self) -> list[Term]:
        return self.bundled_terms + [term for terms in self.joined_templates for term in terms]

    def _has_right_types(self) -> bool:
        return (
            self.traits.dtype == self.pairs.dtype == np.int64
            and self.traits.shape[1:] == (3,)
            and self.pairs.shape[1:] == (MOST_TERMS, 3)
            and isinstance(self.lexicon, Lexicon)
            and isinstance(self.table, KeyTable)
            and isinstance(self.inputs, int)
            and 0 <= self.inputs <= _MOST_INPUTS
        )

    def _has_right_terms(self) -> bool:
        offsets = [term.offset for term in self.bundled_terms]
        return (
            offsets == sorted(offsets)
            and all(term.trait != COLUMN for term in self.bundled_terms)
            and all(map(self._is_in_range, self._terms()))
        )

    def _is_in_range(self, term: Term) -> bool:
        if term.trait == COLUMN:
            highest_n = self.inputs - 1
        elif term.trait in (Trait.TAGS, Trait.LOWER_TAGS):
            highest_n = TAGS_AND_RARITY
        else:
            highest_n = _HIGHEST_N
        is_trait = COLUMN <= term.trait < len(Trait)
        return is_trait and abs(term.offset) <= REACH and 0 <= term.n <= highest_n
