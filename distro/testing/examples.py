"""The label sets and the batch on which a part is checked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from distrolearn.base.arrays import lengths_of
from distrolearn.base.types import Token
from distrolearn.core import user_lists
from distrolearn.core.batch import Batch
from distrolearn.core.features import DenseFeatures
from distrolearn.core.labels import LabelSet
from distrolearn.core.part import Part, matrix_name
from distrolearn.parts.constraints import Constraint

FEATURES = 6
"""The width of the random feature matrix."""

_SENTENCES = ("Ada met Ada .", "Go", "", "the owl saw the owl", "In 1843 , Ada wrote")
_NAMES = ("O", "B-PER", "I-PER")
_DIMENSION = 4


def label_sets(part: Part, chosen: Mapping[str, LabelSet | Sequence[str]]) -> dict[str, LabelSet]:
    """Each set that the part uses, as the user chose it or else with a few names."""
    sets: dict[str, LabelSet] = {}
    for name in dict.fromkeys(part.scored + part.given):
        own = chosen.get(name)
        if own is None:
            # Sets of different sizes show up axes in the wrong order.
            names = _NAMES[:-1] if sets else _NAMES
            own = [*names, *_forbidden_names(part, name)]
        if not isinstance(own, LabelSet):
            sets[name] = LabelSet(dim=_DIMENSION, unit=False).including(own)
        else:
            sets[name] = own.including(() if own.names or own.vectors else _NAMES)
    return sets


def example_batch(
    part: Part,
    examples: Sequence[Sequence[Token]] | Batch | None,
    sets: dict[str, LabelSet],
    generator: np.random.Generator,
) -> Batch:
    """The examples with random features. Labels that they observe are added to `sets`."""
    if examples is None:
        examples = [
            [_token(part, word, sets, generator) for word in sentence.split()]
            for sentence in _SENTENCES
        ]
    if isinstance(examples, Batch):
        batch = Batch(examples.lengths, columns=examples.columns, shortlist=examples.shortlist)
    else:
        batch = Batch(lengths_of(user_lists.as_instances(examples, "examples")))
        batch.columns["token"] = np.fromiter(chain.from_iterable(examples), object, batch.size)
        for name in part.given:
            observed = [token[name] for token in batch["token"]]
            sets[name] = sets[name].including(user_lists.names_given(observed))
            batch.columns[name] = user_lists.number_given(observed, sets[name].ids)
    matrix = matrix_name(part, 0)
    if matrix is not None:
        batch.features[matrix] = DenseFeatures(generator.normal(size=(batch.size, FEATURES)))
    return batch


def _forbidden_names(part: Part, label_set: str) -> list[str]:
    """The labels of one set that a constraint names, and without which it would refuse to work."""
    if not isinstance(part, Constraint):
        return []
    return [
        label
        for combination in part.forbidden
        for own_set, label in zip(part.scored, combination, strict=True)
        if own_set == label_set
    ]


def _token(
    part: Part, word: str, sets: Mapping[str, LabelSet], generator: np.random.Generator
) -> Token:
    """The word, with a random label of each set given, or a tuple for a set given repeatedly."""
    if not part.given:
        return word
    token: dict[str, object] = {"word": word}
    for name, count in Counter(part.given).items():
        drawn = generator.choice(np.array(sets[name].names, object), count)
        token[name] = drawn[0] if count == 1 else tuple(drawn)
    return token
