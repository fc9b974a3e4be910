import numpy as np
import pytest
from numba import njit

from distrolearn.base.simd import LANES, exp, load, splat, store, total, transpose


@njit
def scale_and_sum(source, target, factor, width):
    result = 0.0
    for start in range(0, width, LANES):
        vector = load(source, start, width - start, 0)
        store(target, start, width - start, vector * splat(factor) + vector - vector)
        result += total(vector)
    return result


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 15, 16, 17, 40])
def test_vectors_touch_only_the_lanes_asked_for(dtype, width):
    source, target = np.arange(1, 50, dtype=dtype), np.full(49, -1, dtype)
    assert scale_and_sum(source, target, dtype(2), width) == source[:width].sum()
    assert target.tolist() == [*(2 * source[:width]), *[-1] * (49 - width)]


@njit
def exponentiate_and_transpose(values):
    for start in range(0, values.size, LANES):
        store(values, start, LANES, exp(load(values, start, LANES, 0)))
    transpose(values, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_and_transpose_agree_with_numpy(dtype):
    precision = np.finfo(dtype)
    values = np.linspace(np.log(precision.tiny) + 1, 0, LANES**2, dtype=dtype).reshape(LANES, LANES)
    values[0, :3] = -np.inf, np.nan, -1e30
    expected = np.exp(values).T
    exponentiate_and_transpose(values)
    np.testing.assert_allclose(values, expected, rtol=4 * precision.eps)
