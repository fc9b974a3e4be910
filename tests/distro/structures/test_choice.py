"""One of an instance's positions."""

import numpy as np
import pytest

from distrolearn import Batch, Emission, Model, Transition
from distrolearn.core.graph import Graph, Table
from distrolearn.structures.choice import Choice
from distrolearn.testing import check_structure


def graph_of(lengths, scores):
    table = Table(np.array(scores, float)[:, None], (0,))
    return Graph(Batch(np.array(lengths)), [table], (1,), np.dtype(float), {})


def test_its_searches_agree_with_enumeration():
    scores = np.random.default_rng(0).normal(size=8)
    ties = [2, 2, -np.inf, 1, 1]
    check_structure(Choice(), graphs=[graph_of([3, 1, 4], scores), graph_of([2, 3], ties)])


def test_it_refuses_pairs_of_labels_and_an_empty_instance():
    with pytest.raises(ValueError, match="score one label"):
        Model([Emission(), Transition()], Choice())
    with pytest.raises(ValueError, match="no position"):
        Choice().argmax(graph_of([1, 0], [1]))
