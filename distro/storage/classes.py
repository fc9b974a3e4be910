"""How the model file finds the built-in classes, all of which lie in the layers above it."""

from collections.abc import Callable

find_built_in: Callable[[str], type | None]
"""The class that a file means by a name, or None. The package sets this when it is imported."""


def name_in_files(kind: type) -> str:
    """A built-in class's name, or its `saved_as` if another has that name too."""
    return str(vars(kind).get("saved_as", kind.__name__))


def is_built_in(kind: type) -> bool:
    """Whether a file can name this class without the user's handing it over."""
    is_ours = kind.__module__.startswith("distrolearn.")
    return is_ours and find_built_in(name_in_files(kind)) is kind  # noqa: F821
