from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp

from distrolearn.inference import InferenceError
from distrolearn.inference.segments.chart import Scores
from distrolearn.inference.segments.forward_backward import span_marginals
from distrolearn.inference.segments.k_best import k_best_spans
from distrolearn.inference.segments.log_space_forward_backward import log_space_marginals
from distrolearn.inference.segments.spans import CandidateSpans
from distrolearn.inference.segments.viterbi import best_spans

LABELS = 2


def random_case(seed):
    """Some of the spans of sentences of 5, 0, 1 and 4 words. The seed picks the kind of scores."""
    generator = np.random.default_rng(seed)
    sentences = [
        [
            (start, stop)
            for start in range(length)
            for stop in range(start + 1, length + 1)
            if generator.random() < 0.75
        ]
        for length in (5, 0, 1, 4)
    ]
    starts, stops = np.array([span for spans in sentences for span in spans]).T
    spans = CandidateSpans.checked(np.cumsum([0, *map(len, sentences)]), starts, stops)
    varies = seed % 2
    tables = [
        generator.normal(size=(len(starts), LABELS)),
        generator.normal(size=(len(starts), LABELS, LABELS) if varies else (LABELS, LABELS)),
    ]
    for table in tables:
        if seed % 3 == 1:  # Ties, and choices that are forbidden.
            table[...] = np.where(generator.random(table.shape) < 0.2, -np.inf, table.round())
        elif seed % 3 == 2:  # Their exponentials overflow.
            table *= 1000
        elif seed >= 6:  # Only the products of their exponentials do.
            table[...] = 119 - abs(table)
    return spans, *tables


def outputs_of(spans, candidates, boundary=0):
    """Each as a tuple of (span, label)."""
    yield ()
    for span in candidates:
        if spans.starts[span] >= boundary:
            for rest in outputs_of(spans, candidates, spans.stops[span]):
                for label in range(LABELS):
                    yield ((span, label), *rest)


def transitions_of(spans, transitions, output):
    for (earlier, first), (later, second) in pairwise(output):
        if spans.stops[earlier] == spans.starts[later]:
            yield (later, first, second)[-transitions.ndim :]


def enumerate_scores(spans, scores, transitions):
    """For each sentence, the score of each output."""
    return [
        {
            output: sum(scores[cell] for cell in output)
            + sum(transitions[cell] for cell in transitions_of(spans, transitions, output))
            for output in outputs_of(spans, range(first, stop))
        }
        for first, stop in pairwise(spans.offsets)
    ]


def as_output(labels, first):
    return tuple((first + span, label) for span, label in enumerate(labels) if label >= 0)


@pytest.mark.parametrize("seed", range(12))
def test_the_best_and_the_k_best_match_enumeration(seed):
    spans, *tables = random_case(seed)
    best = best_spans(spans, *tables)
    ranked = k_best_spans(spans, *tables, k=1000)
    for sentence, by_output in enumerate(enumerate_scores(spans, *tables)):
        first, stop = spans.offsets[sentence : sentence + 2]
        expected = sorted((score for score in by_output.values() if score > -np.inf), reverse=True)
        assert best.scores[sentence] == pytest.approx(expected[0])
        assert by_output[as_output(best.labels[first:stop], first)] == pytest.approx(expected[0])

        labels, scores = ranked[sentence]
        outputs = [as_output(row, first) for row in labels]
        assert len(set(outputs)) == len(expected)
        assert scores == pytest.approx(expected, abs=1e-9)
        assert [by_output[output] for output in outputs] == pytest.approx(expected, abs=1e-9)
        assert np.array_equal(labels[0], best.labels[first:stop])


