"""How unsure a model is of an instance, and which to have labelled next.

The doubt about a text is -log P(best output) for each word: its normalised log-probability.
Labelling costs by the word, so no text is to win by its length.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.model import Model
from distrolearn.structures.insisting import searching

# What opening a text costs, in words. Up to 5 the picks teach as much for each word as with 0, and
# fewer are one-word scraps; 10 and 20 did worse on dev sets.
_WORDS_OF_OVERHEAD = 5
_DECIMALS = 4  # Scores are float32, so doubts that agree this far are a tie.


def surprisals(model: Model, batch: Batch, temperature: float) -> FloatArray:
    """(instances,): -log P of each one's best output. P itself would underflow for a long one."""

    def of_run(graph: Graph) -> FloatArray:
        search = searching(model.search, graph.batch)
        _, best = search.argmax(graph)
        log_partition = search.log_partition(graph.divided(temperature))
        return log_partition - best.astype(np.float64) / temperature

    return np.concatenate([np.zeros(0), *model.map_graphs(batch, of_run, sums=True)]).clip(0)


def confidence_in(
    chosen: IntArray, marginals: Iterable[FloatArray], values: IntArray | None = None
) -> FloatArray:
    """(tokens,): the probability of each token's `chosen` tag (tokens,).

    Args:
        marginals: (tokens, tags), for a run of the tokens at a time.
        values: (tags,): what each tag stands for, if those are chosen and several tags share one.
    """
    confidence = np.empty(len(chosen))
    start = 0
    for run in marginals:
        own = slice(start, start + len(run))
        if values is None:
            confidence[own] = run[np.arange(len(run)), chosen[own]]
        else:
            confidence[own] = run.sum(1, where=np.equal.outer(chosen[own], values))
        start = own.stop
    return confidence.clip(0, 1)


def per_word(surprisal: FloatArray, words: IntArray) -> FloatArray:
    """The doubt about each text, or NaN if it has no words. All are (texts,)."""
    doubts: FloatArray = surprisal / np.where(words > 0, words + _WORDS_OF_OVERHEAD, np.nan)
    return doubts


def doubts_about_texts(texts: Sequence[str], probabilities: FloatArray) -> FloatArray:
    """The same for a classifier, whose one label (texts,) costs the same for any length."""
    return np.where([bool(text.strip()) for text in texts], -np.log(probabilities), np.nan)


def most_doubtful(doubts: FloatArray, text_of: Callable[[int], Hashable], n: int) -> list[int]:
    """The places of the n greatest doubts (texts,), greatest first, with no text twice.

    Of two that tie, the earlier wins. One whose doubt is NaN is never picked.
    """
    order = np.argsort(-doubts.round(_DECIMALS), kind="stable")
    picked: dict[Hashable, int] = {}
    for place in order[~np.isnan(doubts[order])].tolist():
        if len(picked) == n:
            break
        picked.setdefault(text_of(place), place)
    return list(picked.values())
