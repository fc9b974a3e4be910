"""Marginals, k-best paths and allowed tags, against a list of every path."""

from itertools import product

import numpy as np
import pytest

from distrolearn import Tagger, tags_to_spans
from distrolearn.metrics import spans

SENTENCES = [["Pmore", "owl", "Pfirst"], [], ["Lmore"], ["Pfirst", "Pmore", "Pfirst"]]
KINDS = [
    *product(["IOB1", "IOB2", "IOE1", "IOE2", "BIOES", "BILOU", None], [1]),
    ("IOB1", 2),
    (None, 2),
]


@pytest.fixture(scope="module", params=KINDS, ids=str)
def weak(request, entities):
    """A tagger that is unsure enough for many paths to count."""
    scheme, order = request.param
    X, y = entities(scheme or "IOB2", 8)
    y = y if scheme else [[tag.lower() for tag in tags] for tags in y]
    tagger = Tagger(order=order, epochs=1).fit(X, y)
    assert tagger.tagset_.scheme == scheme
    tagger.temperature_ = tagger.span_temperature_ = 6.0
    return tagger


def every_path(tagger, sentence, allowed=None):
    """Each path's tags, with its score and probability."""
    model, tagset, size = tagger.model_, tagger.tagset_, len(sentence)
    if not size:
        return {(): (0.0, 1.0)}
    labels = np.array(list(product(range(len(tagset.labels)), repeat=size)), np.int32)
    graphs = list(model.graphs(model.encoder.encode([sentence] * len(labels))))
    parts = np.split(labels.ravel(), np.cumsum([graph.batch.size for graph in graphs]))
    pairs = zip(graphs, parts, strict=False)
    scores = np.concatenate([model.structure.score_assignment(g, part[None]) for g, part in pairs])
    paths = {}
    for path, score in zip(labels[scores > -np.inf], scores[scores > -np.inf], strict=True):
        tags = tuple(tagset.spell(tagset.answer(path, np.array([size]))))
        if all(a is None or t in a for t, a in zip(tags, allowed or [], strict=False)):
            assert tags not in paths
            paths[tags] = score
    total = sum(np.exp(score / tagger.temperature_) for score in paths.values())
    return {tags: (s, np.exp(s / tagger.temperature_) / total) for tags, s in paths.items()}


def check(tagger, sentences, allowed=None):
    rows = zip(
        sentences,
        allowed or [None] * len(sentences),
        tagger.predict(sentences, allowed=allowed),
        tagger.predict_paths(sentences, k=10**6, allowed=allowed),
        tagger.predict_marginals(sentences, allowed=allowed),
        strict=True,
    )
    for sentence, restriction, best, paths, marginals in rows:
        expected = every_path(tagger, sentence, restriction)
        assert tuple(best) == max(expected, key=expected.get)
        assert sorted(tuple(path.tags) for path in paths) == sorted(expected)
        assert [path.score for path in paths] == sorted((p.score for p in paths), reverse=True)
        found, wanted = [p[1:] for p in paths], [expected[tuple(p.tags)] for p in paths]
        np.testing.assert_allclose(found, wanted, atol=1e-4)
        assert len(marginals) == len(sentence)
        for position, row in enumerate(marginals):
            sums = dict.fromkeys(tagger.classes_, 0.0)
            for tags, (_, probability) in expected.items():
                sums[tags[position]] += probability
            assert row == pytest.approx(sums, abs=1e-4)
    if tagger.tagset_.scheme:
        check_spans(tagger, sentences, allowed)


def check_spans(tagger, sentences, allowed):
    found = tagger.predict_spans(sentences, allowed=allowed)
    best = tags_to_spans(tagger.predict(sentences, allowed=allowed))
    assert [[span[:3] for span in own] for own in found] == best
    for index, own in enumerate(found):
        paths = every_path(tagger, sentences[index], allowed[index] if allowed else None)
        by_path = list(zip(tags_to_spans(list(paths)), paths.values(), strict=True))
        for span in own:
            total = sum(probability for held, (_, probability) in by_path if span[:3] in held)
            assert span.probability == pytest.approx(total, abs=1e-4)


def test_probabilities_agree_with_enumeration(weak):
    check(weak, SENTENCES)
    paths = weak.predict_paths(SENTENCES, k=2)
    assert [len(own) for own in paths] == [2, 1, 2, 2]


