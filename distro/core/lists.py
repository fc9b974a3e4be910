"""A `Model`'s instances and labels as users write them, to and from flat arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.core.labels import LabelSet

Labels = Mapping[str, LabelSet]


@dataclass(frozen=True)
class Lists:
    """The form of one model's `X` and `y`.

    Attributes:
        flat: An instance is one token with one label, not a list of them.
        predicted: The label sets in `y`. With several, each label is a tuple.
        given: The label sets that tokens hold.
    """

    flat: bool
    predicted: tuple[str, ...]
    given: tuple[str, ...]

    def learn(
        self, X: Any, y: Any, encoder: Encoder, labels: Labels
    ) -> tuple[Encoder, Labels, Batch]:
        """The encoder and the label sets once they know this data, and the data with its gold."""
        X = self._instances(X)
        columns = self._columns(y, targets.lengths_of(X))
        seen = {name: list(columns.get(name, ())) for name in labels}
        for name in self.given:
            seen[name] += chain.from_iterable(map(targets.as_tuple, _observed(X, name)))
        labels = {name: labels[name].including(targets.names_in(seen[name])) for name in seen}
        numbered = [targets.number(column, labels[name].ids) for name, column in columns.items()]
        encoder, data = encoder.learn(X, numbered[0][0])
        data.gold = np.array([ids for ids, _ in numbered])
        data.candidates = {i: mask for i, (_, mask) in enumerate(numbered) if mask is not None}
        return encoder, labels, self._with_columns(data, X, labels)

    def encode(self, X: Any, encoder: Encoder, labels: Labels) -> Batch:
        """Instances as a batch."""
        X = self._instances(X)
        return self._with_columns(encoder.encode(X), X, labels)

    def gold(self, y: Any, batch: Batch, labels: Labels) -> tuple[Array, int]:
        """Ids (sets, positions) to score against, and how many labels `y` has, seen or not."""
        columns = self._columns(y, batch.lengths)
        ids = np.array([targets.number(columns[name], labels[name].ids)[0] for name in columns])
        every = chain.from_iterable(columns.values())
        return ids, sum(isinstance(label, str | int | np.integer) for label in every)

    def shaped(self, columns: list[list[Any]], batch: Batch) -> list[Any]:
        """A value for each set and position, in the form of `y`."""
        items = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        return items if self.flat else targets.split(items, batch.lengths)

    def _instances(self, X: Any) -> Sequence[Any]:
        return [[token] for token in X] if self.flat else targets.as_instances(X)

    def _columns(self, y: Any, lengths: Array) -> dict[str, list[Any]]:
        """Each predicted set's labels, end to end."""
        labels = targets.flatten([[label] for label in y] if self.flat else y, lengths)
        if len(self.predicted) == 1:
            return {self.predicted[0]: labels}
        for label in labels:
            if not isinstance(label, tuple) or len(label) != len(self.predicted):
                raise ValueError(f"each label must be a tuple {self.predicted}, not {label!r}")
        return {name: [label[i] for label in labels] for i, name in enumerate(self.predicted)}

    def _with_columns(self, batch: Batch, X: Any, labels: Labels) -> Batch:
        batch.columns["token"] = np.fromiter(chain.from_iterable(X), object, batch.size)
        for name in self.given:
            batch.columns[name] = targets.number_given(_observed(X, name), labels[name].ids)
        return batch


def _observed(X: Sequence[Any], name: str) -> list[Any]:
    for index, instance in enumerate(X):
        if not all(isinstance(token, Mapping) and name in token for token in instance):
            raise ValueError(f"each token of sentence {index} must be a dict with {name!r}")
    return [token[name] for instance in X for token in instance]
