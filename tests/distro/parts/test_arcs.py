import numpy as np
import pytest

from distrolearn import Arc, Batch, Siblings
from distrolearn.testing import check_part


@pytest.mark.parametrize("part", [Arc(), Siblings()])
def test_the_parts_pass_the_checks(part):
    heads, dependents = np.array([(0, 1), (1, 2), (1, 3), (1, 4), (4, 2), (4, 3)] * 2).T
    check_part(part, examples=Batch(np.array([6, 6]), {}, {"head": heads, "dependent": dependents}))
