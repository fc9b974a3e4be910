"""A text and all that is known about it."""

import re
import reprlib
from collections.abc import Iterable
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from distrolearn.base.errors import DataError
from distrolearn.base.types import BoolArray, IntArray, PathLike
from distrolearn.document import rows
from distrolearn.document.columns import Columns
from distrolearn.document.entities import Entity, Offsets, entities_in
from distrolearn.document.entity_marks import marked_entities, marked_misc
from distrolearn.document.segmentation import Segmentation, TokenSpan
from distrolearn.document.spelling import Spelling
from distrolearn.document.views import Sentence, Token, Word

if TYPE_CHECKING:
    from distrolearn.document.treebank import Treebank

_NEW_DOCUMENT = re.compile(r"# ?newdoc(?!\S)")


class Document:
    """A text, cut into sentences, tokens and words. Offsets count its code points from 0.

    A `Tokenizer` or a `Pipeline` makes these from raw text, and `read` from a treebank.

    Args:
        sentences: For a tokeniser of your own: each sentence's tokens in order, as `(start, end)`,
            or as `(start, end, words)` for a token that holds several words.

    Attributes:
        columns: Under "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps" and
            "misc", a list with each word's value as CoNLL-U spells it. To fill a column, assign it.
    """

    def __init__(self, text: str, sentences: Iterable[Iterable[TokenSpan]] | Segmentation) -> None:
        if not isinstance(text, str):
            raise ValueError(f"a document's text must be a str, not {type(text).__name__}")
        if not isinstance(sentences, Segmentation):
            sentences = Segmentation.from_spans(text, sentences)
        self.text = text
        self.segmentation = sentences
        self.spelling = Spelling(text, sentences)
        self.columns = Columns(self.spelling, sentences)
        self._rows_as_read: rows.OtherRows | None = None
        self._entities: list[Entity] | None = None  # Until they are given, MISC has the say.

    @classmethod
    def read(cls, path: PathLike, *, encoding: str = "utf-8", skip_bad: bool = False) -> Self:
        """A whole CoNLL-U file, with its text rebuilt. The arguments are those of `read_tagged`.

        Raises:
            DataError: the file is broken or is not CoNLL-U; the message holds `file:line`.
        """
        from distrolearn.datasets.formats.options import FileOptions
        from distrolearn.datasets.formats.tagged import TaggedFile
        from distrolearn.document.treebank import Treebank, check_rows

        options = FileOptions(encoding=encoding, skip_bad=skip_bad)
        file = TaggedFile(path, options, labelled=False, check=check_rows)
        if not file.layout.is_conll:
            raise DataError(
                file.layout.path,
                file.layout.line,
                "this is not CoNLL-U; give raw text to Pipeline.predict, and read other files of "
                "words and tags with read_tagged",
            )
        treebank = Treebank()
        for chunk in file.chunks():
            treebank.add_chunk(chunk.parse())
        return cls.from_treebank(treebank)

    @classmethod
    def from_conllu(cls, conllu: str) -> Self:
        """Undo `to_conllu`, or read any other CoNLL-U from a string."""
        from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
        from distrolearn.document.treebank import Treebank

        if not isinstance(conllu, str):
            kind = type(conllu).__name__
            raise ValueError(f"from_conllu takes a str, not {kind}; for a file, use Document.read")
        treebank = Treebank()
        treebank.add_chunk(ParsedChunk.of_conllu("<string>", conllu.encode()))
        return cls.from_treebank(treebank)

    @classmethod
    def from_token_lists(cls, sentences: Iterable[Any]) -> Self:
        """The document of these `conllu.TokenList`s, with its text rebuilt."""
        from distrolearn.datasets.token_lists import are_token_lists
        from distrolearn.document.treebank import Treebank

        sentences = list(sentences)
        if sentences and not are_token_lists(sentences):
            kind = type(sentences[0]).__name__
            raise ValueError(f"each sentence must be a conllu.TokenList, but the first is a {kind}")
        treebank = Treebank()
        treebank.add_token_lists(sentences)
        return cls.from_treebank(treebank)

    @classmethod
    def from_treebank(cls, treebank: "Treebank") -> Self:
        """The document of rows that have been read. It takes over their lists."""
        document = cls(*treebank.rebuild())
        document.columns.update(treebank.columns)
        document._rows_as_read = treebank.others
        return document

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Its sentences."""
        return [Sentence(self, index) for index in range(len(self.lengths))]

    @cached_property
    def tokens(self) -> list[Token]:
        """The tokens of all its sentences."""
        return [Token(self, index) for index in range(len(self.segmentation.starts))]

    @cached_property
    def words(self) -> list[Word]:
        """The words of all its sentences."""
        return [Word(self, index) for index in range(self.lengths.sum())]

    @property
    def entities(self) -> list[Entity]:
        """Its named entities, in order. To set them, assign a list of `(start, end, label)`."""
        if self._entities is None:
            is_read = self._rows_as_read is not None
            self._entities = entities_in(self.text, marked_entities(self) if is_read else [])
        return self._entities

    @entities.setter
    def entities(self, spans: Iterable[Offsets | Entity]) -> None:
        self._entities = entities_in(self.text, spans)

    @property
    def lengths(self) -> IntArray:
        """(sentences,) the number of words in each."""
        return self.segmentation.word_counts

    def copy(self) -> Self:
        """A document whose columns can be changed without changing these."""
        copy = type(self)(self.text, self.segmentation)
        copy.columns.update({name: list(values) for name, values in self.columns.made.items()})
        copy._rows_as_read = self._rows_as_read  # noqa: SLF001
        copy._entities = None if self._entities is None else list(self._entities)  # noqa: SLF001
        return copy

    def to_conllu(self) -> str:
        """CoNLL-U, whose MISC column holds all that it takes to rebuild the text exactly.

        A document that was read from CoNLL-U keeps its own comments and empty nodes. MISC also
        marks the entities, as in `NE=B-PER`, on whole words and with no overlaps.
        """
        others = self._rows_as_read
        if others is None:
            others = self.spelling.other_rows(ids=count(1))
        return conllu_of(self, others)

    def to_token_lists(self) -> list[Any]:
        """A `conllu.TokenList` for each sentence."""
        import conllu

        return list(conllu.parse(self.to_conllu()))

    def __repr__(self) -> str:
        sizes = f"sentences={len(self.lengths)}, words={self.lengths.sum()}"
        return f"Document({reprlib.repr(self.text)}, {sizes})"

    def _repr_html_(self) -> str:
        from distrolearn.document.drawing import as_html

        return as_html(self.sentences)


def opens_document(document: Document) -> BoolArray:
    """(sentences,): the first, and any other that was read with a `# newdoc`."""
    opens: BoolArray = np.arange(len(document.lengths)) == 0
    for sentence, others in enumerate(document._rows_as_read or ()):  # noqa: SLF001
        opens[sentence] |= any(_NEW_DOCUMENT.match(line) for _, line in others)
    return opens


def conllu_of(document: Document, others: rows.OtherRows) -> str:
    """Its words among these other rows. Columns that were never asked for cost nothing."""
    columns = {name: document.columns[name] for name in {*document.columns.made, "form", "misc"}}
    if document._entities is not None:  # noqa: SLF001
        columns["misc"] = marked_misc(document)
    return rows.write(columns, document.lengths, others)
