"""A pipeline at work on files: raw text or tokenised text goes in, and CoNLL-U comes out."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import ClassVar, NamedTuple

import numpy as np

from distrolearn.base.errors import DataError, display_name
from distrolearn.base.normalising import normalised
from distrolearn.base.strings import printable
from distrolearn.base.types import Report
from distrolearn.datasets.formats.chunks import Chunk
from distrolearn.datasets.formats.json_lines import is_json
from distrolearn.datasets.formats.layout import FORMATS
from distrolearn.datasets.formats.margins import among_neighbours
from distrolearn.datasets.formats.parsed_chunk import NO_NUMBER, ParsedChunk
from distrolearn.datasets.formats.passages import Margins
from distrolearn.datasets.formats.raw_text import START_OF_FILE, RawTextFile, TextChunk
from distrolearn.datasets.formats.sniffing.choosing import SAMPLE_BYTES
from distrolearn.datasets.formats.sniffing.prose import RAW_TEXT, is_raw_text
from distrolearn.datasets.formats.tagged import TaggedFile
from distrolearn.datasets.formats.token_rows import has_words
from distrolearn.datasets.messages import remark, unknown_format, warn
from distrolearn.datasets.opening import TextFile, split_lines
from distrolearn.document import gaps
from distrolearn.document.document import Document, conllu_of
from distrolearn.document.entity_marks import marked_misc
from distrolearn.document.treebank import Treebank, check_rows
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.features.sharing import sharing
from distrolearn.files.adapter import Merging, ReadOptions, SentenceAdapter
from distrolearn.files.analysing import Analyser, Origin, passage_of, warn_of_split
from distrolearn.files.cuts import find_cut
from distrolearn.files.dependencies import chunks_to_parse, with_sentence_ids

_COMPRESSION = r"(?P<compression>\.(gz|bz2|xz))?"
_INPUT_ENDING = re.compile(rf"(\.(?!(gz|bz2|xz)$)[a-z]+)?{_COMPRESSION}$", re.IGNORECASE)
_BLANK_LINE = "\n\n"
_BLANK_LINES = re.compile(r"\n[ \t\n]*\n")


class Piece(NamedTuple):
    """A chunk, and what its output must know of its file.

    Attributes:
        name: That of the file, if this is its first chunk. Standard input has the empty one.
        is_among_others: Whether another file may follow in the output.
        margins: For raw text, if the recogniser reads context. A `Chunk` holds its own.
    """

    chunk: TextChunk | Chunk
    name: str | None
    is_among_others: bool = False
    margins: Margins | None = None


class PipelineAdapter(SentenceAdapter, Merging):
    """Tells raw text from tokenised text by the content of each file.

    Attributes:
        text_chunk_bytes: A word has far fewer bytes in raw text than in CoNLL-U. A chunk stays
            within one of the built-in tokeniser's windows.
    """

    flags: ClassVar[tuple[str, ...]] = (
        "header",
        "sentence",
        "word",
        "keep",
        "lines",
        "gold_tokens",
    )
    chunk_bytes = 1 << 18
    text_chunk_bytes = 120_000
    model: Pipeline

    def __init__(self, model: Pipeline, options: ReadOptions) -> None:
        super().__init__(model, options)
        self._analyser = Analyser(model, lines=options.lines, keep=options.keep)
        if options.lines and model.tokenizer_ is None:
            raise self.not_applicable("--lines")

    def not_applicable(self, flag: str) -> ValueError:
        if flag in ("--errors", "--least-sure"):
            return ValueError(f"{flag} does not apply to a pipeline that finds no entities")
        return super().not_applicable(flag)

    def model_phrase(self) -> str:
        return "a pipeline" if self.model.tokenizer_ is not None else "a model with no tokeniser"

    def output_name(self, name: str) -> str:
        return with_ending(name, ".conllu")

    def names_one_file(self, output: str) -> bool:
        return output == "-" or has_ending(output, ".conllu")

    def open(self, path: str) -> TaggedFile | RawTextFile:
        file = TextFile(path, self.options.encoding)
        return self._open_peeked(path, file, file.peek(SAMPLE_BYTES, self.chunk_bytes))

    def _open_peeked(self, path: str, file: TextFile, head: bytes) -> TaggedFile | RawTextFile:
        is_empty = len(head) < SAMPLE_BYTES and _is_blank(head.decode(errors="replace"))
        if is_empty or self._is_raw_text(path, head):  # Any model takes an empty file.
            if not is_empty:
                self._check_takes_raw_text(path)
            cutter = partial(find_cut, self._analyser.tokenise, lines=self.options.lines)
            return RawTextFile(file, cutter, self.text_chunk_bytes)
        tagged = TaggedFile(
            path, self.options, file=file, labelled=False, size=self.chunk_bytes, check=check_rows
        )
        tagged.layout = replace(tagged.layout, encoding="utf-8")  # That of the output.
        self._check_takes_words(tagged)
        return tagged

    def chunks_of(self, file: TaggedFile | RawTextFile) -> Iterator[Piece]:
        path = file.path if isinstance(file, RawTextFile) else file.layout.path
        return self._pieces(file, own_name(path))

    def chunks_among_others(self, path: str, name: str) -> Iterator[Piece]:
        return self._pieces_among_others(self.open(path), path, name)

    def _pieces_among_others(
        self, file: TaggedFile | RawTextFile, path: str, name: str
    ) -> Iterator[Piece]:
        if isinstance(file, TaggedFile) and file.layout.is_conll:
            cause = "CoNLL keeps its own sentence ids, which might clash with another file's"
            raise DataError(path, None, f"{cause} in one output; name a folder with -o")
        for piece in self._pieces(file, name):
            yield piece._replace(is_among_others=True)

    def instances(self, piece: Piece) -> list[str] | list[Document]:
        if isinstance(piece.chunk, TextChunk):
            return [piece.chunk.text()]
        return [Document.from_treebank(_treebank_of(piece.chunk.parse()))]

    @sharing()  # All the stages read one pass of any transformer.
    def predict(self, piece: Piece) -> bytes:
        chunk = piece.chunk
        if isinstance(chunk, TextChunk):
            if piece.name is not None:
                reading = "raw text, a sentence a line" if self.options.lines else "raw text"
                remark(chunk.path, f"read as {reading}")
            conllu = self._analysed(chunk, piece.margins)
            if piece.is_among_others and chunk.is_last and not _is_blank(chunk.text()[-1:]):
                conllu = with_spelled_end(conllu)
        else:
            if piece.name is not None:
                remark(chunk.layout.path, f"read as {chunk.layout.format}, whose words are kept")
            conllu = self._filled(chunk.parse())
            if chunk.layout.is_conll:
                return conllu
        return heading(piece.name) + conllu if conllu else conllu

    def joined(self, outputs: Iterable[bytes]) -> Iterator[bytes]:
        return with_sentence_ids(outputs)

    def evaluate(self, path: str) -> Report:
        from distrolearn.files.treebank_scores import score_file

        return score_file(self._analyser, path, self.options, self.chunk_bytes)

    def is_ud_table(self, report: Report) -> bool:
        return "f1" not in report  # There each measure has its own.

    def _is_raw_text(self, path: str, head: bytes) -> bool:
        options = self.options
        if options.format not in (None, RAW_TEXT, *FORMATS):
            choices = ", ".join([RAW_TEXT, *FORMATS])
            raise unknown_format(path, options.format, "a pipeline", choices)
        if options.format is not None:
            return options.format == RAW_TEXT
        if self._column_flag() or (is_json(head) and has_words(head)):
            return False
        return is_raw_text(display_name(path), head)

    def _column_flag(self) -> str | None:
        """One that was given and speaks of columns, if any was."""
        names = ("word", "sentence", "header")
        return next((name for name in names if getattr(self.options, name) is not None), None)

    def _check_takes_raw_text(self, path: str) -> None:
        if self.model.tokenizer_ is None:
            cause = (
                "this is raw text, and the model has no tokeniser: train a pipeline with one, or "
                "give CoNLL-U; if each line is a sentence with spaces between its words, pass "
                "--format sentences, or for a word a line --format words"
            )
            raise DataError(path, None, cause)
        flag = "keep" if self.options.keep else self._column_flag()
        if flag:
            raise DataError(path, None, f"this is raw text, to which --{flag} does not apply")

    def _check_takes_words(self, file: TaggedFile) -> None:
        layout = file.layout
        if self.options.lines:
            cause = f"this is {layout.format}, and --lines applies only to raw text"
            raise DataError(layout.path, None, f"{cause}; drop it, or pass --format {RAW_TEXT}")
        if self.options.keep and not layout.is_conll:
            cause = f"this is {layout.format}, and --keep needs the named columns of CoNLL-U"
            raise DataError(layout.path, None, cause)

    def _pieces(self, file: TaggedFile | RawTextFile, name: str) -> Iterator[Piece]:
        if isinstance(file, RawTextFile):
            for text, margins in self._with_margins(file.chunks()):
                yield Piece(text, name if text.cut == START_OF_FILE else None, margins=margins)
            return
        if not self._analyser.annotates:
            warn(file.layout.path, "this has its words already, and the model only tokenises")
        read = TaggedFile.chunks if self.model.parser_ is None else chunks_to_parse
        for chunk in read(file, reach=self._analyser.reach):
            yield Piece(chunk, name if chunk.first_line == 1 else None)

    def _with_margins(
        self, chunks: Iterable[TextChunk]
    ) -> Iterator[tuple[TextChunk, Margins | None]]:
        """A text file is one document. Only tokenising tells how far the recogniser reads."""
        if not self._analyser.reach:
            return zip(chunks, repeat(None))
        tokenise = self._analyser.tokenise
        passages = ((own, passage_of(tokenise([own.text()]), [0])) for own in chunks)
        return among_neighbours(passages, columns=1, reach=self._analyser.reach)

    def _analysed(self, chunk: TextChunk, margins: Margins | None) -> bytes:
        """CoNLL-U for raw text."""
        text = chunk.text()
        if _is_blank(text):
            return b""
        if chunk.cut.splits_sentence:
            warn_of_split(chunk.path, chunk.first_line)
        origin = Origin.of_text(chunk, text)
        document = self._analyser.segment(text, origin)
        document.columns.update(self._analyser.annotate(document, origin))
        if margins is not None:  # A sentence that was too long to parse has become several.
            margins = margins._replace(documents=np.zeros_like(document.lengths))
        self._analyser.recognise([document], [origin], margins)
        ids = repeat(NO_NUMBER)
        others = document.spelling.other_rows(ids, opens_paragraph=chunk.cut.opens_paragraph)
        return conllu_of(document, others).encode()

    def _filled(self, parsed: ParsedChunk) -> bytes:
        """Tokenised text with the predicted columns. What is not CoNLL comes out as CoNLL-U."""
        margins = parsed.margins
        parsed = parsed.as_conllu(trim=True)
        predictions = {}
        if len(parsed.lines):
            treebank = _treebank_of(parsed)
            document = Document.from_treebank(treebank)
            origin = Origin.of_treebank(treebank, document)
            columns = dict(self._analyser.annotate(document, origin))
            if self.model.recognizer_ is not None:
                self._analyser.recognise([document], [origin], margins)
                columns["misc"] = marked_misc(document)
            for name, values in columns.items():
                if parsed.layout.find(name) is not None:
                    predictions[name] = values, np.arange(len(values))
        return _tidied(parsed.write(predictions))


def own_name(path: str) -> str:
    """What an output calls its only input. Standard input has the empty name."""
    return "" if display_name(path) == display_name("-") else os.path.basename(path)


def with_ending(name: str, ending: str) -> str:
    """A file's name with another ending, before any of compression."""
    return _INPUT_ENDING.sub(rf"{ending}\g<compression>", name, count=1)


