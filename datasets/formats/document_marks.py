"""Where the documents of a tagged file begin."""

import codecs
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

# A pattern that begins with plain text is found many times as fast as any other.
_MARKS = [re.compile(rf"{mark}(?!\S)".encode()) for mark in (DOCUMENT_MARK, "# newdoc", "#newdoc")]


def find_marks(data: bytes, first_line: int) -> list[int]:
    """The lines of a stretch of UTF-8 that hold `-DOCSTART-`, or CoNLL-U's `# newdoc`."""
    starts = [mark.start() for pattern in _MARKS for mark in pattern.finditer(data)]
    lines = []
    line = first_line
    counted = 0
    for start in sorted(starts):
        if _begins_a_line(data, start):
            line += count_lines(data[counted:start])
            counted = start
            lines.append(line)
    return lines


def _begins_a_line(data: bytes, start: int) -> bool:
    """Whether only spaces come before, or on the first line a byte order mark."""
    while start and data[start - 1] in b" \t":
        start -= 1
    if data.endswith(codecs.BOM_UTF8, 0, start):
        start -= len(codecs.BOM_UTF8)
    return not start or data[start - 1] in b"\r\n"


def documents_at(sentence_lines: IntArray, marks: Sequence[int]) -> IntArray:
    """(sentences,): how many marks there are up to the line on which each begins."""
    return np.searchsorted(marks, sentence_lines, "right").astype(np.int64)


def sentences_by_document(sentence_lines: IntArray, marks: Sequence[int]) -> IntArray:
    """(documents,): the number of sentences in each, given the line on which each begins."""
    if marks:
        documents = documents_at(sentence_lines, marks)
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
