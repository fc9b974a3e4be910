"""The four-word sentences on which Paccanaro and Hinton tested HLRE."""

import random
from itertools import product
from typing import NamedTuple

Sentence = tuple[tuple[str, str], tuple[str, str]]


class _WordSet(NamedTuple):
    adjectives: tuple[str, ...]
    nouns: tuple[str, ...]
    verbs: tuple[str, ...]


# A sentence takes its words from one of the paper's two sets. Only the object may come from either.
_ALPHA = _WordSet(("pretty", "young"), ("girl", "woman", "scientist"), ("help", "love"))
_BETA = _WordSet(("ugly", "old"), ("dog", "doctor", "lawyer"), ("hurt", "annoy"))
_OBJECTS = _ALPHA.nouns + _BETA.nouns
_FEWEST = len(_OBJECTS)  # It takes that many to show each noun as subject, and as object.


def grammar_sentences(count: int | None = None, *, seed: int = 0) -> list[Sentence]:
    """All 144 trees `((adjective, noun), (verb, noun))`, or a random `count` of them.

    Half of a sample comes from each set, and it shows every word in each slot that it may fill.
    """
    alpha = _sentences(_ALPHA)
    beta = _sentences(_BETA)
    every = alpha + beta
    if count is None:
        return every
    if not _FEWEST <= count <= len(every):
        raise ValueError(f"count must be from {_FEWEST} to {len(every)}, not {count}")
    generator = random.Random(seed)
    while True:
        sample = generator.sample(alpha, count // 2)
        sample += generator.sample(beta, count - count // 2)
        if _slots(sample) == _slots(every):
            return sample


def _sentences(words: _WordSet) -> list[Sentence]:
    subjects = product(words.adjectives, words.nouns)
    predicates = product(words.verbs, _OBJECTS)
    return list(product(subjects, predicates))


def _slots(sentences: list[Sentence]) -> set[tuple[int, str]]:
    """Each word with each position that it takes in these sentences."""
    return {slot for subject, predicate in sentences for slot in enumerate(subject + predicate)}
