"""The model file: safetensors, with one JSON document as its metadata.

An object is kept as its class's name, its constructor's arguments (read from the attributes of
the same names) and its fitted attributes (those that end in an underscore). Opening a file calls
the constructors, then each object's `_restored` method, so all checks run before any kernel
does. A name picks among the classes below and those that the caller hands over: a file never
names code to import.
"""

import hashlib
import inspect
import json
import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from distrolearn.base.arrays import aligned_zeros
from distrolearn.base.errors import ModelFileError
from distrolearn.base.types import Array
from distrolearn.storage import classes as built_in
from distrolearn.storage.quantisation import narrow, widen

FORMAT_VERSION = 1

_KEY = "distrolearn"

Path = str | os.PathLike[str]


def write(path: Path, value: Any) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    from distrolearn.base.output import atomic_output

    tensors: dict[str, Array] = {}
    content = json.dumps(_flatten(value, tensors))
    header = {"version": FORMAT_VERSION, "sha256": _checksum(content, tensors), "content": content}
    data = save(tensors, {_KEY: json.dumps(header)})
    with atomic_output(path) as file:
        file.write(data)


def digest(value: Any) -> str:
    """A checksum of anything that `write` takes."""
    tensors: dict[str, Array] = {}
    return _checksum(json.dumps(_flatten(value, tensors)), tensors)


