import pytest

from distrolearn.base.strings import join_packed, printable, split_packed


@pytest.mark.parametrize("strings", [[], [""], ["owl", "", "soñó"], ["\ud800"]])
def test_packed_strings_come_back_as_they_were(strings):
    packed = join_packed(strings)
    assert packed.count(0) == len(strings)
    assert split_packed(packed) == strings


def test_only_control_characters_are_spelled_out():
    assert printable("é \x1b[0m\n") == r"é \x1b[0m\n"
