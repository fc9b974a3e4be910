"""Texts with known entities, from files of offsets or of tagged words."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple, TypeGuard

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError, InstanceError
from distrolearn.base.strings import split_packed
from distrolearn.base.types import IntArray
from distrolearn.datasets.formats.annotations.reading import read_annotated
from distrolearn.datasets.formats.document_marks import sentences_by_document
from distrolearn.datasets.formats.json_lines import is_json
from distrolearn.datasets.formats.json_rows import Place
from distrolearn.datasets.formats.layout import JSON
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.sniffing.prose import RAW_TEXT
from distrolearn.datasets.formats.tagged import TaggedFile, iter_labelled
from distrolearn.datasets.formats.token_rows import has_tagged_words, has_words
from distrolearn.datasets.messages import counted, quote, quote_all, shorten, warn
from distrolearn.datasets.opening import BLOCK_BYTES, TextFile
from distrolearn.document.document import Document
from distrolearn.document.entities import Offsets
from distrolearn.document.treebank import check_gold
from distrolearn.estimators.tagger.tag_names import is_number, names_of_tags
from distrolearn.features.tags import Tags
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.entities.rows import document_of_words
from distrolearn.files.summaries import Summary, say_what_was_read
from distrolearn.files.tagged_summaries import FileRead
from distrolearn.metrics.notation import Notation, count_tags, recognise
from distrolearn.metrics.spans import Spans, span_types

IN_CONLLU = "misc:NE"
"""Where CoNLL-U has its span tags, unless --label says otherwise."""

_HEAD_BYTES = BLOCK_BYTES  # A first row of JSON must be whole to show its shape.
_EXAMPLES = 4
_LABELS_TO_NAME = 8
_BETWEEN_SENTENCES = "\n\n"  # A blank line ends a sentence for any tokeniser.


class Gold(NamedTuple):
    """Texts, each with its spans and its place.

    Attributes:
        tokens: For a text that was rebuilt from words, each sentence's `(start, end)` of those.
        lines: For such a text, the line of each word.
    """

    texts: list[str]
    spans: list[list[Offsets]]
    places: list[Place]
    tokens: list[list[IntArray] | None]
    lines: list[IntArray | None]

    def items(self, *, with_tokens: bool) -> list[str] | list[Document]:
        """What a pipeline takes: raw text, or else documents with the file's own words."""
        if not with_tokens:
            return self.texts
        documents = []
        for text, place, tokens in zip(self.texts, self.places, self.tokens, strict=True):
            if tokens is None:
                cause = "this has texts and no tokens, so it needs a tokeniser and no --gold-tokens"
                raise DataError(place.path, None, cause)
            documents.append(document_of_words(text, [own.tolist() for own in tokens]))
        return documents

    def located(self, error: InstanceError) -> DataError:
        """What was said of one of the texts, at its line."""
        place = self.places[error.instance]
        name = "this row" if self.tokens[error.instance] is None else "the text from here on"
        return DataError(place.path, place.line, place.cause(error.about(name)))

    def warn_of(self, warning: InstanceError) -> None:
        """Give a warning about one of the texts, at its line."""
        located = self.located(warning)
        warn(located.path, located.cause, located.line)


class Peeked(NamedTuple):
    """A file that is still to be read, and its first bytes."""

    file: TextFile
    head: bytes

    @classmethod
    def at(cls, path: str, options: ReadOptions, size: int) -> "Peeked":
        """Open it. A stream can be opened only once, and is then read in pieces of `size`."""
        file = TextFile(path, options.encoding)
        return cls(file, file.peek(_HEAD_BYTES, size))

    def is_json(self, options: ReadOptions) -> bool:
        """By --format, or else by its look."""
        return is_json(self.head) if options.format is None else options.format == JSON


