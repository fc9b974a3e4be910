import itertools
import warnings

import numpy as np
import pytest

from distrolearn import (
    ApproximationWarning,
    AtLeast,
    AtMost,
    Chain,
    Emission,
    FactorGraph,
    LinearConstraint,
    Model,
    Stage,
    Tagger,
    Transition,
    Tree,
    load,
)
from distrolearn.deploying import predicting
from distrolearn.testing import check_part

X = [["a", "x", "b"], ["x", "b", "b"], ["b", "a", "b", "x"], ["b", "b"]] * 5
Y = [["A", "X", "B"], ["X", "B", "B"], ["B", "A", "B", "X"], ["B", "B"]] * 5
LEARNERS = ["svm", "perceptron", "crf"]


def trained(*constraints, structure=None, learner="svm", y=Y):
    parts = [Emission(), Transition(), *constraints]
    return Model(parts, structure or Chain(), learner=learner, stages=[Stage(epochs=6)]).fit(X, y)


class OneSubjectEach(LinearConstraint):
    def rows(self, batch):
        sums = {}
        for arc, head in enumerate(zip(batch.owners, batch["head"], strict=True)):
            sums.setdefault(head, {})[arc, "nsubj"] = 1
        return [(terms, 1) for terms in sums.values()]


class Given(LinearConstraint):
    def __init__(self, given_rows):
        super().__init__()
        self.given_rows = given_rows

    def rows(self, batch):
        return self.given_rows


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("structure", [Chain(), FactorGraph()], ids=repr)
def test_counts_hold_in_every_kind_of_prediction(structure, learner, tmp_path):
    model = trained(AtMost("A"), AtLeast(["B"]), structure=structure, learner=learner)
    model.save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.predict(X) == Y
    words = [["a", "a", "a"]]
    valid = [
        list(labels)
        for labels in itertools.product("ABX", repeat=3)
        if labels.count("A") <= 1 and "B" in labels
    ]
    (ranked,) = model.predict_k_best(words, k=30)
    assert sorted(each.labels for each in ranked) == valid
    assert sum(each.probability for each in ranked) == pytest.approx(1, abs=1e-4)
    (answer,) = model.predict_bounded(words)
    assert answer.is_exact
    assert answer.score == pytest.approx(ranked[0].score, abs=1e-4)
    ((first, _, _),) = model.predict_marginals(words)
    expected = sum(each.probability for each in ranked if each.labels[0] == "A")
    assert first["A"] == pytest.approx(expected, abs=1e-4)
    assert model.predict(words, allowed=[[None, {"A", "X"}, "A"]]) == [["B", "X", "A"]]


def test_a_soft_constraint_gives_way_to_strong_evidence():
    words = [["b", "b", "b"]]
    assert trained(AtMost("B", 2, weight=0.01)).predict(words) == [["B"] * 3]
    assert trained(AtMost("B", 2, weight=1000)).predict(words)[0].count("B") == 2


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_weight_is_learned(learner):
    same = [["w"] * 3] * 30
    labels = [list("ABB"), list("BAB"), list("BBA")] * 10
    true, false = AtLeast("A", weight="learned"), AtMost("B", 0, weight="learned")
    model = Model([Emission(), true, false], Chain(), learner=learner).fit(same, labels)
    assert model.weights_of(true)["log_weight"] > 1 + model.weights_of(false)["log_weight"]
    assert "A" in model.predict(same[:1])[0]


def test_a_sum_may_span_label_sets():
    y = [[(label, label.lower()) for label in labels] for labels in Y]
    both = LinearConstraint({("upper", "A"): 1, ("lower", "a"): 2}, 3, scored=["lower", "upper"])
    model = Model([Emission("upper"), Emission("lower"), both], FactorGraph()).fit(X, y)
    upper, lower = zip(*model.predict([["a"] * 4])[0], strict=True)
    assert 2 <= upper.count("A") + 2 * lower.count("a") <= 3


def test_a_constraint_listed_first_leaves_the_order_of_the_sets():
    y = [[(label, label.lower()) for label in labels] for labels in Y]
    rule = AtMost(("lower", "a"), scored=["lower", "upper"])
    model = Model([rule, Emission("upper"), Emission("lower")], FactorGraph()).fit(X, y)
    assert sorted(model.labels_["upper"].names) == ["A", "B", "X"]
    assert [lower for _, lower in model.predict([["a"] * 4])[0]].count("a") == 1


@pytest.mark.parametrize("learner", LEARNERS)
def test_rows_of_your_own_on_trees(learner):
    words = [["owls", "hunt"], ["owls", "hunt", "mice"]] * 3
    trees = [[(2, "nsubj"), (0, "root")], [(2, "nsubj"), (0, "root"), (2, "obj")]] * 3
    crowded = [["owls", "owls", "owls", "hunt"]]

    def fitted(*rules):
        model = Model([Emission(), *rules], Tree(), learner=learner, stages=[Stage(epochs=3)])
        return model.fit(words, trees)

    (tree,) = fitted(OneSubjectEach()).predict(crowded)
    heads = [head for head, relation in tree if relation == "nsubj"]
    assert len(heads) == len(set(heads)) > 0
    model = fitted(AtMost("nsubj"))
    (tree,) = model.predict(crowded, allowed=[[None, None, (4, "nsubj"), None]])
    assert [relation == "nsubj" for _, relation in tree] == [False, False, True, False]
    with pytest.warns(ApproximationWarning, match="probabilities") as caught:
        _ = model.predict_marginals(crowded), model.predict_marginals(crowded)
    assert len(caught) == 1