def read(path: Path, classes: Iterable[type] = ()) -> Any:
    """What `write` saved. `classes` are the user's own that the file may name."""
    own = _by_name(classes)
    with open(path, "rb") as raw:
        start = raw.read(9)
    if start[8:] != b"{":
        cause = "the file is empty" if not start else "it does not start as a safetensors file"
        raise ModelFileError(f"{path}: not a distrolearn model: {cause}")
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            if _KEY not in (metadata := file.metadata() or {}):
                raise ModelFileError("not a distrolearn model, but another safetensors file")
            header = json.loads(metadata[_KEY])
            if header["version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"the model has format {header['version']}, and this release reads up to "
                    f"{FORMAT_VERSION}: upgrade distrolearn"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["version"] < 1 or header["sha256"] != _checksum(header["content"], tensors):
            raise ModelFileError("the model is damaged or altered: its checksum does not match")
        return _rebuild(json.loads(header["content"]), tensors, own)
    except ModelFileError as error:
        raise ModelFileError(f"{path}: {error}") from None
    except SafetensorError as error:
        raise ModelFileError(f"{path}: the model is truncated or damaged ({error})") from None
    except Exception as error:  # Whatever a constructor makes of arguments that are not its own.
        raise ModelFileError(f"{path}: the model is not valid: {error}") from error


def arguments_of(value: object) -> dict[str, Any]:
    """The constructor's arguments, read from the attributes of the same names."""
    arguments = {}
    for name, parameter in inspect.signature(type(value)).parameters.items():
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            if not hasattr(value, name):
                raise ValueError(
                    f"cannot save {type(value).__name__}: keep its argument {name} as self.{name}"
                )
            arguments[name] = getattr(value, name)
    return arguments


def _by_name(classes: Iterable[type]) -> dict[str, type]:
    own: dict[str, type] = {}
    for kind in classes if isinstance(classes, Iterable) else [classes]:
        if not isinstance(kind, type):
            raise ValueError(f"parts must be a list of classes, and {kind!r} is no class")
        if own.setdefault(kind.__name__, kind) is not kind:
            raise ValueError(f"parts holds two classes named {kind.__name__}")
    return own


def _checksum(content: str, tensors: Mapping[str, Array]) -> str:
    checksum = hashlib.sha256(content.encode())
    for name, array in sorted(tensors.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(array.reshape(-1).data)
    return checksum.hexdigest()


def _flatten(value: Any, tensors: dict[str, Array]) -> Any:
    """The value as JSON, in which every object is a tag. Its arrays go into `tensors`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytes):
        return {"bytes": _flatten(np.frombuffer(value, np.uint8), tensors)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return _flatten_array(np.require(value, value.dtype.newbyteorder("="), "C"), tensors)
    if isinstance(value, list | range | np.ndarray):
        return [_flatten(item, tensors) for item in value]
    for kind in (tuple, frozenset, set):
        if isinstance(value, kind):
            items = value if kind is tuple else sorted(value, key=repr)
            return {kind.__name__: [_flatten(item, tensors) for item in items]}
    if isinstance(value, Mapping):
        return {"dict": [_flatten(list(pair), tensors) for pair in value.items()]}
    kind = type(value)
    _check_storable(kind)
    attributes = getattr(value, "__dict__", {})
    fitted = {k: v for k, v in attributes.items() if k.endswith("_") and not k.startswith("_")}
    return {
        "class" if built_in.is_built_in(kind) else "user": kind.__name__,
        "arguments": {k: _flatten(v, tensors) for k, v in arguments_of(value).items()},
        "fitted": {k: _flatten(v, tensors) for k, v in sorted(fitted.items())},
    }


def _check_storable(kind: type[Any]) -> None:
    """Refuse what would be saved without a word and could then not be opened as it was."""
    ours = any(base.__module__.startswith("distrolearn.") for base in kind.__mro__)
    if not ours and not inspect.isfunction(kind.__init__):
        raise ValueError(f"cannot save a {kind.__name__}: a model file holds data and never code")
    for parameter in inspect.signature(kind).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise ValueError(
                f"cannot save {kind.__name__}: its constructor must take each argument by name, "
                f"but takes {parameter}"
            )


def _flatten_array(array: Array, tensors: dict[str, Array]) -> dict[str, str]:
    """Keep numbers in less space, if that loses nothing."""
    name = str(len(tensors))
    tensors[name] = array
    if array.dtype == np.float32 and array.ndim:
        with np.errstate(over="ignore", invalid="ignore"):
            if array.ndim > 1 and np.array_equal(widen(*narrow(array[:99])), array[:99]):
                digits, exponents = narrow(array)
                if np.array_equal(widen(digits, exponents), array):
                    tensors[name], tensors[f"{name}e"] = digits, exponents
                    return {"digits": name, "exponents": f"{name}e"}
            if np.array_equal(half := array.astype(np.float16), array):
                tensors[name] = half
    elif array.dtype.kind == "i" and array.size and array.min() >= 0:
        tensors[name] = array.astype(np.min_scalar_type(array.max()))
    return {"array": name, "dtype": array.dtype.name}


def _rebuild(node: Any, tensors: Mapping[str, Array], own: Mapping[str, type]) -> Any:
    if not isinstance(node, list | dict):
        return node
    rebuild = partial(_rebuild, tensors=tensors, own=own)
    match node:
        case [*items]:
            return list(map(rebuild, items))
        case {"bytes": array}:
            return rebuild(array).tobytes()
        case {"array": name, "dtype": dtype} if np.dtype(dtype).kind in "biuf":
            array = aligned_zeros(tensors[name].shape, dtype)
            array[...] = tensors[name]
            return array
        case {"digits": digits, "exponents": exponents}:
            return widen(tensors[digits], tensors[exponents])
        case {"tuple": items}:
            return tuple(map(rebuild, items))
        case {"set": items}:
            return set(map(rebuild, items))
        case {"frozenset": items}:
            return frozenset(map(rebuild, items))
        case {"dict": pairs}:
            return dict(map(rebuild, pairs))
        case {"class": name} if found := built_in.find_built_in(name):
            kind = found
        case {"class": name}:
            raise ModelFileError(f"this release has no class {name!r:.60}: upgrade distrolearn")
        case {"user": name} if name in own:
            kind = own[name]
        case {"user": name}:
            raise ModelFileError(
                f"the model uses your own class {name}: open it with load(path, parts=[{name}])"
            )
        case _:
            raise ValueError(f"it holds the unknown item {str(node)[:60]}")
    value = kind(**{name: rebuild(item) for name, item in node["arguments"].items()})
    for name, item in node["fitted"].items():
        if name.startswith("_") or not name.endswith("_"):
            raise ValueError(f"{kind.__name__} has no fitted attribute {name}")
        vars(value)[name] = rebuild(item)
    if hasattr(value, "_restored"):
        value._restored()
    return value
