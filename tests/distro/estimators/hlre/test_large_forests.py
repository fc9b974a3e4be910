import random
from itertools import product

import numpy as np
import pytest

from distrolearn import HLRE, load
from distrolearn.benchmarks.tree_corpora import arithmetic
from distrolearn.datasets import grammar_sentences
from distrolearn.estimators.hlre import defaults
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.trees import leaves
from distrolearn.inspection import describe


@pytest.fixture(scope="module")
def corpus():
    return arithmetic(800, 10)


@pytest.fixture(scope="module")
def solved(corpus):
    return HLRE(dim=200).fit(corpus.train)


def test_the_closed_form_learns_arithmetic_to_the_depth_of_training(corpus, solved, tmp_path):
    assert Forest(corpus.train).size > 2000
    assert solved.word_classes_ == 2
    solved.save(tmp_path / "model.distro")
    model = load(tmp_path / "model.distro")
    unseen = [own.tree for own in corpus.test if own.depth != "6"]
    assert model.predict(unseen) == unseen
    assert all(map(model.is_well_formed, unseen))
    assert model.evaluate([own.spoilt for own in corpus.test])["well_formed"] == 0
    assert model.score([own.tree for own in corpus.test if own.depth == "6"]) == 0
    report = describe(model)
    assert report["label_sets"]["concept"]["vectors"] == "made from classes"
    settings = report["settings"]
    assert (settings["optimiser"], settings["word_classes"]) == ("exact", 2)


def test_it_generates_the_grammar_and_nothing_else(solved):
    tails = list(product("+-*", "0123456789"))
    expected = {*tails, *product("0123456789", tails)}
    assert set(solved.generate(3)) == expected


def test_it_finds_the_agreement_in_the_papers_grammar():
    model = HLRE(optimiser="exact").fit(grammar_sentences(60))
    assert {t for t in model.generate(4) if len(leaves(t)) == 4} == set(grammar_sentences())


def test_too_few_dimensions_go_to_the_commonest_shapes(corpus):
    model = HLRE(dim=16, word_classes=1).fit(corpus.train)
    by_depth = [[own.tree for own in corpus.test if own.depth == depth] for depth in "25"]
    assert list(map(model.score, by_depth)) == [1, 0]


def test_a_tree_of_depth_250():
    tree = "end"
    for word in random.Random(0).choices("abc", k=250):
        tree = (word, tree)
    model = HLRE().fit([tree])
    assert model.decode(model.encode(tree)) == tree
    assert model.evaluate([tree]) == {"accuracy": 1, "well_formed": 1, "trees": 1}


def test_thousands_of_words_stay_apart():
    trees = [(f"w{n}", (f"w{7 * n % 3000}", "x")) for n in range(3000)]
    assert HLRE(word_classes=1).fit(trees).score([("w5", ("w2999", "w1")), *trees]) == 1


def test_the_closed_form_takes_over_where_steps_lose_trees(monkeypatch):
    monkeypatch.setattr(defaults, "DIMENSIONS", (2,))
    monkeypatch.setattr(defaults, "EPOCHS_OF_ANNEALING", 1)
    monkeypatch.setattr(defaults, "ITERATIONS_OF_POLISHING", 1)
    trees = grammar_sentences(8)
    model = HLRE(restarts=1).fit(trees)
    assert model.word_classes_
    assert model.score(trees) == 1


@pytest.mark.parametrize("dim", [24, 60])
def test_many_trees_at_once_fare_as_each_does_alone(corpus, dim):
    model = HLRE(dim=dim, word_classes=2).fit(corpus.train)
    codec = Codec(model.words_, model.model_)
    trees = [tree for own in corpus.dev for tree in (own.tree, own.spoilt)]
    forest = Forest(trees, model.words_)
    codes, errors = codec.encode_all(forest)
    alone = list(map(codec.encode, trees))
    assert codes[forest.roots] == pytest.approx(np.array([own.code for own in alone]))
    assert errors[forest.roots] == pytest.approx([own.error for own in alone], abs=1e-9)
    expected = [model.decode(model.encode(tree)) == tree for tree in trees]
    assert 0 < sum(expected) < len(trees)
    assert codec.are_decoded(forest, model.stops_).tolist() == expected
