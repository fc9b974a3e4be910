"""The words of multiword tokens. A model accepts or rejects each rule that fits, in its context."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of, ranges
from distrolearn.base.types import IntArray, Keys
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
from distrolearn.features.hashing import KeyTable, mix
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
    """Each rule that fits each suspect: its `tokens` (rows,), its words and its features."""

    tokens: IntArray
    words: list[Words]
    keys: Keys


@dataclass(frozen=True, eq=False)
class Expander:
    """Finds the multiword tokens among tokens, and their words.

    Args:
        vocabulary: The folded forms that training saw as tokens of one word.
        model: None if the rules fitted nothing.
    """

    suspects: Suspects
    rules: ExpansionRules
    vocabulary: KeyTable
    model: Model | None = None

    def __post_init__(self) -> None:
        if self.model is not None:
            build.check_model(self.model, _LABELS)

    @classmethod
    def learn(
        cls, settings: build.Settings, tokens: Tokens, gold: dict[int, Words], monitor: Monitor
    ) -> Self:
        """From tokens and the words of those that have several, by their index."""
        is_expanded = np.zeros(len(tokens.ends_sentence), np.bool_)
        is_expanded[list(gold)] = True
        forms = map(form_of, tokens.spellings(np.array(list(gold))))
        rules = ExpansionRules.learn(zip(forms, gold.values(), strict=True))
        plain = set(tokens.spellings(np.flatnonzero(~is_expanded)))
        vocabulary = np.unique(_string_keys([folded(form_of(token)) for token in plain]))
        untrained = cls(Suspects.learn(tokens, is_expanded), rules, KeyTable(vocabulary, True))

        analyses = untrained._analyses(tokens)
        if not analyses.words:
            return untrained
        is_right = [
            list(map(folded, words)) == list(map(folded, gold.get(token, ())))
            for token, words in zip(analyses.tokens.tolist(), analyses.words, strict=True)
        ]
        model, data = build.prepared(settings, analyses.keys, np.array(is_right, np.int32), _LABELS)
        model.train(data, monitor=monitor)
        return cls(untrained.suspects, rules, untrained.vocabulary, build.compacted(model))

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

    def _analyses(self, tokens: Tokens) -> _Analyses:
        suspects = self.suspects.find(tokens)
        spellings: dict[str, int] = {}
        types = [spellings.setdefault(own, len(spellings)) for own in tokens.spellings(suspects)]
        forms = list(map(form_of, spellings))
        rules = [self.rules.candidates(folded(form)) for form in forms]
        options = [(form, rule) for form, own in zip(forms, rules, strict=True) for rule in own]
        if not options:
            return _Analyses(suspects[:0], [], np.empty((0, 0), np.uint64))

        counts = lengths_of(rules)
        rows = ranges(offsets_of(counts)[types], counts[types])
        owners = suspects.repeat(counts[types])
        words = [rule.apply(form) for form, rule in options]
        edits, own_keys = self._rule_keys(options)
        contexts = _context_keys(tokens, owners)
        joined = mix(edits[rows, :, None], contexts[:, None, :]).reshape(len(rows), -1)
        keys = np.hstack([own_keys[rows], joined])
        return _Analyses(owners, [words[row] for row in rows.tolist()], keys)

    def _rule_keys(self, options: list[tuple[str, Rule]]) -> tuple[Keys, Keys]:
        """For each form and rule: its edits' keys (options, 2), and its features in any context."""
        edits = _string_keys([repr(edit) for _, rule in options for edit in enumerate(rule)])
        edits = edits.reshape(-1, 2)
        stems = [folded(rule.stem(form)) for form, rule in options]
        stem_keys = _string_keys(stems)
        is_known = self.vocabulary.find(stem_keys) >= 0
        sizes = np.minimum(lengths_of(stems), _LONGEST_STEM)
        endings = _string_keys([stem[-2:] for stem in stems])
        traits = np.array([np.zeros_like(sizes), is_known, 2 * sizes + is_known], np.uint64)
        traits = _numbered(np.vstack([traits, stem_keys, endings]).T)
        parts = np.column_stack([np.zeros(len(options), np.uint64), edits, mix(*edits.T)])
        return edits, mix(parts[:, :, None], ~traits[:, None, :]).reshape(len(options), -1)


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


def _string_keys(strings: list[str]) -> Keys:
    checksums = [zlib.crc32(string.encode(errors="surrogatepass")) for string in strings]
    return mix(np.array(checksums, np.uint64), 1)  # type: ignore[return-value]
