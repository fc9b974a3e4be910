"""Find the entities of some rows, and write those rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from typing import NamedTuple

from distrolearn.base.errors import DataError, InstanceError
from distrolearn.datasets.formats.annotations import offsets
from distrolearn.datasets.formats.annotations.shapes import LABEL_STUDIO
from distrolearn.datasets.formats.annotations.writing import Found, Prediction, TokenPlace, row_for
from distrolearn.datasets.formats.json_rows import as_json
from distrolearn.datasets.formats.margins import among_neighbours
from distrolearn.datasets.formats.parsed_chunk import NO_NUMBER
from distrolearn.datasets.formats.passages import Margins, Passage
from distrolearn.document.document import Document, conllu_of
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.analysing import Analyser, Origin, passage_of
from distrolearn.files.dependencies import with_sentence_ids
from distrolearn.files.entities.rows import TextRow
from distrolearn.files.pipeline import heading, with_spelled_end

CONLLU = "conllu"

_BEFORE_AN_ELEMENT = b",\n"  # No other output begins so.


class Output(NamedTuple):
    """How the rows of one input are written.

    Attributes:
        format: An annotation tool's name, or `CONLLU`.
        is_array: Whether they form one JSON array, and not JSON Lines.
        source: The input's name.
    """

    format: str
    is_array: bool
    source: str

    def phrase(self) -> str:
        """For a message."""
        if self.format == CONLLU:
            return "as CoNLL-U"
        if self.is_array:
            return f"as one JSON array for {self.format}"
        phrase = f"as JSON Lines for {self.format}"
        if self.format == LABEL_STUDIO:
            return f"{phrase}, whose upload takes only an array: for that, name a .json output"
        return phrase


class Rows(NamedTuple):
    """A chunk of rows, and the `remarks` on their file that are to come with its output."""

    path: str
    rows: list[TextRow]
    output: Output
    remarks: Sequence[str] = ()
    margins: Margins | None = None


def with_margins(analyser: Analyser, chunks: Iterable[Rows]) -> Iterator[Rows]:
    """For rows that are parts of longer documents, and a recogniser that reads context."""

    def passage(chunk: Rows) -> Passage:
        documents = _tokenised(analyser, chunk.rows, keeps_words=False)
        return passage_of(documents, [row.document_number for row in chunk.rows])

    passages = ((chunk, passage(chunk)) for chunk in chunks)
    for chunk, margins in among_neighbours(passages, columns=1, reach=analyser.reach):
        yield chunk._replace(margins=margins)


def rows_output(analyser: Analyser, chunk: Rows, options: ReadOptions) -> bytes:
    """The bytes for a chunk, which `as_one_file` joins with the others'."""
    documents, origins = annotated(analyser, chunk)
    analyser.recognise(documents, origins, chunk.margins)
    return b"".join(map(partial(row_output, chunk.output, options), chunk.rows, documents))


def annotated(analyser: Analyser, chunk: Rows) -> tuple[list[Document], list[Origin]]:
    """Each row's text with all that its output needs but the entities, and where it is from."""
    origins = [Origin.of_row(row.place) for row in chunk.rows]
    is_conllu = chunk.output.format == CONLLU
    documents = _tokenised(analyser, chunk.rows, keeps_words=is_conllu)
    if is_conllu:
        for document, origin in zip(documents, origins, strict=True):
            document.columns.update(analyser.annotate(document, origin))
    return documents, origins


def row_output(output: Output, options: ReadOptions, row: TextRow, document: Document) -> bytes:
    """The bytes for one row."""
    if output.format == CONLLU:
        return _as_conllu(row, document, output.source)
    label_key = None if options.label is None else str(options.label)
    entities = _entities(document, options.offsets)
    tokens = partial(_tokens, document, options.offsets)
    try:
        fields = row_for(
            output.format, Prediction(row.fields, row.text_key, label_key, entities, tokens)
        )
    except ValueError as error:
        raise row.place.error(str(error)) from None
    return _BEFORE_AN_ELEMENT + as_json(fields) if output.is_array else as_json(fields) + b"\n"


def as_one_file(outputs: Iterable[bytes], *, is_array_if_empty: bool = False) -> Iterator[bytes]:
    """Put the brackets around an array, or number the sentences of CoNLL-U."""
    outputs = iter(outputs)
    first = next(outputs, b"")
    if first.startswith(_BEFORE_AN_ELEMENT):
        yield b"[\n" + first.removeprefix(_BEFORE_AN_ELEMENT)
        yield from outputs
        yield b"\n]\n"
    elif first:
        yield from with_sentence_ids(chain([first], outputs))
    elif is_array_if_empty:
        yield b"[]\n"


def _tokenised(analyser: Analyser, rows: Sequence[TextRow], *, keeps_words: bool) -> list[Document]:
    """A recogniser does best on its own tokeniser's tokens, so given words are mostly cut again."""
    has_tokeniser = analyser.stages.tokenizer is not None
    given = [row.document() if keeps_words or not has_tokeniser else None for row in rows]
    raw = [row for row, document in zip(rows, given, strict=True) if document is None]
    if raw and not has_tokeniser:
        cause = 'this row has no "tokens", and the model has no tokeniser: train it with one'
        raise DataError(raw[0].place.path, raw[0].place.line, raw[0].place.cause(cause))
    try:
        tokenised = iter(analyser.tokenise([row.text for row in raw]) if raw else ())
    except InstanceError as error:
        raise raw[error.instance].place.error(error.about("this text")) from None
    return [next(tokenised) if document is None else document for document in given]


def _as_conllu(row: TextRow, document: Document, source: str) -> bytes:
    if not len(document.lengths):
        return b""
    name = row.fields.get("id", row.place.number or row.place.line)
    others = document.spelling.other_rows(repeat(NO_NUMBER))
    conllu = conllu_of(document, others).encode()
    if document.segmentation.ends[-1] == len(row.text):
        conllu = with_spelled_end(conllu)
    return heading(f"{source}:{name}" if source else str(name)) + conllu


def _entities(document: Document, unit: str) -> list[Found]:
    entities = document.entities
    starts = _counted(document.text, [own.start for own in entities], unit)
    ends = _counted(document.text, [own.end for own in entities], unit)
    return [
        Found(start, end, own.label, own.text, own.probability)
        for start, end, own in zip(starts, ends, entities, strict=True)
    ]


def _tokens(document: Document, unit: str) -> list[TokenPlace]:
    text = document.text
    word_starts, word_ends = document.segmentation.word_offsets(text)
    # The words of a token such as "del" share its place.
    places = list(dict.fromkeys(zip(word_starts.tolist(), word_ends.tolist(), strict=True)))
    starts = _counted(text, [start for start, _ in places], unit)
    ends = _counted(text, [end for _, end in places], unit)
    return [
        TokenPlace(start, end, text[first:stop], text[stop : stop + 1].isspace())
        for start, end, (first, stop) in zip(starts, ends, places, strict=True)
    ]


def _counted(text: str, places: list[int], unit: str) -> list[int]:
    return offsets.in_utf_16(text, places) if unit == offsets.UTF_16 else places
