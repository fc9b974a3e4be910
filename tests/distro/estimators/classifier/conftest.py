import numpy as np
import pytest

TOPICS = {
    "birds": "owl wing feather nest beak",
    "cars": "wheel engine brake road tyre",
    "[red]$x$": "stew onion pepper oven salt",
}


@pytest.fixture(scope="session")
def documents():
    """A function from a count and a seed to texts and labels that one word in three tells apart."""

    def make(count, seed=0):
        generator = np.random.default_rng(seed)
        labels = [list(TOPICS)[index % 3] for index in range(count)]
        filler = ["the", "a", "of", "and", "is", "was"]
        words = [
            [*generator.choice(TOPICS[label].split(), 2), *generator.choice(filler, 4)]
            for label in labels
        ]
        return [" ".join(generator.permutation(own)) for own in words], labels

    return make
