"""A pipeline at work on a piece of a file, with errors and warnings that name its lines."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError, InstanceError
from distrolearn.base.types import FloatArray
from distrolearn.datasets.formats.json_rows import Place
from distrolearn.datasets.formats.passages import Margins, Passage
from distrolearn.datasets.formats.raw_text import TextChunk
from distrolearn.datasets.messages import warn
from distrolearn.datasets.opening import count_lines
from distrolearn.document.document import Document
from distrolearn.document.entities import Entity
from distrolearn.document.treebank import Treebank
from distrolearn.estimators.pipeline import build, long_sentences, outputs
from distrolearn.estimators.pipeline.annotating import Annotator, Columns
from distrolearn.estimators.pipeline.corpus import column_of
from distrolearn.estimators.pipeline.defaults import MOST_WORDS, STAGES
from distrolearn.estimators.pipeline.doubting import Recognition
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.estimators.pipeline.recognising import beside, find_entities, find_entities_amid
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tokenizer.defaults import LONGEST_SENTENCE
from distrolearn.estimators.tokenizer.estimator import Tokenizer
from distrolearn.features.packing import pack_strings

_ONE_AT_A_TIME = Lock()  # It is no attribute, since an `Analyser` is sent to other processes.


class Origin(NamedTuple):
    """The file that a text is from, and its line at each offset of the text."""

    path: str
    line_at: Callable[[int], int]

    @classmethod
    def of_text(cls, chunk: TextChunk, text: str) -> "Origin":
        """For a chunk of raw text."""
        return cls(
            chunk.path, lambda offset: chunk.first_line + count_lines(text[:offset].encode())
        )

    @classmethod
    def of_row(cls, place: Place) -> "Origin":
        """For a text that stands on one line, as in JSON, or that is known by its first."""
        return cls(place.path, lambda _: place.line)

    @classmethod
    def of_treebank(cls, treebank: Treebank, document: Document) -> "Origin":
        """For a text that was rebuilt. Its lines are those of the sentences' first words."""
        segmentation = document.segmentation
        later_starts = segmentation.starts[segmentation.first_tokens[1:-1]]
        paths, lines = zip(*treebank.places, strict=True)
        return cls(paths[0], lambda offset: lines[later_starts.searchsorted(offset, "right")])


