"""Where the documents of a tagged file begin."""

import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.types import IntArray
from distrolearn.datasets.formats.layout import DOCUMENT_MARK
from distrolearn.datasets.opening import count_lines

Item = TypeVar("Item")

SENTENCES_WITHOUT_MARKS = 30
"""Where a file marks no documents, so many sentences stand in for one: about a news story."""

_LINE_START = r"(?<![^\r\n])(?:\xef\xbb\xbf)?[ \t]*"  # The first may have a byte order mark.
_MARK = re.compile(rf"{_LINE_START}(?:{DOCUMENT_MARK}|# ?newdoc)(?!\S)".encode())


def find_marks(data: bytes, first_line: int) -> list[int]:
    """The lines of a stretch of UTF-8 that hold `-DOCSTART-`, or CoNLL-U's `# newdoc`."""
    lines = []
    line = first_line
    counted = 0
    for mark in _MARK.finditer(data):
        line += count_lines(data[counted : mark.start()])
        counted = mark.start()
        lines.append(line)
    return lines


def sentences_by_document(sentence_lines: IntArray, marks: Sequence[int]) -> IntArray:
    """(documents,): the number of sentences in each, given the line on which each begins."""
    if marks:
        documents = np.searchsorted(marks, sentence_lines)
    else:
        documents = np.arange(len(sentence_lines)) // SENTENCES_WITHOUT_MARKS
    return np.unique(documents, return_counts=True)[1]


def join_sentences(
    sentences: list[list[Item]], counts: IntArray, between: Sequence[Item]
) -> list[list[Item]]:
    """Documents of so many (documents,) sentences, each as one list."""
    documents = []
    for first, *others in split_by_lengths(sentences, counts):
        document = list(first)
        for sentence in others:
            document += between
            document += sentence
        documents.append(document)
    return documents
