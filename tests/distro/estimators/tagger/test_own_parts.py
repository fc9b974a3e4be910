"""A user's parts in a `Tagger`."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone

from distrolearn import (
    Batch,
    Chain,
    DenseFeatures,
    Emission,
    Encoder,
    FactorGraph,
    ModelFileError,
    Tagger,
    TensorProduct,
    Transition,
    Wiring,
    load,
)

PAIR = ["label", "label"]


class SameName(TensorProduct):
    def wire(self, batch):
        words, owners = batch["token"], batch.owners
        same = (words[:, None] == words) & (owners[:, None] == owners) & (words == "Jordan")
        return Wiring(np.argwhere(np.triu(same, 1)))


class AfterAVerb(TensorProduct):
    def wire(self, batch):
        pairs = batch.windows((0, 1))
        return Wiring(pairs[np.isin(batch["token"][pairs[:, 0]], ["met", "toured"])])


class SentenceLength(Encoder):
    @property
    def widths(self):
        return {"length": 2}

    def learn(self, X, gold, *, extend=False):
        return self, self.encode(X)

    def encode(self, X):
        assert all(type(sentence) is list for sentence in X)
        lengths = np.array(list(map(len, X)), int)
        parity = np.eye(2)[lengths.repeat(lengths) % 2]
        return Batch(lengths, {"length": DenseFeatures(parity)})


def story(verb, kind, prefix="B"):
    """Only the first mention, six words from the second, shows what Jordan is."""
    words = f"she {verb} Jordan and in the end left Jordan".split()
    return words, [f"{prefix}-{kind}" if word == "Jordan" else "O" for word in words]


def stories(prefix="B"):
    pairs = [story("met", "PER", prefix), story("toured", "LOC", prefix)] * 15
    return [words for words, _ in pairs], [tags for _, tags in pairs]


@pytest.fixture(scope="module")
def skip_chain():
    return Tagger(parts=[SameName(PAIR)]).fit(*stories())


def test_a_part_learns_what_the_tagger_alone_cannot(skip_chain):
    assert Tagger().fit(*stories()).score(*stories()) < 0.8
    assert skip_chain.score(*stories()) == 1
    assert isinstance(skip_chain.model_.structure, FactorGraph)


@pytest.mark.parametrize("prefix", ["B", "I"])
def test_probabilities_paths_and_allowed_tags_see_the_part(prefix):
    tagger = Tagger(parts=[SameName(PAIR)]).fit(*stories(prefix))
    words, tags = story("met", "PER", prefix)
    (marginals,) = tagger.predict_marginals([words])
    assert marginals[-1][tags[-1]] > 0.9
    ((best, second),) = tagger.predict_paths([words], k=2)
    assert best.tags == tags != second.tags
    allowed = [None, None, f"{prefix}-LOC", *[None] * 6]
    assert tagger.predict([words], allowed=[allowed])[0][-1] == f"{prefix}-LOC"


def test_an_explanation_names_the_part(skip_chain):
    explanation = skip_chain.explain(story("met", "PER")[0], -1)
    assert any(each.feature.startswith("SameName: ") for each in explanation.contributions)
    total = sum(each.score for each in explanation.contributions)
    assert total == pytest.approx(explanation.margin, abs=1e-3)


def test_the_part_is_saved_pickled_cloned_and_updated(skip_chain, tmp_path):
    X, y = stories()
    skip_chain.save(tmp_path / "model")
    with pytest.raises(ModelFileError, match=r"parts=\[SameName\]"):
        load(tmp_path / "model")
    loaded = load(tmp_path / "model", parts=[SameName])
    assert loaded.predict(X) == y
    assert loaded.update(X[:2], y[:2]).predict(X) == y
    assert pickle.loads(pickle.dumps(skip_chain)).predict(X) == y
    assert clone(skip_chain).fit(X, y).predict(X) == y
    for parts in ([Transition()], [], [SameName(PAIR, features="sparse")]):
        with pytest.raises(ValueError, match="parts that the model was trained with"):
            loaded.set_params(parts=parts).update(X, y)


@pytest.mark.parametrize(
    ("part", "structure"),
    [
        (AfterAVerb(PAIR), FactorGraph(method="auto")),
        (Transition(order=2), Chain(order=2)),
        (TensorProduct(PAIR, offsets=(-2, 0)), FactorGraph()),
    ],
)
def test_the_tagger_stays_on_a_chain_if_it_can(part, structure):
    tagger = Tagger(parts=[part], epochs=1).fit(*stories())
    assert tagger.model_.structure == structure
    assert ("O", "S-PER") in tagger.transition_features_


def test_sites_that_were_all_neighbours_in_training_may_be_far_apart_later():
    tagger = Tagger(parts=[SameName(PAIR)]).fit([["Jordan", "Jordan"]] * 4, [["N", "N"]] * 4)
    assert tagger.predict([["Jordan", "and", "Jordan"]]) == [["N"] * 3]


def test_a_part_with_its_own_encoder_gets_lists():
    X = [["x"] * length for length in (9, 10)] * 10
    y = [["even" if len(words) % 2 == 0 else "odd"] * len(words) for words in X]
    tagger = Tagger(parts=[Emission(features=SentenceLength())]).fit(X, y)
    assert tagger.predict([["x"] * 7, ["x"] * 12]) == [["odd"] * 7, ["even"] * 12]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (Transition(), "list of Part objects"),
        ([Transition], "list of Part objects"),
        ([Emission("tag")], 'score the set "label"'),
    ],
)
def test_what_is_no_part_of_a_tagger_is_refused(parts, message):
    with pytest.raises(ValueError, match=message):
        Tagger(parts=parts).fit(*stories())
