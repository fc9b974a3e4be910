"""Read gold dependency trees from CoNLL-U, CoNLL-X and CoNLL-2009."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.errors import DataError
from distrolearn.base.strings import split_packed
from distrolearn.base.types import IntArray, PathLike
from distrolearn.datasets.column_specs import Spec
from distrolearn.datasets.formats.heads import gold_heads
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.formats.tagged import TaggedFile, is_blank, iter_labelled


class TreebankChunk(NamedTuple):
    """Whole sentences with their trees. The columns of text are packed."""

    parsed: ParsedChunk
    words: bytes
    tags: bytes
    heads: IntArray  # (words,)
    relations: bytes


def read_parsed(
    path: PathLike,
    *,
    word: Spec | None = None,
    label: Spec | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    skip_bad: bool = False,
) -> tuple[list[list[str]], list[list[tuple[str, int, str]]]]:
    """Read each sentence's words, and its tree: a (tag, head, relation) for each word.

    A head counts words from 1, and 0 is the root. `label` picks the tags as in `read_tagged`, but
    by default they are "upos+feats", which parse best. `skip_bad` leaves out the sentences that are
    broken or are no trees, and warns of how many there were.

    Raises:
        DataError: the file is broken, or a sentence is not a tree with one root.
    """
    sentences: list[list[str]] = []
    trees: list[list[tuple[str, int, str]]] = []
    options = FileOptions(
        word=word, label=label, encoding=encoding, format=format, skip_bad=skip_bad
    )
    for chunk in iter_parsed(TaggedFile(path, options, trees=True), label):
        tags = split_packed(chunk.tags)
        relations = split_packed(chunk.relations)
        rows = list(zip(tags, chunk.heads.tolist(), relations, strict=True))
        sentences += split_by_lengths(split_packed(chunk.words), chunk.parsed.lengths)
        trees += split_by_lengths(rows, chunk.parsed.lengths)
    return sentences, trees


def iter_parsed(
    file: TaggedFile, label: Spec | None, inputs: Sequence[str] = ()
) -> Iterator[TreebankChunk]:
    """Stream what `read_parsed` reads. The stream ends in an error if there were no relations."""
    layout = file.layout
    joins_tags = label is None and {"upos", "feats"} <= set(layout.names)
    first_line = None
    has_relations = False
    for parsed, tags in iter_labelled(
        file, "upos+feats" if joins_tags else layout.name(label), inputs
    ):
        relations = parsed.column("deprel")
        if first_line is None:
            first_line = parsed.lines[0]
        has_relations = has_relations or not is_blank(relations)
        yield TreebankChunk(parsed, parsed.column("word"), tags, gold_heads(parsed), relations)
    if not has_relations:
        cause = 'DEPREL is "_" for every word; expected relations, or "dep" where none is known'
        raise DataError(layout.path, first_line, cause)