def has_ending(name: str, ending: str) -> bool:
    """Whether a file's name has it, before any of compression."""
    return bool(re.search(rf"{re.escape(ending)}{_COMPRESSION}$", name, re.IGNORECASE))


def _is_blank(text: str) -> bool:
    return not text or bool(gaps.BLANKS.fullmatch(text))


def _treebank_of(parsed: ParsedChunk) -> Treebank:
    treebank = Treebank()
    treebank.add_chunk(parsed)
    return treebank


def _tidied(conll: bytes) -> bytes:
    """As the standard has it: in normal form C, with LF, and one blank line after each sentence."""
    if b"\r" in conll:
        conll = b"\n".join(split_lines(conll))
    text = normalised(conll.decode("utf-8-sig")).strip(" \t\n")
    return f"{_BLANK_LINES.sub(_BLANK_LINE, text)}{_BLANK_LINE}".encode() if text else b""


def heading(name: str | None) -> bytes:
    """The comment that begins the document of this name, if there is one."""
    if name is None:
        return b""
    document_id = printable(gaps.form_of(name)).strip()
    return (f"# newdoc id = {document_id}\n" if document_id else "# newdoc\n").encode()


def with_spelled_end(conllu: bytes) -> bytes:
    """For a text that ends in a token. No `# newdoc` may follow SpaceAfter=No."""
    before, found, after = conllu.rpartition(f"\t{gaps.NO_SPACE_AFTER}".encode())
    return before + b"\tSpacesAfter=" + after if found else conllu
