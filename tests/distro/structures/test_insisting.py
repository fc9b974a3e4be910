"""Searches that keep required positions on."""

import numpy as np
import pytest

from distrolearn import Batch, Graph, LabelSet, Model, Multiclass, Relation, Structure
from distrolearn.core.targets import OFF, REQUIRED
from distrolearn.structures.insisting import Insisting


class FirstOrAllOthers(Structure):
    """One instance has a label at its first position alone, or else at each of the others."""

    def argmax(self, graph):
        unary = graph.unary()
        labels = unary.argmax(1).astype(np.int32)
        first = unary[0].max()
        others = unary[1:].max(1).sum()
        labels[slice(1, None) if first >= others else 0] = OFF
        return labels[None], np.array([max(first, others)])

    def marginals(self, graph, weights):
        unary = graph.unary()
        by_position = np.logaddexp.reduce(unary, axis=1)
        of_own_branch = np.full(len(unary), by_position[1:].sum())
        of_own_branch[0] = by_position[0]
        log_partition = np.logaddexp(of_own_branch[0], of_own_branch[1])
        logs = unary + (of_own_branch - by_position - log_partition)[:, None]
        return log_partition[None], [np.exp(logs) * weights for _ in graph.tables]


def test_no_number_of_outputs_outweighs_a_required_position():
    required = np.zeros((200, 1), np.bool_)
    required[0] = True
    batch = Batch(np.array([200]), columns={REQUIRED: required})
    graph = Graph(batch, [], (2,), np.dtype(np.float32), {})
    log_partition, probabilities = Insisting(FirstOrAllOthers()).label_marginals(graph)
    assert log_partition == pytest.approx([np.log(2)])
    assert probabilities.sum(1) == pytest.approx([1] + [0] * 199)


def test_a_label_set_may_be_named_required():
    labels = {"concept": LabelSet(dim=3, unit=False), "required": LabelSet(dim="one-hot")}
    model = Model([Relation(relations="required")], Multiclass(), labels=labels, learner="crf")
    X = [{"concept": "a", "required": "r"}, {"concept": "b", "required": "r"}]
    assert model.fit(X, ["b", "a"]).predict(X) == ["b", "a"]
