"""Texts go in, and come out with their entities: as an annotation tool imports them, or CoNLL-U."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from distrolearn.base.errors import DataError
from distrolearn.base.types import Report
from distrolearn.datasets.formats.annotations import offsets, shapes
from distrolearn.datasets.formats.annotations.shapes import DOCCANO, LABEL_STUDIO, TOOLS
from distrolearn.datasets.formats.raw_text import RawTextFile
from distrolearn.datasets.formats.tagged import TaggedFile
from distrolearn.datasets.messages import remark
from distrolearn.estimators.pipeline.doubting import check_has_doubts
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.features.sharing import sharing
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.entities import rows
from distrolearn.files.entities.gold import Peeked
from distrolearn.files.entities.outputs import (
    CONLLU,
    Output,
    Rows,
    as_one_file,
    rows_output,
    with_margins,
)
from distrolearn.files.entities.picks import pick_rows
from distrolearn.files.entities.rows import TextRow
from distrolearn.files.picks import Picks
from distrolearn.files.pipeline import (
    Piece,
    PipelineAdapter,
    has_ending,
    own_name,
    with_ending,
)
from distrolearn.metrics.mistakes import ErrorLog

_ENDINGS = {CONLLU: ".conllu", LABEL_STUDIO: ".json"}
_JSON_LINES = ".jsonl"
_FOR_ROWS = f"name an output that ends in {_JSON_LINES}, or pass --to {DOCCANO}"
_ON_EMOJI = (
    "an emoji counts once in these offsets, as in Python, but twice in doccano by default; for "
    f"that, pass --offsets {offsets.UTF_16}"
)


class EntityAdapter(PipelineAdapter):
    """For a pipeline that has a recogniser.

    --to chooses the output's format, or else the output's name does. Failing both, JSON keeps its
    tool's shape, and other input becomes doccano's, or CoNLL-U if there are more columns to fill.
    """

    flags = (*PipelineAdapter.flags, "text", "label", "offsets", "tag_names", "spans")
    flags += ("to", "confidence", "errors", "least_sure")

    def __init__(self, model: Pipeline, options: ReadOptions) -> None:
        super().__init__(model, options)
        offsets.check_unit(options.offsets)
        if options.to not in (None, *TOOLS, CONLLU):
            raise ValueError(f"--to takes {', '.join(TOOLS)} or {CONLLU}, not {options.to!r:.40}")
        if options.least_sure:
            check_has_doubts(model.recognizer_)
        self._to = options.to
        self._output: str | None = None  # Unless the outputs go to a folder.

    def expect_output(self, name: str) -> None:
        self._output = name
        named = (format for format, ending in _ENDINGS.items() if has_ending(name, ending))
        self._to = self.options.to or next(named, None)

    def output_name(self, name: str) -> str:
        if self._to is None and any(has_ending(name, own) for own in (".json", _JSON_LINES)):
            return name
        return with_ending(name, _ENDINGS.get(self._format_for_text, _JSON_LINES))

    def names_one_file(self, output: str) -> bool:
        endings = (*_ENDINGS.values(), _JSON_LINES)
        return output == "-" or any(has_ending(output, ending) for ending in endings)

    def open(self, path: str) -> TaggedFile | RawTextFile:
        peeked = self._peek(path)
        if self._is_read_as_rows(peeked):
            raise DataError(path, None, "this is read as rows, from its start and by one reader")
        file = self._open_for_conllu(path, peeked)
        if self._analyser.reach and isinstance(file, RawTextFile):
            raise DataError(path, None, "this is one document, so it needs a single reader")
        return file

    def chunks(self, path: str) -> Iterator[Piece | Rows]:
        peeked = self._peek(path)
        if self._is_read_as_rows(peeked):
            yield from self._chunks_of_rows(path, peeked, own_name(path), is_alone=True)
        else:
            yield from self.chunks_of(self._open_for_conllu(path, peeked))

    def chunks_among_others(self, path: str, name: str) -> Iterator[Any]:
        peeked = self._peek(path)
        if self._is_read_as_rows(peeked):
            yield from self._chunks_of_rows(path, peeked, name, is_alone=False)
        else:
            yield from self._pieces_among_others(self._open_for_conllu(path, peeked), path, name)

    def instances(self, piece: Piece | Rows) -> list[Any]:
        if not isinstance(piece, Rows):
            return super().instances(piece)
        if self.model.tokenizer_ is None:
            return [row.document() for row in piece.rows]
        return ["\n\n".join(row.text for row in piece.rows)]  # One, as for a chunk of raw text.

    @sharing()  # All the stages read one pass of any transformer.
    def predict(self, piece: Piece | Rows) -> bytes:
        if not isinstance(piece, Rows):
            return super().predict(piece)
        for message in piece.remarks:
            remark(piece.path, message)
        return rows_output(self._analyser, piece, self.options)

    @sharing()
    def picks(self, piece: Piece | Rows, n: int) -> Picks:
        if not isinstance(piece, Rows):
            raise ValueError(f"--least-sure picks rows of entities, not CoNLL-U: {_FOR_ROWS}")
        for message in piece.remarks:
            remark(piece.path, message)
        return pick_rows(self._analyser, piece, self.options, n)

    def joined(self, outputs: Iterable[bytes]) -> Iterator[bytes]:
        is_array = self._to == LABEL_STUDIO and not self._wants_lines
        return as_one_file(outputs, is_array_if_empty=is_array)

    def evaluate(self, path: str) -> Report:
        from distrolearn.files.entities.scoring import score_file

        self.error_log = ErrorLog("span", "text") if self.options.errors else None
        return score_file(self._analyser, path, self.options, self.chunk_bytes, self.error_log)

    @property
    def _wants_lines(self) -> bool:
        return has_ending(self._output or "", _JSON_LINES)

    @property
    def _format_for_text(self) -> str:
        """That of the output for an input that is not JSON."""
        fills_columns = self._analyser.stages.fill_columns and not self._wants_lines
        return self._to or (CONLLU if fills_columns else DOCCANO)

    def _peek(self, path: str) -> Peeked:
        return Peeked.at(path, self.options, self.chunk_bytes)

    def _is_read_as_rows(self, peeked: Peeked) -> bool:
        return peeked.is_json(self.options) or self._format_for_text != CONLLU

    def _open_for_conllu(self, path: str, peeked: Peeked) -> TaggedFile | RawTextFile:
        self._check_flags(path, CONLLU, is_json=False)
        return self._open_peeked(path, *peeked)

    def _chunks_of_rows(
        self, path: str, peeked: Peeked, name: str, *, is_alone: bool
    ) -> Iterator[Rows]:
        is_json = peeked.is_json(self.options)
        reading, stream = self._read_rows(path, peeked, name)
        first = next(stream, None)
        if first is None:
            return
        if is_json and self.options.word is not None and first.words is None:
            cause = "these rows are read by their text, so --word does not apply"
            raise DataError(path, None, f"{cause}; leave it out, or name the text with --text")
        format = self._format_for_text
        if is_json and self._to is None and (is_alone or format != CONLLU):
            format = shapes.tool_of(first.fields)
        self._check_flags(path, format, is_json=is_json)
        is_named_for_lines = has_ending(self._output or self.output_name(name), _JSON_LINES)
        may_mix = not is_alone and self._to is None  # Another input's rows may need lines.
        is_array = format == LABEL_STUDIO and not (is_named_for_lines or may_mix)
        output = Output(format, is_array, name)
        remarks = [f"read as {reading}, to be written {output.phrase()}"]
        chunks = self._as_chunks(chain([first], stream), output, remarks)
        has_context = self._analyser.reach and not is_json  # There each row is a document.
        yield from with_margins(self._analyser, chunks) if has_context else chunks

    def _as_chunks(
        self, stream: Iterable[TextRow], output: Output, remarks: list[str]
    ) -> Iterator[Rows]:
        may_misplace = output.format == DOCCANO and self.options.offsets == "auto"
        for chunk in rows.in_chunks(stream, self.text_chunk_bytes):
            if may_misplace and any(offsets.has_wide_characters(row.text) for row in chunk):
                may_misplace = False
                remarks.append(_ON_EMOJI)
            yield Rows(chunk[0].place.path, chunk, output, remarks)
            remarks = []

    def _read_rows(self, path: str, peeked: Peeked, name: str) -> tuple[str, Iterator[TextRow]]:
        """What the file is, and its rows."""
        if peeked.is_json(self.options):
            return "JSON", rows.rows_of_json(*peeked, self.options)
        file = self._open_peeked(path, *peeked)
        if isinstance(file, TaggedFile):
            return f"{file.layout.format}, a row a sentence", rows.rows_of_sentences(file, name)
        lines = self.options.lines
        stream = rows.rows_of_text(peeked.file, name, self._analyser.tokenise, lines=lines)
        return f"raw text, a row a {'line' if lines else 'paragraph'}", stream

    def _check_flags(self, path: str, format: str, *, is_json: bool) -> None:
        """Refuse one that would do nothing for this input and output."""
        options = self.options
        if options.text is not None and not is_json:
            raise DataError(path, None, "this is not JSON, so --text does not apply")
        if options.keep and (is_json or format != CONLLU):
            raise DataError(path, None, "--keep needs CoNLL-U, both as the input and as the output")
        if format == CONLLU:
            stated = {
                "--confidence": options.confidence,
                "--label": options.label is not None,
                "--offsets": options.offsets != "auto",
            }
            if flags := [flag for flag, is_stated in stated.items() if is_stated]:
                raise ValueError(f"{flags[0]} does not apply to CoNLL-U: {_FOR_ROWS}")
