"""The constraint term `uᵀC(x, y)` for rules about a whole instance, such as "at most one"."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np

from distrolearn.base.errors import InstanceError
from distrolearn.base.types import FloatArray, IntArray, Label
from distrolearn.base.validation import Number, Whole, plain
from distrolearn.core.batch import Batch
from distrolearn.core.global_part import GlobalPart
from distrolearn.core.part import Backward, Operands, Parameter, as_names
from distrolearn.inference.linear.inequalities import Inequalities

Weight = float | Literal["learned"]
Row = tuple[Mapping[tuple[int, Any], float], float]
"""The coefficient of each (position, label), and the limit of their sum."""

_FINITE = Number(-math.inf)
_MOST_EXAMPLES = 4  # Of labels in a message: those of one type of span.
_RATE_OF_WEIGHT = 3.0  # It is one weight against those of dozens of features, which move together.


class LinearConstraint(GlobalPart):
    """The coefficients of the labels of an instance must add up to no more than `limit`.

    For sums of your own, over any positions and labels, override `rows`.

    Args:
        coefficients: By the name of the label, or with several sets by `(set, name)`. Other labels
            count as 0.
        scored: The label set, or several.
        weight: What each unit past the limit costs: infinity for a hard constraint, a number for a
            soft one, or "learned".
    """

    def __init__(
        self,
        coefficients: Mapping[Any, float] | None = None,
        limit: float = 0.0,
        *,
        scored: str | Sequence[str] = "label",
        weight: Weight = math.inf,
    ) -> None:
        if not isinstance(coefficients, Mapping | None):
            raise ValueError(f"coefficients must map labels to numbers, not {coefficients!r:.60}")
        if not coefficients and type(self).rows is LinearConstraint.rows:
            raise ValueError("a LinearConstraint needs coefficients, or a subclass with `rows`")
        weight = plain(weight)
        if weight not in ("learned", math.inf) and not Number(0).holds(weight):
            raise ValueError(f'weight must be from 0 to infinity, or "learned", not {weight!r}')
        self.coefficients = {
            plain(label): _FINITE.check(f"the coefficient of {label!r}", coefficient)
            for label, coefficient in (coefficients or {}).items()
        }
        self.limit: float = _FINITE.check("limit", limit)
        self.scored = as_names(scored)
        if not self.scored:
            raise ValueError("scored must name the label set whose labels are counted")
        self.weight: Weight = weight if weight == "learned" else float(weight)
        self.nonpositive = True

    def rows(self, batch: Batch) -> Iterable[Row] | None:
        """Yield for each sum a dict from `(position, label)` to a coefficient, and its limit.

        A sum lies within one instance. By default each instance has one, of `coefficients`.
        """
        return None

    def parameters(self, dimensions: Mapping[str, int]) -> dict[str, Parameter]:
        if self.weight != "learned":
            return {}
        return {"log_weight": Parameter((1,), rate=_RATE_OF_WEIGHT)}

    def score(self, operands: Operands) -> tuple[FloatArray, Backward]:
        if self.weight != "learned":
            return np.array([-self.weight]), lambda residual: Operands()
        # It must stay positive, since search relies on excess never being rewarded.
        weight = np.exp(operands.dense["log_weight"])

        def backward(residual: FloatArray) -> Operands:
            return Operands(dense={"log_weight": -weight * residual})

        return -weight, backward

    def inequalities(self, batch: Batch, names: Sequence[Sequence[Label]]) -> Inequalities:
        rows = self.rows(batch)
        if rows is not None:
            return self._as_arrays(list(rows), batch, names)
        if not self.coefficients:
            raise ValueError(f"{type(self).__name__}.rows gave None: return or yield its sums")
        return self._over_instances(batch, self._cells(self.coefficients, names))

    def _over_instances(self, batch: Batch, cells: IntArray) -> Inequalities:
        """A row for each instance, given the set and the id (labels, 2) of each coefficient."""
        sets, labels = cells.T
        variables = np.arange(batch.size)[:, None] * len(self.scored) + sets
        instances = len(batch.lengths)
        return Inequalities(
            rows=batch.owners.repeat(len(labels)),
            variables=variables.ravel(),
            labels=np.tile(labels, batch.size),
            coefficients=np.tile(list(self.coefficients.values()), batch.size),
            limits=np.full(instances, self.limit),
            weights=np.ones(instances),
            owners=np.arange(instances),
        )

    def _as_arrays(
        self, rows: list[Row], batch: Batch, names: Sequence[Sequence[Label]]
    ) -> Inequalities:
        """The user's rows, checked."""
        name = f"{type(self).__name__}.rows"
        for row in rows:
            if not _is_row(row):
                raise ValueError(
                    f"{name} gave {row!r:.60}, but each sum must be a pair of a dict and a limit, "
                    'such as ({(0, "A"): 1, (1, "A"): 1}, 1)'
                )
        if any(not terms and limit < 0 for terms, limit in rows):
            raise ValueError(f"{name} gave a sum of no terms with a limit below 0")
        rows = [(terms, limit) for terms, limit in rows if terms]
        keys = [key for terms, _ in rows for key in terms]
        for key in keys:
            if not isinstance(key, tuple) or len(key) != 2 or not _is_among(key[0], batch.size):
                raise ValueError(
                    f"{name} gave {key!r}, not (position, label) in a batch of {batch.size}"
                )
        positions = np.array([position for position, _ in keys], np.int64)
        sets, labels = self._cells([label for _, label in keys], names).T
        coefficients = np.array([value for terms, _ in rows for value in terms.values()], float)
        limits = np.array([limit for _, limit in rows], float)
        row_of_term = np.arange(len(rows)).repeat([len(terms) for terms, _ in rows])
        owners = np.zeros(len(rows), np.int64)
        owners[row_of_term] = batch.owners[positions]
        if (owners[row_of_term] != batch.owners[positions]).any():
            raise ValueError(f"{name} gave a sum that spans two instances")
        for values, places in ((coefficients, owners[row_of_term]), (limits, owners)):
            if not np.isfinite(values).all():
                instance = places[~np.isfinite(values)][0]
                raise InstanceError(instance, f"{name} gave {{}} a number that is not finite")
        variables = positions * len(self.scored) + sets
        weights = np.ones(len(rows))
        return Inequalities(row_of_term, variables, labels, coefficients, limits, weights, owners)

    def _cells(self, labels: Iterable[Any], names: Sequence[Sequence[Label]]) -> IntArray:
        """(labels, 2): the index of each one's set among those scored, and its id."""
        known: dict[Any, tuple[int, int]] = {}
        for index, set_name in enumerate(self.scored):
            for label_id, name in enumerate(names[index]):
                known[name if len(self.scored) == 1 else (set_name, name)] = (index, label_id)
        try:
            return np.array([known[label] for label in labels], np.int64).reshape(-1, 2)
        except KeyError as error:
            (label,) = error.args
            alike = [name for name in known if str(label) in str(name)]
            examples = ", ".join(map(repr, (alike or list(known))[:_MOST_EXAMPLES]))
            raise ValueError(
                f"{type(self).__name__} counts {label!r}, which is not a label such as {examples}: "
                "if the training data lacks it, add it with LabelSet(names=...)"
            ) from None


