"""Weights in a byte each."""

import tracemalloc

import numpy as np

from distrolearn.storage.quantisation import Quantised, exactly


def test_large_weights_are_quantised_without_a_copy_of_them():
    random = np.random.default_rng(0)
    digits = random.integers(-127, 128, (20_000, 64))
    digits[:, 0] = 127
    exponents = random.integers(-20, 20, len(digits))
    weights = np.ldexp(digits, exponents[:, None]).astype(np.float32)

    tracemalloc.start()
    try:
        quantised = exactly(Quantised.of, weights)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert np.array_equal(quantised.digits, digits)
    assert np.array_equal(quantised.exponents, exponents)
    assert peak < weights.nbytes / 2
