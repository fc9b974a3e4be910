import numpy as np
import pytest


@pytest.fixture(scope="session")
def data():
    """Noisy sentences with strings, booleans, and numbers of both signs."""
    generator = np.random.default_rng(0)
    X = []
    y = []
    for _ in range(60):
        numbers = generator.integers(0, 15, generator.integers(0, 7)).tolist()
        X.append(
            [
                {"bias": 1.0, "word": f"é{n}", "big": n > 11, "size": (n % 4 - 1) * 1.25}
                for n in numbers
            ]
        )
        y.append([["O", "I-X", "B-X"][(n + (generator.random() < 0.1)) % 3] for n in numbers])
    X.append([{"word": "first"}])  # This label follows no other.
    y.append(["START"])
    return X, y
