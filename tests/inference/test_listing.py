"""A huge k is refused before the work, unless there are few outputs to list."""

import numpy as np
import pytest

from distrolearn import (
    Chain,
    Emission,
    FactorGraph,
    Model,
    Siblings,
    Stage,
    Structure,
    Tagger,
    Transition,
    Tree,
)
from distrolearn.inference import InferenceError, k_best

HUGE = 10**9
REFUSAL = "1,000,000,000 best outputs would hold .* ask for the 1,000 best or fewer"
WORDS = ["a", "b"]


class Independent(Structure):
    """It has only an argmax."""

    has_optional_positions = False

    def argmax(self, graph):
        scores = graph.unary()
        totals = np.bincount(graph.batch.owners, scores.max(1), len(graph.batch.lengths))
        return scores.argmax(1).astype(np.int32)[None], totals


def test_the_limit_is_on_the_labels_of_all_sentences():
    with pytest.raises(InferenceError, match="hold 10,240,000 labels, and one call lists at most"):
        k_best(np.zeros((10_000, 2)), np.zeros((2, 2)), [10] * 1000, k=HUGE)
    with pytest.raises(InferenceError, match=REFUSAL):
        k_best(np.zeros((40, 9)), np.zeros((9, 9)), k=HUGE)


def test_forbidden_paths_do_not_count():
    staying = np.where(np.eye(9), 0, -np.inf)
    (paths,), _ = k_best(np.zeros((40, 9)), staying, k=10**30)
    assert len(paths) == 9


@pytest.mark.parametrize(
    ("parts", "structure", "y", "outputs"),
    [
        ([Transition()], Chain(), ["A", "B"], 4),
        ([Transition(order=2)], Chain(order=2), ["A", "B"], 4),
        ([Transition()], FactorGraph(), ["A", "B"], 4),
        ([Siblings()], Tree(), [(0, "A"), (1, "B")], 8),
        ([], Independent(), ["A", "B"], 4),
    ],
)
def test_a_model_lists_all_of_few_outputs_and_refuses_many(parts, structure, y, outputs):
    model = Model([Emission(), *parts], structure, stages=[Stage(epochs=1)]).fit([WORDS], [y])
    assert len(model.predict_k_best([WORDS], k=HUGE)[0]) == outputs
    with pytest.raises(InferenceError, match=REFUSAL):
        model.predict_k_best([WORDS, WORDS * 20], k=HUGE)


def test_outputs_that_each_take_a_search_have_a_lower_limit():
    model = Model([Emission()], FactorGraph(), stages=[Stage(epochs=1)]).fit([WORDS], [WORDS])
    with pytest.raises(InferenceError, match=r"hold 229,376 labels, .* at most 100,000"):
        model.predict_k_best([WORDS * 7], k=HUGE)


def test_a_tagger_counts_only_the_allowed_paths():
    tagger = Tagger(epochs=1).fit([WORDS], [["A", "B"]])
    with pytest.raises(InferenceError, match=REFUSAL):
        tagger.predict_paths([WORDS * 20], k=HUGE)
    (paths,) = tagger.predict_paths([WORDS * 20], k=HUGE, allowed=[["A"] * 38 + [None] * 2])
    assert len(paths) == 4
