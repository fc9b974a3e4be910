"""Readers, writers and the small data sets of the papers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distrolearn.datasets.dependencies import read_parsed as read_parsed
    from distrolearn.datasets.documents import read_documents as read_documents
    from distrolearn.datasets.families import family_tree as family_tree
    from distrolearn.datasets.families import large_family as large_family
    from distrolearn.datasets.grammar import grammar_sentences as grammar_sentences
    from distrolearn.datasets.tagged import read_tagged as read_tagged
    from distrolearn.datasets.text import DataError as DataError
    from distrolearn.datasets.trees import read_trees as read_trees
    from distrolearn.datasets.triplets import read_triplets as read_triplets
    from distrolearn.datasets.vectors import read_vectors as read_vectors

# Each name's module is imported on first use, because some of them load numba.
_MODULES = {
    "DataError": "text",
    "family_tree": "families",
    "grammar_sentences": "grammar",
    "large_family": "families",
    "read_documents": "documents",
    "read_parsed": "dependencies",
    "read_tagged": "tagged",
    "read_trees": "trees",
    "read_triplets": "triplets",
    "read_vectors": "vectors",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
