"""How the model file finds the built-in classes, all of which lie in the layers above it."""

from collections.abc import Callable

find_built_in: Callable[[str], type | None]
"""The class that a file means by a name, or None. The package sets this when it is imported."""


def is_built_in(kind: type) -> bool:
    """Whether a file can name this class without the user's handing it over."""
    return kind.__module__.startswith("distrolearn.") and find_built_in(kind.__name__) is kind  # noqa: F821