def test_a_tagger_keeps_them_too():
    tagger = Tagger(parts=[AtMost("A")]).fit(X, Y)
    words = ["a", "a", "a"]
    with warnings.catch_warnings(action="error"):
        assert tagger.predict([words])[0].count("A") == 1
        assert sum(own["A"] for own in tagger.predict_marginals([words])[0]) < 1 + 1e-4
    explanation = Tagger(parts=[AtMost("B", weight=0.1)]).fit(X, Y).explain(["b", "b"], 0)
    assert sum(each.score for each in explanation.contributions) == pytest.approx(
        explanation.margin, abs=1e-3
    )


def test_a_tagger_warns_of_a_count_that_misses_spans_of_one_word():
    words = [["Al", "Bo", "ran"], ["Cy", "ran"]] * 5
    tags = [["B-PER", "I-PER", "O"], ["B-PER", "O"]] * 5
    with pytest.warns(UserWarning, match=r"misses .*S-PER") as caught:
        Tagger(parts=[AtMost("B-PER")]).fit(words, tags)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match=r"not a label such as .*'S-PER'"):
        Tagger(parts=[AtMost("PER")]).fit(words, tags)
    with warnings.catch_warnings(action="error"):
        tagger = Tagger(parts=[AtMost(["B-PER", "S-PER"]), AtLeast("O")]).fit(words, tags)
    assert tagger.predict([["Cy", "ran"] * 2])[0].count("B-PER") == 1
    with pytest.raises(ValueError, match="sentence 0 has no possible output"):
        tagger.predict([["Cy", "Cy", "ran"]], allowed=[["B-PER", "B-PER", None]])


def test_compile_runs_them_on_the_sentences_that_can_keep_them(monkeypatch):
    monkeypatch.setattr(predicting, "_calls", lambda: [[["a"]], [["a"], ["a", "a"]]])
    monkeypatch.setattr(predicting, "_much_text", lambda: [["a"], ["a", "b"]])
    files = []
    monkeypatch.setattr(
        predicting, "_predict_files_of_words", lambda *given: files.append(given[2])
    )
    rule = AtLeast(["A", "B"], 2)
    predicting.predict_in_every_way(Tagger(parts=[rule]).fit(X, Y))
    predicting.predict_in_every_way(trained(rule))
    assert files == [[[["a", "a"]]]] * 2


def test_a_tagger_says_once_that_its_probabilities_are_approximate():
    tagger = Tagger(parts=[LinearConstraint({"A": 0.7}, 1)], learner="svm").fit(X, Y)
    with pytest.warns(ApproximationWarning, match="probabilities") as caught:
        _ = tagger.predict_marginals([["a", "a"]]), tagger.predict_marginals([["a", "a"]])
    assert len(caught) == 1


@pytest.mark.parametrize("weight", [np.inf, 0.5, "learned"])
def test_they_pass_the_check_of_parts(weight):
    check_part(AtMost(["B-PER", "I-PER"], 2, weight=weight))


def test_a_bare_structure_does_not_ignore_them():
    model = trained(AtMost("A"))
    (graph,) = model.graphs(model.encode(X))
    for structure in (Chain(), FactorGraph()):
        with pytest.raises(ValueError, match="the model's `search`"):
            structure.argmax(graph)


def test_impossible_constraints_name_the_instance():
    with pytest.raises(ValueError, match="labels of instance 1 break a hard constraint"):
        trained(AtMost("B"), y=[Y[0], Y[1]] + [["X"] * len(each) for each in Y[2:]])
    with pytest.raises(ValueError, match=r"sentence 1 has no possible output: .*constraint"):
        trained(AtLeast(["A", "B"], 2)).predict([["a", "b"], ["a"]])


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("rule", [AtMost("B"), LinearConstraint({"B": 0.7}, 1)])
def test_partly_known_labels_that_break_a_constraint_are_refused(rule, learner):
    y = [[None] * len(labels) for labels in Y]
    y[1] = [None, "B", "B"]
    y[0] = Y[0]
    with pytest.raises(ValueError, match="labels of instance 1 break a hard constraint"):
        trained(rule, y=y, learner=learner)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AtMost("A", -1), "n must be"),
        (lambda: AtMost([]), "needs a label"),
        (lambda: AtMost("A", weight=-1), "weight must be"),
        (lambda: LinearConstraint(), "needs coefficients"),
        (lambda: LinearConstraint({"A": np.nan}), "coefficient of 'A'"),
        (lambda: AtMost("Z"), "'Z', which is not a label"),
        (lambda: AtMost("A", scored="role"), "scored="),
        (lambda: AtMost("A", scored=[]), "scored must name"),
        (lambda: LinearConstraint({}), "needs coefficients"),
        (lambda: Given(None), "return or yield"),
        (lambda: Given([{(0, "A"): 1}]), "a pair of a dict and a limit"),
        (lambda: Given([([(0, "A")], 1)]), "a pair of a dict and a limit"),
        (lambda: Given([({(10**6, "A"): 1}, 0)]), r"not \(position, label\)"),
        (lambda: Given([({(0, "A"): 1, (5, "A"): 1}, 0)]), "spans two instances"),
        (lambda: Given([({(0, "A"): np.inf}, 0)]), "not finite"),
    ],
)
def test_mistakes_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        trained(make())
