"""A `Model`'s instances and outputs as users write them, to and from batches."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.arrays import lengths_of, offsets_of, split_by_lengths
from distrolearn.base.errors import InstanceError, Renumbering
from distrolearn.base.types import (
    BoolArray,
    FloatArray,
    Inputs,
    IntArray,
    Label,
    LabelIds,
    Outputs,
    Token,
)
from distrolearn.core import user_lists
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder, Instances
from distrolearn.core.features import Features
from distrolearn.core.labels import LabelSet
from distrolearn.core.second_pass import SecondPassEncoder
from distrolearn.core.targets import REQUIRED, UNKNOWN, Target
from distrolearn.core.user_lists import ABSENT
from distrolearn.storage.classes import is_built_in
from distrolearn.structures.base import Structure

_AllInstances = Instances | Sequence[Sequence[Token]]
_NAMES = (str, int, np.integer)
Columns = dict[str, list[Any]]
"""For each predicted set, its label at each position."""


@dataclass(frozen=True)
class Batcher:
    """Joins what a model's structure, label sets and encoders each know of its data.

    Attributes:
        predicted: The label sets in `y`. With several, each label is a tuple.
        given: The label sets that tokens hold.
        part_encoders: Those that parts have for themselves, by the names of their matrices.
        unpacks: Whether to unpack compact `Instances` into tokens. That takes time, and only a
            user's own code needs it.
    """

    structure: Structure
    labels: Mapping[str, LabelSet]
    predicted: tuple[str, ...]
    given: tuple[str, ...]
    encoder: Encoder
    part_encoders: Mapping[str, Encoder]
    unpacks: bool

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of labels in each predicted set."""
        return tuple(len(self.labels[name].names) for name in self.predicted)

    def learn(
        self, X: Inputs, y: Outputs | Target, sample_weight: ArrayLike | None, *, extend: bool
    ) -> tuple[Self, Batch]:
        """A batcher that knows the labels and features of this data, and the data as a batch."""
        instances = self._instances(X)
        layout = self._lay_out(instances)
        columns: Columns = {}
        if not isinstance(y, Target):
            columns, left_out = self._columns(y, layout, "y")
            if left_out:
                message = f"training leaves out {len(left_out):,} of y's labels: {left_out[0]}"
                warnings.warn(message, stacklevel=4)
        knowing = replace(self, labels=self._including(columns, instances))
        layout.target = y if isinstance(y, Target) else _number(columns, knowing.labels, layout)
        layout.target.check(knowing.sizes, layout.size)  # Encoders' kernels trust it.
        layout.weights = user_lists.instance_weights(sample_weight, len(layout.lengths))

        def learned(encoder: Encoder) -> tuple[Encoder, Batch]:
            gold = self._gold(encoder, instances, layout)
            return encoder.learn(self._as_read_by(encoder, instances), gold, extend=extend)

        encoder, batch = learned(self.encoder)
        batch = self._positioned(encoder, batch, layout)
        part_encoders = {}
        names = knowing.labels[self.predicted[0]].names
        for name, own in self.part_encoders.items():
            ready = (
                own.for_labels(names, extend=extend) if isinstance(own, SecondPassEncoder) else own
            )
            part_encoders[name], own_batch = learned(ready)
            batch.features[name] = self._only_matrix(own, own_batch, layout)
        batch.target = layout.target
        batch.weights = layout.weights
        knowing = replace(knowing, encoder=encoder, part_encoders=part_encoders)
        return knowing, knowing.with_columns(batch, instances)

    def encode(self, X: Inputs) -> Batch:
        """Instances as a batch."""
        if self._needs_only_the_encoder and isinstance(X, Instances):
            return self.encoder.encode(X)  # For one sentence a call, every step counts.
        instances = self._instances(X)
        inputs = self._as_read_by(self.encoder, instances)
        if not self.part_encoders and self.structure.position_kind == "token":
            return self.with_columns(self.encoder.encode(inputs), instances)
        layout = self._lay_out(instances)  # First, since it may refuse an instance as too long.
        batch = self._positioned(self.encoder, self.encoder.encode(inputs), layout)
        for name, own in self.part_encoders.items():
            own_batch = own.encode(self._as_read_by(own, instances))
            batch.features[name] = self._only_matrix(own, own_batch, layout)
        return self.with_columns(batch, instances)

    def with_columns(self, batch: Batch, instances: _AllInstances) -> Batch:
        """Add the tokens, and the ids of the labels that they hold."""
        if isinstance(instances, Instances) and not self.unpacks and not self.given:
            return batch
        tokens = _tokens(instances)
        columns = {"token": np.fromiter(tokens, object, len(tokens))}
        for name in self.given:
            observed = _observed(instances, name)
            lengths = _lengths(instances)
            with Renumbering(np.arange(len(lengths)).repeat(lengths)):
                columns[name] = user_lists.number_given(observed, self.labels[name].ids)
        for name, column in columns.items():
            by_token = self.structure.position_kind == "token"
            batch.columns[name] = column if by_token else column[batch["anchor"]]
        return batch

    def target(self, y: Outputs, batch: Batch) -> tuple[Target, BoolArray, int]:
        """The target of a batch, and (sets, positions) where `y` gives a label, seen or not.

        Last comes the number of its labels, with any that have no position.
        """
        columns, left_out = self._columns(y, batch, "y")
        labelled = np.array([_are(_NAMES, column) for column in columns.values()])
        return _number(columns, self.labels, batch), labelled, int(labelled.sum()) + len(left_out)

    def restrict(self, batch: Batch, allowed: Outputs) -> None:
        """Give the batch the masks of `allowed`, which is read as a partly known `y` is."""
        columns, left_out = self._columns(allowed, batch, "allowed")
        if left_out:
            raise ValueError(f"allowed: {left_out[0]}")
        for name, column in columns.items():
            unknown = set(user_lists.names_in(column)) - set(self.labels[name].names)
            if unknown:
                label = min(unknown, key=str)
                raise ValueError(f"allowed names the label {label!r}, which the model lacks")
        target = _number(columns, self.labels, batch)
        batch.masks = target.as_masks(self.sizes)
        if self.structure.has_optional_positions:
            batch.columns[REQUIRED] = target.required()

    def outputs(self, assignment: IntArray, batch: Batch) -> list[Any]:
        """An assignment (sets, positions) in the form of `y`."""
        if len(assignment) > 1 and (assignment >= 0).all():
            return self.structure.write_y(self._tuples(assignment), batch)
        columns = []
        for name, ids in zip(self.predicted, assignment, strict=True):
            columns.append(user_lists.names_of(ids, self.labels[name].names))
        if len(columns) == 1:
            return self.structure.write_y(columns[0], batch)
        return self.structure.write_y(list(map(_joined, *columns)), batch)

    def marginal_outputs(self, marginals: Sequence[FloatArray], batch: Batch) -> list[Any]:
        """Each set's probabilities (positions, labels) as dicts, in the form of `y`."""
        columns: list[list[Any]] = []
        for name, table in zip(self.predicted, marginals, strict=True):
            names = self.labels[name].names
            columns.append([dict(zip(names, row, strict=True)) for row in table.tolist()])
        items: list[Any] = columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
        return self.structure.write_marginals(items, batch)

    @cached_property
    def _needs_only_the_encoder(self) -> bool:
        adds_nothing = not (self.part_encoders or self.given or self.unpacks)
        return adds_nothing and self.structure.position_kind == "token"

    def _instances(self, X: Inputs) -> _AllInstances:
        if isinstance(X, Instances):
            return X
        if self.structure.flat:
            return [[token] for token in X]
        return user_lists.as_instances(X)

    def _as_read_by(self, encoder: Encoder, instances: _AllInstances) -> _AllInstances:
        """A user's encoder gets lists, also where a tagger or a file gives a compact form."""
        if self.unpacks and isinstance(instances, Instances) and not is_built_in(type(encoder)):
            return split_by_lengths(list(instances.tokens()), instances.lengths)
        if isinstance(instances, Instances) and encoder.position_kind == "token":
            return instances.for_tokens()
        return instances

    def _lay_out(self, instances: _AllInstances) -> Batch:
        layout = instances.lay_out() if isinstance(instances, Instances) else None
        if layout is None:
            layout = self.structure.lay_out(_lengths(instances))
        if self.structure.position_kind != "token" and "anchor" not in layout.columns:
            name = type(self.structure).__name__
            raise ValueError(f'{name}.lay_out must give the column "anchor": a token a position')
        return layout

    def _columns(self, y: Outputs, batch: Batch, name: str) -> tuple[Columns, list[str]]:
        """The labels of `y`, and the structure's `out_of_reach`."""
        if isinstance(y, Iterator):
            y = list(y)
        if isinstance(y, list | tuple | np.ndarray) and len(y) != len(batch.lengths):
            raise ValueError(f"X has {len(batch.lengths)} sentences, but {name} has {len(y)}")
        try:
            labels = self.structure.read_y(y, batch)
        except ValueError as error:
            raise (error if name == "y" else ValueError(f"{name}: {error}")) from None
        if len(labels) != batch.size:
            structure = type(self.structure).__name__
            raise ValueError(f"{structure}.read_y gave {len(labels)} labels, not {batch.size}")
        left_out = self.structure.out_of_reach(y, batch)
        if len(self.predicted) == 1:
            return {self.predicted[0]: labels}, left_out
        rows = [self._split(label) for label in labels]
        columns = {own: [row[index] for row in rows] for index, own in enumerate(self.predicted)}
        return columns, left_out

    def _split(self, label: Any) -> tuple[Any, ...]:
        """A position's label in each of several sets."""
        if label is None or label is ABSENT:
            return (label,) * len(self.predicted)
        if not isinstance(label, tuple) or len(label) != len(self.predicted):
            raise ValueError(f"each label must be a tuple {self.predicted}, not {label!r}")
        return label

    def _tuples(self, assignment: IntArray) -> list[Any]:
        """Each position's labels, in an assignment (sets, positions) that leaves none out."""
        names = [self.labels[name].names for name in self.predicted]
        if math.prod(self.sizes) < assignment.shape[1]:  # Equal tuples are then made only once.
            every_tuple = list(product(*names))
            places = np.ravel_multi_index(tuple(assignment), self.sizes)
            return [every_tuple[place] for place in places.tolist()]
        pairs = zip(names, assignment.tolist(), strict=True)
        return list(zip(*(map(own.__getitem__, ids) for own, ids in pairs), strict=True))

    def _including(self, columns: Columns, instances: _AllInstances) -> dict[str, LabelSet]:
        """The label sets with every name that the data holds, predicted or observed."""
        grown = {}
        for name, label_set in self.labels.items():
            seen = columns.get(name, [])
            if name in self.given:
                seen = [*seen, *user_lists.names_given(_observed(instances, name))]
            grown[name] = label_set.including(user_lists.names_in(seen))
        return grown

    def _gold(self, encoder: Encoder, instances: _AllInstances, layout: Batch) -> LabelIds:
        """The labels that an encoder may count: one of the first set for each of its rows."""
        assert layout.target is not None
        gold = layout.target.first_labels()
        if layout.weights is not None:
            gold[layout.weights[layout.owners] == 0] = UNKNOWN
        if encoder.position_kind == self.structure.position_kind:
            return gold
        by_token = np.full(_lengths(instances).sum(), UNKNOWN, np.int32)
        by_token[layout["anchor"][gold >= 0]] = gold[gold >= 0]
        return by_token

    def _positioned(self, encoder: Encoder, batch: Batch, layout: Batch) -> Batch:
        """An encoder's batch with a row for each position. Rows of tokens are read at anchors."""
        if encoder.position_kind == "token" and self.structure.position_kind != "token":
            anchors = layout["anchor"]
            features = {name: matrix.take(anchors) for name, matrix in batch.features.items()}
            columns = {name: column[anchors] for name, column in batch.columns.items()}
            batch = Batch(layout.lengths, features, columns)
        elif not np.array_equal(batch.lengths, layout.lengths):
            raise ValueError(
                f"{type(encoder).__name__} must make a row for each "
                f"{self.structure.position_kind} of {type(self.structure).__name__}: the instances "
                f"have {layout.lengths.tolist()!s:.40}, and it made {batch.lengths.tolist()!s:.40}"
            )
        batch.columns |= layout.columns
        return batch

    def _only_matrix(self, encoder: Encoder, batch: Batch, layout: Batch) -> Features:
        if len(batch.features) != 1:
            raise ValueError(
                f"a part's own encoder must make one matrix, but {type(encoder).__name__} "
                f"makes {list(batch.features)}"
            )
        (matrix,) = self._positioned(encoder, batch, layout).features.values()
        return matrix


