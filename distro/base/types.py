"""Names for the types that all layers pass around. Docstrings give the shapes of arrays."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""An array of any dtype. Use one of the names below wherever the dtype is known."""
FloatArray: TypeAlias = NDArray[np.floating[Any]]
IntArray: TypeAlias = NDArray[np.integer[Any]]
BoolArray: TypeAlias = NDArray[np.bool_]
ByteArray: TypeAlias = NDArray[np.uint8]
LabelIds: TypeAlias = NDArray[np.int32]
"""Rows of a label set. A negative id stands for no label."""
Keys: TypeAlias = NDArray[np.uint64]
"""The hashes by which features are known."""

Label: TypeAlias = str | int
Token: TypeAlias = Any
"""Whatever the model's encoder reads: a word, a tuple, a dict of features or a vector."""
Sentences: TypeAlias = Iterable[Sequence[Token]]
Inputs: TypeAlias = Any
"""A model's `X`: sentences, or the tokens of a flat structure, or whatever its encoder reads."""
Outputs: TypeAlias = Iterable[Any]
"""A model's `y`: each instance's labels in the form that its structure reads, such as a list."""
Report: TypeAlias = dict[str, Any]
"""Plain JSON values, by name."""

PathLike: TypeAlias = str | os.PathLike[str]
