"""Reading the model files that CRFsuite itself writes. All their numbers are little-endian.

A header gives the offsets of a list of features and of two string tables, for labels and
attributes. The other chunks only index the features, and are not needed.
"""

import os
import struct
from pathlib import Path

import numpy as np

from distrolearn.base.errors import ModelFileError
from distrolearn.base.types import PathLike
from distrolearn.crfsuite.build import from_weights
from distrolearn.crfsuite.inputs import packed
from distrolearn.model import Model

_MAGIC = b"lCRF"
_FIRST_ORDER_CHAIN = b"FOMC"
# The size of the file, the type of model, and past a version and three counts, three offsets.
_HEADER = struct.Struct("<4xI4s16x3I")
_FEATURES_HEADER = struct.Struct("<8xI")  # Their count.
_FEATURE = np.dtype([("type", "<u4"), ("source", "<u4"), ("label", "<u4"), ("weight", "<f8")])
_STATE, _TRANSITION = range(2)
_TABLE_HEADER = struct.Struct("<16x2I")  # The count of strings, and where their offsets stand.
_RECORD_HEADER_BYTES = 8  # A string's number and size precede it.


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
    (count,) = _FEATURES_HEADER.unpack_from(data, features_at)
    features = np.frombuffer(data, _FEATURE, count, features_at + _FEATURES_HEADER.size)

    tables = []
    for feature_type, sources in ((_STATE, attributes), (_TRANSITION, labels)):
        own = features[features["type"] == feature_type]
        table = np.zeros((len(sources), len(labels)), np.float32)
        table[own["source"], own["label"]] = own["weight"]
        tables.append(table)
    return from_weights(labels, packed(attributes), *tables)


def _strings(data: bytes, table_at: int) -> list[str]:
    """Those of one table, in the order of their numbers. Offsets count from the table's start."""
    count, offsets_at = _TABLE_HEADER.unpack_from(data, table_at)
    strings = []
    for offset in np.frombuffer(data, "<u4", count, table_at + offsets_at).tolist():
        start = table_at + offset + _RECORD_HEADER_BYTES
        strings.append(data[start : data.index(0, start)].decode(errors="backslashreplace"))
    return strings
