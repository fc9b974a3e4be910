"""The measures of the CoNLL 2018 shared task on parsing from raw text (Zeman et al., 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from distrolearn.base.arrays import offsets_of
from distrolearn.document.document import Document
from distrolearn.document.rows import ANALYSIS, UNSPECIFIED
from distrolearn.metrics.alignment import Positions, aligned_words
from distrolearn.metrics.rates import ratio

_FUNCTION_RELATIONS = frozenset(["aux", "case", "cc", "clf", "cop", "det", "mark"])
# fmt: off
_CONTENT_RELATIONS = frozenset([
    "acl", "advcl", "advmod", "amod", "appos", "ccomp", "compound", "conj", "csubj", "dep",
    "discourse", "dislocated", "expl", "fixed", "flat", "goeswith", "iobj", "list", "nmod", "nsubj",
    "nummod", "obj", "obl", "orphan", "parataxis", "reparandum", "root", "vocative", "xcomp",
])
_UNIVERSAL_FEATURES = frozenset([
    "Abbr", "Animacy", "Aspect", "Case", "Definite", "Degree", "Evident", "Foreign", "Gender",
    "Mood", "NumType", "Number", "Person", "Polarity", "Polite", "Poss", "PronType", "Reflex",
    "Tense", "VerbForm", "Voice",
])
# fmt: on

# What must be right in a word, for each measure of all words, and each of content words.
_OF_ALL_WORDS = {
    "UPOS": ("upos",),
    "XPOS": ("xpos",),
    "UFeats": ("feats",),
    "AllTags": ("upos", "xpos", "feats"),
    "Lemmas": ("lemma",),
    "UAS": ("head",),
    "LAS": ("head", "deprel"),
}
_OF_CONTENT_WORDS = {
    "CLAS": ("head", "deprel"),
    "MLAS": ("head", "deprel", "upos", "feats", "function_words"),
    "BLEX": ("head", "deprel", "lemma"),
}

COLUMNS_READ = {
    measure: frozenset(aspects).intersection(ANALYSIS)
    for measure, aspects in (_OF_ALL_WORDS | _OF_CONTENT_WORDS).items()
}
"""For each measure but those of tokens, sentences and words."""

# In place of the index of a head.
_ROOT = -1
_NO_HEAD = -2


@dataclass(frozen=True)
class Matches:
    """How many units are right, of those in the gold data and those predicted.

    Attributes:
        aligned: The gold words that have a predicted one; None for tokens, sentences and words.
    """

    right: int
    gold: int
    predicted: int
    aligned: int | None = None

    @property
    def precision(self) -> float:
        return ratio(self.right, self.predicted)

    @property
    def recall(self) -> float:
        return ratio(self.right, self.gold)

    @property
    def f1(self) -> float:
        return ratio(2 * self.right, self.gold + self.predicted)

    @property
    def aligned_accuracy(self) -> float | None:
        """The share that is right among the words that were cut rightly."""
        return None if self.aligned is None else ratio(self.right, self.aligned)

    def __add__(self, other: "Matches") -> "Matches":
        aligned = None if self.aligned is None else self.aligned + (other.aligned or 0)
        return Matches(
            self.right + other.right,
            self.gold + other.gold,
            self.predicted + other.predicted,
            aligned,
        )


class _Word(NamedTuple):
    """What is scored of a word. Heads and function words are indices among the document's words."""

    lemma: str
    upos: str
    xpos: str
    feats: frozenset[str]
    head: int
    relation: str
    function_words: list[int]


def score_documents(gold: Document, predicted: Document) -> dict[str, Matches]:
    """The rows of the official scorer's table, for two analyses of one text."""
    gold_positions = Positions(gold)
    positions = Positions(predicted)
    pairs = aligned_words(gold_positions, positions)
    gold_words = _words(gold)
    words = _words(predicted)
    table = {
        "Tokens": _span_matches(gold_positions.tokens, positions.tokens),
        "Sentences": _span_matches(gold_positions.sentences, positions.sentences),
        "Words": Matches(len(pairs), len(gold_words), len(words)),
    }

    agreements = _agreements(gold_words, words, pairs)
    for measure, aspects in _OF_ALL_WORDS.items():
        right = sum(agreed.issuperset(aspects) for agreed in agreements)
        table[measure] = Matches(right, len(gold_words), len(words), len(pairs))

    of_content = [
        agreed
        for agreed, (index, _) in zip(agreements, pairs, strict=True)
        if _is_content(gold_words[index])
    ]
    totals = sum(map(_is_content, gold_words)), sum(map(_is_content, words))
    for measure, aspects in _OF_CONTENT_WORDS.items():
        right = sum(agreed.issuperset(aspects) for agreed in of_content)
        table[measure] = Matches(right, *totals, len(of_content))
    return table


def _span_matches(gold: Sequence[tuple[int, int]], predicted: Sequence[tuple[int, int]]) -> Matches:
    return Matches(len(set(gold).intersection(predicted)), len(gold), len(predicted))


def _is_content(word: _Word) -> bool:
    return word.relation in _CONTENT_RELATIONS


def _words(document: Document) -> list[_Word]:
    columns = document.columns
    universal = cache(_universal_features)
    heads = _heads(document)
    relations = [relation.partition(":")[0] for relation in columns["deprel"]]
    function_words: list[list[int]] = [[] for _ in heads]
    for index, (head, relation) in enumerate(zip(heads, relations, strict=True)):
        if head >= 0 and relation in _FUNCTION_RELATIONS:
            function_words[head].append(index)
    feats = map(universal, columns["feats"])
    tags = columns["upos"], columns["xpos"], feats
    return list(map(_Word, columns["lemma"], *tags, heads, relations, function_words))


def _universal_features(feats: str) -> frozenset[str]:
    items = feats.split("|")
    return frozenset(item for item in items if item.partition("=")[0] in _UNIVERSAL_FEATURES)


def _heads(document: Document) -> list[int]:
    lengths = document.lengths
    first_words = offsets_of(lengths)[:-1].repeat(lengths).tolist()
    highest = lengths.repeat(lengths).tolist()
    heads = []
    for cell, first, length in zip(document.columns["head"], first_words, highest, strict=True):
        if not cell.isdecimal() or int(cell) > length:
            heads.append(_NO_HEAD)
        else:
            heads.append(first + int(cell) - 1 if int(cell) else _ROOT)
    return heads


def _agreements(
    gold_words: list[_Word], words: list[_Word], pairs: list[tuple[int, int]]
) -> list[set[str]]:
    """For each aligned pair, the names of the aspects in which the predicted word is right."""
    in_gold = {index: gold_index for gold_index, index in pairs} | {_ROOT: _ROOT}

    def is_same_function_word(gold_index: int, index: int) -> bool:
        gold, word = gold_words[gold_index], words[index]
        is_alike = (gold.relation, gold.upos, gold.feats) == (word.relation, word.upos, word.feats)
        return is_alike and in_gold.get(index) == gold_index

    agreements = []
    for gold_index, index in pairs:
        gold, word = gold_words[gold_index], words[index]
        is_right = {
            "lemma": gold.lemma in (word.lemma, UNSPECIFIED),
            "upos": gold.upos == word.upos,
            "xpos": gold.xpos == word.xpos,
            "feats": gold.feats == word.feats,
            "head": gold.head == in_gold.get(word.head),
            "deprel": gold.relation == word.relation,
            "function_words": len(gold.function_words) == len(word.function_words)
            and all(map(is_same_function_word, gold.function_words, word.function_words)),
        }
        agreements.append({aspect for aspect, holds in is_right.items() if holds})
    return agreements
