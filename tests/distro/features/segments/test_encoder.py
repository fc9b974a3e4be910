import numpy as np
import pytest

from distrolearn import OFF, Emission, Model, SegmentEncoder, Segments, TokenEncoder
from distrolearn.features.packing import pack
from distrolearn.features.segments.wholes import Words

X = [["the", "Bank", "of", "York", "said"], [], ["a", "Bank", "of", "York"], ["York"]]
Y = [[(1, 4, "ORG")], [], [(1, 4, "ORG")], [(0, 1, "LOC")]]
ROLES = 4


def prepared(sentences=X):
    model = Model([Emission()], Segments(longest=3))
    return model, model.prepare(sentences, Y)


def with_vectors(sentences):
    return [[(word, np.array([len(word), ord(word[0])])) for word in words] for words in sentences]


@pytest.mark.parametrize("name", ["sparse", "dense"])
@pytest.mark.parametrize("width", [3, 20])
def test_a_span_sums_its_words_in_their_roles(name, width):
    sentences = with_vectors(X)
    model, _ = prepared(sentences)
    batch = model.encode(sentences)
    generator = np.random.default_rng(0)
    weights = generator.normal(size=(model.encoder.widths[name], width))
    words = model.encoder.tokens.encode(sentences).features[name]
    each, first, last, only = (
        words.gather(np.ascontiguousarray(weights[role::ROLES]))[0] for role in range(ROLES)
    )
    features = batch.features[name]
    expected = np.zeros((batch.size, width))
    if name == "sparse":
        expected, _ = features.wholes.gather(weights)
    for span, (end, length) in enumerate(zip(batch["anchor"], features.lengths, strict=True)):
        start = end + 1 - length
        expected[span] += each[start : end + 1].sum(0) + first[start] + last[end]
        expected[span] += only[start] * (length == 1)

    for spans in (slice(None), slice(4, 15), generator.integers(batch.size, size=40), slice(0)):
        assert features.take(spans).gather(weights)[0] == pytest.approx(expected[spans])
        assert features.take(spans).project(weights, {}) == pytest.approx(expected[spans])


@pytest.mark.parametrize("name", ["sparse", "dense"])
@pytest.mark.parametrize("dropout", [0, 0.5])
def test_scatter_is_the_gradient_of_gather(name, dropout):
    model, batch = prepared(with_vectors(X))
    generator = np.random.default_rng(0)
    features = batch.features[name].take(generator.permutation(batch.size))
    weights, change = generator.normal(size=(2, model.encoder.widths[name], 17))
    core, scatter = features.gather(weights, dropout, 1)
    slopes = generator.normal(size=core.shape) * (generator.random((len(core), 1)) < 0.7)
    gradient = np.zeros_like(weights)
    scatter(slopes).add_to(gradient)
    moved, _ = features.gather(weights + change, dropout, 1)
    assert (gradient * change).sum() == pytest.approx(((moved - core) * slopes).sum())
    with pytest.raises(ValueError, match="core's gradient"):
        scatter(slopes[1:])


def test_the_keys_of_whole_spans_say_what_two_have_in_common():
    def shared(one, other):
        """Each span lies between the first and the last word of its sentence."""
        text = pack([one.split(), other.split()])
        firsts = np.array([1, text.lengths[0] + 1], np.int32)
        keys = Words.of(text).keys(firsts, (text.lengths - 2).astype(np.int32))
        return np.flatnonzero(keys[0] == keys[1]).tolist()

    length, phrase, shape, pattern, ends, sides, shaped_sides = range(7)
    bank = "the Bank of New York said"
    assert shared(bank, "A BANK OF NEW YORK .") == [length, phrase, ends]
    assert shared(bank, "A Sea at Old Rome .") == [length, shape]
    assert shared(bank, "a Sea of Rome was") == [pattern, shaped_sides]
    assert shared(bank, "the end said") == [sides]


def test_only_keys_of_several_true_spans_get_weights():
    model, _ = prepared()
    batch = model.encode(X)
    counts = np.diff(batch.features["sparse"].wholes.bundles.starts)
    is_true = prepared()[1].gold[0] != OFF
    assert counts[is_true].tolist() == [7, 7, 0]  # The two names differ in the words around them.


def test_features_keep_their_numbers_as_the_data_grows():
    model = Model([Emission()], Segments(longest=3)).fit(X, Y)
    grown = Model([Emission()], Segments(longest=3))
    data = grown.prepare([["in", "New", "Rome"]] * 2, [[(1, 3, "LOC")]] * 2, extend=model)
    old_keys = model.encoder.tokens.words.table.keys
    assert np.array_equal(grown.encoder.tokens.words.table.keys[: len(old_keys)], old_keys)
    grown.train(data, start=model.weights_)
    assert grown.predict([X[0], ["in", "New", "Rome"]]) == [Y[0], [(1, 3, "LOC")]]


def test_tokens_may_have_templates_or_features_of_your_own():
    encoder = SegmentEncoder(longest=3, tokens=TokenEncoder(templates=["lower"]))
    model = Model([Emission()], Segments(longest=3), encoder=encoder).fit(X * 5, Y * 5)
    assert "first lower=bank" in model.encoder.feature_names()
    assert model.predict(X) == Y
    dicts = [[{"word": word, "opening": words[0]} for word in words] for words in X]
    assert Model([Emission()], Segments(longest=3)).fit(dicts, Y).predict(dicts) == Y
    with pytest.raises(ValueError, match="must be a TokenEncoder"):
        SegmentEncoder(tokens=["lower"])
