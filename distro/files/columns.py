"""The columns of tagged text that a model reads, packed with no Python object for a word."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.strings import split_packed
from distrolearn.base.types import IntArray
from distrolearn.datasets.column_specs import Spec, holds_features, split_specs
from distrolearn.datasets.feature_cells import tokens_from
from distrolearn.datasets.formats.column_kinds import Column
from distrolearn.datasets.formats.document_marks import documents_at
from distrolearn.datasets.formats.known_layout import KnownLayout
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.passages import Passage
from distrolearn.datasets.formats.tagged import TaggedFile, iter_labelled
from distrolearn.datasets.messages import quote_all, warn
from distrolearn.features.packing import Packed, Surroundings, TokenKind, pack
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.places import Places, locating
from distrolearn.files.remembering import known_layout
from distrolearn.files.tagged_summaries import FileRead

BLANK = "_"
"""What a file holds in a cell that has no value."""

_LEAST_SHARED_LABELS = 0.1  # Of a later file's words. The first file's commonest labels cover more.


class Columns(NamedTuple):
    """Where a model's data lies in a file, as --label and --inputs would say it.

    Attributes:
        kind: What the model reads each token as, if that is known.
    """

    label: str | None = None
    inputs: Sequence[str] = ()
    kind: TokenKind | None = None

    def inputs_to_read(self, flag: Spec | Sequence[Spec] | None) -> Sequence[str]:
        """The input columns that --inputs names, or else the model's own."""
        inputs = split_specs(flag) if flag else self.inputs
        if self.kind is None:
            return inputs
        strings = [spec for spec in inputs if not holds_features(spec)]
        if len(strings) != self.kind.strings - 1:
            raise ValueError(
                f"the model reads {self.kind.strings - 1} columns besides the word, and --inputs "
                f"names {len(strings)}"
            )
        if self.kind.adds_features and len(strings) == len(inputs):
            raise ValueError(
                "the model reads your own features beside each word: name their column among "
                "--inputs, as features:COLUMN"
            )
        if len(strings) < len(inputs) and not self.kind.adds_features:
            raise ValueError("the model reads no features of yours: drop features: from --inputs")
        return inputs


class TaggedText(NamedTuple):
    """Some files end to end.

    Attributes:
        tags: Their packed column.
        columns: By the names that the first file gives them, which mean the same in any other.
        files: Each as it was read.
    """

    text: Packed
    tags: bytes
    columns: Columns
    files: list[FileRead]


def open_for(
    model: object, path: str, columns: Columns, options: ReadOptions, **reading: Any
) -> TaggedFile:
    """A file for a model to read by its columns, in its own layout if the file fits that."""
    stated = replace(options, label=columns.label, inputs=tuple(columns.inputs))
    return TaggedFile(path, stated, known=known_layout(model), **reading)


def read_text(parsed: ParsedChunk, inputs: Sequence[str]) -> Packed:
    """The words of a chunk, with their inputs, and amid its margins if it has any."""
    columns = [parsed.column(spec) for spec in ("word", *inputs)]
    text = _packed(parsed.lengths, columns, inputs)
    if parsed.margins is not None:
        before, text.documents, after = parsed.margins
        own = Passage(parsed.lengths, text.documents, parsed.first_lines, columns)
        passage = Passage.joined([before, own, after])
        whole = _packed(passage.lengths, passage.columns, inputs)
        whole.documents = passage.documents
        start = len(before.lengths)
        text.surroundings = Surroundings(whole, slice(start, start + len(own.lengths)))
    return text


def read_tagged_text(
    model: object,
    paths: Sequence[str],
    columns: Columns,
    options: ReadOptions,
    *,
    by_name: bool,
    places: Places | None = None,
) -> TaggedText:
    """Read training files. With `by_name`, later ones are read by the first one's names."""
    lengths: list[IntArray] = []
    documents: list[IntArray] = []
    by_chunk = []
    files: list[FileRead] = []
    sentences = Places()
    for path in paths:
        file = open_for(model, path, columns, options, documents=True)
        layout = file.layout
        layout.check_label(columns.label, columns.inputs)
        label = layout.name(columns.label)
        if by_name and not files:
            columns = Columns(label, [layout.name(spec) for spec in columns.inputs])
        first_lines = []
        for parsed, tags in iter_labelled(file, label, columns.inputs):
            if places:
                places.add_chunk(parsed)
            sentences.add_chunk(parsed)
            lengths.append(parsed.lengths)
            first_lines.append(parsed.first_lines)
            by_chunk.append([tags, *map(parsed.column, ("word", *columns.inputs))])
        first_document = documents[-1][-1] + 1 if documents else 0
        documents.append(first_document + documents_at(np.concatenate(first_lines), file.marks))
        if files or not by_name:
            _check_same_labels(file, label, files[0].layout if files else known_layout(model))
        files.append(FileRead.of(file))
    by_column = zip(*by_chunk, strict=True)
    tags, *words_and_inputs = [b"".join(pieces) for pieces in by_column]
    with locating(sentences):
        text = _packed(np.concatenate(lengths), words_and_inputs, columns.inputs, columns.label)
    text.documents = np.concatenate(documents)
    return TaggedText(text, tags, columns, files)


def _packed(
    lengths: IntArray, columns: Sequence[bytes], inputs: Sequence[str], label: str | None = None
) -> Packed:
    """From the words and each of `inputs`. Only features need a Python object for each word."""
    if not any(map(holds_features, inputs)):
        return Packed.from_columns(lengths, columns)
    tokens = tokens_from(list(map(split_packed, columns)), inputs, label)
    return pack(split_by_lengths(tokens, lengths))


def _check_same_labels(file: TaggedFile, label: str, first: KnownLayout | None) -> None:
    """Warn if a column that is read by its number holds other labels than in the first file."""
    if first is None or first.label_column is None:
        return
    labels = Column(file.sample.labels)
    if labels.share_of({*first.values[first.label_column], BLANK}) < _LEAST_SHARED_LABELS:
        warn(
            file.layout.path,
            f"the labels in {file.layout.phrase(label)}, such as {quote_all(labels.commonest(1))}, "
            "are not those of the first training file; give all files the same columns",
        )