def _number(columns: Columns, labels: Mapping[str, LabelSet], batch: Batch) -> Target:
    ids = []
    possible = {}
    narrowed = {}
    for index, (name, column) in enumerate(columns.items()):
        with Renumbering(batch.owners):
            own_ids, own_possible = user_lists.number(column, labels[name].ids)
        ids.append(own_ids)
        if own_possible is not None:
            possible[index] = own_possible
            narrowed[index] = _are(user_lists.CHOICES, column)
    return Target(np.array(ids), possible, narrowed=narrowed)


def _are(kinds: tuple[type, ...], labels: Sequence[Any]) -> BoolArray:
    """(positions,): whether each label is of one of these types."""
    return np.array([isinstance(label, kinds) for label in labels], np.bool_)


def _joined(*labels: Any) -> Any:
    """A position's labels in several sets as a tuple, with None for a set that leaves it out."""
    if all(label is ABSENT for label in labels):
        return ABSENT
    return tuple(None if label is ABSENT else label for label in labels)


def _lengths(instances: _AllInstances) -> IntArray:
    return instances.lengths if isinstance(instances, Instances) else lengths_of(instances)


def _tokens(instances: _AllInstances) -> Sequence[Token]:
    if isinstance(instances, Instances):
        return instances.tokens()
    return list(chain.from_iterable(instances))


def _observed(instances: _AllInstances, name: str) -> list[Label]:
    """What each token holds under a label set's name."""
    tokens = _tokens(instances)
    for position, token in enumerate(tokens):
        if not isinstance(token, Mapping) or name not in token:
            sentence = offsets_of(_lengths(instances)).searchsorted(position, "right") - 1
            raise InstanceError(sentence, f"each token of {{}} must be a dict with {name!r}")
    return [token[name] for token in tokens]
