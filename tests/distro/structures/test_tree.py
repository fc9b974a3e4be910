import numpy as np
import pytest

from distrolearn import Emission, Model, Transition, Tree
from distrolearn.core.arcs import arcs_of
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.core.targets import OFF
from distrolearn.learning.losses import CRF, StructuredSVM
from distrolearn.testing import check_structure

FULL = [(h, d) for h in range(5) for d in range(1, 5) if h != d]


def graph_of(arcs, *, siblings=False):
    heads, dependents = np.array(arcs).T
    batch = Batch(np.array([len(arcs)]), {}, {"head": heads, "dependent": dependents})
    generator = np.random.default_rng(0)
    tables = [Table(generator.normal(size=(len(arcs), 2)), (0,))]
    if siblings:
        pairs = arcs_of(batch).sibling_pairs()
        tables.append(Table(generator.normal(size=len(pairs)), (), pairs))
    return Graph(batch, tables, (2,), np.dtype(float), {})


@pytest.mark.parametrize("projective", [False, True])
def test_search_matches_enumeration(projective):
    check_structure(Tree(projective=projective))


def test_the_outputs_are_all_the_labelled_trees():
    assert len(Tree().outputs(graph_of(FULL))) == 4**3 * 2**4  # Cayley's formula.
    assert len(Tree(projective=True).outputs(graph_of(FULL))) == 30 * 2**4


@pytest.mark.parametrize(
    ("learner", "projective"),
    [(CRF(margin=1), True), (StructuredSVM(), True), (StructuredSVM(), False)],
)
def test_residuals_of_siblings_are_the_gradient_of_the_loss(learner, projective):
    graph, tree = graph_of(FULL, siblings=True), Tree(projective=projective)
    star = [(0, 1), (1, 2), (1, 3), (1, 4)]  # The first and third children are not adjacent.
    graph.batch.gold = np.array([[1 if arc in star else OFF for arc in FULL]], np.int32)
    loss, residuals = learner(tree, graph)
    for table, residual in zip(graph.tables, residuals, strict=True):
        for cell in np.ndindex(residual.shape):
            table.scores[cell] += 1e-6
            slope = (learner(tree, graph)[0] - loss) / 1e-6
            table.scores[cell] -= 1e-6
            assert slope == pytest.approx(residual[cell], abs=1e-4)


def test_what_cannot_be_searched_is_refused():
    with pytest.raises(ValueError, match="one label at a time"):
        Model([Emission(), Transition()], Tree())
    with pytest.raises(ValueError, match="one label set"):
        Model([Emission(), Emission("other")], Tree())
    with pytest.raises(ValueError, match=r"not a \(head, relation\)"):
        Model([Emission()], Tree()).fit([["a"]], [["A"]])
    with pytest.raises(ValueError, match="in order"):
        Tree().argmax(graph_of(FULL[::-1]))
    with pytest.raises(ValueError, match="projective=True"):
        Tree().marginals(graph_of(FULL, siblings=True), np.ones(1))


def test_a_high_least_gain_leaves_the_best_projective_tree():
    graph = graph_of([(0, 2), (2, 1), (2, 3), (3, 1)], siblings=True)
    graph.tables[0].scores[3] += 20  # The arc from 3 to 1 crosses the root's.
    projective, _ = Tree(projective=True).argmax(graph)
    assert Tree().argmax(graph)[0][0, 3] != OFF
    assert Tree(least_gain=100).argmax(graph)[0].tolist() == projective.tolist()
