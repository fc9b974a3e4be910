import numpy as np
import pytest

from distrolearn import Tagger
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path

SPELLINGS = {
    "IOB1": "IIII",
    "IOB2": "BIIB",
    "IOE1": "IIII",
    "IOE2": "IIEE",
    "BIOES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
}


@pytest.fixture(scope="session")
def sample():
    """Training words and tags, then held-out ones."""
    words, tags = read_tagged(sample_path())
    return words[1::3], tags[1::3], words[::9], tags[::9]


@pytest.fixture(scope="session")
def tagger(sample):
    return Tagger(epochs=4).fit(*sample[:2])


@pytest.fixture(scope="session")
def entities():
    """Makes sentences whose words give away their spans, some of which touch."""

    def make(scheme="IOB2", count=30, types="PL", seed=0):
        generator, (first, inner, last, lone) = np.random.default_rng(seed), SPELLINGS[scheme]
        X, y = [], []
        for _ in range(count):
            words, tags = [], []
            for kind in generator.choice([*types, "O"], 4).tolist():
                size = generator.integers(1, 4)
                if kind == "O":
                    words, tags = [*words, "and"], [*tags, "O"]
                    continue
                prefixes = [lone] if size == 1 else [first, *[inner] * (size - 2), last]
                if scheme == "IOB1" and tags and tags[-1].endswith(kind):
                    prefixes[0] = "B"
                if scheme == "IOE1" and tags and tags[-1].endswith(kind):
                    tags[-1] = f"E-{kind}"
                words += [f"{kind}first", *[f"{kind}more"] * (size - 1)]
                tags += [f"{prefix}-{kind}" for prefix in prefixes]
            X.append(words)
            y.append(tags)
        return X, y

    return make
