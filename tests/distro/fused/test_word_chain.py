"""The fused path against the general one."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from distrolearn import (
    Boundary,
    Chain,
    Constraint,
    Emission,
    LabelSet,
    Model,
    Stage,
    Tagger,
    TokenEncoder,
    Transition,
    WordTrait,
)
from distrolearn.features.packing import pack
from distrolearn.fused import word_chain
from distrolearn.fused.labelling import LONGEST_RUN

LETTERS = list("aeioubcdfgKLM09-éß語")


class IsLong(WordTrait):
    def value(self, word):
        return len(word) > 4


class OwnTransition(Transition):
    pass


def text(count, seed):
    """Sentences of 0 to 14 words, half of them from a few that all seeds share."""
    generator = np.random.default_rng(seed)

    def word():
        if generator.random() < 0.5:
            return f"w{generator.integers(30)}"
        return "".join(generator.choice(LETTERS, generator.integers(1, 9)))

    return [[word() for _ in range(generator.integers(15))] for _ in range(count)]


def tags_of(sentences, count=5):
    return [[f"T{sum(map(ord, word[-2:])) % count}" for word in words] for words in sentences]


def trained(parts=None, *, tags=5, tokens=list, **settings):
    words = text(150, seed=0)
    parts = parts or [Emission(), Transition()]
    model = Model(parts, Chain(), stages=[Stage(epochs=2)], **settings)
    return model.fit(tokens(words), tags_of(words, tags))


def with_lengths(sentences):
    return [[(word, str(len(word))) for word in words] for words in sentences]


def assert_fused_equals_general(model, sentences):
    fused = model._fused.decode(pack(sentences))
    assert fused is not None
    np.testing.assert_array_equal(fused, model.decode(model.encode(sentences)))
    unrestricted = [[None] * len(tokens) for tokens in sentences]
    one_by_one = [model.predict([tokens])[0] for tokens in sentences]
    assert one_by_one == model.predict(sentences, allowed=unrestricted)


@pytest.fixture(scope="module")
def model():
    return trained()


@pytest.mark.parametrize(("tags", "dim"), [(1, 1), (5, 3), (17, 16), (40, 21), (120, 48)])
def test_any_number_of_labels_and_dimensions(tags, dim):
    model = trained(tags=tags, labels={"label": LabelSet(dim=dim)})
    assert_fused_equals_general(model, text(200, seed=1))


@pytest.mark.parametrize(
    "parts",
    [
        [Emission()],
        [Transition(), Emission(), OwnTransition()],
        [Emission(), Transition(), Constraint([("T0", "T1"), ("T2", "T2")], weight=50)],
        [Emission(), Constraint([("T3",)], weight=0.7), Constraint([("T1", "T1")], weight=2)],
        [Emission(), Boundary(["T0"], at="start", weight=3), Boundary(["T2"], at="end", weight=1)],
        [Emission(), Boundary(["T0"], at="end", weight="learned")],
    ],
)
def test_parts_that_ignore_the_input(parts):
    assert_fused_equals_general(trained(parts), text(200, seed=1))


def test_tuples():
    assert_fused_equals_general(trained(tokens=with_lengths), with_lengths(text(200, seed=1)))


@pytest.mark.parametrize(
    "encoder",
    [
        TokenEncoder(templates=["word", "-1:suffix2"]),
        TokenEncoder(templates=["word", "long", "1:long & word"], traits={"long": IsLong()}),
    ],
)
def test_own_templates_and_traits(encoder):
    assert_fused_equals_general(trained(encoder=encoder), text(200, seed=1))


def test_float64():
    assert_fused_equals_general(trained(dtype="float64"), text(200, seed=1))


def test_a_compacted_model_forgets_the_path_of_its_old_weights():
    model = trained()
    sentences = text(200, seed=1)
    before = model.predict(sentences)
    assert model.compact(most=20).predict(sentences) != before
    assert_fused_equals_general(model, sentences)


def test_a_tagger_of_spans():
    words = text(150, seed=0)
    tags = [["B-X" if word[0] == "w" else "O" for word in sentence] for sentence in words]
    assert_fused_equals_general(Tagger(epochs=2).fit(words, tags).model_, text(200, seed=1))


def test_odd_words(model):
    odd = ["", "a\0b", "\ud800", "e\u0301", "x" * 5000, "語" * 300, " "]
    assert_fused_equals_general(model, [odd, *([word] for word in odd)])


def test_a_run_full_of_long_new_words(model):
    assert_fused_equals_general(model, [[f"{index}{'語x' * 50}" for index in range(LONGEST_RUN)]])


def test_more_empty_sentences_than_a_run_holds(model):
    assert_fused_equals_general(model, [["w1"], *[[]] * 3 * LONGEST_RUN, ["w2", "w3"]])


@pytest.mark.parametrize(
    "sentences", [[], [[]], [["w1"], ["w2", "x"] * LONGEST_RUN], [["x", "y"] * LONGEST_RUN]]
)
def test_no_tokens_and_long_sentences_take_the_general_path(model, sentences):
    assert model._fused.decode(pack(sentences)) is None
    assert list(map(len, model.predict(sentences))) == list(map(len, sentences))


def test_the_words_met_before_change_nothing(monkeypatch):
    monkeypatch.setattr(word_chain, "_MOST_RECENT_WORDS", LONGEST_RUN)
    model = trained()
    sentences = text(1500, seed=1)
    assert len({word for words in sentences for word in words}) > 3 * LONGEST_RUN
    for _ in range(2):
        assert_fused_equals_general(model, sentences)


def test_a_pickle_holds_none_of_the_words_met():
    model = trained()
    before = pickle.dumps(model)
    model.predict(text(50, seed=1))
    assert pickle.dumps(model) == before


def test_threads_share_a_model(model):
    texts = [text(300, seed) for seed in range(1, 9)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(model.predict_ids, texts))
    for labels, sentences in zip(found, texts, strict=True):
        np.testing.assert_array_equal(labels, model.decode(model.encode(sentences)))


def test_tokens_of_another_kind_are_refused(model):
    with pytest.raises(ValueError, match="was a word in training, but here is a tuple"):
        model.predict([[("w1", "x")]])
    with pytest.raises(ValueError, match="but here is a dict"):
        model.predict([[{"w1": 1}]])


def test_a_sentence_with_no_path_is_named():
    parts = [Emission(), Boundary(["a"], at="start"), Boundary(["b"], at="end")]
    model = Model(parts, Chain()).fit([["x", "y"]], [["b", "a"]])
    assert model.is_fused
    with pytest.raises(ValueError, match="sentence 1 has no possible output"):
        model.predict([["x", "y"], ["x"]])
