import pytest

from distrolearn import LRE
from distrolearn.datasets import family_tree

HELD_OUT = [
    ("Colin", "uncle", "Charles"),
    ("Sophia", "mother", "Lucia"),
    ("Jennifer", "nephew", "Colin"),
    ("Maria", "son", "Emilio"),
]


@pytest.fixture(scope="session")
def held_out():
    return HELD_OUT


@pytest.fixture(scope="session")
def family():
    """A committee of two that has seen all of the Family Tree but four facts. Do not alter it."""
    return LRE(restarts=3, committee=2).fit([f for f in family_tree() if f not in HELD_OUT])
