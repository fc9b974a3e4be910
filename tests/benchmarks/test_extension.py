"""The comparison is fair only if both parts do the same work."""

import numpy as np
import pytest

from distrolearn import Chain, Emission, Model
from distrolearn.benchmarks.extension import OwnEmission, extension_cost

WORDS, TAGS = [["Owls", "hunt", "."]] * 5, [["NOUN", "VERB", "PUNCT"]] * 5


def test_the_rewrite_learns_the_same_weights():
    ours, own = (Model([part], Chain()).fit(WORDS, TAGS) for part in (Emission(), OwnEmission()))
    np.testing.assert_allclose(own.weights_["0.core"], ours.weights_["0.core"], atol=1e-5)


def test_the_ratio_is_the_rewrites_time_over_the_built_ins():
    cost = extension_cost(WORDS, TAGS, repeats=1)
    assert cost["ratio"] == pytest.approx(cost["own_seconds"] / cost["built_in_seconds"])
