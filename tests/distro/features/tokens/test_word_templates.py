"""A small feature set, against features that are spelled out in plain Python."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distrolearn import Chain, Emission, Model, Tagger, Transition, WordTemplates, WordTrait, load
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path
from distrolearn.features.packing import pack
from distrolearn.storage import model_file

TEXT = [["The", "owl", "hunts"], [], ["the", "owls", "hunt", "the", "mice"], ["Owls"]]
SENTENCES = st.lists(
    st.lists(st.sampled_from(["a", "A", "ab", "Cab", "é"]), max_size=5), max_size=5
)


class InList(WordTrait):
    def __init__(self, words):
        self.words = words

    def value(self, word):
        return word.lower() in self.words


def learn(encoder, X, *, extend=False):
    gold = np.arange(sum(map(len, X)), dtype=np.int32) % 2
    return encoder.learn(X, gold, extend=extend)


def named_rows(encoder, batch):
    """The names of each token's features, sorted."""
    names = np.array(encoder.feature_names(), object)
    matrix, _ = batch.features["sparse"].gather(np.eye(len(names), dtype=np.float32))
    return [sorted(names.repeat(row.astype(int))) for row in matrix]


def spelled_out(sentences):
    """What the templates of the test below should give each token."""
    for words in sentences:
        before = ["<start>", *map(str.lower, words)]
        listed = [*(word.lower() in {"a", "é"} for word in words), "<end>"]
        for index, word in enumerate(words):
            yield [
                f"word={word}",
                f"-1:lower={before[index]}",
                f"+1:listed={listed[index + 1]}",
                f"-1:lower={before[index]} & suffix={word[-1].lower()}",
            ]


@given(SENTENCES, SENTENCES, st.integers(1, 3))
def test_tokens_get_those_of_their_features_that_training_saw_often(seen, unseen, min_count):
    seen = [*seen, ["d"]]
    untrained = WordTemplates(
        ["word", "-1:lower", "+1:listed", "-1:lower & suffix1"],
        traits={"listed": InList({"a", "é"})},
        min_count=min_count,
    )
    encoder, learned = learn(untrained, seen)
    counts = Counter(name for names in spelled_out(seen) for name in names)

    def expected(sentences):
        tokens = spelled_out(sentences)
        return [sorted(name for name in names if counts[name] >= min_count) for names in tokens]

    assert named_rows(encoder, learned) == expected(seen)
    assert named_rows(encoder, encoder.encode(unseen)) == expected(unseen)
    assert untrained.widths == {"sparse": 0}


def test_max_features_keeps_the_commonest():
    encoder, _ = learn(WordTemplates("lower", min_count=1, max_features=2), TEXT)
    assert sorted(encoder.feature_names()) == ["lower=owls", "lower=the"]


def test_extending_keeps_the_numbers_and_the_limit():
    first, _ = learn(WordTemplates("lower & shape1", max_features=3), TEXT)
    second, batch = learn(
        first, [["x", "x", "x", "x", "y", "y", "y", "z", "z", "the"]], extend=True
    )
    assert first.feature_names() == ["lower=the & shape1=x"]
    assert [name[:7] for name in second.feature_names()] == ["lower=t", "lower=x", "lower=y"]
    assert named_rows(second, batch)[0] == ["lower=x & shape1=x"]


def test_keeping_drops_features_with_their_names():
    encoder, _ = learn(WordTemplates("lower"), TEXT)
    smaller = encoder.keeping("sparse", np.array(encoder.feature_names()) == "lower=owls")
    assert named_rows(smaller, smaller.encode([["the", "OWLS"]])) == [[], ["lower=owls"]]


def test_features_at_gives_the_rows_that_encode_gives():
    encoder, _ = learn(WordTemplates(["-1:suffix1", "lower & shape1"], min_count=1), TEXT)
    sentence = ["mice", "hunt", "bats"]
    names = encoder.feature_names()
    found = encoder.features_at(pack([sentence]), np.arange(3))
    for features, expected in zip(
        found, named_rows(encoder, encoder.encode([sentence])), strict=True
    ):
        known = [feature for feature in features if feature.row >= 0]
        assert sorted(feature.name for feature in known) == expected
        assert all(names[feature.row] == feature.name for feature in known)


def test_only_templates_that_read_tags_keep_the_training_words():
    assert b"mice" not in learn(WordTemplates("lower"), TEXT)[0].words_.lexicon.text
    encoder, _ = WordTemplates("tag").learn(
        [["a", "b", "c"]] * 20, np.tile(np.int32([0, 1, 0]), 20)
    )
    first, second, third = named_rows(encoder, encoder.encode([["a", "b", "c"]]))
    assert first == third != second


