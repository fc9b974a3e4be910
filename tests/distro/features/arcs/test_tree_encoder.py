import pickle

import numpy as np
import pytest

from distrolearn import Arc, Emission, Model, Siblings, Stage, TokenEncoder, Tree, load
from distrolearn.datasets import read_parsed

NOUNS = ["owl", "mouse", "barn", "field", "moon", "farmer"]
VERBS = ["saw", "heard", "chased"]


def clauses(count, seed=0, *, tagged=False, nouns=NOUNS):
    """Sentences in which "of" goes with the object and "with" with the verb, and their trees.

    Any noun may take adjectives, so a word's own features cannot tell where its head is.
    """
    generator = np.random.default_rng(seed)

    def add_noun(rows, head, relation, preposition=None):
        before = [] if preposition is None else [(preposition, "ADP", "case")]
        before += [("old", "ADJ", "amod")] * generator.integers(3)
        place = len(rows) + len(before) + 1
        rows += [(word, tag, place, own) for word, tag, own in before]
        rows.append((str(generator.choice(nouns)), "NOUN", head or place + 1, relation))
        return place

    X = []
    y = []
    for _ in range(count):
        rows = []
        verb = add_noun(rows, None, "nsubj") + 1
        rows.append((str(generator.choice(VERBS)), "VERB", 0, "root"))
        direct_object = add_noun(rows, verb, "obj")
        if generator.random() < 0.5:
            add_noun(rows, direct_object, "nmod", "of")
        else:
            add_noun(rows, verb, "obl", "with")
        X.append([(word, tag) if tagged else word for word, tag, _, _ in rows])
        y.append([(head, relation) for _, _, head, relation in rows])
    return X, y


@pytest.fixture(scope="module")
def model():
    return Model([Emission(), Arc(), Siblings()], Tree()).fit(*clauses(200))


@pytest.mark.parametrize("learner", ["svm", "crf"])
def test_an_emission_learns_to_parse_words(learner):
    trained = Model([Emission()], Tree(), learner=learner).fit(*clauses(200))
    assert trained.score(*clauses(40, seed=1)) > 0.95


def test_the_features_of_dependents_alone_do_not():
    trained = Model([Emission()], Tree(), encoder=TokenEncoder()).fit(*clauses(200))
    assert trained.score(*clauses(40, seed=1)) < 0.6


def test_tags_carry_over_to_new_words():
    trained = Model([Emission()], Tree()).fit(*clauses(200, tagged=True))
    assert trained.score(*clauses(40, seed=1, tagged=True, nouns=["Zug", "7up"])) > 0.95


def test_arcs_and_siblings_learn_from_their_own_matrices(model):
    assert model.score(*clauses(40, seed=1)) > 0.95
    assert model.weights_["1.core"].any()
    assert model.weights_["2.core"].any()


def test_all_parts_can_share_the_matrix_of_the_emission():
    parts = [Emission(), Arc(features="sparse"), Siblings(features="sparse")]
    trained = Model(parts, Tree(projective=True)).fit(*clauses(200))
    assert trained.score(*clauses(40, seed=1)) > 0.95


def test_saving_pickling_and_compacting_keep_the_trees(model, tmp_path):
    words = [sentence[::-1] for sentence in clauses(10, seed=2)[0]]
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(words) == model.predict(words)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.predict(words) == model.predict(words)
    most = model.encoder.widths["sparse"] // 2
    assert twin.compact(most=most).encoder.widths["sparse"] <= most
    assert twin.score(*clauses(40, seed=1)) > 0.9


def test_extending_keeps_the_numbers_of_known_features(model):
    X, y = clauses(5, nouns=["Zug"])
    later = Model(model.parts, Tree(), stages=[Stage(epochs=1)])
    later.train(later.prepare(X, y, extend=model), start=model.weights_)
    old, new = (own.encoder.arcs.templates["sparse"].rows.keys for own in (model, later))
    assert len(new) > len(old)
    assert np.array_equal(new[: len(old)], old)


def test_empty_and_odd_sentences(model):
    assert model.predict([]) == []
    assert model.predict([[]]) == [[]]
    trees = model.predict([["", "a|b=c", "\0", "É"], [], ["owl"]])
    assert [sum(head == 0 for head, _ in tree) for tree in trees] == [1, 0, 1]


def test_other_input_is_refused(model):
    with pytest.raises(ValueError, match="was a word in training"):
        model.predict([[("owl", "NOUN")]])
    with pytest.raises(ValueError, match="100,000 words"):
        model.predict([["owl"] * 100_000])
    with pytest.raises(ValueError, match="TokenEncoder"):
        Model([Emission()], Tree()).fit([[{"word": "go"}]], [[(0, "root")]])


def test_accuracy_on_hungarian(corpora):
    def read(split):
        words, trees = read_parsed(corpora / f"hu_szeged/{split}.conllu.gz")
        return words, [[(head, relation) for _, head, relation in tree] for tree in trees]

    assert Model([Emission()], Tree()).fit(*read("train")).score(*read("dev")) > 0.55


def test_a_word_may_hold_half_a_surrogate_pair(model):
    (tree,) = model.predict([["owl", "\ud83d"]])
    assert len(tree) == 2
