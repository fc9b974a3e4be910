"""Objects as JSON and tensors, and back.

An object is kept as its class's name, its constructor's arguments (read from the attributes of
the same names) and its fitted attributes (those that end in an underscore). It is rebuilt by its
constructor and then its `__post_load__` method, so all checks run before any kernel does. A name
picks among the built-in classes and those that the caller hands over, and is never imported.

A large object that never changes may be held in several places. If its class `is_saved_once`, the
first place keeps it, and those of an equal one its number among such objects, counted as they end.
A built-in class may have `__saved_arguments__`, which gives smaller equivalents of some of its
arguments.
"""

import inspect
import json
import os
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np

from distrolearn.base.arrays import aligned_zeros
from distrolearn.base.errors import MissingClassError, ModelFileError
from distrolearn.base.types import Array
from distrolearn.base.validation import plain
from distrolearn.storage import classes
from distrolearn.storage.quantisation import Quantised, exactly

Node = Any
"""A JSON value, in which every object is a tag that says what it stands for."""

_NUMERIC_KINDS = "biuf"
_DENSEST_SPARSE_SHARE = 1 / 3  # A value's place takes as much room as the value.
_LEAST_SINGLE_WEIGHTS = 1024  # For fewer, a second tensor costs more than bytes save.


def arguments_of(value: object) -> dict[str, Any]:
    """The constructor's arguments, read from the attributes of the same names."""
    kind = type(value)
    arguments = {}
    for name, parameter in inspect.signature(kind).parameters.items():
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if not hasattr(value, name):
            raise ValueError(
                f"cannot save {kind.__name__}: keep its argument {name} as self.{name}"
            )
        arguments[name] = getattr(value, name)
    return arguments


def fitted_attributes(value: object) -> dict[str, Any]:
    """The attributes that training sets: by scikit-learn's convention, those that end in `_`."""
    attributes = getattr(value, "__dict__", {})
    return {name: attributes[name] for name in sorted(attributes) if _is_fitted(name)}


class Writer:
    """Turns values into nodes, and gathers their arrays in `tensors`.

    Args:
        others: If given, it gathers whatever is not built in, for pickle to keep as it is.

    Attributes:
        own_classes: The user's classes that the nodes name.
    """

    def __init__(self, others: list[object] | None = None) -> None:
        self.tensors: dict[str, Array] = {}
        self.own_classes: set[type] = set()
        self._others = others
        self._saved_once: list[object] = []

    def write(self, value: object) -> Node:
        """The node of a value."""
        if isinstance(value, np.generic):
            value = value.item()
        match value:
            case Enum() if self._others is not None:
                return self._object(value)
            case None | str() | int() | float():
                return value
            case os.PathLike() if self._others is None:
                return os.fspath(value)
            case bytes():
                return {"bytes": self._array(np.frombuffer(value, np.uint8))}
            case np.ndarray() if value.dtype.kind in _NUMERIC_KINDS:
                return self._array(np.require(value, value.dtype.newbyteorder("="), "C"))
            case list() | range() | np.ndarray():
                return [self.write(item) for item in value]
            case tuple():
                return {"tuple": self.write(list(value))}
            case frozenset():
                return {"frozenset": self.write(sorted(value, key=repr))}
            case set():
                return {"set": self.write(sorted(value, key=repr))}
            case Mapping():
                return {"dict": [self.write(list(pair)) for pair in value.items()]}
        return self._object(value)

    def write_json(self, text: str) -> Node:
        """A short node that stands for a long one, whose JSON is kept among the tensors."""
        return {"json": self.write(text.encode())}

    def _object(self, value: object) -> Node:
        kind = type(value)
        built_in = classes.is_built_in(kind)
        if not built_in and self._others is not None:
            self._others.append(value)
            return {"other": len(self._others) - 1}
        for number, earlier in enumerate(self._saved_once):
            if type(earlier) is kind and earlier == value:
                return {"same": number}
        _check_storable(kind)
        arguments = arguments_of(value)
        if built_in:  # An estimator keeps its settings in the types that they came in.
            arguments = {name: plain(own) for name, own in arguments.items()}
            if hasattr(value, "__saved_arguments__"):
                arguments |= value.__saved_arguments__()
        else:
            self.own_classes.add(kind)
        naming = {"class": classes.name_in_files(kind)} if built_in else {"user": kind.__name__}
        node = {
            **naming,
            "arguments": {name: self.write(own) for name, own in arguments.items()},
            "fitted": self._fitted(value, arguments),
        }
        if getattr(kind, "is_saved_once", False):
            self._saved_once.append(value)
        return node

    def _fitted(self, value: object, arguments: Mapping[str, object]) -> dict[str, Node]:
        """A model that came trained, such as a pipeline's `tagger` and `tagger_`, is kept once."""
        nodes = {}
        for name, own in fitted_attributes(value).items():
            argument = name.removesuffix("_")
            came_trained = hasattr(own, "predict") and own is arguments.get(argument)
            nodes[name] = {"argument": argument} if came_trained else self.write(own)
        return nodes

    def _array(self, array: Array) -> Node:
        """Keep numbers in less space, if that loses nothing."""
        name = str(len(self.tensors))
        with np.errstate(over="ignore", invalid="ignore"):
            quantised = _exactly_quantised(array)
            if quantised is None and _is_sparse(array):
                places = np.flatnonzero(array)
                values = self._array(array.take(places))
                return {"sparse": values, "places": self._array(places), "shape": list(array.shape)}
            if quantised is None:
                self.tensors[name] = _narrowest(array)
                return {"array": name, "dtype": array.dtype.name}
        self.tensors[name] = quantised.digits
        self.tensors[f"{name}e"] = quantised.exponents
        return {"digits": name, "exponents": f"{name}e"}


