"""Chunks of tagged text, and what becomes of one that holds a broken sentence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats.broken_rows import BrokenRowError, Skipped, skip_bad_advice
from distrolearn.datasets.formats.cutting import sentences_of
from distrolearn.datasets.formats.document_marks import find_marks
from distrolearn.datasets.formats.heads import gold_heads
from distrolearn.datasets.formats.layout import JSON, Layout
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.passages import Margins
from distrolearn.datasets.formats.sniffing.choosing import sniff
from distrolearn.datasets.opening import Block, split_lines

_SENTENCES_TO_TRY = 200  # If none of so many is sound, skipping is no remedy.


class Needs(NamedTuple):
    """What a sentence must have, or else it is broken.

    Attributes:
        columns: The specs of those that may have no empty cell.
        check: Raises `BrokenRowError` for any further fault. It must pickle.
    """

    columns: tuple[str, ...] = ()
    labels: bool = False
    trees: bool = False
    check: Callable[[ParsedChunk], None] | None = None


@dataclass(frozen=True)
class Chunk:
    """Whole sentences of a file, not yet parsed. It can be sent to a thread or a process."""

    layout: Layout
    data: bytes = field(repr=False)  # In UTF-8, whatever the file's encoding.
    first_line: int
    needs: Needs = field(default_factory=Needs)
    is_skipped: bool = False  # Then it has no words, and is written back as it is.
    parsed: ParsedChunk | None = field(default=None, repr=False)  # If that has been done already.
    margins: Margins | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"parsed": None}  # It is quicker to parse again than to send.

    def document_marks(self) -> list[int]:
        """The lines at which a document begins. Each row of JSON is one."""
        if self.layout.format == JSON:
            return list(range(self.first_line, self.first_line + len(split_lines(self.data))))
        return find_marks(self.data, self.first_line)

    def parse(self) -> ParsedChunk:
        """Find the words, mostly without the GIL. A chunk may hold none."""
        try:
            parsed = self.parsed or _parse(self)
        except BrokenRowError as error:
            raise _with_advice(error, self) from None
        parsed.margins = self.margins
        return parsed


def without_broken(chunk: Chunk, skipped: Skipped) -> Iterator[Chunk]:
    """The chunk in pieces, with each broken sentence as a skipped one of its own."""
    if _error_in(chunk) is None:
        yield chunk
    else:
        yield from _halved(chunk, _sentences(chunk), skipped)


def format_advice(error: BrokenRowError, head: bytes, needs: Needs) -> list[str]:
    """Name the first of the error's formats in which the start of the file does meet the needs."""
    for format in error.formats:
        try:
            layout = sniff(error.path, head, FileOptions(format=format), labelled=needs.labels)
            columns = (layout.default_label,) if needs.labels else ()
            _parse(Chunk(layout, head, 1, needs._replace(columns=columns)))
        except DataError:
            continue
        return [f"if the file's format is {format}, pass --format {_for_a_shell(format)}"]
    return []


def _for_a_shell(format: str) -> str:
    return f"'{format}'" if "|" in format else format


def _parse(chunk: Chunk) -> ParsedChunk:
    parsed = ParsedChunk(chunk.layout, chunk.data, chunk.first_line, skip=chunk.is_skipped)
    if len(parsed.lines):
        if chunk.needs.trees:
            gold_heads(parsed)
        if chunk.needs.check is not None:
            chunk.needs.check(parsed)
        for spec in chunk.needs.columns:
            parsed.require(spec)
    return parsed


def _error_in(chunk: Chunk) -> BrokenRowError | None:
    try:
        _parse(chunk)
    except BrokenRowError as error:
        return error
    return None


def _sentences(chunk: Chunk) -> list[Block]:
    return sentences_of(chunk.layout, Block(chunk.first_line, chunk.data))


def _joined(chunk: Chunk, sentences: Sequence[Block]) -> Chunk:
    data = b"".join(sentence.data for sentence in sentences)
    return replace(chunk, data=data, first_line=sentences[0].first_line)


def _halved(chunk: Chunk, sentences: Sequence[Block], skipped: Skipped) -> Iterator[Chunk]:
    """Parsing stops at the first fault, so bisection finds them all with the very same checks."""
    piece = _joined(chunk, sentences)
    error = _error_in(piece)
    if error is None:
        yield piece
    elif len(sentences) == 1:
        skipped.add(error)
        yield replace(piece, is_skipped=True)
    else:
        middle = len(sentences) // 2
        yield from _halved(chunk, sentences[:middle], skipped)
        yield from _halved(chunk, sentences[middle:], skipped)


def _with_advice(error: BrokenRowError, chunk: Chunk) -> DataError:
    """Only advice that has been tried on this chunk is given."""
    advice = format_advice(error, chunk.data, chunk.needs) if chunk.first_line == 1 else []
    if _has_a_sound_sentence(chunk):
        advice.append(skip_bad_advice("sentence"))
    return error.with_advice(*advice)


def _has_a_sound_sentence(chunk: Chunk) -> bool:
    """A sentence that is alone in its chunk is no sign that others are broken."""
    broken = 0
    for sentence in _sentences(chunk)[:_SENTENCES_TO_TRY]:
        try:
            if len(_parse(_joined(chunk, [sentence])).lines):
                return True
        except DataError:
            broken += 1
    return broken <= 1