def test_allowed_tags_agree_with_enumeration(weak):
    inside, begin = ("I-P", "B-P") if weak.tagset_.scheme else ("i-p", "b-p")
    if "E-P" in weak.classes_ and "B-P" not in weak.classes_:
        begin = "E-P"
    sentences = [SENTENCES[3], SENTENCES[0], [], ["Pfirst"] * 3, ["Pfirst"] * 3]
    allowed = [
        [None, {inside}, None],
        [None, {begin}, None],
        [],
        [{begin, inside}, {inside}, None],
        [set(weak.classes_[:2]), None, None],
    ]
    check(weak, sentences, allowed)


def test_no_path_is_ill_formed(weak):
    scheme, names = weak.tagset_.scheme, weak.classes_
    paths = weak.predict_paths(SENTENCES[:1], k=10**6)[0]
    if not scheme:
        assert len(paths) == len(names) ** 3
        return
    start, moves, end = spans.allowed_moves(names, scheme)
    well_formed = {
        (names[a], names[b], names[c])
        for a, b, c in product(range(len(names)), repeat=3)
        if start[a] and moves[a, b] and moves[b, c] and end[c]
    }
    assert {tuple(path.tags) for path in paths} == well_formed


@pytest.mark.parametrize(
    "method", ["predict", "predict_marginals", "predict_paths", "predict_spans"]
)
@pytest.mark.parametrize(("scheme", "tag"), [("IOB2", "I-P"), ("IOB1", "B-P")])
def test_impossible_tags_name_their_sentence(entities, method, scheme, tag):
    call = getattr(Tagger(epochs=1).fit(*entities(scheme)), method)
    with pytest.raises(ValueError, match="sentence 1"):
        call([["a"], ["a", "b"]], allowed=[[None], ["O", tag]])
    with pytest.raises(ValueError, match="'B-X', which the model lacks"):
        call([["a"]], allowed=[["B-X"]])


@pytest.mark.parametrize("k", [0, -1, 1.5])
def test_k_must_be_a_count(tagger, k):
    with pytest.raises(ValueError, match="k "):
        tagger.predict_paths([["a"]], k=k)


@pytest.mark.parametrize("learner", ["svm", "perceptron", "crf"])
def test_the_temperature_is_near_the_best_on_held_out_text(sample, learner):
    X, y, *dev = sample
    tagger = Tagger(learner=learner, epochs=3).fit(X, y, dev=dev)
    fitted = tagger.temperature_

    def surprise(factor):
        tagger.temperature_ = fitted * factor
        rows = zip(sum(tagger.predict_marginals(dev[0]), []), sum(dev[1], []), strict=True)  # noqa: RUF017
        return -sum(np.log(row[tag] + 1e-6) for row, tag in rows if tag in row)

    assert surprise(1) < min(surprise(0.75), surprise(1.33))
    assert 0 < tagger.calibration_error_ < 0.06


@pytest.mark.parametrize("order", [1, 2])
def test_several_long_spans_in_a_sentence_agree_with_enumeration(entities, order):
    tagger = Tagger(epochs=1, order=order).fit(*entities(types="P"))
    tagger.temperature_ = tagger.span_temperature_ = 6.0
    sentences = [["Pfirst", "Pmore"], ["and"], ["Pfirst", "Pmore", "and", "Pfirst", "Pmore"]]
    assert [len(own) for own in tagger.predict_spans(sentences)] == [1, 0, 2]
    check_spans(tagger, sentences, None)
    assert tagger.predict_spans([]) == []


def test_the_span_temperature_is_near_the_best_on_held_out_spans(sample):
    def as_spans(tags):
        return [["I-NAME" if tag in ("NOUN", "PROPN") else "O" for tag in own] for own in tags]

    X, y, X_dev, y_dev = sample
    tagger = Tagger(epochs=3).fit(X, as_spans(y), dev=(X_dev, as_spans(y_dev)))
    fitted = tagger.span_temperature_
    gold = tags_to_spans(as_spans(y_dev))

    def surprise(factor):
        tagger.span_temperature_ = fitted * factor
        return -sum(
            np.log(span.probability if span[:3] in right else 1 - span.probability)
            for own, right in zip(tagger.predict_spans(X_dev), gold, strict=True)
            for span in own
        )

    assert surprise(1) < min(surprise(0.75), surprise(1.33))


def test_a_tagger_of_plain_tags_has_no_spans(tagger):
    assert tagger.span_temperature_ is None
    with pytest.raises(ValueError, match="mark no spans"):
        tagger.predict_spans([["Owls"]])
