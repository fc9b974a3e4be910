import gc

import numpy as np
import pytest

from distrolearn.base.compiling import in_place, kernel, phase, step


def test_a_phase_serves_kernels_of_both_kinds_and_several_types():
    @phase
    def twice(number):
        return number + number

    @in_place
    def double(numbers):
        for index in range(len(numbers)):
            numbers[index] = twice(numbers[index])

    double_within = step(double)

    @kernel
    def eight_times(numbers):
        copy = numbers.copy()
        double(copy)
        double_within(copy)
        return copy * twice(1)

    assert eight_times(np.array([1, 2])).tolist() == [8, 16]
    assert eight_times(np.array([0.25])).tolist() == [2.0]


@pytest.mark.parametrize("first_threshold", [0, 123])
def test_the_collector_is_left_as_it_was_even_after_an_error(first_threshold):
    @kernel
    def untypable():
        return object()

    before = gc.get_threshold()
    gc.set_threshold(first_threshold)
    try:
        with pytest.raises(Exception, match="object"):
            untypable()
        assert gc.get_threshold() == (first_threshold, *before[1:])
    finally:
        gc.set_threshold(*before)
