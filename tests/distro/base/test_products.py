"""The backward pass of a product, against the two plain products."""

import numpy as np
import pytest

from distrolearn.base.products import product_backward


def operands(share, width, dtype):
    random = np.random.default_rng(0)
    residual = random.normal(size=(150, 37)) * (random.random((150, 37)) < share)
    left = random.normal(size=(150, width))
    right = random.normal(size=(37, width))
    return residual.astype(dtype), left.astype(dtype), right.astype(dtype)


def assert_plain(residual, left, right):
    d_left, d_right = product_backward(residual, left, right)
    np.testing.assert_allclose(d_left, residual @ right, atol=1e-4)
    np.testing.assert_allclose(d_right, residual.T @ left, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 16, 21, 64])
@pytest.mark.parametrize("share", [0, 0.02, 0.2, 0.3, 1])
def test_any_share_of_zeros_gives_the_plain_products(share, width, dtype):
    assert_plain(*operands(share, width, dtype))


def test_other_layouts_and_mixed_types_give_the_plain_products():
    residual, left, right = operands(0.02, 21, np.float32)
    assert_plain(np.asfortranarray(residual), left, right)
    assert_plain(residual.astype(np.float64), left, right)


def test_a_nan_in_the_residual_is_handed_on():
    residual, left, right = operands(0.02, 21, np.float32)
    residual[3, 36] = np.nan
    assert_plain(residual, left, right)


def test_a_residual_of_the_wrong_shape_is_refused():
    residual, left, right = operands(0.02, 21, np.float32)
    with pytest.raises(ValueError, match="mismatch"):
        product_backward(residual, left, right[:-1])
