"""How the model file finds the built-in classes, all of which lie in the layers above it."""

from collections.abc import Callable

find_built_in: Callable[[str], type | None]
"""The class that a file means by a name, or None. The package sets this when it is imported."""

_NEVER_SAVED = {"Document"}  # Its constructor takes only a part of what it holds.


def name_in_files(kind: type) -> str:
    """A built-in class's name, or its `saved_as` if another has that name too."""
    return str(vars(kind).get("saved_as", kind.__name__))


def is_built_in(kind: type) -> bool:
    """Whether a file can name this class without the user's handing it over."""
    if not _is_ours(kind) or is_never_saved(kind):
        return False
    return find_built_in(name_in_files(kind)) is kind  # noqa: F821


def is_never_saved(kind: type) -> bool:
    """Whether it is an exported class that a file could not give back."""
    return _is_ours(kind) and kind.__name__ in _NEVER_SAVED


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("distrolearn.")
