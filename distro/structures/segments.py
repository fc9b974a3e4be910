"""Labelled spans that do not overlap: each position is a span, with a label or `OFF`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, Label, LabelIds, Outputs
from distrolearn.base.validation import settle
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.core.part import Part, is_consecutive
from distrolearn.core.spans import LONGEST, every_span, spans_of
from distrolearn.core.targets import OFF
from distrolearn.inference.segments.forward_backward import span_marginals
from distrolearn.inference.segments.k_best import k_best_spans
from distrolearn.inference.segments.viterbi import best_spans
from distrolearn.structures import segment_lists
from distrolearn.structures.base import Structure
from distrolearn.structures.chain import transitions
from distrolearn.structures.k_best import KBest

_MOST_OUTPUTS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Segments(Structure):
    """A semi-Markov model (Sarawagi and Cohen 2004), whose parts score whole spans.

    In `y`, each sentence has a list of `(start, stop, label)` for `words[start:stop]`. The other
    words lie outside any span, and score 0.

    A batch lists each sentence's spans in its columns "start" and "stop", in order of start and
    then of stop. A part scores a span's label; or, with `scored = ()`, a bare span. A `Transition`
    scores two spans that touch, and reads any features at the later.

    Attributes:
        longest: The most words in a span. Time and memory grow in proportion to it.
    """

    longest: int = 8
    position_kind = "span"

    def __post_init__(self) -> None:
        settle(self, {"longest": LONGEST})

    def check(self, parts: Sequence[Part]) -> None:
        for part in parts:
            width = len(part.scored) or part.site_width
            is_transition = len(part.scored) == 2 and is_consecutive(part)
            if width > 1 and not is_transition:
                raise _too_wide(type(part).__name__)
        sets = {name for part in parts for name in part.scored}
        if len(sets) != 1:
            raise ValueError(f"Segments needs parts that score one label set, not {sorted(sets)}")

    def argmax(self, graph: Graph) -> tuple[LabelIds, FloatArray]:
        scores, base = _span_scores(graph)
        best = best_spans(spans_of(graph.batch), scores, transitions(graph))
        return best.labels[None], base + best.scores

    def marginals(self, graph: Graph, weights: FloatArray) -> tuple[FloatArray, list[FloatArray]]:
        scores, base = _span_scores(graph)
        found = span_marginals(spans_of(graph.batch), scores, transitions(graph), weights)
        of_labels = found.labels.astype(graph.dtype)
        # Most spans are then all zeros, and training touches none of their features.
        of_labels *= np.abs(of_labels) >= np.finfo(graph.dtype).eps * np.abs(weights).min(initial=1)

        marginals = []
        for table in graph.tables:
            if len(table.sets) == 1:
                values = graph.spread(table, of_labels)
            elif len(table.sets) == 2:
                pairs = found.transitions
                values = pairs[None] if pairs.ndim == 2 else graph.spread(table, pairs)
            elif _scores_absence(table):
                spans = graph.positions(table)[:, 0]
                values = weights[graph.batch.owners[spans]] - of_labels[spans].sum(1)
                if len(values) != len(table.scores):
                    values = values.sum(keepdims=True)
            else:
                values = graph.spread(table, of_labels.sum(1))
            marginals.append(values.astype(graph.dtype, copy=False))
        return base + found.log_partition, marginals

    def k_best(self, graph: Graph, k: int) -> list[KBest]:
        scores, base = _span_scores(graph)
        found = k_best_spans(spans_of(graph.batch), scores, transitions(graph), k)
        return [
            KBest(labels[:, None], own_base + own)
            for own_base, (labels, own) in zip(base, found, strict=True)
        ]

    def costs(self, graph: Graph, margin: float) -> list[Table]:
        """`margin` for each wrong span and for each missed one, as F1 counts its errors.

        A true span under a wrong label is both.
        """
        batch = graph.batch
        assert batch.target is not None
        (wrong,) = super().costs(graph, margin)
        true_spans = np.flatnonzero(batch.target.required())
        wrong.scores[true_spans] *= 2
        missed = np.full(len(true_spans), margin, graph.dtype)
        if batch.costs is not None:
            missed *= batch.costs[true_spans]
        return [wrong, Table(missed, (), np.column_stack([true_spans, true_spans]))]

    def selected_cells(self, graph: Graph, table: Table, assignments: IntArray) -> IntArray:
        """A transition's site is that of the later span, whichever span comes before it.

        A table with no labels whose sites name one span twice scores that span's absence.
        """
        cells = super().selected_cells(graph, table, assignments)
        if len(table.sets) == 2:
            return _transition_cells(graph, table, assignments[:, 0])
        if _scores_absence(table):
            own_cells = np.arange(cells.shape[1]) if len(table.scores) > 1 else 0
            return np.where(cells < 0, own_cells, -1)
        return cells

    def lay_out(self, lengths: IntArray) -> Batch:
        return every_span(lengths, self.longest)

    def read_y(self, y: Outputs, batch: Batch) -> list[Any]:
        return segment_lists.read_spans(y, batch, self.longest)

    def out_of_reach(self, y: Outputs, batch: Batch) -> list[str]:
        return segment_lists.too_long(y, batch, self.longest)

    def write_y(self, labels: list[Any], batch: Batch) -> list[Any]:
        return segment_lists.write_spans(labels, batch)

    def write_marginals(self, marginals: list[dict[Label, float]], batch: Batch) -> list[Any]:
        return segment_lists.write_marginals(marginals, batch)

    def outputs(self, graph: Graph) -> LabelIds:
        spans = spans_of(graph.batch)
        outputs = np.full((1, graph.batch.size), OFF, np.int32)
        for span, start in enumerate(spans.starts):
            have_room = outputs[(outputs[:, spans.stops > start] == OFF).all(1)]
            extended = have_room.repeat(graph.sizes[0], 0)
            extended[:, span] = np.tile(np.arange(graph.sizes[0]), len(have_room))
            outputs = np.concatenate([outputs, extended])
            if len(outputs) > _MOST_OUTPUTS:
                raise ValueError(
                    f"{spans.lengths[0]} words have over {_MOST_OUTPUTS:,} outputs, too many to "
                    "list: use shorter instances"
                )
        return outputs[:, None]


def _too_wide(part: str) -> ValueError:
    return ValueError(
        f"Segments takes parts over one span, and a Transition of order 1 between spans that "
        f"touch, but {part} is wired otherwise"
    )


def _scores_absence(table: Table) -> bool:
    return not table.sets and table.positions is not None and table.positions.shape[1] > 1


def _span_scores(graph: Graph) -> tuple[FloatArray, FloatArray]:
    """What each labelled span adds (spans, labels) to an output with none, and its scores."""
    batch = graph.batch
    scores = graph.unary()
    base = np.zeros(len(batch.lengths))
    for table in graph.tables:
        _check_table(table)
        if table.sets:
            continue
        spans = graph.positions(table)[:, 0]
        values = np.broadcast_to(table.scores, len(spans))
        if _scores_absence(table):
            base += np.bincount(batch.owners[spans], values, len(base))
            values = -values
        scores = scores + np.bincount(spans, values, batch.size)[:, None]
    return scores, base


def _check_table(table: Table) -> None:
    if table.positions is None:
        is_searchable = len(table.sets) <= 2
    elif _scores_absence(table):
        is_searchable = bool((table.positions == table.positions[:, :1]).all())
    else:
        is_searchable = len(table.sets) <= 1
    if not is_searchable:
        raise _too_wide("a part")


def _transition_cells(graph: Graph, table: Table, labels: IntArray) -> IntArray:
    """`selected_cells` of a table over pairs, for `labels` (assignments, spans)."""
    batch = graph.batch
    rows, spans = np.nonzero(labels >= 0)
    touch = (
        (rows[:-1] == rows[1:])
        & (batch.owners[spans[:-1]] == batch.owners[spans[1:]])
        & (batch["stop"][spans[:-1]] == batch["start"][spans[1:]])
    )
    rows = rows[1:][touch]
    earlier = spans[:-1][touch]
    later = spans[1:][touch]

    later_spans = graph.positions(table)[:, 1]
    sites = later_spans.searchsorted(later)
    own_tables = sites if len(table.scores) > 1 else 0
    cells = np.full((len(labels), len(later_spans)), -1)
    places = (own_tables, labels[rows, earlier], labels[rows, later])
    cells[rows, sites] = np.ravel_multi_index(places, table.scores.shape)
    return cells
