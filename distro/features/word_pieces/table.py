"""A pretrained model's table of input vectors: reading it, and making it small."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.features.hub import HubError, HubModel
from distrolearn.storage.quantisation import Quantised

# How the table's name ends, by family of models.
_NAMES = (
    "word_embeddings.weight",  # BERT, RoBERTa, XLM-R, DistilBERT, MPNet, DeBERTa, BLOOM
    "word_embedding.weight",  # XLNet
    "wte.weight",  # GPT-2
    "shared.weight",  # T5, BART
    "embed_tokens.weight",  # Llama, Qwen, Gemma
    "tok_embeddings.weight",  # ModernBERT
    "embed_in.weight",  # GPT-NeoX
)
# numpy has no bfloat16, so safetensors cannot hand it one. It is the high half of a float32.
_DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_HALF_BITS = 16
_LENGTH_BYTES = 8  # A safetensors file starts with the length of its JSON header.
_ROWS_AT_ONCE = 1 << 12
_ROWS_FOR_THE_AXES = 1 << 15  # A sample that is many times any model's dimension.


class StoredTable(NamedTuple):
    """A table (rows, dimension) as it lies in its file, which is read only as rows are taken."""

    path: Path
    values: np.ndarray

    def take(self, rows: IntArray) -> FloatArray:
        """Some rows, as float32."""
        values = self.values[rows]
        if values.dtype.kind == "u":
            values = (values.astype(np.uint32) << _HALF_BITS).view(np.float32)
        vectors = np.asarray(values, np.float32)
        if not np.isfinite(vectors).all():
            raise HubError(f"{self.path}: the table of word pieces holds NaN or infinity")
        return vectors


def find_table(model: HubModel) -> StoredTable:
    """The vectors that the model gives its word pieces before its first layer."""
    for path in model.weights(holding=_NAMES):
        try:
            values = _map_table(path)
        except HubError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise HubError(f"{path} is truncated or damaged, or no safetensors file") from None
        if values is not None:
            return StoredTable(path, values)
    raise HubError(
        f"the pretrained model {model} has no table of word pieces, such as {_NAMES[0]}: name a "
        "model of text, such as hf:FacebookAI/xlm-roberta-base"
    )


def principal_components(table: StoredTable, rows: IntArray, dimension: int) -> Quantised:
    """Those rows, centred, along their first `dimension` principal axes, at a byte a number."""
    sample = table.take(rows[:: len(rows) // _ROWS_FOR_THE_AXES + 1])
    mean = sample.mean(axis=0)
    sample -= mean
    _, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
    strongest = axes[:, ::-1][:, :dimension].astype(np.float32)
    blocks = [Quantised.of((table.take(own) - mean) @ strongest) for own in _blocks(rows)]
    return Quantised(*map(np.concatenate, zip(*blocks, strict=True)))


def _blocks(rows: IntArray) -> Iterator[IntArray]:
    return (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))


def _map_table(path: Path) -> np.ndarray | None:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
        if length > path.stat().st_size:
            raise ValueError("the header is longer than the file")
        header = json.loads(file.read(length))
    names = [name for name in header if name.endswith(_NAMES)]
    if not names:
        return None
    # An encoder knows both sides of a word, so its table is the better of a pair.
    entry = header[min(names, key=lambda name: ("decoder" in name, name))]
    if entry["dtype"] not in _DTYPES:
        raise HubError(
            f"{path}: the table of word pieces is quantised to {entry['dtype']!s:.20}: name the "
            "model that it was made from"
        )
    rows, dimension = entry["shape"]
    start = _LENGTH_BYTES + length + entry["data_offsets"][0]
    return np.memmap(path, _DTYPES[entry["dtype"]], "r", start, (rows, dimension))
