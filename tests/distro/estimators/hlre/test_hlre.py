from itertools import product

import numpy as np
import pytest

from distrolearn import HLRE, Batch, load
from distrolearn.datasets import grammar_sentences
from distrolearn.estimators.hlre.trees import depth_of, leaves


def test_twenty_sentences_teach_the_whole_grammar(grammar):
    assert grammar.score(grammar_sentences()) == 1
    assert {t for t in grammar.generate(4) if len(leaves(t)) == 4} == set(grammar_sentences())
    assert not grammar.is_well_formed((("pretty", "girl"), ("annoy", "scientist")))
    assert not grammar.is_well_formed((("dog", "old"), ("girl", "annoy")))


def test_generating_finds_what_testing_every_tree_does(grammar):
    words = grammar.words_
    trees = list(product(words, repeat=2))
    trees += [t for pair, w in product(trees, words) for t in ((pair, w), (w, pair))]
    expected = {tree for tree in trees if grammar.is_well_formed(tree, tolerance=2)}
    assert any(len(leaves(tree)) == 3 for tree in expected)
    assert set(grammar.generate(3, tolerance=2)) == expected


def test_a_code_is_the_image_with_which_the_model_scores(grammar):
    model = grammar.model_
    pair = [grammar.words_.index("old"), grammar.words_.index("dog")]
    columns = {"concept": np.array([pair]), "relation": np.array([0])}
    (graph,) = model.graphs(Batch(np.ones(1, np.int64), columns=columns))
    distances = ((grammar.encode(("old", "dog")) - model.vectors("concept")) ** 2).sum(1)
    assert -graph.unary()[0] == pytest.approx(distances, abs=1e-9)


def test_decoding_halts(grammar):
    sentence = grammar_sentences()[0]
    assert grammar.decode(grammar.encode(sentence)) == sentence
    assert depth_of(grammar.decode(grammar.encode(sentence), max_depth=1)) == 1
    assert len(leaves(grammar.decode(np.arange(10) * 1e3))) < 20_000


def test_ternary_trees():
    trees = [(a, "+", (b, "*", "x")) for a, b in product("12", "xy")]
    model = HLRE(restarts=1).fit(trees)
    assert model.predict(trees) == trees
    assert set(trees) <= set(model.generate(5))


def test_rare_words_stay_apart():
    trees = [(("a", "b"), "c"), (("b", "c"), "a"), ("a", ("b", "c"))]
    assert HLRE(restarts=1).fit(trees).predict(trees) == trees


def test_lists(tmp_path):
    lists = [("a",), ("a", "b"), ("b", "a", "c"), (("a", "b"), "c")]
    HLRE(restarts=1).fit(lists).save(tmp_path / "lists.distro")
    model = load(tmp_path / "lists.distro")
    assert model.predict(lists) == lists
    assert set(lists[:3]) <= set(model.generate(4))


def test_bad_input_is_explained(grammar):
    many = [("a", str(n)) for n in range(1500)]
    for call, message in [
        (lambda: grammar.encode(("old", "dgo")), "unknown word 'dgo'; did you mean 'dog'"),
        (lambda: grammar.encode(("old", "old", "dog")), "has 3 children"),
        (lambda: grammar.encode(("old", 3)), "found 3 in a tree"),
        (lambda: grammar.decode([1, 2]), "10 finite numbers"),
        (lambda: HLRE().encode("dog"), "not trained"),
        (lambda: grammar.decode(np.zeros(10), max_depth=0), "max_depth must be from 1 to 256"),
        (lambda: HLRE(decay=-1).fit([("a", "b")]), 'decay must be "auto" or from 0'),
        (lambda: HLRE().fit([]), "nothing to train on"),
        (lambda: HLRE().fit(["(a b)"]), "is the string"),
        (lambda: HLRE(lists=False).fit([("a", "b"), ("a", "b", "c")]), "can only be lists"),
        (lambda: HLRE(lists=True).fit([("a",) * 300]), "longer than the limit"),
        (lambda: HLRE(optimiser="lbfgs").fit(many), "the limit is 2,000"),
        (lambda: HLRE(optimiser="exact", alpha=0.5).fit(many), "alpha is for the optimisers"),
        (lambda: HLRE(optimiser="adam", word_classes=2).fit(many), "word_classes is for"),
        (lambda: HLRE(dim=1).fit(many), "the words alone take 1 of the code's 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("lists", [False, True])
def test_rare_and_unknown_words_are_one(lists):
    trees = [("the", "owl"), ("the", "owl"), ("the", "fox"), ("the", "elk")]
    model = HLRE(optimiser="exact", min_count=2, lists=lists).fit(trees)
    assert "fox" not in model.words_
    assert model.predict([("the", "owl"), ("the", "vole")]) == [("the", "owl"), ("the", "<rare>")]
    assert model.score([("the", "vole"), (("the", "the"), ("owl", "owl"))]) == 0.5
