"""Any input of a pipeline as rows, each with one text to find entities in."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import display_name
from distrolearn.base.strings import split_packed
from distrolearn.datasets.formats.annotations import shapes
from distrolearn.datasets.formats.document_marks import documents_at
from distrolearn.datasets.formats.json_rows import Fields, Place, Row, converted_rows
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.tagged import TaggedFile
from distrolearn.datasets.formats.token_rows import words_in
from distrolearn.datasets.opening import TextFile
from distrolearn.document.document import Document
from distrolearn.document.gaps import BLANK
from distrolearn.files.cuts import Tokenise
from distrolearn.files.entities.paragraphs import paragraphs

_TRIMMED = re.compile(f"(?s)[^{BLANK}](.*[^{BLANK}])?")


class TextRow(NamedTuple):
    """A text, and the fields that come back with its entities.

    Attributes:
        text_key: Where the fields have the text.
        words: If the text is one sentence that came as words, those. Spaces join them in `text`.
        size: About how many bytes the row has.
        document_number: Outside JSON, where each row stands alone, equal for one document's rows.
    """

    place: Place
    fields: Fields
    text_key: str
    text: str
    size: int
    words: list[str] | None = None
    document_number: int = 0

    def document(self) -> Document | None:
        """That of its own words, if it has them."""
        if self.words is None:
            return None
        ends = accumulate(len(word) + len(" ") for word in self.words)
        places = [
            (end - 1 - len(word), end - 1) for word, end in zip(self.words, ends, strict=True)
        ]
        return document_of_words(self.text, [places])


def document_of_words(text: str, sentences: Iterable[Iterable[Sequence[int]]]) -> Document:
    """From each word's start and end. A word may have blanks at its ends, or be all blank."""
    kept = []
    for places in sentences:
        found = (_TRIMMED.search(text, start, end) for start, end in places)
        if tokens := [token.span() for token in found if token]:
            kept.append(tokens)
    return Document(text, kept)


def rows_of_json(file: TextFile, head: bytes, options: FileOptions) -> Iterator[TextRow]:
    """Whatever labels they have are not looked at."""
    as_text_row = partial(_of_json, options=options)
    return converted_rows(file, head, as_text_row, skip_bad=options.skip_bad)


def rows_of_text(
    file: TextFile, name: str, tokenise: Tokenise, *, lines: bool
) -> Iterator[TextRow]:
    """A row for each paragraph of the file of this name."""
    path = display_name(file.path)
    for line, text in paragraphs(file, tokenise, lines=lines):
        fields = {"text": text, "meta": _meta(name, line)}
        yield TextRow(Place(path, line), fields, "text", text, len(text))


def rows_of_sentences(file: TaggedFile, name: str) -> Iterator[TextRow]:
    """A row for each sentence of tokenised text."""
    marks_seen = 0
    for chunk in file.chunks():
        parsed = chunk.parse()
        marks = chunk.document_marks()
        numbers = marks_seen + documents_at(parsed.first_lines, marks)
        marks_seen += len(marks)
        if not len(parsed.lines):
            continue
        sentences = split_by_lengths(split_packed(parsed.column("word")), parsed.lengths)
        lines = parsed.first_lines.tolist()
        for line, words, number in zip(lines, sentences, numbers.tolist(), strict=True):
            text = " ".join(words)
            fields = {"text": text, "meta": _meta(name, line)}
            place = Place(file.layout.path, line)
            yield TextRow(place, fields, "text", text, len(text), words, number)


def in_chunks(rows: Iterable[TextRow], size: int) -> Iterator[list[TextRow]]:
    """Lists of about so many bytes."""
    chunk: list[TextRow] = []
    filled = 0
    for row in rows:
        chunk.append(row)
        filled += row.size
        if filled >= size:
            yield chunk
            chunk = []
            filled = 0
    if chunk:
        yield chunk


def _of_json(row: Row, options: FileOptions) -> TextRow:
    fields = row.fields
    if options.text is None and "text" not in fields:
        words = words_in(fields, options.word)
        if words is not None:
            text = " ".join(words)
            return TextRow(row.place, fields | {"text": text}, "text", text, row.size, words)
    key = shapes.text_key(fields, None if options.text is None else str(options.text))
    return TextRow(row.place, fields, key, shapes.text_of(fields, key), row.size)


def _meta(name: str, line: int) -> Fields:
    """Prodigy shows this beside the text, and the other tools keep it."""
    return {"source": name, "line": line} if name else {"line": line}
