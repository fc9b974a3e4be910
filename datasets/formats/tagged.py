"""Read tagged text: as a stream of chunks, as packed columns, or as lists of strings."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import DataError, display_name
from distrolearn.base.strings import split_packed
from distrolearn.base.types import PathLike, Token
from distrolearn.datasets.column_specs import Spec, split_specs
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.sniffing.choosing import SAMPLE_BYTES, sniff
from distrolearn.datasets.formats.table_rows import last_sentence_start
from distrolearn.datasets.formats.word_finding import (
    MAX_SENTENCE_BYTES,
    MAX_SENTENCE_WORDS,
    sentence_too_long,
)
from distrolearn.datasets.messages import shorten
from distrolearn.datasets.opening import BLOCK_BYTES, MAX_LINE_BYTES, Block, TextFile, count_lines

# The start of a line, spaces at most, and a line end.
_BLANK_LINE = re.compile(rb"(?:^|\n|\r(?!\r?\n))[ \t]*(?:\r{0,2}\n|\r)")
_TAIL_BYTES = 4096  # A block nearly always has a blank line this near its end.
_NOT_LABELS = ("lemma", "head", "deps", "phead")  # Columns that a message should not suggest.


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
    file = TextFile(path, encoding)
    blocks = file.blocks(size)
    head = _take_head(blocks)
    sample = b"".join(block.data for block in head)
    layout = sniff(display_name(path), sample, format=format, labelled=labelled)
    layout = replace(layout, encoding=file.encoding)  # A byte order mark may have changed it.
    yield from _cut_between_sentences(layout, chain(head, blocks), size)


def _take_head(blocks: Iterator[Block]) -> list[Block]:
    """Enough blocks to tell the layout by, not counting blank ones before the first word."""
    head = []
    sampled = 0
    total = 0
    for block in blocks:
        head.append(block)
        sampled += len(block.data if sampled else block.data.lstrip())
        total += len(block.data)
        if sampled >= SAMPLE_BYTES or total >= MAX_LINE_BYTES:
            break
    return head


def _cut_between_sentences(layout: Layout, blocks: Iterable[Block], size: int) -> Iterator[Chunk]:
    """Blocks end between lines. Move each cut back to the end of a sentence."""
    pending: list[bytes] = []  # What has been read and is in no chunk yet.
    pending_bytes = 0
    first_line = 1
    for block in blocks:
        is_enough = pending_bytes > size // 2  # A block of whole lines falls short of `size`.
        cut = _sentence_boundary(layout, pending[-1]) if is_enough else 0
        if cut:
            *earlier, last = pending
            yield Chunk(layout, b"".join([*earlier, memoryview(last)[:cut]]), first_line)
            rest = last[cut:]
            pending = [rest]
            pending_bytes = len(rest)
            first_line = block.first_line - count_lines(rest)
        # Lines only bound the words loosely, as some are comments. Parsing has the exact test.
        pending_lines = block.first_line - first_line
        if pending_bytes > MAX_SENTENCE_BYTES or pending_lines > 2 * MAX_SENTENCE_WORDS:
            raise sentence_too_long(layout, first_line)
        pending.append(block.data)
        pending_bytes += len(block.data)
    yield Chunk(layout, b"".join(pending), first_line)


def _sentence_boundary(layout: Layout, data: bytes) -> int:
    """A position near the end of these whole lines that no sentence spans, or 0."""
    if layout.has_sentence_a_line:
        return len(data)
    if layout.format == "csv":
        cut = last_sentence_start(layout, data)
        if cut or layout.id_column is not None:  # With ids, a blank line ends no sentence.
            return cut
    for start in (max(len(data) - _TAIL_BYTES, 0), 0):
        blank_lines = list(_BLANK_LINE.finditer(data, start))
        if blank_lines:
            return blank_lines[-1].end()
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
    # The places in `specs` of the columns that need a value and have had none so far.
    unfilled = {i for i, spec in enumerate(specs) if spec != "word" and spec not in optional}
    for chunk in read_chunks(path, encoding=encoding, format=format):
        parsed = chunk.parse()
        if not len(parsed.lines):
            continue
        if first is None:
            first = parsed
        columns = [parsed.column(parsed.layout.name(spec)) for spec in specs]
        unfilled = {i for i in unfilled if is_blank(columns[i])}
        yield parsed, columns
    if first is None:
        raise DataError(path, 1, "the file has no words, only comments or a header")
    if unfilled:
        raise blank_column(first, first.layout.name(specs[min(unfilled)]))


def is_blank(column: bytes) -> bool:
    """Whether every value of a packed column is "_"."""
    blank = b"_\0"
    if column and not column.startswith(blank):  # The usual case, and a quick one.
        return False
    return column == blank * (len(column) // len(blank))


def blank_column(first: ParsedChunk, spec: str) -> DataError:
    """The refusal of a file that has no labels in a column. `first` holds its first words."""
    layout = first.layout
    names = [layout.name(column + 1) for column in layout.annotation_columns]
    filled = [
        name for name in names if not is_blank(first.column(name)) and name not in _NOT_LABELS
    ]
    cause = (
        f'column {shorten(spec)} is "_" (unspecified) for every word, '
        "so there is nothing to learn or score; choose another with --label"
    )
    if filled:
        cause += f" (filled: {shorten(', '.join(filled))})"
    return DataError(layout.path, first.lines[0], cause)


def read_tagged(
    path: PathLike,
    *,
    label: Spec | None = None,
    inputs: Spec | Sequence[Spec] | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
) -> tuple[list[list[Token]], list[list[str]]]:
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
    input_specs = split_specs(inputs)
    specs = [label, "word", *input_specs]
    tokens: list[list[Token]] = []
    labels: list[list[str]] = []
    stream = iter_columns(path, specs, encoding=encoding, format=format, optional=input_specs)
    for parsed, columns in stream:
        parsed.layout.check_label(label, input_specs)
        tags, words, *others = map(split_packed, columns)
        values: list[Token] = list(zip(words, *others, strict=True)) if others else words
        tokens += split_by_lengths(values, parsed.lengths)
        labels += split_by_lengths(tags, parsed.lengths)
    return tokens, labels