def open_gold(path: str, options: ReadOptions, size: int = BLOCK_BYTES) -> Peeked | TaggedFile:
    """A file of offsets, or else one of words, whose chunks have about `size` bytes."""
    peeked = Peeked.at(path, options, size)
    if peeked.is_json(options):
        has_numbered_tags = bool(options.tag_names) and has_words(peeked.head)
        if not (has_numbered_tags or has_tagged_words(peeked.head, options)):
            return peeked
    if options.format == RAW_TEXT:
        raise ValueError(f"--format {RAW_TEXT} does not apply, since raw text has no labels")
    file = TaggedFile(
        path, options, file=peeked.file, labelled=False, check=_check, size=size, documents=True
    )
    if file.layout.width == 1 and file.layout.format == JSON:
        cause = (
            'found tokens without tags; expected a list as long as they are, as in "ner_tags", or '
            'a "text" with spans that count its characters'
        )
        raise DataError(path, file.layout.line, cause)
    if file.layout.width == 1:
        cause = (
            "found text without labels; expected CoNLL-U, columns such as `word TAG`, or JSON "
            'such as {"text": "Ann left.", "label": [[0, 3, "PER"]]}'
        )
        raise DataError(path, file.layout.line, cause)
    return file


def is_treebank(file: Peeked | TaggedFile, options: ReadOptions) -> TypeGuard[TaggedFile]:
    """Whether all its columns count, and not only one of span tags."""
    return isinstance(file, TaggedFile) and file.layout.is_conll and options.label is None


def check_flags_apply(files: Sequence[Peeked | TaggedFile], options: ReadOptions) -> None:
    """Refuse the flags for tagged words, if all the files of a command hold offsets."""
    stated = {"--word": options.word is not None, "--spans": options.spans != "auto"}
    flags = [flag for flag, is_stated in stated.items() if is_stated]
    of_offsets = [file for file in files if isinstance(file, Peeked)]
    if flags and len(of_offsets) == len(files):
        cause = f"this is read as texts with character offsets, to which {flags[0]} does not apply"
        advice = "leave it out, and name the keys with --text and --label if need be"
        raise DataError(of_offsets[0].file.path, None, f"{cause}; {advice}")


def read_gold(files: Sequence[Peeked | TaggedFile], options: ReadOptions) -> Gold:
    """Some files end to end. Says what was read."""
    gold = Gold([], [], [], [], [])
    summaries = []
    for file in files:
        if isinstance(file, TaggedFile):
            own, layout = _of_tags(file, options)
        else:
            own, layout = _of_offsets(file, options)
        summaries.append(Summary(own.places[0].path, layout, _examples(own)))
        gold.texts.extend(own.texts)
        gold.spans.extend(own.spans)
        gold.places.extend(own.places)
        gold.tokens.extend(own.tokens)
        gold.lines.extend(own.lines)
    labels = Counter(label for _, _, label in chain.from_iterable(gold.spans))
    commonest = labels.most_common(_LABELS_TO_NAME)
    named = [f"{shorten(label)} {count:,}" for label, count in commonest]
    if len(labels) > len(commonest):
        named.append(counted(len(labels) - len(commonest), "more label"))
    counts = {"text": len(gold.texts), "span": labels.total()}
    say_what_was_read(summaries, counts, ", ".join(named))
    return gold


def _check(parsed: ParsedChunk) -> None:
    if parsed.layout.is_conll:
        check_gold(parsed)


def _of_offsets(peeked: Peeked, options: ReadOptions) -> tuple[Gold, str]:
    texts, spans, places, layout = read_annotated(peeked.file, peeked.head, options)
    return Gold(texts, spans, places, [None] * len(texts), [None] * len(texts)), layout


