"""Read tagged text: as a stream of chunks, as packed columns, or as lists of strings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import DataError, display_name
from distrolearn.base.strings import split_packed
from distrolearn.base.types import PathLike, Token
from distrolearn.datasets.column_specs import Spec, split_specs
from distrolearn.datasets.feature_cells import tokens_from
from distrolearn.datasets.formats.broken_rows import BrokenRowError, Skipped
from distrolearn.datasets.formats.chunks import Chunk, Needs, format_advice, without_broken
from distrolearn.datasets.formats.cutting import cut_between_sentences, take_head
from distrolearn.datasets.formats.document_marks import (
    documents_at,
    join_sentences,
    sentences_by_document,
)
from distrolearn.datasets.formats.excerpts import excerpt_after, excerpt_before, find_excerpt
from distrolearn.datasets.formats.known_layout import KnownLayout
from distrolearn.datasets.formats.margins import with_margins
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.plausibility import check_sample
from distrolearn.datasets.formats.sniffing.choosing import sniff
from distrolearn.datasets.formats.word_sample import WordSample
from distrolearn.datasets.messages import shorten
from distrolearn.datasets.opening import BLOCK_BYTES, Block, Excerpt, TextFile

_Tagged: TypeAlias = tuple[list[list[Token]], list[list[str]]]
_WithIds: TypeAlias = tuple[list[list[Token]], list[list[str]], list[int]]

# Columns that a message should not suggest.
_NOT_LABELS = ("lemma", "head", "deprel", "deps", "phead")
_MARGIN_BYTES = 1 << 16  # The text beside an excerpt is read so much at a time.


class TaggedFile:
    """A file whose layout is told at once, and whose sentences can then be read once.

    Args:
        file: The file at `path`, if it has been peeked into already.
        labelled: If false, a file of bare words or tokenised sentences is accepted too.
        trees: Whether each sentence must be a dependency tree.
        check: Finds further broken sentences, as for `Needs`.
        known: The layout to try first.
        size: About how many bytes a chunk has.
        documents: Whether to look for the marks between documents.
        watch: A further check of the first words.

    Attributes:
        sample: The first words that `chunks` gave.
        skipped: The broken sentences that it has passed over.
        marks: The lines at which it has seen a document begin.
    """

    def __init__(
        self,
        path: PathLike,
        options: FileOptions,
        *,
        file: TextFile | None = None,
        labelled: bool = True,
        trees: bool = False,
        check: Callable[[ParsedChunk], None] | None = None,
        known: KnownLayout | None = None,
        size: int = BLOCK_BYTES,
        documents: bool = False,
        watch: Callable[[WordSample], None] | None = None,
    ) -> None:
        self._watch = watch
        self.options = options
        self.marks: list[int] = []
        self._has_documents = documents
        self.has_trees = trees
        self._needs = Needs(labels=labelled, trees=trees, check=check)
        file = file or TextFile(path, options.encoding)
        blocks = file.blocks(size)
        head = take_head(blocks)
        start = b"".join(block.data for block in head)
        try:
            layout = sniff(display_name(path), start, options, labelled=labelled, known=known)
        except BrokenRowError as error:
            if trees:
                cause = "found words without labels or trees; expected CoNLL-U or CoNLL-X"
                raise DataError(path, error.line, cause) from None
            raise error.with_advice(*format_advice(error, start, self._needs)) from None
        self.layout = replace(layout, encoding=file.encoding)  # A byte order mark may change it.
        self.sample = WordSample(self.layout, None, ())
        self.skipped = Skipped("sentence", skip_bad=options.skip_bad)
        self.size = size
        self._path = path
        self._excerpt: Excerpt | None = None
        self._blocks = cut_between_sentences(self.layout, chain(head, blocks), size)

    def find_excerpt(self, start: int, stop: int) -> tuple[int, int, int] | None:
        """Where `chunks` cuts near both ends of a range of bytes, and the lines between."""
        return find_excerpt(str(self._path), self.layout, self.size, start, stop)

    def narrow_to(self, excerpt: Excerpt) -> None:
        """Have `chunks` give only these whole sentences, and leave `skipped` unreported."""
        self._excerpt = excerpt
        self._blocks = self._blocks_of(excerpt, self.size)

    def chunks(
        self, label: str | None = None, inputs: Sequence[str] = (), *, reach: int = 0
    ) -> Iterator[Chunk]:
        """At least one chunk. Warns of columns that are implausible and of skipped sentences.

        `label` and `inputs` are the columns that will be read besides the words. With a `reach`,
        each chunk has margins of so many words.
        """
        columns = ["word", *inputs]
        columns += [label] if label else []
        columns += ["deprel"] if self.has_trees else []
        needs = self._needs._replace(columns=tuple(columns))
        self.sample = WordSample(self.layout, label, inputs)
        chunks = self._own_chunks(needs)
        if not reach:
            return chunks
        earlier = self._chunks_before(needs, reach)
        later = self._chunks_after(needs)
        return with_margins(chunks, ["word", *inputs], reach, earlier=earlier, later=later)

    def _own_chunks(self, needs: Needs) -> Iterator[Chunk]:
        for chunk in self._chunks_in(self._blocks, needs, self.skipped):
            if self._has_documents:
                self.marks += chunk.document_marks()
            yield chunk if self.sample.is_full else self._sampled(chunk)
        if self._excerpt is None:
            self.skipped.report(any_kept=self.sample.size > 0)
        if not self.sample.is_full:
            self._check_sample()

    def _chunks_before(self, needs: Needs, words: int) -> list[Chunk]:
        """Those that end where the excerpt starts, with so many words if the file has them."""
        chunks: list[Chunk] = []
        excerpt = self._excerpt
        while excerpt is not None and excerpt.start and words > 0:
            excerpt = excerpt_before(str(self._path), self.layout, excerpt, _MARGIN_BYTES)
            further = list(self._margin_chunks(excerpt, needs))
            words -= sum(len(chunk.parse().lines) for chunk in further)
            chunks = further + chunks
        return chunks

    def _chunks_after(self, needs: Needs) -> Iterator[Chunk]:
        if self._excerpt is not None and not self._excerpt.is_last:
            yield from self._margin_chunks(excerpt_after(str(self._path), self._excerpt), needs)

    def _margin_chunks(self, excerpt: Excerpt, needs: Needs) -> Iterator[Chunk]:
        uncounted = Skipped("sentence", skip_bad=True)  # Their own excerpt counts them.
        return self._chunks_in(self._blocks_of(excerpt, _MARGIN_BYTES), needs, uncounted)

    def _blocks_of(self, excerpt: Excerpt, size: int) -> Iterator[Block]:
        blocks = TextFile(self._path).blocks(size, excerpt)
        return cut_between_sentences(self.layout, blocks, size, excerpt.first_line)

    def _chunks_in(
        self, blocks: Iterable[Block], needs: Needs, skipped: Skipped
    ) -> Iterator[Chunk]:
        for first_line, data in blocks:
            whole = Chunk(self.layout, data, first_line, needs)
            yield from without_broken(whole, skipped) if self.options.skip_bad else [whole]

    def _sampled(self, chunk: Chunk) -> Chunk:
        parsed = chunk.parse()
        self.sample.add(parsed)
        if self.sample.is_full:
            self._check_sample()
        return replace(chunk, parsed=parsed)

    def _check_sample(self) -> None:
        if self._excerpt is None or self._excerpt.start == 0:  # A file is judged by its start.
            check_sample(self.sample, self.options)
            if self._watch is not None:
                self._watch(self.sample)


def read_chunks(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    labelled: bool = True,
    size: int = BLOCK_BYTES,
) -> Iterator[Chunk]:
    """The chunks of a `TaggedFile` of which only the words are needed."""
    options = FileOptions(encoding=encoding, format=format)
    yield from TaggedFile(path, options, labelled=labelled, size=size).chunks()


def iter_labelled(
    file: TaggedFile, label: str, inputs: Sequence[str] = ()
) -> Iterator[tuple[ParsedChunk, bytes]]:
    """Each parsed chunk that has words, and its labels as `ParsedChunk.column` packs them.

    The stream ends in an error if there were no words, or if the labels were "_" throughout.
    """
    first: ParsedChunk | None = None
    has_labels = False
    for chunk in file.chunks(label, inputs):
        parsed = chunk.parse()
        if len(parsed.lines):
            first = first or parsed
            labels = parsed.column(label)
            has_labels = has_labels or not is_blank(labels)
            yield parsed, labels
    if first is None:
        raise no_words(file.layout.path)
    if not has_labels:
        raise blank_column(first, label)


def no_words(path: str) -> DataError:
    """The refusal of a file that has nothing to learn or to score."""
    return DataError(path, 1, "the file has no words, only comments or a header")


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
    has_values = map(first.has_values, layout.annotation_columns)
    filled = [name for name in compress(names, has_values) if name not in _NOT_LABELS]
    cause = (
        f'column {shorten(spec)} is "_" (unspecified) for every word, '
        "so there is nothing to learn or score; choose another with --label"
    )
    if filled:
        cause += f" (filled: {shorten(', '.join(filled))})"
    return DataError(layout.path, first.lines[0], cause)


class _Reading(TypedDict, total=False):
    """The options of `read_tagged` that do not change the type of its result."""

    word: Spec | None
    label: Spec | None
    inputs: Spec | Sequence[Spec] | None
    sentence: Spec | None
    header: bool | None
    encoding: str
    format: str | None
    skip_bad: bool
    documents: bool
    separator: tuple[Token, str] | None


@overload
def read_tagged(
    path: PathLike, *, document_ids: Literal[True], **options: Unpack[_Reading]
) -> _WithIds: ...
@overload
def read_tagged(
    path: PathLike, *, document_ids: Literal[False] = False, **options: Unpack[_Reading]
) -> _Tagged: ...
def read_tagged(
    path: PathLike,
    *,
    word: Spec | None = None,
    label: Spec | None = None,
    inputs: Spec | Sequence[Spec] | None = None,
    sentence: Spec | None = None,
    header: bool | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    skip_bad: bool = False,
    documents: bool = False,
    separator: tuple[Token, str] | None = None,
    document_ids: bool = False,
) -> _Tagged | _WithIds:
    """Read tokens and labels, a list of each for every sentence.

    Args:
        path: a file, which may be compressed; "-" for standard input; or "ud:English-EWT:dev".
        word: the column of words: a header's name, or a number from 1.
        label: "upos", "xpos", "feats", "upos+feats", "misc:KEY", a header's name, or a column
            number from 1. The default is "upos", or the last column of a column file.
        inputs: more columns. With any, a token is a tuple of the word and their values. Those
            named as "features:COLUMN" give it a dict of features, as its last item.
        sentence: the column of sentence ids in a table.
        header: whether the first row names the columns, if its content misleads.
        encoding: the file's encoding, unless it has a byte order mark.
        format: overrides the format that the content suggests.
        skip_bad: leave out the sentences that hold a broken row, and warn of how many there were.
        documents: give a list for every document, with its sentences end to end. `-DOCSTART-` or
            `# newdoc` begins one. A file with neither is cut into runs of 30 sentences.
        separator: a token and its label, such as `("<s>", "O")`, to stand between a document's
            sentences. Without one, nothing shows where a sentence ends. With `inputs`, a token
            that is a string fills every column.
        document_ids: give a third list, with the number of each sentence's document, as a
            `Tagger` takes them. In a file with no marks all are 0.

    Raises:
        DataError: the file is broken or ambiguous; the message holds `file:line`.
    """
    input_specs = split_specs(inputs)
    if separator is not None and not documents:
        raise ValueError("a separator stands between the sentences of a document: set documents")
    if documents and document_ids:
        raise ValueError("documents joins the sentences that document_ids numbers: set only one")
    between = () if separator is None else _checked_separator(separator, input_specs)
    options = FileOptions(
        word=word,
        label=label,
        inputs=tuple(input_specs),
        sentence=sentence,
        header=header,
        encoding=encoding,
        format=format,
        skip_bad=skip_bad,
    )
    file = TaggedFile(path, options, documents=documents or document_ids)
    file.layout.check_label(label, input_specs)
    label_spec = file.layout.name(label)
    tokens: list[list[Token]] = []
    labels: list[list[str]] = []
    first_lines = []
    for parsed, tags in iter_labelled(file, label_spec, input_specs):
        columns = [split_packed(parsed.column(spec)) for spec in ("word", *input_specs)]
        tokens += split_by_lengths(tokens_from(columns, input_specs, label_spec), parsed.lengths)
        labels += split_by_lengths(split_packed(tags), parsed.lengths)
        first_lines.append(parsed.first_lines)
    if document_ids:
        return tokens, labels, documents_at(np.concatenate(first_lines), file.marks).tolist()
    if not documents:
        return tokens, labels
    counts = sentences_by_document(np.concatenate(first_lines), file.marks)
    return join_sentences(tokens, counts, between[:1]), join_sentences(labels, counts, between[1:])


def _checked_separator(separator: tuple[Token, str], inputs: Sequence[str]) -> tuple[Token, str]:
    """Its token in the form of the file's, which have these inputs."""
    if not isinstance(separator, tuple | list) or len(separator) != 2:
        raise ValueError(
            f'separator must be a token and its label, such as ("<s>", "O"), not {separator!r:.60}'
        )
    token, label = separator
    columns = 1 + len(inputs)
    values = (token,) * columns if isinstance(token, str) else token
    if not isinstance(values, tuple) or len(values) != columns:
        raise ValueError(
            "the separator's token must be a string, or a tuple of the word and each of inputs, "
            f"not {token!r:.60}"
        )
    (token,) = tokens_from([[value] for value in values], inputs)
    return token, label
