"""Cutting an array into blocks."""

import numpy as np
import pytest

from distrolearn.base.arrays import blocks_of


@pytest.mark.parametrize("shape", [(0, 4), (5, 0), (40_000,), (3000, 4, 5), (3, 50_000)])
def test_blocks_hold_each_row_once_and_in_order(shape):
    rows = range(shape[0])
    assert [row for block in blocks_of(np.zeros(shape)) for row in rows[block]] == list(rows)
