"""The words of multiword tokens. A model accepts or rejects each rule that fits, in its context."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of, ranges
from distrolearn.base.types import BoolArray, IntArray, Keys
from distrolearn.document.gaps import are_forms, form_of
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
_SLOTS = np.array([[_OFFSETS.index(own[end][0]) for own in _TEMPLATES] for end in (0, -1)])
_COLUMNS = np.array([[own[end][1] for own in _TEMPLATES] for end in (0, -1)])
_LONGEST_STEM = 5  # Longer ones count as this long.


class _Analyses(NamedTuple):
    """A row for each rule that fits each suspect.

    Attributes:
        options: The distinct pairs of a form and a rule.
        tokens, choices: (rows,) each row's token, and its place in `options`.
        keys: (rows, features).
    """

    options: list[tuple[str, Rule]]
    tokens: IntArray
    choices: IntArray
    keys: Keys

    def words(self, rows: IntArray | slice) -> list[Words]:
        """What these rows make of their tokens."""
        choices = self.choices[rows].tolist()
        made = {choice: self.options[choice] for choice in choices}
        words = {choice: rule.apply(form) for choice, (form, rule) in made.items()}
        return [words[choice] for choice in choices]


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
        if not analyses.options:
            return untrained
        proposed = zip(analyses.tokens.tolist(), analyses.words(slice(None)), strict=True)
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
        if self.model is None or not analyses.options:
            return {}
        batch = self.model.encoder.encode(analyses.keys)
        wrong, right = np.concatenate([graph.unary() for graph in self.model.graphs(batch)]).T
        rows = np.lexsort((right - wrong, analyses.tokens))  # So a token's best rule comes last.
        rows = rows[right[rows] > wrong[rows]]
        return dict(zip(analyses.tokens[rows].tolist(), analyses.words(rows), strict=True))

    def _analyses(self, tokens: Tokens) -> _Analyses:
        suspects = self.suspects.find(tokens)
        spellings: dict[str, int] = {}
        types = [spellings.setdefault(own, len(spellings)) for own in tokens.spellings(suspects)]
        forms = list(spellings) if are_forms(spellings) else list(map(form_of, spellings))
        rules = [self.rules.candidates(folded(form)) for form in forms]
        options = [(form, rule) for form, own in zip(forms, rules, strict=True) for rule in own]
        if not options:
            return _Analyses([], suspects[:0], suspects[:0], np.empty((0, 0), np.uint64))

        counts = lengths_of(rules)
        rows = ranges(offsets_of(counts)[types], counts[types])
        owners = suspects.repeat(counts[types])
        forms_of_options = np.empty(len(options), np.uint64)
        forms_of_options[rows] = token_keys(tokens, owners)[:, WHOLE]
        edits, own_keys = self._rule_keys(options, forms_of_options)
        contexts = _context_keys(tokens, owners)
        joined = mix(edits[rows, :, None], contexts[:, None, :]).reshape(len(rows), -1)
        keys = np.hstack([own_keys[rows], joined])
        return _Analyses(options, owners, rows, keys)

    def _rule_keys(self, options: list[tuple[str, Rule]], forms: Keys) -> tuple[Keys, Keys]:
        """For each form and rule: its edits' keys (options, 2), and its features in any context."""
        edits = np.array([_edit_keys(rule) for _, rule in options], np.uint64)
        stems = Tokens.apart([rule.stem(form) for form, rule in options])
        stem_keys = token_keys(stems)
        is_known = self.vocabulary.knows(stem_keys[:, WHOLE], forms)
        is_word = self.vocabulary.knows(forms, forms)
        sizes = np.minimum(np.diff(stems.bounds), _LONGEST_STEM)
        columns = [np.zeros_like(sizes), is_known, 2 * sizes + is_known]
        columns += [2 * is_word + is_known]
        columns += [stem_keys[:, WHOLE], stem_keys[:, SUFFIXES[1]], *stem_keys.T[PREFIXES[1:3]]]
        traits = _numbered(np.column_stack([column.astype(np.uint64) for column in columns]))
        parts = np.column_stack([np.zeros(len(options), np.uint64), edits, mix(*edits.T)])
        return edits, mix(parts[:, :, None], ~traits[:, None, :]).reshape(len(options), -1)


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


@lru_cache(maxsize=1 << 12)
def _edit_keys(rule: Rule) -> tuple[int, int]:
    keys, _ = hash_strings(f"head {rule.head!a}\0tail {rule.tail!a}\0".encode(), 2)
    return int(keys[0]), int(keys[1])
