"""The model file: safetensors, with one JSON document and a checksum as its metadata."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors import numpy as safetensors_numpy

from distrolearn.base.errors import MissingClassError, ModelFileError
from distrolearn.base.output import atomic_output
from distrolearn.base.types import Array, PathLike
from distrolearn.storage.serialising import Reader, Writer

FORMAT_VERSION = 1

_KEY = "distrolearn"
_LENGTH_BYTES = 8  # A safetensors file starts with the length of its JSON header.
_MOST_HEADER_BYTES = 100_000_000  # safetensors reads no longer one.
_BYTES_OF_AN_ENTRY = 100  # About the most that a tensor's name, shape and place take in it.


def write(path: PathLike, value: object) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    data = to_bytes(value)
    with atomic_output(path) as file:
        file.write(data)


def read(path: PathLike, classes: Iterable[type] = ()) -> Any:
    """What `write` saved. `classes` are the user's own that the file may name."""
    own_classes = _by_name(classes)
    with open(path, "rb") as raw:
        start = raw.read(_LENGTH_BYTES + 1)
    if start[_LENGTH_BYTES:] != b"{":
        cause = "it does not start as a safetensors file" if start else "the file is empty"
        raise ModelFileError(f"{path}: not a distrolearn model: {cause}")
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            header = _header(file.metadata() or {})
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return Reader(tensors, own_classes).read(_content(header, tensors))
    except MissingClassError as error:
        raise MissingClassError(error.name, os.fspath(path), tuple(own_classes)) from None
    except ModelFileError as error:
        raise ModelFileError(f"{path}: {error}") from None
    except SafetensorError as error:
        raise ModelFileError(f"{path}: the model is truncated or damaged ({error})") from None
    except Exception as error:  # Whatever a constructor makes of arguments that are not its own.
        raise ModelFileError(f"{path}: the model is not valid: {error}") from error


def to_bytes(value: object, others: list[object] | None = None) -> bytes:
    """The content of a value's file. `others` is the `Writer`'s."""
    writer = Writer(others)
    content = json.dumps(writer.write(value))
    if not _fits_the_header(content, len(writer.tensors)):  # As with millions of names.
        content = json.dumps(writer.write_json(content))
        if not _fits_the_header(content, len(writer.tensors)):
            raise ValueError(
                f"a model file cannot list {len(writer.tensors):,} separate arrays: join them into "
                "fewer, or give them as lists"
            )
    checksum = _checksum(content, writer.tensors)
    header = {"version": FORMAT_VERSION, "sha256": checksum, "content": content}
    return safetensors_numpy.save(writer.tensors, {_KEY: json.dumps(header)})


def from_bytes(data: bytes, others: Sequence[object] = ()) -> Any:
    """Undo `to_bytes`. Pickles name this function, so it keeps its place and its arguments."""
    # safetensors gives the metadata only of files on disk.
    length = int.from_bytes(data[:_LENGTH_BYTES], "little")
    header = _header(json.loads(data[_LENGTH_BYTES : _LENGTH_BYTES + length])["__metadata__"])
    tensors = safetensors_numpy.load(data)
    return Reader(tensors, {}, others).read(_content(header, tensors))


def digest(value: object) -> str:
    """A checksum of anything that `write` takes."""
    writer = Writer()
    return _checksum(json.dumps(writer.write(value)), writer.tensors)


def _fits_the_header(content: str, tensors: int) -> bool:
    escaped = json.dumps(json.dumps(content))  # It is a string within a string of the header.
    entries = tensors + 2  # The version and the checksum take about as much as two.
    return len(escaped) + entries * _BYTES_OF_AN_ENTRY <= _MOST_HEADER_BYTES


def _header(metadata: Mapping[str, str]) -> dict[str, Any]:
    if _KEY not in metadata:
        raise ModelFileError("not a distrolearn model, but another safetensors file")
    header: dict[str, Any] = json.loads(metadata[_KEY])
    if header["version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"the model has format {header['version']}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade distrolearn"
        )
    return header


def _content(header: Mapping[str, Any], tensors: Mapping[str, Array]) -> Any:
    if header["version"] < 1 or header["sha256"] != _checksum(header["content"], tensors):
        raise ModelFileError("the model is damaged or altered: its checksum does not match")
    return json.loads(header["content"])


def _checksum(content: str, tensors: Mapping[str, Array]) -> str:
    checksum = hashlib.sha256(content.encode())
    for name, array in sorted(tensors.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(array.reshape(-1).data)
    return checksum.hexdigest()


def _by_name(classes: Iterable[type]) -> dict[str, type]:
    found: dict[str, type] = {}
    for kind in classes if isinstance(classes, Iterable) else [classes]:
        if not isinstance(kind, type):
            raise ValueError(f"parts must be a list of classes, and {kind!r} is no class")
        if found.setdefault(kind.__name__, kind) is not kind:
            raise ValueError(f"parts holds two classes named {kind.__name__}")
    return found
