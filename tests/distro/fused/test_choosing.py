"""What the fused path must leave to the general one."""

import numpy as np
import pytest

from distrolearn import Chain, Emission, FactorGraph, Model, Transition

WORDS = [["owls", "hunt", "mice"], ["mice", "hide"]]
TAGS = [["N", "V", "N"], ["N", "V"]]


class OwnEmission(Emission):
    pass


class OwnChain(Chain):
    pass


class AlwaysFirst(Model):
    def decode(self, batch):
        return np.zeros((1, batch.size), np.int32)


@pytest.mark.parametrize(
    ("parts", "structure"),
    [
        ([OwnEmission(), Transition()], Chain()),
        ([Emission(), Emission()], Chain()),
        ([Emission(), Transition(features="sparse")], Chain()),
        ([Emission(), Transition(order=2)], Chain(order=2)),
        ([Emission(), Transition()], OwnChain()),
        ([Emission(), Transition()], FactorGraph()),
    ],
)
def test_other_parts_and_structures(parts, structure):
    model = Model(parts, structure).fit(WORDS, TAGS)
    assert not model.is_fused
    np.testing.assert_array_equal(model.predict_ids(WORDS), model.decode(model.encode(WORDS)))


def test_a_subclass_of_model_keeps_its_own_search():
    model = AlwaysFirst([Emission(), Transition()], Chain()).fit(WORDS, TAGS)
    assert model.predict(WORDS) == [["N", "N", "N"], ["N", "N"]]
