"""Failures as AssertionError, raised by hand so that `python -O` keeps them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike


def require(condition: object, message: str) -> None:
    """Fail with the message unless the condition holds."""
    if not condition:
        raise AssertionError(message)


def require_close(
    found: ArrayLike, expected: ArrayLike, what: str, tolerance: float = 1e-7
) -> None:
    """Fail with the first entry that differs. An infinity matches only itself."""
    found = np.asarray(found)
    expected = np.asarray(expected)
    require(
        found.shape == expected.shape, f"{what}: the shape is {found.shape}, not {expected.shape}"
    )
    differing = np.argwhere(~np.isclose(found, expected, tolerance, tolerance))
    if len(differing):
        index = differing[0]
        place = f" at {index.tolist()}" if len(index) else ""
        raise AssertionError(
            f"{what}: found {found[*index]:.8g}{place}, not {expected[*index]:.8g}"
        )


@contextmanager
def context(subject: str, hint: str) -> Iterator[None]:
    """Name the subject in each failure, and make a failure of any other error."""
    try:
        yield
    except AssertionError as error:
        raise AssertionError(f"{subject}: {error}") from error
    except ValueError as error:  # A refusal, which names its own remedy.
        raise AssertionError(f"{subject}: {error}") from error
    except Exception as error:
        raise AssertionError(f"{subject}: {type(error).__name__}: {error}. {hint}") from error
