"""The constraint term `uᵀC(x, y)` of DISTRO's prediction rule."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from distrolearn.base.types import Array, BoolArray, FloatArray
from distrolearn.base.validation import plain
from distrolearn.core.batch import Batch
from distrolearn.core.part import Backward, Operands, Parameter, Part, Wiring, as_names, as_offsets

Names = tuple[tuple[str, ...], ...]


class Constraint(Part):
    """Subtract `weight` wherever neighbouring labels form a forbidden combination.

    For a constraint that depends on the input, override `wire` and `violations`.

    Args:
        forbidden: Combinations of label names, such as `[("O", "I-PER")]`.
        scored: The label set, or one for each member of a combination.
        weight: Infinity for a hard constraint, a number for a soft one, or "learned".
        offsets: The relative positions of the labels. Consecutive by default.
    """

    def __init__(
        self,
        forbidden: Sequence[Sequence[str]] = (),
        scored: str | Sequence[str] = "label",
        *,
        weight: float | Literal["learned"] = math.inf,
        offsets: Sequence[int] | None = None,
    ) -> None:
        scored = plain(scored)
        weight = plain(weight)
        if isinstance(forbidden, str):
            raise ValueError(f"forbidden must be a list, such as [{forbidden!r}]")
        self.forbidden = tuple(as_names(combination) for combination in forbidden)
        self.scored = as_names(scored)
        if isinstance(scored, str) and self.forbidden:  # The one set serves all members.
            self.scored *= len(self.forbidden[0])
        if any(len(combination) != len(self.scored) for combination in self.forbidden):
            raise ValueError(f"each forbidden combination must name {len(self.scored)} labels")
        for name in chain.from_iterable(self.forbidden):
            if not isinstance(name, str | int):
                raise ValueError(f"a forbidden combination holds {name!r}, not a label's name")
        is_number = isinstance(weight, int | float) and weight > -math.inf
        if not is_number and weight != "learned":
            raise ValueError(f'weight must be a number, infinity or "learned", not {weight!r}')
        self.weight: float | Literal["learned"] = weight if weight == "learned" else float(weight)
        self.offsets = as_offsets(offsets, self.scored)
        self.nonpositive = weight != "learned" and weight >= 0

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        return {"weight": Parameter((1,))} if self.weight == "learned" else {}

    def violations(self, operands: Operands) -> Array:
        """`C(x, y)`: (sites or 1, labels₀, …), how often each combination breaks the rule.

        `operands.names` names the labels along each axis, and `operands.values` is the wiring's.
        """
        if operands.names not in self._tables:
            self._tables[operands.names] = self._forbidden_table(operands.names)
        return self._tables[operands.names]

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        violations = self.violations(operands)
        real = operands.scored[0].dtype.type
        if self.weight == math.inf:  # Infinity times no violation would be NaN.
            return np.where(violations, real(-np.inf), real(0)), _no_gradients
        counts = violations.astype(real)
        if self.weight != "learned":
            return -float(self.weight) * counts, _no_gradients

        def backward(residual: FloatArray) -> Operands:
            return Operands(dense={"weight": -(residual * counts).sum().reshape(1)})

        return -operands.dense["weight"] * counts, backward

    def _forbidden_table(self, names: Names) -> BoolArray:
        table = np.zeros((1, *map(len, names)), np.bool_)
        ids = [{name: index for index, name in enumerate(own)} for own in names]
        for combination in self.forbidden:
            cell = []
            for name, known in zip(combination, ids, strict=True):
                if name not in known:
                    raise ValueError(
                        f"a Constraint forbids {name!r}, which is not a label: if the "
                        "training data lacks it, add it with LabelSet(names=...)"
                    )
                cell.append(known[name])
            table[0, *cell] = True
        return table

    @cached_property
    def _tables(self) -> dict[Names, BoolArray]:
        return {}


def _no_gradients(residual: FloatArray) -> Operands:
    return Operands()


class Boundary(Constraint):
    """A constraint on the label at the "start" or the "end" of each instance."""

    def __init__(
        self,
        forbidden: Sequence[str],
        scored: str = "label",
        *,
        at: Literal["start", "end"],
        weight: float | Literal["learned"] = math.inf,
    ) -> None:
        if at not in ("start", "end"):
            raise ValueError(f'at must be "start" or "end", not {at!r}')
        super().__init__(forbidden, scored, weight=weight)
        self.at = plain(at)

    def wire(self, batch: Batch) -> Wiring:
        if {"start", "stop", "anchor"} <= batch.columns.keys():
            return Wiring(np.flatnonzero(self._are_spans_at_edge(batch))[:, None])
        positions = batch.offsets[:-1] if self.at == "start" else batch.offsets[1:] - 1
        return Wiring(positions[batch.lengths > 0, None])

    def _are_spans_at_edge(self, batch: Batch) -> BoolArray:
        """(positions,). Several spans may start a sentence, or end it."""
        if self.at == "start":
            return np.equal(batch["start"], 0)
        lengths = np.zeros(len(batch.lengths), np.int64)
        np.maximum.at(lengths, batch.owners, batch["stop"])
        return np.equal(batch["stop"], lengths[batch.owners])
