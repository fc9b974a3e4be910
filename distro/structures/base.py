"""The protocol that every structure follows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import Renumbering, UnsupportedError
from distrolearn.base.types import FloatArray, IntArray, Label, LabelIds, Outputs
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.core.part import Part
from distrolearn.core.user_lists import ABSENT, flatten
from distrolearn.structures import counting
from distrolearn.structures.k_best import KBest, check_partitioning, k_best_by_partition

_MOST_OUTPUTS = 1_000_000


class Structure(ABC):
    """A set of possible outputs, and the search over it. Only `argmax` must be written.

    Attributes:
        flat: Whether an instance is a single item with a single label, not a list of them.
        position_kind: What a position stands for: "token", or whatever `lay_out` makes, such as
            "arc" or "span".
        has_optional_positions: Whether an output could leave a position off although masks forbid
            all others in its place. Partly known labels and `allowed` then take a slower search.
    """

    flat: ClassVar[bool] = False
    position_kind: ClassVar[str] = "token"
    has_optional_positions: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.lay_out is not Structure.lay_out and cls.position_kind == "token":
            raise TypeError(f'{cls.__name__} has a lay_out: set position_kind, such as to "span"')
        # With a search of its own it may have other outputs than its parent's k-best would list.
        for name in ("k_best", "bounded_argmax"):
            if "argmax" in vars(cls) and name not in vars(cls):
                setattr(cls, name, getattr(Structure, name))

    # What it can do.

    def check(self, parts: Sequence[Part]) -> None:  # noqa: B027
        """Raise ValueError if the structure cannot search the tables of these parts."""

    def check_sizes(self, sizes: Sequence[int]) -> None:  # noqa: B027
        """Raise ValueError if the predicted sets have too many labels to search."""

    def check_marginals(self, parts: Sequence[Part]) -> None:
        """Raise ValueError if these parts have no marginals, so that a CRF is refused at once."""
        if type(self).marginals is Structure.marginals:
            raise self._no_marginals()

    def is_exact(self, graph: Graph) -> bool:
        """Whether searches of this graph are exact. If not, the checks only ask for soundness."""
        return True

    @property
    def may_approximate(self) -> bool:
        """Whether it decides by itself to give up exactness, of which prediction then warns."""
        return False

    # Search.

    @abstractmethod
    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        """The best assignment (sets, positions) int32, and its scores (instances,).

        A position that the output leaves out is `OFF`. An instance with no possible output
        scores -inf.
        """

    def bounded_argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray, FloatArray]:
        """`argmax`, and bounds (instances,) that no output's score passes.

        A bound equals the score where that is proved the best, and is infinite if none is known.
        """
        assignment, scores = self.argmax(graph)
        bounds = scores if self.is_exact(graph) else np.full(len(scores), np.inf)
        return assignment, scores, bounds

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        """The log-partition (instances,), and marginals shaped like each table's scores.

        `weights` (instances,) multiply the marginals, and a shared table's are summed over its
        sites. The caller may alter the arrays, of which one may serve two tables.
        """
        raise self._no_marginals()

    def k_best(self, graph: Graph, k: int) -> list[KBest]:
        """For each instance, its k best assignments (k, sets, positions) and their scores (k,).

        An instance may have fewer. By default they are found by repeated calls of `argmax`.
        """
        check_partitioning(self, graph, k)
        found = []
        for index in range(len(graph.batch.lengths)):
            with Renumbering([index]):
                found.append(k_best_by_partition(self, graph.instance(index), k))
        return found

    def log_partition(self, graph: Graph) -> FloatArray:
        """(instances,): the log of the sum of `exp(score)` over all outputs."""
        return self.marginals(graph, np.ones(len(graph.batch.lengths)))[0]

    def label_marginals(self, graph: Graph, index: int = 0) -> tuple[FloatArray, FloatArray]:
        """The log-partition (instances,), and one set's probabilities (positions, labels)."""
        # A table of zeros changes no score, and its marginals are those wanted.
        probe = Table(np.zeros((graph.batch.size, graph.sizes[index]), graph.dtype), (index,))
        weights = np.ones(len(graph.batch.lengths))
        log_partition, marginals = self.marginals(graph.plus([probe]), weights)
        return log_partition, marginals[-1]

    def cost_augmented_argmax(
        self, graph: Graph, margin: float = 1.0
    ) -> tuple[LabelIds, FloatArray]:
        """The argmax of the score plus the cost against the batch's target."""
        return self.argmax(graph.plus(self.costs(graph, margin)))

    def costs(self, graph: Graph, margin: float) -> list[Table]:
        """Tables of the Hamming cost: `margin` for each label that cannot be a true one.

        Leaving a position off costs nothing by itself.
        """
        batch = graph.batch
        assert batch.target is not None
        tables = []
        for index, size in enumerate(graph.sizes):
            cost = np.full((batch.size, size), margin, graph.dtype)
            batch.target.fill_right_labels(index, cost, 0)
            if batch.costs is not None:
                cost *= batch.costs[:, None]
            tables.append(Table(cost, (index,)))
        return tables

    # Counting.

    def selected_cells(self, graph: Graph, table: Table, assignments: IntArray) -> IntArray:
        """Which of a table's scores each of the assignments (count, sets, positions) takes.

        The result (count, sites) indexes the flattened scores, and is -1 where a site does not
        count. By default a site counts unless one of its positions is `OFF`.
        """
        return counting.selected_cells(graph, table, assignments)

    def count_assignment(
        self, graph: Graph, assignment: IntArray, weights: FloatArray, into: Sequence[FloatArray]
    ) -> FloatArray:
        """Add `weights` (instances,) at the scores that an assignment takes; return its scores.

        `into` holds an array shaped like the scores of each table. The result is (instances,).
        """
        scores = np.zeros(len(graph.batch.lengths))
        for table, counts in zip(graph.tables, into, strict=True):
            cells = self.selected_cells(graph, table, assignment[None])[0]
            counting.add_cells(graph, table, cells, weights, counts, scores)
        return scores

    def score_assignment(self, graph: Graph, assignment: IntArray) -> FloatArray:
        """(instances,): the score of an assignment."""
        unused = [np.zeros_like(table.scores) for table in graph.tables]
        return self.count_assignment(graph, assignment, np.zeros(len(graph.batch.lengths)), unused)

    # Outputs.

    def lay_out(self, lengths: IntArray) -> Batch:
        """The positions of instances with these numbers of tokens, as a batch with no features.

        Unless its positions are tokens, it needs the column "anchor": the index, among all
        tokens, of the one whose features and observed labels each position reads.
        """
        return Batch(lengths)

    def read_y(self, y: Outputs, batch: Batch) -> list[Any]:
        """The user's `y` as a label for each position of the batch, end to end.

        That is a name, None if it is not known, a set of names, or `ABSENT` where it is `OFF`.
        """
        return flatten([[label] for label in y] if self.flat else y, batch.lengths)

    def out_of_reach(self, y: Outputs, batch: Batch) -> list[str]:
        """A message for each label of `y` that `read_y` leaves out, since no position holds it.

        Training warns of them, `score` counts them as missed, and `allowed` may have none.
        """
        return []

    def write_y(self, labels: list[Any], batch: Batch) -> list[Any]:
        """Undo `read_y`. By default a position that is `ABSENT` has the label None."""
        labels = [None if label is ABSENT else label for label in labels]
        return labels if self.flat else split_by_lengths(labels, batch.lengths)

    def write_marginals(self, marginals: list[dict[Label, float]], batch: Batch) -> list[Any]:
        """The probabilities of each position's labels, as `predict_marginals` returns them."""
        return self.write_y(marginals, batch)

    def outputs(self, graph: Graph) -> LabelIds:
        """Every output of a graph of one instance, (outputs, sets, positions), for checks."""
        positions = graph.batch.size
        labels = math.prod(graph.sizes)
        if labels**positions > _MOST_OUTPUTS:
            raise ValueError(
                f"{positions} positions with {labels} labels have over "
                f"{_MOST_OUTPUTS:,} outputs, too many to list: use shorter instances"
            )
        outputs = list(np.ndindex(*np.repeat(graph.sizes, positions)))
        return np.array(outputs, np.int32).reshape(len(outputs), len(graph.sizes), positions)

    def _no_marginals(self) -> UnsupportedError:
        return UnsupportedError(
            f"{type(self).__name__} has no marginals, so it gives no probabilities and cannot "
            'train a CRF: give it the method marginals, or use the learner "svm"'
        )
