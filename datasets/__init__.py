"""Readers, writers and the small data sets of the papers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distrolearn.datasets.tagged import read_tagged as read_tagged
    from distrolearn.datasets.text import DataError as DataError

# Each name's module is imported on first use, because some of them load numba.
_MODULES = {
    "DataError": "text",
    "read_tagged": "tagged",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
