import copy
import tracemalloc
from itertools import product
from random import Random

import numpy as np
import pytest

from distrolearn import LRE, ModelFileError, load
from distrolearn.datasets import family_tree, large_family
from distrolearn.estimators.lre import cutoffs, defaults, set_measures
from distrolearn.estimators.lre.answer_sets import AnswerSets
from distrolearn.estimators.lre.dont_know import Cutoffs, remoteness
from distrolearn.estimators.lre.rows import FactIds

FACTS = family_tree()


def split(facts, held_out):
    facts = Random(0).sample(facts, len(facts))
    return facts[held_out:], facts[:held_out]


def said(model, arity=1):
    """Every fact that `complete` gives when it is asked for the answer."""
    relations = [r for r in model.relations_ if model.matrix(r).shape[1] == arity * model.dim]
    queries = [(*names, r) for names in product(model.concepts_, repeat=arity) for r in relations]
    found = model.completions([(*query, "?") for query in queries])
    return {query: set(own.answers()) for query, own in zip(queries, found, strict=True)}


@pytest.fixture(scope="module")
def large():
    train, test = split(large_family(seed=30), 80)
    return LRE(dim=9, restarts=2, committee=2, epochs=6).fit(train), train, test


def test_the_family_tree_is_answered_exactly(family, held_out):
    report = family.evaluate(held_out)
    assert report["queries"] == report["queries_asked"] == 288
    assert report["exact_queries"] > 0.99
    assert report["held_out_recall"] >= 0.75


def test_a_large_family_beats_both_its_training_facts_and_the_wide_radii(large):
    model, _, test = large
    report = model.evaluate(test)
    wide = copy.copy(model)
    wide.cutoffs_ = None
    repeating = 1 - len({fact[:2] for fact in test}) / report["queries"]
    assert report["exact_queries"] > 0.92 > repeating > wide.evaluate(test)["exact_queries"]


@pytest.mark.parametrize("rule", ["default", "calibrated", "earlier"])
def test_the_measures_count_what_complete_says(large, rule):
    model, train, test = large
    model = copy.copy(model)
    if rule == "calibrated":
        model.calibrate(test[:5])
    if rule == "earlier":
        del model.cutoffs_
    answers = said(model)
    facts = {(*query, name) for query, names in answers.items() for name in names}
    true = {*train, *test}
    wrong = {fact[:2] for fact in facts ^ true}
    unanswerable = answers.keys() - {fact[:2] for fact in true}
    new = facts - set(train)
    expected = {
        "exact_queries": 1 - len(wrong) / len(answers),
        "answer_precision": len(facts & true) / len(facts),
        "answer_recall": len(facts & true) / len(true),
        "answer_f1": 2 * len(facts & true) / (len(facts) + len(true)),
        "unanswerable_declined": len(unanswerable - wrong) / len(unanswerable),
        "held_out_recall": len(facts & set(test[:50])) / 50,
        "new_answer_precision": len(new & true) / len(new),
    }
    gold = [*test[:50], *train[:9], ("Nobody", "son", "Adam")]
    report = model.evaluate(iter(gold), known=iter(test[50:]))
    assert {name: report[name] for name in expected} == pytest.approx(expected)


def test_a_sample_estimates_the_measures(large, monkeypatch):
    model, _, test = large
    exact = model.evaluate(test)
    monkeypatch.setattr(set_measures, "_CELLS", 100 * 49)
    sampled = model.evaluate(test)
    assert sampled["queries_asked"] <= 300 < sampled["queries"] == exact["queries"]
    for name in ("exact_queries", "answer_f1", "unanswerable_declined", "held_out_recall"):
        assert sampled[name] == pytest.approx(exact[name], abs=0.05)


def test_a_sample_places_the_cutoffs_nearly_as_well(large, monkeypatch):
    model, _, test = large
    monkeypatch.setattr(cutoffs, "_MOST_QUESTIONS", 12)
    sampled = copy.copy(model)
    sampled.cutoffs_ = cutoffs.fit_cutoffs(model._embedding())
    assert not np.array_equal(sampled.cutoffs_.limits, model.cutoffs_.limits)
    assert sampled.evaluate(test)["exact_queries"] > model.evaluate(test)["exact_queries"] - 0.04


def test_measures_with_nothing_to_count_are_left_out(family):
    assert "held_out_recall" not in family.evaluate(FACTS[:1])


def test_gold_facts_that_all_have_unseen_names_earn_no_score(family):
    report = family.evaluate([("Nobody", "son", "Colin")])
    assert report["unseen"] == 1
    assert "exact_queries" not in report


