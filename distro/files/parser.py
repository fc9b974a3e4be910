"""A parser at work on files, a chunk at a time and with no Python object for a word."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.arrays import first_true
from distrolearn.datasets.formats.dependencies import iter_parsed
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.messages import counted
from distrolearn.estimators.parser.defaults import LABEL, MOST_WORDS
from distrolearn.estimators.parser.estimator import Parser, too_long
from distrolearn.estimators.parser.trees import Trees
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.files.adapter import ReadOptions, Searchable
from distrolearn.files.columns import Columns, open_for, read_text
from distrolearn.files.dependencies import DependencyAdapter, Parse, sentence_error
from distrolearn.files.tagged_summaries import FileRead, remember_layout, say_what_words_were_read


class ParserAdapter(DependencyAdapter, Searchable):
    """Fills the column of the parser's tags too."""

    chunk_bytes = 1 << 18
    model: Parser

    @staticmethod
    def read_corpus(
        estimator: Parser, paths: Sequence[str], options: ReadOptions, *, remember: bool = False
    ) -> tuple[Packed, Trees]:
        return read_treebank(estimator, paths, options, remember=remember)

    def parse(self, parsed: ParsedChunk) -> Parse:
        _check_lengths(parsed)
        inputs = [] if self.model.tagger_ else [str(self.model.label or LABEL)]
        trees = self.model.predict_packed(read_text(parsed, inputs))
        return Parse(trees.heads, trees.relations, trees.tag_column(self.model.label))


def read_treebank(
    parser: Parser, paths: Sequence[str], options: ReadOptions, *, remember: bool = False
) -> tuple[Packed, Trees]:
    """Files in the compact form that `Parser.fit` takes.

    With `remember`, the parser's `label` becomes the name that the first file gives that column.
    """
    lengths = []
    words: list[bytes] = []
    tags = []
    heads = []
    relations = []
    files = []
    for path in paths:
        label = None if parser.label is None else str(parser.label)
        file = open_for(parser, path, Columns(label), options, trees=True)
        for chunk in iter_parsed(file, label):
            _check_lengths(chunk.parsed)
            if label is not None:
                file.layout.check_label(label, ["head", "deprel"])
                if remember and not words:
                    parser.label = file.layout.name(label)
            lengths.append(chunk.parsed.lengths)
            words.append(chunk.words)
            tags.append(chunk.tags)
            heads.append(chunk.heads)
            relations.append(chunk.relations)
        files.append(FileRead.of(file))
    if remember:
        remember_layout(parser, files)
    text = Packed.from_columns(np.concatenate(lengths), [b"".join(words)])
    trees = Trees(_joined(tags), np.concatenate(heads), _joined(relations))
    counts = len(text.lengths), len(trees.heads), len(trees.tags.names)
    say_what_words_were_read(files, *counts, counted(len(trees.relations.names), "relation"))
    return text, trees


def _joined(columns: Sequence[bytes]) -> Tags:
    return Tags.from_column(b"".join(columns), None)


def _check_lengths(parsed: ParsedChunk) -> None:
    sentence = first_true(parsed.lengths > MOST_WORDS)
    if sentence is not None:
        raise sentence_error(parsed, sentence, too_long(parsed.lengths[sentence]))
