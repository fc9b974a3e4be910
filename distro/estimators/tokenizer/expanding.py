"""The words of multiword tokens. A model accepts or rejects each rule that fits, in its context."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import lengths_of
from distrolearn.base.types import BoolArray, IntArray, Keys
from distrolearn.document.gaps import form_of
from distrolearn.estimators.tokenizer import build
from distrolearn.estimators.tokenizer.edits import ExpansionRules, Rule, Words, folded
from distrolearn.estimators.tokenizer.suspects import (
    PREFIXES,
    SHAPE,
    SUFFIXES,
    WHOLE,
    Suspects,
    token_keys,
)
from distrolearn.estimators.tokenizer.tokens import Tokens
from distrolearn.estimators.tokenizer.treebanks import LabelledText
from distrolearn.estimators.tokenizer.vocabulary import Vocabulary
from distrolearn.features.hashing import hash_strings, mix
from distrolearn.learning.callbacks import Monitor
from distrolearn.model import Model

_LABELS = ("wrong", "right")
_OFFSETS = (-2, -1, 0, 1, 2)
# Each is one or two (offset, column) of the tokens around, and is joined with each edit of a rule.
# Saved models hold keys that were made from these, so they may not change.
_TEMPLATES = (
    [(0, WHOLE)],
    [(0, SHAPE)],
    *([(0, column)] for column in (*PREFIXES[1:3], *SUFFIXES[1:])),
    *([(offset, WHOLE)] for offset in (-2, -1, 1, 2)),
    *([(offset, column)] for offset in (-1, 1) for column in (*SUFFIXES[:3], SHAPE)),
    [(-1, PREFIXES[-1])],
    [(-2, SUFFIXES[1])],
    [(-1, WHOLE), (0, WHOLE)],
    [(0, WHOLE), (1, WHOLE)],
    [(-2, WHOLE), (-1, SUFFIXES[0])],
    [(-2, WHOLE), (-1, WHOLE)],
)
# (2, templates): the first term of each, and the last.
_SLOTS = np.array([[_OFFSETS.index(own[end][0]) for own in _TEMPLATES] for end in (0, -1)])
_COLUMNS = np.array([[own[end][1] for own in _TEMPLATES] for end in (0, -1)])
_REMEMBERED_SPELLINGS = 1 << 13
_LONGEST_STEM = 5  # Longer ones count as this long.


class _Option(NamedTuple):
    """What a rule makes of a form, and the keys of its two edits."""

    words: Words
    stem: str
    edits: tuple[int, int]


class _Analyses(NamedTuple):
    """A row for each rule that fits each suspect: its token, words and `keys` (rows, features)."""

    tokens: IntArray
    words: list[Words]
    keys: Keys


@dataclass(frozen=True, eq=False)
class Expander:
    """Finds the multiword tokens among tokens, and their words.

    Args:
        model: None if the rules fitted nothing.
    """

    suspects: Suspects
    rules: ExpansionRules
    vocabulary: Vocabulary
    model: Model | None = None

    def __post_init__(self) -> None:
        if self.model is not None:
            build.check_model(self.model, _LABELS)

    @classmethod
    def learn(cls, settings: build.Settings, treebank: LabelledText, monitor: Monitor) -> Self:
        """Learn the rules, and train the model."""
        every_grapheme = np.arange(len(treebank.labels) + 1)
        tokens = Tokens.of(treebank.text, treebank.graphemes, every_grapheme, treebank.labels)
        indices = tokens.bounds.searchsorted(list(treebank.expansions), "right") - 1
        gold = dict(zip(indices.tolist(), treebank.expansions.values(), strict=True))
        is_expanded = np.zeros(len(tokens.ends_sentence), np.bool_)
        is_expanded[list(gold)] = True
        forms = map(form_of, tokens.spellings(np.array(list(gold))))
        rules = ExpansionRules.learn(zip(forms, gold.values(), strict=True))
        vocabulary = _vocabulary(tokens, is_expanded, gold)
        untrained = cls(Suspects.learn(tokens, is_expanded), rules, vocabulary)

        analyses = untrained._analyses(tokens)
        if not analyses.words:
            return untrained
        proposed = zip(analyses.tokens.tolist(), analyses.words, strict=True)
        is_right = [
            list(map(folded, words)) == list(map(folded, gold.get(token, ())))
            for token, words in proposed
        ]
        model, data = build.prepared(settings, analyses.keys, np.array(is_right, np.int32), _LABELS)
        model.train(data, monitor=monitor)
        return cls(untrained.suspects, rules, vocabulary, build.compacted(model))

    def expand(self, tokens: Tokens) -> dict[int, Words]:
        """The words of each token that has several, by its index and in order."""
        analyses = self._analyses(tokens)
        if self.model is None or not analyses.words:
            return {}
        batch = self.model.encoder.encode(analyses.keys)
        wrong, right = np.concatenate([graph.unary() for graph in self.model.graphs(batch)]).T
        rows = np.lexsort((right - wrong, analyses.tokens))  # So a token's best rule comes last.
        rows = rows[right[rows] > wrong[rows]]
        words = [analyses.words[row] for row in rows.tolist()]
        return dict(zip(analyses.tokens[rows].tolist(), words, strict=True))

    @cached_property
    def _options_of(self) -> Callable[[str], list[_Option]]:
        return lru_cache(_REMEMBERED_SPELLINGS)(partial(_options, self.rules))

    def _analyses(self, tokens: Tokens) -> _Analyses:
        suspects = self.suspects.find(tokens)
        by_suspect = list(map(self._options_of, tokens.spellings(suspects)))
        owners = suspects.repeat(lengths_of(by_suspect))
        if not len(owners):
            return _Analyses(owners, [], np.empty((0, 0), np.uint64))
        words, stems, edit_pairs = zip(*chain.from_iterable(by_suspect), strict=True)
        edits = np.array(edit_pairs, np.uint64)
        forms = token_keys(tokens, owners)[:, WHOLE]
        of_stems = self._stem_keys(Tokens.apart(list(stems)), forms, edits)
        of_contexts = mix(edits[:, :, None], _context_keys(tokens, owners)[:, None, :])
        keys = np.hstack([of_stems, of_contexts.reshape(len(owners), -1)])
        return _Analyses(owners, list(words), keys)

    def _stem_keys(self, stems: Tokens, forms: Keys, edits: Keys) -> Keys:
        """(rows, features): each trait of the stem alone, with either edit, and with both."""
        stem_keys = token_keys(stems)
        is_known = self.vocabulary.knows(stem_keys[:, WHOLE], forms)
        is_word = self.vocabulary.knows(forms, forms)
        sizes = np.minimum(np.diff(stems.bounds), _LONGEST_STEM)
        columns = [
            np.zeros_like(sizes),  # A bias.
            is_known,
            2 * sizes + is_known,
            2 * is_word + is_known,
            stem_keys[:, WHOLE],
            stem_keys[:, SUFFIXES[1]],
            *stem_keys.T[PREFIXES[1:3]],
        ]
        traits = _numbered(np.column_stack([column.astype(np.uint64) for column in columns]))
        parts = np.column_stack([np.zeros_like(forms), edits, mix(*edits.T)])
        return mix(parts[:, :, None], ~traits[:, None, :]).reshape(len(forms), -1)


def _vocabulary(tokens: Tokens, is_expanded: BoolArray, gold: dict[int, Words]) -> Vocabulary:
    forms = token_keys(tokens)[:, WHOLE]
    parts = Tokens.apart([word for words in gold.values() for word in words])
    sources = forms[list(gold)].repeat(lengths_of(list(gold.values())))
    words = np.append(forms[~is_expanded], token_keys(parts)[:, WHOLE])
    return Vocabulary.learn(words, np.append(forms[~is_expanded], sources))


def _context_keys(tokens: Tokens, chosen: IntArray) -> Keys:
    """(chosen, templates). A token in another sentence has the keys 0."""
    sentences = tokens.ends_sentence.cumsum() - tokens.ends_sentence
    around = chosen[:, None] + _OFFSETS
    within = around.clip(0, len(sentences) - 1)
    keys = token_keys(tokens, within.ravel()).reshape(*around.shape, -1)
    keys[(around != within) | (sentences[within] != sentences[chosen, None])] = 0
    terms = keys[:, _SLOTS, _COLUMNS]
    return mix(_numbered(terms[:, 0]), terms[:, 1])  # type: ignore[return-value]


def _numbered(keys: Keys) -> Keys:
    """Keys (rows, columns) that differ from column to column."""
    return mix(np.arange(1, keys.shape[1] + 1), keys)  # type: ignore[return-value]


def _options(rules: ExpansionRules, spelling: str) -> list[_Option]:
    form = form_of(spelling)
    fitting = rules.candidates(folded(form))
    return [_Option(rule.apply(form), rule.stem(form), _edit_keys(rule)) for rule in fitting]


@lru_cache(_REMEMBERED_SPELLINGS)
def _edit_keys(rule: Rule) -> tuple[int, int]:
    keys, _ = hash_strings(f"head {rule.head!a}\0tail {rule.tail!a}\0".encode(), 2)
    return int(keys[0]), int(keys[1])