def _is_row(row: object) -> bool:
    if not isinstance(row, tuple | list) or len(row) != 2:
        return False
    terms, limit = row
    return isinstance(terms, Mapping) and isinstance(limit, Real)


def _is_among(position: object, size: int) -> bool:
    return isinstance(position, int | np.integer) and bool(0 <= position < size)


def _is_set_and_name(labels: object, scored: Sequence[str]) -> bool:
    """Whether this is one label of several sets, and not a tuple of labels."""
    return (
        len(scored) > 1 and isinstance(labels, tuple) and len(labels) == 2 and labels[0] in scored
    )


class _Count(LinearConstraint):
    """A bound on the number of positions with any of some labels."""

    _sign: int

    def __init__(
        self,
        labels: Label | Iterable[Label],
        n: int = 1,
        *,
        scored: str | Sequence[str] = "label",
        weight: Weight = math.inf,
    ) -> None:
        if isinstance(labels, set | frozenset):
            labels = sorted(labels, key=repr)
        elif _is_set_and_name(labels, as_names(scored)):
            labels = [labels]  # type: ignore[list-item]
        self.labels = as_names(labels)  # type: ignore[arg-type]
        if not self.labels:
            raise ValueError(f"{type(self).__name__} needs a label to count")
        self.n: int = Whole(0).check("n", n)
        coefficients = dict.fromkeys(self.labels, self._sign)
        super().__init__(coefficients, self._sign * self.n, scored=scored, weight=weight)


class AtMost(_Count):
    """No more than `n` positions of an instance have one of `labels`, all counted together.

    `scored` and `weight` are as for `LinearConstraint`.
    """

    _sign = 1


class AtLeast(_Count):
    """No fewer than `n` positions of an instance have one of `labels`, all counted together.

    `scored` and `weight` are as for `LinearConstraint`.
    """

    _sign = -1
