import pickle

import numpy as np
import pytest

from distrolearn.features.hashing import GrowingTable, KeyTable


def random_keys(count, seed):
    return np.random.default_rng(seed).integers(1 << 63, size=count, dtype=np.uint64)


@pytest.mark.parametrize("low_bits", [0, 0x5550, 0xFFFF])
def test_keys_of_one_line_spill_into_the_next_and_round_the_end(low_bits):
    keys = random_keys(100, seed=0) << np.uint64(16) | np.uint64(low_bits)
    numbers = KeyTable(keys[:70], exact=True).find(keys)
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
    assert KeyTable(keys[::2], exact=True).find(keys).tolist() == [0, -1, 1, -1, 2, -1, 3, -1]


def find_as_the_first_release_did(keys, wanted):
    size = max(4, 1 << (3 * len(keys)).bit_length())
    holders = {}

    def probe(key):
        slot = key % size
        while slot in holders and keys[holders[slot]] >> 32 != key >> 32:
            slot = (slot + 1) % size
        return slot

    for number, key in enumerate(keys):
        holders.setdefault(probe(key), number)
    return [holders.get(probe(key), -1) for key in wanted]


def test_a_table_of_the_first_release_finds_what_it_did_and_a_new_one_only_its_own():
    keys = random_keys(4000, seed=0)
    keys = np.append(keys, keys[:1000] + np.uint64(1))
    wanted = np.array([key + step for key in keys.tolist() for step in range(-4, 5)], np.uint64)
    own = {key: number for number, key in enumerate(keys.tolist())}
    exact = [own.get(key, -1) for key in wanted.tolist()]
    released = find_as_the_first_release_did(keys.tolist(), wanted.tolist())
    assert released != exact

    old = KeyTable(keys)
    for table, expected in [(old, released), (GrowingTable(old).table(), exact)]:
        assert pickle.loads(pickle.dumps(table)).find(wanted).tolist() == expected
