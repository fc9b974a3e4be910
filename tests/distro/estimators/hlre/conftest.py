import pytest

from distrolearn import HLRE
from distrolearn.datasets import grammar_sentences


@pytest.fixture(scope="session")
def grammar():
    """A model that has seen 20 of the grammar's 144 sentences. Do not alter it."""
    return HLRE(restarts=2).fit(grammar_sentences(20))
