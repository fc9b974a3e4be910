from dataclasses import dataclass

import numpy as np
import pytest

from distrolearn import Batch, Biaffine, Chain, DenseFeatures, Encoder, Model, Tree, WordTemplates
from distrolearn.core.arcs import every_arc
from distrolearn.testing import check_part


@dataclass(frozen=True)
class GivenVectors(Encoder):
    @property
    def widths(self):
        return {"vectors": 8}

    def learn(self, X, gold, *, extend=False):
        return self, self.encode(X)

    def encode(self, X):
        rows = np.eye(8, dtype=np.float32)[[int(word) for words in X for word in words]]
        return Batch(np.array(list(map(len, X))), {"vectors": DenseFeatures(rows)})


def test_it_passes_the_checks():
    check_part(
        Biaffine(features=GivenVectors(), rank=5), examples=every_arc(np.array([3, 1, 0, 2]))
    )


def test_it_learns_what_neither_end_of_an_arc_shows_alone():
    """Each word hangs from the one whose number is one less, wherever that stands."""
    generator = np.random.default_rng(0)
    orders = [generator.permutation(5).tolist() for _ in range(120)]
    X = [list(map(str, order)) for order in orders]
    y = [
        [(order.index(word - 1) + 1, f"r{word % 2}") if word else (0, "root") for word in order]
        for order in orders
    ]
    model = Model([Biaffine(features=GivenVectors(), rank=16)], Tree()).fit(X[:100], y[:100])
    assert model.predict(X[100:]) == y[100:]


def test_what_it_cannot_score_is_refused():
    with pytest.raises(ValueError, match="an Encoder with a row for each word"):
        Biaffine(features="sparse")
    part = Biaffine(features=WordTemplates("lower", min_count=1))
    with pytest.raises(ValueError, match="needs a Tree"):
        Model([part], Chain()).fit([["a", "b"]], [["A", "B"]])
    batch = every_arc(np.array([2]))
    batch = Batch(np.array([1]), columns={name: own[2:3] for name, own in batch.columns.items()})
    with pytest.raises(ValueError, match="a candidate arc into each word"):
        part.wire(batch)
