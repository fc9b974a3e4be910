"""The four-word sentences on which Paccanaro and Hinton tested HLRE."""

import random
from itertools import product

Sentence = tuple[tuple[str, str], tuple[str, str]]

# Adjectives, nouns and verbs of the sets α and β. Only the object may come from either.
_SETS = (
    (("pretty", "young"), ("girl", "woman", "scientist"), ("help", "love")),
    (("ugly", "old"), ("dog", "doctor", "lawyer"), ("hurt", "annoy")),
)
_OBJECTS = _SETS[0][1] + _SETS[1][1]
_FEWEST = 6  # It takes that many to show each noun as subject, and as object.


def grammar_sentences(count: int | None = None, *, seed: int = 0) -> list[Sentence]:
    """All 144 trees `((adjective, noun), (verb, noun))`, or a random `count` of them.

    Half of a sample comes from each set, and it shows every word in each slot that it may fill.
    """
    halves = [
        [
            ((adjective, noun), (verb, other))
            for adjective, noun, verb, other in product(*words, _OBJECTS)
        ]
        for words in _SETS
    ]
    every = halves[0] + halves[1]
    if count is None:
        return every
    if not _FEWEST <= count <= len(every):
        raise ValueError(f"count must be from {_FEWEST} to {len(every)}, not {count}")
    generator = random.Random(seed)
    while True:
        sample = generator.sample(halves[0], count // 2)
        sample += generator.sample(halves[1], count - count // 2)
        if _slots(sample) == _slots(every):
            return sample


def _slots(sentences: list[Sentence]) -> set[tuple[int, str]]:
    return {pair for left, right in sentences for pair in enumerate(left + right)}
