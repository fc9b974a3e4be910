"""The columns of tagged text that a model reads, packed with no Python object for a word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.errors import DataError
from distrolearn.base.types import IntArray
from distrolearn.datasets.column_specs import split_specs
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import iter_columns
from distrolearn.features.packing import Packed
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.places import Places

BLANK = "_"
"""What a file holds in a cell that has no value."""


class Columns(NamedTuple):
    """Where a model's data lies in a file, as --label and --inputs would say it.

    Attributes:
        input_count: How many inputs the model reads besides the word, if that is known.
    """

    label: str | None = None
    inputs: Sequence[str] = ()
    input_count: int | None = None

    def inputs_to_read(self, flag: str | None) -> Sequence[str]:
        """The input columns that --inputs names, or else the model's own."""
        inputs = split_specs(flag) if flag else self.inputs
        if self.input_count not in (None, len(inputs)):
            raise ValueError(
                f"the model reads {self.input_count} columns besides the word, and --inputs "
                f"names {len(inputs)}"
            )
        return inputs


class TaggedText(NamedTuple):
    """Some files end to end.

    Attributes:
        tags: Their packed column.
        columns: By the names that the first file gives them, which mean the same in any other.
    """

    text: Packed
    tags: bytes
    columns: Columns


def read_text(parsed: ParsedChunk, inputs: Sequence[str]) -> Packed:
    """The words of a chunk, with their inputs."""
    columns = [parsed.column(spec) for spec in ("word", *inputs)]
    return Packed.from_columns(parsed.lengths, columns)


def read_tagged_text(
    paths: Sequence[str],
    columns: Columns,
    options: ReadOptions,
    *,
    by_name: bool,
    places: Places | None = None,
) -> TaggedText:
    """Read training files. With `by_name`, later ones are read by the first one's names."""
    lengths: list[IntArray] = []
    by_chunk = []
    for path in paths:
        specs = [columns.label, "word", *columns.inputs]
        stream = iter_columns(
            path, specs, optional=columns.inputs, encoding=options.encoding, format=options.format
        )
        for parsed, packed in stream:
            layout = parsed.layout
            layout.check_label(columns.label, columns.inputs)
            if by_name and not lengths:
                inputs = [layout.name(spec) for spec in columns.inputs]
                columns = Columns(layout.name(columns.label), inputs)
            if places:
                places.add_chunk(parsed)
            lengths.append(parsed.lengths)
            by_chunk.append(packed)
    by_column = zip(*by_chunk, strict=True)
    tags, *words_and_inputs = [b"".join(pieces) for pieces in by_column]
    text = Packed.from_columns(np.concatenate(lengths), words_and_inputs)
    return TaggedText(text, tags, columns)


def no_words(path: str) -> DataError:
    """The refusal of a gold file that has nothing to score."""
    return DataError(path, 1, "the file has no words, only comments or a header")