def test_repeated_gold_facts_take_memory_in_proportion(family, held_out):
    once = family.evaluate(held_out[:1])
    tracemalloc.start()
    repeated = family.evaluate(held_out[:1] * 2000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert repeated == pytest.approx(once | {"triplets": 2000})
    assert peak < 8 * 2000**2


def test_the_answers_are_the_names_that_beat_dont_know(large):
    model, train, test = large
    for fact, column in product(train[:8] + test[:8], range(3)):
        question = (*fact[:column], "?", *fact[column + 1 :])
        shares = model.probabilities(*question)
        answers = model.complete(*question)
        assert sum(shares.values()) == pytest.approx(1)
        assert answers == {name: share for name, share in shares.items() if share > shares[None]}
        assert (model.predict([question]) == [question]) == (not answers)
        assert fact in test or fact[column] in answers


def test_a_relation_is_an_answer_just_if_its_tail_is(large):
    model, _, test = large
    for head, _, tail in test[:8]:
        forward = {r for r in model.relations_ if tail in model.complete(head, r, "?")}
        assert model.complete(head, "?", tail).keys() == forward


def test_wider_facts_are_inferred_in_every_column():
    sums = [(str(a), str(b), "plus", str(a + b)) for a, b in product(range(8), repeat=2)]
    train, test = split(sums, 8)
    model = LRE(dim=4, restarts=1).fit(train)
    for column in (0, 1, 3):
        found = [f[column] in model.complete(*f[:column], "?", *f[column + 1 :]) for f in test]
        assert sum(found) >= 6
    report = model.evaluate(test)
    assert report["queries"] == len(model.concepts_) ** 2
    answers = said(model, arity=2)
    assert report["held_out_recall"] == np.mean([f[3] in answers[f[:3]] for f in test])


def test_dev_corrects_a_wrong_guess_of_how_many_facts_are_missing(large, monkeypatch):
    model, train, test = large
    monkeypatch.setattr(defaults, "LEAST_SHARE_MISSING", 0.7)
    model = LRE(**model.get_params()).fit(train, dev=test[:60])
    alone = copy.copy(model)
    alone.cutoffs_ = cutoffs.fit_cutoffs(model._embedding())
    with_dev, without = (own.evaluate(test[60:], known=test) for own in (model, alone))
    assert with_dev["exact_queries"] > without["exact_queries"] + 0.05


def test_a_limit_falls_in_a_wide_gap_or_else_by_the_count():
    parted = np.array([0.1, 0.2, 0.3, 0.4, 5, 5.1, 5.2])
    assert 0.4 < cutoffs.likely_limit(parted, missing=2, centre=1) < 5
    even = np.linspace(0.5, 2, 1000)
    for missing in (100, 400):
        admitted = (even < cutoffs.likely_limit(even, missing, centre=1)).sum()
        assert admitted == pytest.approx(missing, rel=0.2)
    assert cutoffs.likely_limit(even, missing=0, centre=100) < even[5]


def test_relative_remoteness_is_minus_a_log_probability():
    distances = np.array([[900, 901, np.inf], [np.inf] * 3])
    first, barred = remoteness(distances, relative=True)
    assert np.exp(-first) == pytest.approx(np.array([np.e, 1, 0]) / (np.e + 1))
    assert np.isposinf(barred).all()


def test_unanswered_questions_are_drawn_without_listing_them():
    ids = FactIds(np.array([[0, 1, 0, 2], [0, 1, 0, 3], [4, 1, 0, 2]], np.int32))
    sets = AnswerSets(ids, column=3, concepts=10**6)
    sample = sets.unanswered(0, 20, np.random.default_rng(0))
    assert (len(sample.questions), sample.population) == (20, 10**12 - 2)
    assert sets.counts(ids).tolist() == [2, 2, 1]
    assert not sets.counts(sample.questions).any()


@pytest.mark.parametrize("is_earlier", [False, True])
def test_saving_and_adding_keep_the_answers(family, tmp_path, is_earlier):
    model = copy.deepcopy(family).calibrate([FACTS[0], ("Colin", FACTS[0][1], "?")])
    if is_earlier:
        del model.cutoffs_
    questions = [(name, r, "?") for name in model.concepts_[:6] for r in model.relations_]
    questions += [("?", "father", "James"), ("Colin", "?", "James")]
    before = [list(model.complete(*question)) for question in questions]
    model.save(tmp_path / "model")
    grown = load(tmp_path / "model").add([("James", "Victoria", "have", "Colin")])
    grown.save(tmp_path / "model")
    grown = load(tmp_path / "model")
    assert [list(grown.complete(*question)) for question in questions] == before
    assert (grown.cutoffs_ is None) == is_earlier
    assert "Colin" in grown.complete("James", "Victoria", "have", "?")


def test_a_file_whose_cutoffs_do_not_fit_is_refused(family, tmp_path):
    model = copy.copy(family)
    model.cutoffs_ = Cutoffs(family.cutoffs_.limits[1:], family.cutoffs_.is_calibrated, False)
    model.save(tmp_path / "model")
    with pytest.raises(ModelFileError, match="its cutoffs"):
        load(tmp_path / "model")
