"""Read tagged text: as a stream of chunks, as packed columns, or as lists of strings."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from typing import Any, TypeVar

import numpy as np

from distrolearn.base.errors import DataError, display_name
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.layout import Layout, Spec
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.parsing import MAX_SENTENCE_WORDS, Array, too_long
from distrolearn.datasets.formats.sniffing import SAMPLE_BYTES, sniff
from distrolearn.datasets.formats.tables import last_sentence_start
from distrolearn.datasets.opening import BLOCK_BYTES, MAX_LINE_BYTES, Text, count_lines, quote

Item = TypeVar("Item")

_BLANK_LINE = re.compile(rb"(?:^|\n|\r(?!\r?\n))[ \t]*(?:\r{0,2}\n|\r)")


@dataclass(frozen=True)
class Chunk:
    """Whole sentences of a file, not yet parsed. It can be sent to a thread or a process."""

    layout: Layout
    data: bytes = field(repr=False)  # In UTF-8, whatever the file's encoding.
    first_line: int

    def parse(self) -> ParsedChunk:
        """Find the words, mostly without the GIL. A chunk may hold none."""
        return ParsedChunk(self.layout, self.data, self.first_line)


def read_chunks(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    labelled: bool = True,
    size: int = BLOCK_BYTES,
) -> Iterator[Chunk]:
    """Cut a file between sentences into at least one chunk, of about `size` bytes each.

    With `labelled=False`, a file of bare words or tokenised sentences is accepted too.
    """
    text = Text(path, encoding)
    blocks = text.blocks(size)
    head = list(_head(blocks))
    start = b"".join(block for _, block in head)
    layout = sniff(display_name(path), start, format=format, labelled=labelled)
    layout = replace(layout, encoding=text.encoding)

    pending: list[bytes] = []
    first_line, held = 1, 0
    for line, block in chain(head, blocks):
        if held > size // 2 and (cut := _sentence_boundary(layout, last := pending[-1])):
            yield Chunk(layout, b"".join([*pending[:-1], memoryview(last)[:cut]]), first_line)
            pending, held = [last[cut:]], len(last) - cut
            first_line = line - count_lines(pending[0])
        if held > 4 * MAX_LINE_BYTES or line - first_line > 2 * MAX_SENTENCE_WORDS:
            raise too_long(layout, first_line)
        pending.append(block)
        held += len(block)
    yield Chunk(layout, b"".join(pending), first_line)


def _head(blocks: Iterator[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """Enough blocks to tell the layout by, not counting blank ones before the first word."""
    sampled = total = 0
    while sampled < SAMPLE_BYTES and total < MAX_LINE_BYTES and (numbered := next(blocks, None)):
        yield numbered
        sampled += len(numbered[1] if sampled else numbered[1].lstrip())
        total += len(numbered[1])


def _sentence_boundary(layout: Layout, block: bytes) -> int:
    """A position near the end of these whole lines that no sentence spans, or 0."""
    if layout.format in ("word/tag", "sentences"):
        return len(block)
    if layout.format == "csv" and (cut := last_sentence_start(layout, block)):
        return cut
    if layout.format == "csv" and layout.counter is not None:
        return 0
    for start in (max(len(block) - 4096, 0), 0):
        if ends := [blank.end() for blank in _BLANK_LINE.finditer(block, start)]:
            return ends[-1]
    return 0


def iter_columns(
    path: PathLike,
    specs: Sequence[Spec | None],
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    optional: Collection[Spec] = (),
) -> Iterator[tuple[ParsedChunk, list[bytes]]]:
    """Stream a labelled file: each parsed chunk, and its columns as `column` packs them.

    A spec of None is the default label. The stream ends in an error if there were no words, or if
    a column was "_" throughout that is neither the words nor `optional`.
    """
    first: ParsedChunk | None = None
    blank = {at for at, spec in enumerate(specs) if spec != "word" and spec not in optional}
    for chunk in read_chunks(path, encoding=encoding, format=format):
        sheet = chunk.parse()
        if len(sheet.lines):
            first = first or sheet
            columns = [sheet.column(sheet.layout.name(spec)) for spec in specs]
            blank = {at for at in blank if is_blank(columns[at])}
            yield sheet, columns
    if first is None:
        raise DataError(path, 1, "the file has no words, only comments or a header")
    if blank:
        raise blank_column(first, first.layout.name(specs[min(blank)]))


def is_blank(column: bytes) -> bool:
    """Whether every value of a packed column is "_"."""
    return column == b"_\0" * (len(column) // 2) if column[:2] == b"_\0" else not column


def blank_column(sheet: ParsedChunk, spec: str) -> DataError:
    """The refusal of a file, whose first words `sheet` holds, that has no labels in a column."""
    layout = sheet.layout
    others = [
        layout.name(at + 1) for at in range(layout.width) if at not in (layout.word, layout.counter)
    ]
    filled = [name for name in others if not is_blank(sheet.column(name))]
    filled = [name for name in filled if name not in ("lemma", "head", "deps", "phead")]
    cause = f'column {quote(spec)[1:-1]} is "_" (unspecified) for every word'
    advice = f" (filled: {quote(', '.join(filled))[1:-1]})" if filled else ""
    cause += f", so there is nothing to learn or score; choose another with --label{advice}"
    return DataError(layout.path, sheet.lines[0], cause)


def read_columns(
    path: PathLike,
    specs: Sequence[Spec | None],
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    optional: Collection[Spec] = (),
) -> tuple[Array, list[bytes]]:
    """All of `iter_columns` at once: the lengths, (sentences,), and one packed column a spec."""
    stream = iter_columns(path, specs, encoding=encoding, format=format, optional=optional)
    lengths, columns = zip(*((sheet.lengths, packed) for sheet, packed in stream), strict=True)
    return np.concatenate(lengths), [b"".join(pieces) for pieces in zip(*columns, strict=True)]


def split_specs(inputs: Spec | Sequence[Spec] | None) -> list[str]:
    """The specs in a value of `inputs`: "2,lemma", 2, or a list of them."""
    if inputs is None:
        return []
    given = str(inputs).split(",") if isinstance(inputs, str | int) else inputs
    return [text for spec in given if (text := str(spec).strip())]


def unpack(column: bytes) -> list[str]:
    """The values of a packed column."""
    return column.decode().split("\0")[:-1]


def by_sentence(values: list[Item], lengths: Array) -> list[list[Item]]:
    """One value a word, cut into sentences."""
    return [values[start:end] for start, end in pairwise(accumulate(lengths.tolist(), initial=0))]


def read_tagged(
    path: PathLike,
    *,
    label: Spec | None = None,
    inputs: Spec | Sequence[Spec] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
) -> tuple[list[list[Any]], list[list[str]]]:
    """Read tokens and labels, a list of each for every sentence.

    Args:
        path: a file, which may be compressed; "-" for standard input; or "ud:English-EWT:dev".
        label: "upos", "xpos", "feats", "upos+feats", "misc:KEY", a header's name, or a column
            number from 1. The default is "upos", or the last column of a column file.
        inputs: more columns. With any, a token is a tuple of the word and their values.
        encoding: the file's encoding, unless it has a byte order mark.
        format: overrides the format that the content suggests.

    Raises:
        DataError: the file is broken or ambiguous; the message holds `file:line`.
    """
    extra = split_specs(inputs)
    tokens: list[list[Any]] = []
    labels: list[list[str]] = []
    specs = [label, "word", *extra]
    for sheet, packed in iter_columns(
        path, specs, encoding=encoding, format=format, optional=extra
    ):
        sheet.layout.check_label(label, extra)
        tags, words, *others = map(unpack, packed)
        values: list[Any] = list(zip(words, *others, strict=True)) if others else words
        tokens += by_sentence(values, sheet.lengths)
        labels += by_sentence(tags, sheet.lengths)
    return tokens, labels
