import copy
import pickle
from itertools import product

import numpy as np
import pytest
from scipy.stats import rankdata

from distrolearn import LRE, ModelFileError, Monitor, load
from distrolearn.base.errors import Interrupted
from distrolearn.datasets import family_tree

FACTS = family_tree()
QUICK = {"restarts": 1, "epochs": 3}
SUMS = [(str(a), str(b), "plus", str((a + b) % 3)) for a, b in product(range(3), repeat=2)]


def test_it_infers_facts_that_it_never_saw(family, held_out):
    for head, relation, tail in held_out[1:]:
        assert family.complete(head, relation, "?").keys() == {tail}
    assert family.evaluate(held_out, known=FACTS)["tail_mrr"] == 1


def test_it_completes_any_element_with_all_its_answers(family):
    assert set(family.complete("Charlotte", "uncle", "?")) == {"Arthur", "Charles"}
    assert set(family.complete("?", "father", "James")) == {"Colin", "Charlotte"}
    assert next(iter(family.complete("Victoria", "?", "James"))) == "husband"
    rows = [("?", "wife", "Penelope"), ("Colin", "mother", "?"), ("Colin", "sister", "Charlotte")]
    assert family.predict(rows) == [
        ("Christopher", "wife", "Penelope"),
        ("Colin", "mother", "Victoria"),
        rows[2],
    ]


def test_many_rows_are_completed_as_each_is_alone(family):
    rows = [("Colin", "aunt", "?"), ("Victoria", "?", "James"), ("?", "wife", "Penelope")] * 2
    for row, completion in zip(rows, family.completions(rows), strict=True):
        alone = family.probabilities(*row)
        assert [*completion.names, None] == list(alone)
        assert completion.probabilities == pytest.approx(list(alone.values()))


def test_it_says_when_it_does_not_know(family):
    question = ("Christopher", "father", "?")
    shares = family.probabilities(*question)
    assert sum(shares.values()) == pytest.approx(1)
    assert max(shares, key=shares.get) is None
    assert family.complete(*question) == {}
    assert family.predict([question]) == [question]


def test_no_self_bars_only_relations_that_were_never_reflexive():
    model = LRE().fit([("a", "is", "a"), ("b", "is", "b"), ("a", "meets", "b")])
    assert model.probabilities("a", "meets", "?")["a"] == 0
    assert model.predict([("a", "is", "?")]) == [("a", "is", "a")]


def test_calibrating_separates_the_validation_set(family):
    model = copy.deepcopy(family)
    model.calibrate([("Colin", "father", "James"), ("Andrew", "father", "?")])
    assert model.probabilities("Colin", "father", "?")["James"] > 0.95
    assert model.probabilities("Andrew", "father", "?")[None] > 0.95
    assert (model.outliers_.radii != family.outliers_.radii).sum() == 1


@pytest.mark.parametrize("inverse", [False, True])
def test_ranks_are_filtered_and_ties_have_their_mean(inverse):
    trained = [fact for index, fact in enumerate(FACTS) if index % 4]
    model = LRE(inverse=inverse, dim=2, restarts=1, epochs=1, rule_steps=0).fit(trained)
    model.model_.weights_["concept.vectors"][10:] = 0  # Ties, in plenty.
    model = pickle.loads(pickle.dumps(model))
    test, known, ranks = FACTS[::8], FACTS[::2], []
    for fact, column in product(test, (0, 2)):
        question = (*fact[:column], "?", *fact[column + 1 :])
        shares = model.probabilities(*question)
        filtered = trained + test + known
        true = {f[column] for f in filtered if (*f[:column], "?", *f[column + 1 :]) == question}
        rivals = [-shares[name] for name in model.concepts_ if name not in true]
        ranks.append(rankdata([-shares[fact[column]], *rivals])[0])
    ranks, count = np.array(ranks), len(test) + 1
    report = model.evaluate([*test, ("Nobody", "father", "James")], known=known)
    assert (ranks % 1).any()
    assert report["seen_mrr"] == pytest.approx(np.mean(1 / ranks))
    assert report["mrr"] == pytest.approx(np.sum(1 / ranks) / (2 * count))
    assert report["hits_at_3"] == pytest.approx(np.sum(ranks <= 3) / (2 * count))
    assert (report["triplets"], report["unseen"]) == (count, 1)


def test_the_training_facts_filter_the_ranks_unasked(tmp_path):
    likes = [("Ann", "likes", name) for name in "abcdef"] + [("Bob", "likes", "g")]
    model = LRE(**QUICK).fit(likes).add([("Ann", "likes", "h")])
    model.save(tmp_path / "model")
    test = [("Ann", "likes", "g")]
    report = load(tmp_path / "model").evaluate(test)
    assert report == model.evaluate(test, known=[*likes, ("Ann", "likes", "h")])
    assert report["tail_mrr"] >= 1 / 2  # Of all the other names, only Bob is a rival.
    assert model.score(test) == report["mrr"]


def test_only_the_non_linear_variant_can_add_modulo_three():
    def right(**settings):
        model = LRE(dim=4, restarts=1, alpha=1, epochs=4, matrix_decay=0.01, **settings).fit(SUMS)
        return len(set(model.predict([(*row[:3], "?") for row in SUMS])) & set(SUMS))

    assert right() < 9
    assert right(hidden=12) == 9


