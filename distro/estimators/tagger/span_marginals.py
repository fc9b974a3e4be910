"""The spans of a path, and the probability of each as a whole (Culotta and McCallum, 2004)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import ranges
from distrolearn.base.errors import Renumbering
from distrolearn.base.types import FloatArray, IntArray, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.inference.chain.run_marginals import run_marginals
from distrolearn.metrics.span_lists import spans_by_sentence
from distrolearn.metrics.spans import Spans, SpanTable, span_types
from distrolearn.model import Model
from distrolearn.structures.base import Structure
from distrolearn.structures.chain import Chain, transitions
from distrolearn.structures.insisting import searching


class Span(NamedTuple):
    """The tokens `start` to `stop - 1` of a sentence, and how likely they are just this span."""

    start: int
    stop: int
    label: str
    probability: float


def spans_of(tagset: Tagset, path: LabelIds, lengths: IntArray) -> SpanTable:
    """The spans that a path (tokens,) of the model's labels marks."""
    return Spans(list(map(str, tagset.labels)), path, lengths).select()


def listed_spans(
    tagset: Tagset, path: LabelIds, lengths: IntArray, probabilities: FloatArray
) -> list[list[Span]]:
    """Each sentence's spans, given the probabilities (spans,) of all."""
    names = span_types(map(str, tagset.labels))
    by_sentence = spans_by_sentence(spans_of(tagset, path, lengths), lengths, names)
    remaining = iter(probabilities.tolist())
    return [[Span(*span, next(remaining)) for span in own] for own in by_sentence]


def span_weigher(model: Model, tagset: Tagset, path: LabelIds) -> Callable[[Graph], FloatArray]:
    """What gives the probabilities (spans,) in each of a batch's graphs, if it gets them in turn.

    Args:
        path: (tokens,), through the whole batch.
    """
    done = 0

    def weigh(graph: Graph) -> FloatArray:
        nonlocal done
        own = path[done : done + graph.batch.size]
        done += graph.batch.size
        search = searching(model.search, graph.batch)
        return _marginals(search, graph, own, spans_of(tagset, own, graph.batch.lengths))

    return weigh


def weighed_spans(
    model: Model, tagset: Tagset, batch: Batch, path: LabelIds, temperature: float
) -> FloatArray:
    """(spans,): the probability of each span of a path (tokens,) through the batch."""
    weigh = span_weigher(model, tagset, path)
    by_run = model.map_graphs(batch, lambda graph: weigh(graph.divided(temperature)), sums=True)
    return np.concatenate([np.zeros(0), *by_run])


def _marginals(search: Structure, graph: Graph, path: LabelIds, spans: SpanTable) -> FloatArray:
    """(spans,): the probability that all of a span's tokens have their labels in `path` (tokens,).

    BIOES marks both ends, so those labels say all about the span. Their probability is the share
    of the partition function that is left when they are fixed.
    """
    log_partition, of_labels = search.label_marginals(graph)
    if _has_shortcut(search, graph):
        firsts = graph.batch.offsets[graph.batch.owners[spans.starts]]
        runs = np.column_stack([firsts, spans.starts, spans.ends])
        probabilities = run_marginals(graph.unary(), transitions(graph), of_labels, path, runs)
        waiting = np.flatnonzero(np.isnan(probabilities))
    else:
        probabilities = of_labels[spans.starts, path[spans.starts]].astype(np.float64)
        waiting = np.flatnonzero(spans.ends - spans.starts > 1)
    while len(waiting):  # A pass can fix one span of each sentence.
        sentences, firsts = np.unique(graph.batch.owners[spans.starts[waiting]], return_index=True)
        chosen = waiting[firsts]
        fixed = _with_spans_fixed(graph, sentences, path, spans.starts[chosen], spans.ends[chosen])
        with Renumbering(sentences):
            log_of_fixed, _ = search.label_marginals(fixed)
        probabilities[chosen] = np.exp(log_of_fixed - log_partition[sentences])
        waiting = np.delete(waiting, firsts)
    return probabilities.clip(0, 1)


def _has_shortcut(search: Structure, graph: Graph) -> bool:
    """Whether it is a first-order chain with one table of transitions for all tokens."""
    return type(search) is Chain and search.order == 1 and transitions(graph).ndim == 2


def _with_spans_fixed(
    graph: Graph, sentences: IntArray, path: LabelIds, starts: IntArray, ends: IntArray
) -> Graph:
    """The graph of these sentences, in each of which one span must keep the path's labels."""
    taken = graph.take(sentences)
    shifts = taken.batch.offsets[:-1] - graph.batch.offsets[sentences]
    tokens = ranges(starts + shifts, ends - starts)
    allowed = np.ones((taken.batch.size, graph.sizes[0]), np.bool_)
    allowed[tokens] = False
    allowed[tokens, path[ranges(starts, ends - starts)]] = True
    return taken.masked({(0,): allowed})
