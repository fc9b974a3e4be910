"""Blocks within which all models share the states that any of them has computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distrolearn.features.transformer.pinned import PinnedTransformer
    from distrolearn.features.transformer.store import StateStore

_stores: ContextVar["dict[PinnedTransformer, StateStore] | None"] = ContextVar(
    "stores", default=None
)


@contextmanager
def sharing_states() -> Iterator[None]:
    """A block in which a transformer reads each sentence once. An inner block joins the outer."""
    token = _stores.set(shared_stores())
    try:
        yield
    finally:
        _stores.reset(token)


def shared_stores() -> "dict[PinnedTransformer, StateStore]":
    """Those of the current block. Outside any, it is a new dict each time."""
    stores = _stores.get()
    return {} if stores is None else stores
