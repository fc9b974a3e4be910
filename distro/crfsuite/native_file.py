"""Reading the model files that CRFsuite itself writes. All their numbers are little-endian.

A header gives the offsets of a list of features and of two string tables, for labels and
attributes. The other chunks only index the features, and are not needed.
"""

import os
import struct
from pathlib import Path

import numpy as np

from distrolearn.base.errors import ModelFileError
from distrolearn.base.types import Array, PathLike
from distrolearn.crfsuite.build import from_weights
from distrolearn.crfsuite.inputs import packed
from distrolearn.features.flat_features import LARGEST_VALUE
from distrolearn.model import Model

_MAGIC = b"lCRF"
_FIRST_ORDER_CHAIN = b"FOMC"
# The size of the file, the type of model, and past a version and three counts, three offsets.
_HEADER = struct.Struct("<4xI4s16x3I")
_FEATURES_HEADER = struct.Struct("<4x2I")  # The size of their chunk, and their count.
_FEATURE = np.dtype([("type", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
_STATE, _TRANSITION = range(2)
_TABLE_HEADER = struct.Struct("<16x2I")  # The count of strings, and where their offsets stand.
_RECORD_HEADER = struct.Struct("<2I")  # A string's number, and its size with the closing NUL.


def is_native(path: PathLike) -> bool:
    """Whether a file starts as CRFsuite's do."""
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_native(path: PathLike) -> Model:
    """The model in a file of CRFsuite's, with its weights rounded to float32."""
    try:
        return _model_in(Path(path).read_bytes())
    except (ValueError, IndexError, struct.error) as error:
        cause = f"the CRFsuite model is truncated or damaged ({error})"
        raise ModelFileError(f"{os.fspath(path)}: {cause}") from None


def _model_in(data: bytes) -> Model:
    size, kind, features_at, labels_at, attributes_at = _HEADER.unpack_from(data)
    if size > len(data):
        raise ValueError(f"it has {len(data):,} of its {size:,} bytes")
    if kind != _FIRST_ORDER_CHAIN:
        raise ValueError(f"its type is {kind!r}")
    labels = _strings(data, labels_at)
    attributes = _strings(data, attributes_at)
    features = _features(data, features_at)

    tables = []
    for feature_type, sources in ((_STATE, attributes), (_TRANSITION, labels)):
        own = features[features["type"] == feature_type]
        table = np.zeros((len(sources), len(labels)), np.float32)
        table[own["source"], own["label"]] = own["weight"]
        tables.append(table)
    return from_weights(labels, packed(attributes), *tables)


def _features(data: bytes, chunk_at: int) -> Array:
    """The file has no checksum, so only what CRFsuite never writes can show that it is damaged."""
    size, count = _FEATURES_HEADER.unpack_from(data, chunk_at)
    if size != _FEATURES_HEADER.size + count * _FEATURE.itemsize:
        raise ValueError(f"{size:,} bytes do not hold {count:,} features")
    features = np.frombuffer(data, _FEATURE, count, chunk_at + _FEATURES_HEADER.size)
    if (features["type"] > _TRANSITION).any():
        raise ValueError("a feature is of no known type")
    sizes = np.abs(features["weight"])
    if not ((sizes > 0) & (sizes < LARGEST_VALUE)).all():
        raise ValueError("a weight is 0, or is not finite in float32")
    return features


def _strings(data: bytes, table_at: int) -> list[str]:
    """Those of one table, in the order of their numbers. Offsets count from the table's start."""
    count, offsets_at = _TABLE_HEADER.unpack_from(data, table_at)
    strings: list[str] = []
    offsets = np.frombuffer(data, "<u4", count, table_at + offsets_at)
    for offset in offsets.tolist():
        number, size = _RECORD_HEADER.unpack_from(data, table_at + offset)
        start = table_at + offset + _RECORD_HEADER.size
        stop = start + size - 1
        if number != len(strings) or data.find(0, start) != stop:
            raise ValueError(f"string {len(strings):,} of a table is not where it should be")
        strings.append(data[start:stop].decode(errors="backslashreplace"))
    return strings
