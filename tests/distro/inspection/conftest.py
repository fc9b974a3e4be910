import pytest

from distrolearn import Tagger
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path


@pytest.fixture(scope="session")
def tagged():
    """Words and tags that `weak_tagger` has not seen."""
    X, y = read_tagged(sample_path())
    return X[100:160], y[100:160]


@pytest.fixture(scope="session")
def weak_tagger():
    X, y = read_tagged(sample_path())
    return Tagger(epochs=3).fit(X[:40], y[:40])