def test_relations_of_several_arities_share_a_model():
    couples = {head: tail for head, relation, tail in FACTS if relation == "wife"}
    sons = [(f, couples[f], "have", s) for f, r, s in FACTS if r == "son" and f in couples]
    model = LRE(dim=4, restarts=1, inverse=True).fit(FACTS + sons)
    assert model.matrix("have").shape == (4, 8)
    assert model.complete("James", "Victoria", "have", "?").keys() == {"Colin"}
    assert model.evaluate([*sons, FACTS[0]], known=FACTS)["mrr"] > 0.8


@pytest.mark.parametrize("basis", [0, 10])
def test_adding_names_leaves_the_rest_alone(basis):
    old = [fact for fact in FACTS if "Charlotte" not in fact and fact[1] != "wife"]
    model = LRE(restarts=1, basis=basis).fit(old)
    vectors, matrix = model.vectors(), model.matrix("uncle")
    model.add([fact for fact in FACTS if fact not in old and fact[:2] != ("Charlotte", "mother")])
    assert np.array_equal(model.vectors()[:-1], vectors)
    assert np.array_equal(model.matrix("uncle"), matrix)
    for query, answer in {("Charlotte", "mother"): "Victoria", ("Marco", "wife"): "Lucia"}.items():
        assert max(model.concepts_, key=model.probabilities(*query, "?").get) == answer
    with pytest.raises(ValueError, match="has no new name"):
        model.add(FACTS[:1])


def test_rules_come_with_their_support(family):
    rules = {str(rule): rule for rule in family.rules()}
    rule = rules["aunt(x) ≈ wife(uncle(x))"]
    assert (rule.support, rule.confidence) == (7, 1)  # One of the eight uncles was held out.
    assert rule.similarity > 0.9


@pytest.mark.parametrize(
    "settings",
    [{"optimiser": "cg"}, {"optimiser": "adam"}, {"learner": "svm"}, {"learner": "perceptron"}],
)
def test_other_optimisers_and_losses_fit(settings):
    assert LRE(restarts=1, **settings).fit(FACTS).evaluate(FACTS)["tail_mrr"] > 0.9


def test_the_dense_recipe_keeps_the_best_epoch_on_dev():
    facts = [
        (str(a), str(r), str(b))
        for a, r, b in product(range(30), range(4), range(30))
        if (a + r - b) % 3 == 0
    ]
    train, dev = [f for i, f in enumerate(facts) if i % 10], facts[::10]
    model = LRE(dim=8, epochs=40, restarts=1).fit(train, dev=dev)
    best = max(record["score"] for record in model.model_.history_)
    assert model.score(dev) == pytest.approx(best)
    assert best > 0.9


def test_sample_weights_decide_between_answers():
    facts = [("a", "r", "b"), ("a", "r", "c")]
    for weights, answer in (([9, 1], "b"), ([1, 9], "c")):
        model = LRE(**QUICK, alpha=1).fit(facts, sample_weight=weights)
        assert model.predict([("a", "r", "?")]) == [("a", "r", answer)]


def test_ctrl_c_keeps_the_restarts_so_far():
    class Stopping(Monitor):
        def advance(self, done):
            if done > 0.6:
                raise KeyboardInterrupt

    model = LRE(restarts=4, epochs=2)
    with pytest.raises(Interrupted):
        model.fit(FACTS, monitor=Stopping())
    assert len(model.others_) == 1
    assert model.predict([("Colin", "father", "?")]) == [("Colin", "father", "James")]


def test_a_saved_model_answers_alike_and_is_checked(family, tmp_path):
    family.save(path := tmp_path / "family.distro")
    question = ("Colin", "aunt", "?")
    assert load(path).probabilities(*question) == family.probabilities(*question)
    altered = copy.deepcopy(family)
    altered.facts_.table[0, 0] = 24
    altered.save(path)
    with pytest.raises(ModelFileError, match="an id that has no name"):
        load(path)


def test_accents_may_be_composed_or_not():
    model = LRE(**QUICK).fit([("Zoe\u0308", "knows", "Al"), ("Al", "knows", "Bo")])
    assert model.complete("Zo\u00eb", "knows", "?") == model.complete("Zoe\u0308", "knows", "?")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("colin", "father", "?"), "unknown concept 'colin'; did you mean 'Colin'"),
        (("Colin", "fathr", "?"), "unknown relation 'fathr'; did you mean 'father'"),
        (("?", "father", "?"), "put one"),
        (("Colin", "father", "James"), "asks for nothing"),
        (("Colin", "James", "father", "?"), "has 4 names"),
    ],
)
def test_bad_questions_are_explained(family, row, message):
    with pytest.raises(ValueError, match=message):
        family.complete(*row)


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({}, [], "nothing to train on"),
        ({}, ["abc"], "row 1 of X"),
        ({}, [("a", "r", "?")], "is a question"),
        ({}, [("a", "r", "b"), ("a", "b", "r", "c")], "row 2"),
        ({"dim": "one-hot"}, FACTS, "dim must be"),
        ({"alpha": 2}, FACTS, "alpha must be"),
        ({"optimiser": "sgd"}, FACTS, "optimiser must be"),
        ({"learner": "svm", "alpha": 0.5}, FACTS, "needs the learner"),
        ({"learner": "svm", "relation_weight": 1}, FACTS, "needs the learner"),
    ],
)
def test_bad_training_is_refused(settings, X, message):
    with pytest.raises(ValueError, match=message):
        LRE(**settings).fit(X)
