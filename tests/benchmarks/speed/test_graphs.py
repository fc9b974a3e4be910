from functools import partial

import pytest

from distrolearn.benchmarks.speed import graph_baselines, graph_models, graphs
from distrolearn.inference import solve_graph


@pytest.fixture(autouse=True)
def tiny_graphs(monkeypatch):
    monkeypatch.setattr(graphs, "SIDE", 3)
    monkeypatch.setattr(graphs, "GRIDS", 2)
    monkeypatch.setattr(graphs, "LARGE_GRAPHS", {"wheel": partial(graph_baselines.wheel, 5)})
    monkeypatch.setattr(graph_models, "JOINED_LABELS", 3)
    monkeypatch.setattr(graph_models, "ROWS", 20)


def test_every_system_and_model_is_measured(bench, corpus):
    found = bench("--data", corpus, "--only", "graphs")
    shares = {row["system"]: row["share_of_optimum"] for row in found["grids"]}
    assert shares["distrolearn"] == shares["HiGHS"] == 1
    assert 0.9 < shares["numpy"] <= 1
    assert [row["system"] for row in found["large_graphs"]] == ["distrolearn", "numpy"]
    assert [row["rows_per_second"] > 0 for row in found["joined_labels"]] == [True, True]
    models = [row["model"] for row in found["taggers_on_graphs"]]
    assert models == ["chain", "skip-chain", "factorial"]


def test_an_optimum_below_our_score_fails_the_run(bench, corpus, monkeypatch):
    monkeypatch.setattr(graph_baselines, "highs", lambda graph: graph.unary.argmax(1))
    with pytest.raises(ValueError, match="must be the same differ in: grids"):
        bench("--data", corpus, "--only", "graphs")


def test_the_baselines_are_sound():
    loopy = graph_baselines.random_graph(graph_baselines.complete(6), 3, seed=0)
    tree = loopy._replace(edges=loopy.edges[:5], pairwise=loopy.pairwise[:5])
    for solver, graph in (graph_baselines.highs, loopy), (graph_baselines.numpy_max_product, tree):
        _, best, _ = solve_graph(*graph, method="enumerate")
        assert graph.score(solver(graph)) == pytest.approx(best)


def test_propagation_does_no_worse_than_plain_max_product_on_dense_graphs():
    for seed in range(3):
        graph = graph_baselines.random_graph(graph_baselines.complete(100), 4, seed)
        _, score, _ = solve_graph(*graph, method="propagate")
        assert score >= graph.score(graph_baselines.numpy_max_product(graph)) - 1e-9