class Analyser:
    """The two halves of `Pipeline.predict`, which any number of threads may call."""

    def __init__(self, pipeline: Pipeline, *, lines: bool, keep: bool) -> None:
        pipeline.check_fitted()
        self._pipeline = pipeline
        self._lines = lines
        self._keep = keep

    @property
    def stages(self) -> build.Stages:
        """The pipeline's. They are no attribute, or a pickle would hold each of them twice."""
        pipeline = self._pipeline
        return build.Stages(*(getattr(pipeline, f"{name}_") for name in STAGES))

    @property
    def annotates(self) -> bool:
        """Whether any stage follows the tokeniser."""
        return any(stage is not None for stage in self.stages[1:])

    @property
    def reach(self) -> int:
        """How many words on either side of a chunk the recogniser reads."""
        recognizer = self.stages.recognizer
        return recognizer.model_.reach if isinstance(recognizer, Tagger) else 0

    def tokenise(self, texts: list[str]) -> list[Document]:
        """What the tokeniser makes of them."""
        tokenizer = self.stages.tokenizer
        with nullcontext() if build.is_thread_safe(tokenizer) else _ONE_AT_A_TIME:
            return outputs.documents(build.tokenise(tokenizer, texts, self._lines), texts)

    def segment(self, text: str, origin: Origin) -> Document:
        """The text's tokens, in sentences that are short enough to parse."""
        try:
            (document,) = self.tokenise([text])
        except InstanceError as error:
            cause = error.about("the text from here on")
            raise DataError(origin.path, origin.line_at(0), cause) from None
        has_parser = self.stages.parser is not None
        if isinstance(self.stages.tokenizer, Tokenizer):
            _warn_of_ended_sentences(document, origin, has_parser=has_parser)
        if not has_parser:
            return document
        _warn_of_long_sentences(document, origin, "split into shorter ones")
        return long_sentences.with_pieces_as_sentences(document)

    def annotate(self, document: Document, origin: Origin) -> Columns:
        """The columns that the later stages predict."""
        if not self.stages.fill_columns or not len(document.lengths):
            return {}
        if self.stages.parser is not None:
            _warn_of_long_sentences(document, origin, "parsed in pieces")
        annotator = Annotator(self.stages, self._keep)
        is_thread_safe = all(map(build.is_thread_safe, self.stages[1:]))
        with nullcontext() if is_thread_safe else _ONE_AT_A_TIME, _locating(document, origin):
            return annotator.predict([document], jobs=1)

    def recognise(
        self,
        documents: Sequence[Document],
        origins: Sequence[Origin],
        margins: Margins | None = None,
    ) -> None:
        """Give them their entities, if there is a recogniser, which may read their margins."""
        recognizer = self.stages.recognizer
        if recognizer is None or not any(len(document.lengths) for document in documents):
            return
        with self._recognising(documents, origins):
            if margins is not None and isinstance(recognizer, Tagger):
                found = find_entities_amid(recognizer, documents, margins)
            else:
                found = find_entities(recognizer, documents, jobs=1)
        self._give(documents, found)

    def recognise_with_doubts(
        self, documents: Sequence[Document], origins: Sequence[Origin], margins: Margins | None
    ) -> FloatArray:
        """`recognise`, and return how unsure the recogniser is of each (documents,)."""
        with self._recognising(documents, origins):
            recognition = Recognition(self.stages.recognizer, documents, margins)
            self._give(documents, recognition.entities())
            return recognition.doubts()

    def _give(self, documents: Sequence[Document], found: Sequence[list[Entity]]) -> None:
        for document, entities in zip(documents, found, strict=True):
            document.entities = beside(document.entities, entities) if self._keep else entities

    @contextmanager
    def _recognising(
        self, documents: Sequence[Document], origins: Sequence[Origin]
    ) -> Iterator[None]:
        """A block that may call the recogniser, and whose errors name a line of the file."""
        try:
            with nullcontext() if build.is_thread_safe(self.stages.recognizer) else _ONE_AT_A_TIME:
                yield
        except InstanceError as error:
            firsts = offsets_of(np.array([len(own.lengths) for own in documents]))
            index = int(firsts.searchsorted(error.instance, "right")) - 1
            error.instance -= int(firsts[index])
            raise _located(error, documents[index], origins[index]) from None


def passage_of(documents: Sequence[Document], numbers: Sequence[int]) -> Passage:
    """Their words, for the margins of other chunks. Equal `numbers` make them one document."""
    lengths = np.concatenate([document.lengths for document in documents])
    by_sentence = np.repeat(numbers, [len(document.lengths) for document in documents])
    words = pack_strings(column_of(documents, "form"))
    return Passage(lengths, by_sentence, np.zeros_like(lengths), [words])


def warn_of_split(path: str, line: int) -> None:
    """Say that a sentence was ended for its size, whatever the stages are."""
    warn(path, "a sentence of thousands of characters was split", line)


def _warn_of_ended_sentences(document: Document, origin: Origin, *, has_parser: bool) -> None:
    """The built-in tokeniser ends a sentence at a limit. A parser's own is mostly met first."""
    segmentation = document.segmentation
    characters = offsets_of(segmentation.ends - segmentation.starts)[segmentation.first_tokens]
    is_ended = np.diff(characters) >= LONGEST_SENTENCE
    if has_parser:
        is_ended &= document.lengths <= MOST_WORDS
    for sentence in np.flatnonzero(is_ended):
        warn_of_split(origin.path, origin.line_at(document.sentences[sentence].start))


def _warn_of_long_sentences(document: Document, origin: Origin, remedy: str) -> None:
    for sentence in np.flatnonzero(document.lengths > MOST_WORDS):
        warn(
            origin.path,
            f"a sentence of over {MOST_WORDS:,} words, too long to parse whole, was {remedy}",
            origin.line_at(document.sentences[sentence].start),
        )


@contextmanager
def _locating(document: Document, origin: Origin) -> Iterator[None]:
    try:
        yield
    except InstanceError as error:
        raise _located(error, document, origin) from None


def _located(error: InstanceError, document: Document, origin: Origin) -> DataError:
    line = origin.line_at(document.sentences[error.instance].start)
    return DataError(origin.path, line, error.about("this sentence"))