def _of_tags(file: TaggedFile, options: ReadOptions) -> tuple[Gold, str]:
    """A text for each document, with a space between its words."""
    layout = file.layout
    label = IN_CONLLU if is_treebank(file, options) else layout.name(options.label)
    layout.check_label(label)
    words: list[str] = []
    by_chunk = []
    for parsed, column in iter_labelled(file, label):
        words += split_packed(parsed.column("word"))
        by_chunk.append((column, parsed.lengths, parsed.lines))
    columns, chunk_lengths, chunk_lines = zip(*by_chunk, strict=True)
    lengths = np.concatenate(chunk_lengths)
    lines = np.concatenate(chunk_lines)
    first_lines = lines[offsets_of(lengths)[:-1]]

    tags = Tags.from_column(b"".join(columns), None)
    names = _names(tags, file, label, options)
    notation = _notation(names, tags, lengths, file, label, options)
    labels = notation.read(names)
    table = Spans(labels, tags.ids, lengths).select()
    types = span_types(labels)

    text, places = _joined(words, lengths)
    starts = places[table.starts, 0]
    ends = places[table.ends - 1, 1]
    first_words = offsets_of(lengths)
    gold = Gold([], [], [], [], [])
    first_sentences = offsets_of(sentences_by_document(first_lines, file.marks))
    for first, stop in pairwise(first_sentences.tolist()):
        own_places = places[first_words[first] : first_words[stop]]
        begin, end = int(own_places[0, 0]), int(own_places[-1, 1])
        own = slice(*starts.searchsorted([begin, end]))
        offsets = (starts[own] - begin).tolist(), (ends[own] - begin).tolist()
        own_types = (types[index] for index in table.types[own].tolist())
        gold.texts.append(text[begin:end])
        gold.spans.append(list(zip(*offsets, own_types, strict=True)))
        gold.places.append(Place(layout.path, int(first_lines[first])))
        gold.lines.append(lines[first_words[first] : first_words[stop]])
        gold.tokens.append(np.split(own_places - begin, lengths[first : stop - 1].cumsum()))
    return gold, f"{FileRead.of(file).summary.layout}, spans in {notation.scheme}"


def _names(tags: Tags, file: TaggedFile, label: str, options: ReadOptions) -> list[str]:
    """The name of each tag, such as B-PER."""
    names = list(map(str, tags.names))
    if options.tag_names and any(map(is_number, names)):  # Another of the files may need them.
        return names_of_tags(options.tag_names, names)
    if file.layout.is_conll:  # A word outside every entity has no such key in MISC.
        return ["O" if name == "_" else name for name in names]
    if all(map(is_number, names)):
        cause = f"the tags in {file.layout.phrase(label)} are numbers, which do not show the spans"
        advice = "name them in order with --tag-names, as in --tag-names O,B-PER,I-PER"
        raise DataError(file.layout.path, file.layout.line, f"{cause}; {advice}")
    return names


def _notation(
    names: list[str],
    tags: Tags,
    lengths: IntArray,
    file: TaggedFile,
    label: str,
    options: ReadOptions,
) -> Notation:
    counts = count_tags(names, tags.ids)
    notation = recognise(names, tags.ids, lengths, options.spans)
    if notation is None:
        examples = quote_all(name for name, _ in counts.most_common(_EXAMPLES))
        cause = (
            f"the tags in {file.layout.phrase(label)}, such as {examples}, mark no entities; name "
            "another column with --label, or pass --spans io if each run of one tag is an entity "
            "(for other tags, a pipeline learns from CoNLL-U, and `train tagger` from columns)"
        )
        raise DataError(file.layout.path, file.layout.line, cause)
    if strays := notation.describe_strays(counts):
        warn(file.layout.path, strays)
    return notation


def _joined(words: list[str], lengths: IntArray) -> tuple[str, IntArray]:
    """The text of all sentences, and each word's start and end in it (words, 2)."""
    bounds = offsets_of(lengths).tolist()
    text = _BETWEEN_SENTENCES.join(" ".join(words[first:stop]) for first, stop in pairwise(bounds))
    sizes = np.fromiter(map(len, words), np.int64, len(words))
    gaps = np.ones(len(words), np.int64)
    gaps[np.array(bounds[1:]) - 1] = len(_BETWEEN_SENTENCES)
    starts = offsets_of(sizes + gaps)[:-1]
    return text, np.stack([starts, starts + sizes], axis=1)


def _examples(gold: Gold) -> str:
    """Some entities as their offsets cover them, which shows whether those are right."""
    spelled = (
        f"{quote(text[start:end])}/{shorten(label)}"
        for text, spans in zip(gold.texts, gold.spans, strict=True)
        for start, end, label in spans
    )
    return "  ".join(islice(spelled, _EXAMPLES))
