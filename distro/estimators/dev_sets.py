"""The argument `dev` of the estimators that read sentences."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distrolearn.base.errors import naming_dev
from distrolearn.core.user_lists import as_instances
from distrolearn.datasets.token_lists import are_token_lists


@contextmanager
def reading_dev(dev: Any) -> Iterator[tuple[Any, Any]]:
    """Give `dev` as (X, y), and name it in any ValueError. TokenLists hold their own y."""
    with naming_dev():
        yield _as_pair(dev)


def split_off_documents(dev: Any) -> tuple[Any, Any]:
    """A tagger's `dev` without the ids of its documents, which may follow X and y, and those."""
    if isinstance(dev, tuple) and len(dev) == 3 and not are_token_lists(dev):
        return dev[:2], dev[2]
    return dev, None


def _as_pair(dev: Any) -> tuple[Any, Any]:
    if isinstance(dev, tuple | list) and len(dev) == 2 and not are_token_lists(dev):
        return dev[0], dev[1]
    sentences = as_instances(dev, "it")
    if not are_token_lists(sentences):
        raise ValueError("it must be a pair (X, y), or a list of TokenLists")
    return sentences, None