class Reader:
    """Undoes a `Writer`.

    Args:
        own_classes: The user's classes that a node may name, by name.
        others: What the writer gathered for pickle.
    """

    def __init__(
        self,
        tensors: Mapping[str, Array],
        own_classes: Mapping[str, type],
        others: Sequence[object] = (),
    ) -> None:
        self._tensors = tensors
        self._own_classes = own_classes
        self._others = others
        self._saved_once: list[object] = []

    def read(self, node: Node) -> Any:
        """The value of a node."""
        match node:
            case None | str() | int() | float():
                return node
            case [*items]:
                return [self.read(item) for item in items]
            case {"bytes": array}:
                return self.read(array).tobytes()
            case {"json": text}:
                return self.read(json.loads(self.read(text)))
            case {"array": name, "dtype": dtype} if np.dtype(dtype).kind in _NUMERIC_KINDS:
                array = aligned_zeros(self._tensors[name].shape, dtype)
                array[...] = self._tensors[name]
                return array
            case {"sparse": values, "places": places, "shape": shape}:
                nonzero = self.read(values)
                array = aligned_zeros(tuple(shape), nonzero.dtype)
                array.reshape(-1)[self.read(places)] = nonzero
                return array
            case {"digits": digits, "exponents": exponents}:
                return Quantised(self._tensors[digits], self._tensors[exponents]).values()
            case {"tuple": items}:
                return tuple(map(self.read, items))
            case {"set": items}:
                return set(map(self.read, items))
            case {"frozenset": items}:
                return frozenset(map(self.read, items))
            case {"dict": pairs}:
                return dict(map(self.read, pairs))
            case {"class": name}:
                return self._object(_built_in_class(name, node["arguments"]), node)
            case {"user": name} if name in self._own_classes:
                return self._object(self._own_classes[name], node)
            case {"user": name}:
                raise MissingClassError(name)
            case {"same": int(number)} if 0 <= number < len(self._saved_once):
                return self._saved_once[number]
            case {"other": index} if self._others:
                return self._others[index]
        raise ValueError(f"it holds the unknown item {str(node)[:60]}")

    def _argument(self, node: Node) -> object:
        """Here an estimator may be untrained: it then holds the settings of a pipeline's stage."""
        match node:
            case {"class": name, "fitted": fitted} if not fitted:
                kind = _built_in_class(name, node["arguments"])
            case {"user": name, "fitted": fitted} if not fitted and name in self._own_classes:
                kind = self._own_classes[name]
            case _:
                return self.read(node)
        is_estimator = hasattr(kind, "get_params")
        return self._constructed(kind, node) if is_estimator else self._object(kind, node)

    def _constructed(self, kind: type, node: Node) -> Any:
        return kind(**{name: self._argument(item) for name, item in node["arguments"].items()})

    def _object(self, kind: type, node: Node) -> object:
        value = self._constructed(kind, node)
        for name, item in node["fitted"].items():
            if not _is_fitted(name):
                raise ValueError(f"{kind.__name__} has no fitted attribute {name}")
            match item:
                case {"argument": argument} if argument in node["arguments"]:
                    vars(value)[name] = getattr(value, argument)
                case _:
                    vars(value)[name] = self.read(item)
        if hasattr(value, "__post_load__"):
            value.__post_load__()
        if getattr(kind, "is_saved_once", False):
            self._saved_once.append(value)
        return value


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _built_in_class(name: str, arguments: Mapping[str, Node]) -> type:
    kind = classes.find_built_in(name)
    if kind is None:
        raise ModelFileError(f"this release has no class {name!r:.60}: upgrade distrolearn")
    if unknown := arguments.keys() - inspect.signature(kind).parameters.keys():
        raise ModelFileError(
            f"in this release, {name} has no setting {min(unknown)!r:.60}: upgrade distrolearn"
        )
    return kind


def _check_storable(kind: type[Any]) -> None:
    """Refuse what would be saved without a word and could then not be opened as it was."""
    if classes.is_never_saved(kind):
        raise ValueError(f"cannot save a {kind.__name__}: keep only strings or arrays from it")
    ours = any(base.__module__.startswith("distrolearn.") for base in kind.__mro__)
    is_bare_stage = kind.__init__ is object.__init__ and hasattr(kind, "predict")
    if not ours and not is_bare_stage and not inspect.isfunction(kind.__init__):
        raise ValueError(f"cannot save a {kind.__name__}: a model file holds data and never code")
    for parameter in inspect.signature(kind).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise ValueError(
                f"cannot save {kind.__name__}: its constructor must take each argument by name, "
                f"but takes {parameter}"
            )


def _exactly_quantised(array: Array) -> Quantised | None:
    if array.ndim < 1:
        return None
    is_long_column = array.size == len(array) >= _LEAST_SINGLE_WEIGHTS
    if is_long_column and (whole := exactly(Quantised.of_whole, array)):
        return whole
    return exactly(Quantised.of, array) if array.ndim > 1 else None


def _is_sparse(array: Array) -> bool:
    """Whether it is a large table of weights that are mostly 0, as an L1 penalty leaves them."""
    if array.dtype.kind != "f" or array.ndim < 2 or array.size < _LEAST_SINGLE_WEIGHTS:
        return False
    return bool(np.count_nonzero(array) < _DENSEST_SPARSE_SHARE * array.size)


def _narrowest(array: Array) -> Array:
    """The array in the narrowest dtype that holds it exactly."""
    if array.dtype == np.float32 and array.ndim:
        half = array.astype(np.float16)
        return half if np.array_equal(half, array) else array
    if array.dtype.kind == "i" and array.size and array.min() >= 0:
        return array.astype(np.min_scalar_type(array.max()))
    return array