def test_inputs_are_read_by_number_and_further_ones_are_ignored():
    X = [[("owls", "NNS", "x"), ("hunt", "VBP", "y")]]
    encoder, batch = learn(WordTemplates("-1:input1", min_count=1), X)
    assert named_rows(encoder, batch) == [["-1:input1=<start>"], ["-1:input1=NNS"]]
    with pytest.raises(ValueError, match="reads input1, but each token here is a word"):
        encoder.encode([["owls"]])
    with pytest.raises(ValueError, match="reads words, but each token here is a dict"):
        learn(WordTemplates("lower"), [[{"lower": "owls"}]])


def test_a_trait_must_return_a_plain_value():
    class Share(WordTrait):
        def value(self, word):
            return 1 / len(word)

    with pytest.raises(ValueError, match=r"Share.value returned 0.5 for 'ab'"):
        learn(WordTemplates("share", traits={"share": Share()}), [["ab"]])


@pytest.mark.parametrize("setting", ["min_count", "max_features"])
def test_the_limits_are_positive(setting):
    with pytest.raises(ValueError, match=setting):
        WordTemplates("lower", **{setting: 0})


def test_a_file_holds_a_trait_as_its_name_and_arguments(tmp_path):
    untrained = WordTemplates(["lower", "bird & tag"], traits={"bird": InList({"owl", "owls"})})
    encoder, _ = learn(untrained, TEXT * 3)
    model_file.write(tmp_path / "file", encoder)
    with pytest.raises(ValueError, match="your own class InList"):
        model_file.read(tmp_path / "file")
    loaded = model_file.read(tmp_path / "file", [InList])
    assert loaded.traits["bird"].words == {"owl", "owls"}
    assert loaded.feature_names() == encoder.feature_names()
    weights = np.eye(encoder.widths["sparse"], dtype=np.float32)
    before, after = (own.encode(TEXT).features["sparse"] for own in (encoder, loaded))
    assert before.project(weights, {}).any()
    np.testing.assert_array_equal(after.project(weights, {}), before.project(weights, {}))


def test_a_file_whose_names_do_not_match_is_refused(tmp_path):
    encoder, _ = learn(WordTemplates("lower"), TEXT)
    encoder.names_ = b""
    model_file.write(tmp_path / "file", encoder)
    with pytest.raises(ValueError, match="do not match their names"):
        model_file.read(tmp_path / "file")


def flips(count, seed):
    """Each tag repeats the one before, or flips it at "not": no emission can learn that."""
    generator = np.random.default_rng(seed)
    X, y = [], []
    for _ in range(count):
        words = generator.choice(["not", "so"], 12).tolist()
        is_odd = np.cumsum([word == "not" for word in words]) % 2
        X.append(["yes", *words])
        y.append(["on", *("off" if odd else "on" for odd in is_odd)])
    return X, y


def in_a_model(parts):
    return Model([Emission(), Transition(), *parts], Chain(), learner="crf")


def in_a_tagger(parts):
    return Tagger(parts=parts, dropout=0.0)


@pytest.mark.parametrize("make", [in_a_model, in_a_tagger])
def test_a_transition_learns_from_its_own_features_and_is_saved(make, tmp_path):
    X, y = flips(200, 0)
    test = flips(50, 1)
    assert make([]).fit(X, y).score(*test) < 0.8

    negation = WordTemplates("negates", traits={"negates": InList({"not", "never"})})
    model = make([Transition(features=negation, rate=10)]).fit(X, y)
    assert model.score(*test) > 0.97
    model.save(tmp_path / "model")
    for copy in load(tmp_path / "model", parts=[InList]), pickle.loads(pickle.dumps(model)):
        assert copy.predict(test[0]) == model.predict(test[0])
        assert copy.predict([[], ["yes", "so", "never", "so"]]) == [[], ["on", "on", "off", "off"]]


@pytest.mark.parametrize("make", [in_a_model, in_a_tagger])
def test_max_features_bounds_what_a_part_adds_to_the_file(make, tmp_path):
    X, y = read_tagged(sample_path())
    own = Transition(features=WordTemplates("lower", min_count=1, max_features=50))
    sizes = []
    for parts in [], [own]:
        make(parts).fit(X, y).save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
    tags = len({tag for tags in y for tag in tags})
    assert 0 < sizes[1] - sizes[0] < 50 * tags**2 * 4 + 10_000


def test_an_explanation_names_a_parts_own_features():
    birds = WordTemplates("bird", traits={"bird": InList({"owl", "hen", "jay"})})
    X = [["owl"], ["hen"], ["fox"], ["rat"]] * 5
    tagger = Tagger(parts=[Emission(features=birds)]).fit(X, [["B"], ["B"], ["M"], ["M"]] * 5)
    explanation = tagger.explain(["jay"], 0)
    scores = {feature: score for feature, _, score in explanation.contributions}
    assert explanation.tag == "B"
    assert scores["bird=True"] > 0
    assert sum(scores.values()) == pytest.approx(explanation.margin, abs=1e-3)
