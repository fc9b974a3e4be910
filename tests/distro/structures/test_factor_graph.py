import itertools

import numpy as np
import pytest

from distrolearn import (
    Batch,
    Chain,
    Constraint,
    Emission,
    FactorGraph,
    Graph,
    Model,
    Stage,
    Table,
    TensorProduct,
    Wiring,
    load,
)
from distrolearn.base.errors import NoOutputError
from distrolearn.inference.graph import auto
from distrolearn.testing import check_structure

PAIR = ["label", "label"]
METHODS = ["auto", "eliminate", "enumerate", "propagate", "ilp"]


def all_pairs(batch):
    return Wiring(np.argwhere(np.triu(batch.owners[:, None] == batch.owners, 1)))


class AllPairs(TensorProduct):
    def wire(self, batch):
        return all_pairs(batch)


class AllDiffer(Constraint):
    def wire(self, batch):
        return all_pairs(batch)


def skip_graph(lengths, skips, seed=0):
    random = np.random.default_rng(seed)
    tables = [
        Table(random.normal(size=(sum(lengths), 3)), (0,)),
        Table(random.normal(size=(1, 3, 3)), (0, 0)),
        Table(random.normal(size=(len(skips), 3, 3)), (0, 0), np.array(skips, int).reshape(-1, 2)),
    ]
    return Graph(Batch(np.array(lengths)), tables, (3,), np.dtype(np.float64), {})


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(auto, "_ALWAYS_AFFORDABLE", 40)
    monkeypatch.setattr(auto, "_AFFORDABLE_PER_CELL", 0)


def test_a_batch_may_mix_chains_with_other_graphs():
    graphs = [
        skip_graph([3, 4, 0, 2, 1, 3], [[3, 6], [7, 8], [12, 10]]),
        skip_graph([3, 2], [[0, 2]]),
        skip_graph([0, 3], [[0, 2]]),
        skip_graph([3, 2], []),
    ]
    check_structure(FactorGraph(), graphs=graphs)


def test_a_chain_goes_to_the_chain_kernels_whatever_its_neighbours(monkeypatch):
    seen = []

    def argmax(self, graph):
        seen.append((graph.batch.lengths.tolist(), len(graph.tables)))
        return original(self, graph)

    original = Chain.argmax
    monkeypatch.setattr(Chain, "argmax", argmax)
    FactorGraph().argmax(skip_graph([3, 4, 2], [[3, 6]]))
    assert seen == [([3, 2], 2)]


@pytest.mark.usefixtures("small_budget")
def test_a_wide_instance_is_not_held_to_be_exact():
    skips = list(itertools.combinations(range(9, 15), 2))
    assert FactorGraph().is_exact(skip_graph([9, 6], []))
    wide = skip_graph([9, 6], skips)
    assert not FactorGraph().is_exact(wide)
    _, scores, bounds = FactorGraph().bounded_argmax(wide)
    _, best = FactorGraph(method="eliminate").argmax(wide)
    assert scores[0] == bounds[0] == pytest.approx(best[0])
    assert scores[1] - 1e-9 <= best[1] <= bounds[1] + 1e-9


def test_only_methods_that_choose_to_approximate_say_so():
    choosing = [method for method in METHODS if FactorGraph(method=method).may_approximate]
    assert choosing == ["auto", "ilp"]


@pytest.mark.parametrize("learner", ["svm", "crf"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_lists_and_keeps_to_what_is_allowed(method, learner, tmp_path):
    X, y = [list("abc"), list("cab")], [list("ABC"), list("CAB")]
    structure = FactorGraph(method=method, time_limit=30)
    model = Model(
        [Emission(), AllPairs(PAIR)], structure, learner=learner, stages=[Stage(epochs=3)]
    )
    assert model.fit(X, y).predict(X) == y
    assert model.predict(X[:1], allowed=[["B", None, None]])[0][0] == "B"
    ((best, second),) = model.predict_k_best(X[:1], k=2)
    assert best.labels == y[0] != second.labels
    assert best.score >= second.score
    model.save(tmp_path / "model")
    assert load(tmp_path / "model", parts=[AllPairs]).structure == structure


@pytest.mark.usefixtures("small_budget")
@pytest.mark.filterwarnings("ignore::distrolearn.ApproximationWarning")
@pytest.mark.parametrize("learner", ["perceptron", "svm", "crf"])
def test_every_learner_trains_on_wide_instances(learner):
    """Only the first word shows the label, and the edges must carry it to all the others."""
    X = [[first, *"xxxxxxx"] for first in "ab"] * 10
    y = [[words[0].upper()] * len(words) for words in X]
    model = Model([Emission(), AllPairs(PAIR)], FactorGraph(), learner=learner).fit(X, y)
    assert not model.structure.is_exact(next(model.graphs(model.encode(X))))
    assert model.predict(X) == y


@pytest.mark.usefixtures("small_budget")
@pytest.mark.filterwarnings("ignore:.*approximate")
def test_hard_constraints_hold_in_a_wide_instance_or_it_is_named():
    parts = [Emission(), AllDiffer([(label, label) for label in "ABCD"])]
    model = Model(parts, FactorGraph(), stages=[Stage(epochs=1)]).fit(
        [list("abcd")], [list("ABCD")]
    )
    assert sorted(model.predict([list("aaaa")])[0]) == list("ABCD")
    for search in (model.predict, model.predict_marginals, lambda X: model.predict_k_best(X, k=2)):
        with pytest.raises(NoOutputError, match="sentence 1"):
            search([list("ab"), list("aaaaa")])


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), "1"])
def test_a_time_limit_is_a_positive_number(seconds):
    with pytest.raises(ValueError, match="time_limit must be a number of seconds above 0"):
        FactorGraph(time_limit=seconds)


def test_an_infinite_time_limit_is_saved(tmp_path):
    structure = FactorGraph(method="ilp", time_limit=np.inf)
    model = Model([Emission(), AllPairs(PAIR)], structure, stages=[Stage(epochs=1)])
    model.fit([["a", "b", "c"]], [["A", "B", "A"]]).save(tmp_path / "model")
    assert load(tmp_path / "model", parts=[AllPairs]).structure.time_limit == np.inf
