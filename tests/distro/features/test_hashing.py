import numpy as np
import pytest

from distrolearn.features.hashing import GrowingTable, KeyTable


def random_keys(count, seed):
    return np.random.default_rng(seed).integers(1 << 63, size=count, dtype=np.uint64)


@pytest.mark.parametrize("low_bits", [0, 0x5550, 0xFFFF])
def test_keys_of_one_line_spill_into_the_next_and_round_the_end(low_bits):
    keys = random_keys(100, seed=0) << np.uint64(16) | np.uint64(low_bits)
    numbers = KeyTable(keys[:70]).find(keys)
    assert numbers.tolist() == [*range(70), *[-1] * 30]


def test_a_growing_table_numbers_keys_as_a_dict_does():
    table = GrowingTable(KeyTable())
    numbers = {}
    for seed in range(1, 6):
        keys = np.random.default_rng(seed).choice(random_keys(3000, seed=0), 1000)
        expected = [numbers.setdefault(key, len(numbers)) for key in keys.tolist()]
        assert table.add(keys).tolist() == expected
    assert table.table().keys.tolist() == list(numbers)


def test_keys_that_differ_only_in_their_lowest_bits_are_told_apart():
    keys = np.uint64(0x51B053BB7D4DCEA8) + np.arange(8, dtype=np.uint64)
    assert KeyTable(keys[::2]).find(keys).tolist() == [0, -1, 1, -1, 2, -1, 3, -1]
