"""Blocks within which several models share what is slow to make, such as a transformer's states."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar, cast

Value = TypeVar("Value")


@dataclass
class _Block:
    made: dict[Hashable, object] = field(default_factory=dict)
    lock: threading.RLock = field(default_factory=threading.RLock)


_block: ContextVar[_Block | None] = ContextVar("block", default=None)


@contextmanager
def sharing() -> Iterator[None]:
    """A block that keeps what `shared` makes until it ends. An inner block joins the outer."""
    token = _block.set(_block.get() or _Block())
    try:
        yield
    finally:
        _block.reset(token)


def shared(make: Callable[..., Value], *arguments: object) -> Value:
    """`make(*arguments)`, which within a `sharing` block is called only the first time.

    The arguments must be hashable.
    """
    block = _block.get()
    if block is None:
        return make(*arguments)
    key = make, arguments
    with block.lock:
        if key not in block.made:
            block.made[key] = make(*arguments)
        return cast(Value, block.made[key])