@pytest.mark.parametrize("seed", range(12))
def test_marginals_match_enumeration(seed):
    spans, scores, transitions = random_case(seed)
    weights = np.array([0.5, 1, 2, 3])
    found = span_marginals(spans, scores, transitions, weights)
    of_labels, of_transitions = np.zeros_like(scores), np.zeros_like(transitions)
    for sentence, by_output in enumerate(enumerate_scores(spans, scores, transitions)):
        log_partition = logsumexp(list(by_output.values()))
        assert found.log_partition[sentence] == pytest.approx(log_partition)
        for output, score in by_output.items():
            share = weights[sentence] * np.exp(score - log_partition)
            for cell in output:
                of_labels[cell] += share
            for cell in transitions_of(spans, transitions, output):
                of_transitions[cell] += share
    assert found.labels == pytest.approx(of_labels, abs=1e-9)
    assert found.transitions == pytest.approx(of_transitions, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_labels_may_lie_in_several_vectors(seed):
    """The two labels become the 3rd and the 19th of 20, and the rest are forbidden."""
    spans, scores, transitions = random_case(seed)
    places = np.array([2, 18])
    pairs = (..., places[:, None], places)
    wide_scores = np.full((len(scores), 20), -np.inf)
    wide_scores[:, places] = scores
    wide_transitions = np.ones((*transitions.shape[:-2], 20, 20))
    wide_transitions[pairs] = transitions

    best = best_spans(spans, scores, transitions)
    wide_best = best_spans(spans, wide_scores, wide_transitions)
    assert np.array_equal(wide_best.labels, np.where(best.labels < 0, -1, places[best.labels]))
    assert wide_best.scores == pytest.approx(best.scores)
    found = span_marginals(spans, scores, transitions, np.ones(4))
    wide = span_marginals(spans, wide_scores, wide_transitions, np.ones(4))
    assert wide.log_partition == pytest.approx(found.log_partition)
    assert wide.labels[:, places] == pytest.approx(found.labels)
    assert wide.transitions[pairs] == pytest.approx(found.transitions)
    assert wide.transitions.sum() == pytest.approx(found.transitions.sum())


@pytest.mark.parametrize("spread", [1, 50, 500])
def test_scaling_loses_nothing_in_a_long_sentence(spread):
    generator = np.random.default_rng(0)
    starts = np.arange(400).repeat(5)
    stops = starts + np.tile([1, 2, 3, 5, 9], 400)
    spans = CandidateSpans.checked(np.array([0, len(starts)]), starts, stops)
    scores = generator.normal(0, spread, (len(starts), 3)).clip(max=120)
    transitions = generator.normal(0, spread, (3, 3)).clip(max=120)
    found = span_marginals(spans, scores, transitions, np.ones(1))
    checked = Scores.checked(spans, scores, transitions)
    log_partition, expected = log_space_marginals(spans, checked, np.ones(1))
    assert found.log_partition == pytest.approx(log_partition, rel=1e-12)
    assert found.labels == pytest.approx(expected.labels, abs=1e-8)
    assert found.transitions == pytest.approx(expected.transitions[0], abs=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_score_spoils_only_its_sentence(bad):
    spans, scores, transitions = random_case(0)
    scores[1, 0] = bad
    totals = span_marginals(spans, scores, transitions, np.ones(4)).log_partition
    for found in (totals, best_spans(spans, scores, transitions).scores):
        assert np.isnan(found).tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("starts", "stops", "message"),
    [
        ([0], [1], "one start and one stop"),
        ([-1, 0], [1, 1], "start at 0"),
        ([0, 1], [1, 1], "stop after"),
        ([1, 0], [2, 1], "in order"),
    ],
)
def test_malformed_spans_are_refused(starts, stops, message):
    with pytest.raises(InferenceError, match=message):
        CandidateSpans.checked(np.array([0, 2]), starts, stops)


def test_tables_of_the_wrong_shape_are_refused():
    spans, scores, transitions = random_case(0)
    with pytest.raises(InferenceError, match="scores must have shape"):
        best_spans(spans, scores[1:], transitions)
    with pytest.raises(InferenceError, match="transitions must have shape"):
        best_spans(spans, scores, transitions[1:])
    with pytest.raises(InferenceError, match="weights must have shape"):
        span_marginals(spans, scores, transitions, np.ones(3))
