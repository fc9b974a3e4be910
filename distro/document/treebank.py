"""The rows of a treebank, from a file, a string or TokenLists."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from distrolearn.base.arrays import offsets_of
from distrolearn.base.errors import DataError, InstanceError
from distrolearn.base.normalising import normalised
from distrolearn.base.strings import split_packed
from distrolearn.datasets.column_specs import CONLLU_NAMES
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.heads import check_any_trees
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.datasets.opening import split_lines
from distrolearn.datasets.token_lists import values_of, words_of
from distrolearn.document.gaps import LINE_END
from distrolearn.document.rebuilding import ranges, rebuild
from distrolearn.document.rows import COLUMNS, UNSPECIFIED, OtherRow, OtherRows
from distrolearn.document.segmentation import Segmentation

_RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+\s")
_RANGE = re.compile(rb"\d-\d+\s")
_DECLARATION_OF_COLUMNS = re.compile(r"# *global\.columns\b")


@dataclass
class Treebank:
    """Sentences as they were read, but in normal form C, as CoNLL-U requires and raw text gets.

    Attributes:
        columns: Each word's value in each of `COLUMNS`.
        lengths: The words in each sentence.
        places: The file and line of each sentence's first word, if they come from files.
    """

    columns: dict[str, list[str]] = field(default_factory=lambda: {name: [] for name in COLUMNS})
    lengths: list[int] = field(default_factory=list)
    others: OtherRows = field(default_factory=list)
    places: list[tuple[str, int]] = field(default_factory=list)

    def add_chunk(self, parsed: ParsedChunk) -> None:
        """Add a file's next sentences. Columns that its format lacks are unspecified."""
        if not len(parsed.lines):
            return
        for name, values in self.columns.items():
            if parsed.layout.find(name) is None:
                values += [UNSPECIFIED] * len(parsed.lines)
            else:
                values += _in_normal_form(split_packed(parsed.column(name)))
        self.lengths += parsed.lengths.tolist()
        self.others += _other_rows(parsed)
        self.places += [(parsed.layout.path, line) for line in parsed.first_lines.tolist()]

    def add_token_lists(self, sentences: Sequence[Any]) -> None:
        """Add `conllu.TokenList`s."""
        words = list(map(words_of, sentences))
        for number, own in enumerate(words):
            _check_ids(number, [word.get("id") for word in own])
        for name, values in self.columns.items():
            for sentence in values_of(sentences, name):
                values += _in_normal_form(sentence)
        self.lengths += map(len, words)
        self.others += map(_other_rows_of_token_list, sentences)

    def rebuild(self) -> tuple[str, Segmentation]:
        """The text and its tokens."""
        lengths = np.array(self.lengths, np.int64)
        try:
            return rebuild(self.columns["form"], self.columns["misc"], lengths, self.others)
        except InstanceError as error:
            if not self.places:
                raise
            raise DataError(*self.places[error.instance], error.about("this sentence")) from None


def check_rows(parsed: ParsedChunk) -> None:
    """Refuse a sentence that no `Treebank` takes, early enough for a reader to skip it."""
    for name in COLUMNS:
        if parsed.layout.find(name) is not None:
            parsed.require(name)
    if not _RANGE.search(parsed.data):
        return
    try:
        for sentence, rows in enumerate(_other_rows(parsed)):
            list(ranges(sentence, int(parsed.lengths[sentence]), rows))
    except InstanceError as error:
        cause = error.about("this sentence")
        raise BrokenRowError(
            parsed.layout.path, parsed.first_lines[error.instance], cause
        ) from None


def check_gold(parsed: ParsedChunk) -> None:
    """`check_rows`, for sentences to learn from or to score: any heads must also make a tree."""
    check_any_trees(parsed)
    check_rows(parsed)


def _check_ids(sentence: int, ids: list[object]) -> None:
    """Heads refer to ids, so a sentence that was sliced or filtered cannot be numbered anew."""
    if not ids:
        raise InstanceError(sentence, "{} has no words: leave it out")
    for expected, found in enumerate(ids, 1):
        if isinstance(found, int) and found != expected:
            raise InstanceError(
                sentence,
                f"word {expected} of {{}} has the id {found}: number its words from 1, and change "
                "their heads to suit",
            )


def _in_normal_form(values: list[str]) -> list[str]:
    is_normal = unicodedata.is_normalized("NFC", "\t".join(values))
    return values if is_normal else list(map(normalised, values))


def _other_rows(parsed: ParsedChunk) -> OtherRows:
    """Comments belong to the sentence that follows them."""
    rows: OtherRows = [[] for _ in parsed.lengths]
    if not parsed.layout.is_conll:
        return rows
    lines = split_lines(parsed.data)
    word_lines = parsed.lines - parsed.first_line
    others = np.setdiff1d(np.arange(len(lines)), word_lines)
    first_words = offsets_of(parsed.lengths).tolist()
    sentence = 0
    for place, words_before in zip(others.tolist(), word_lines.searchsorted(others), strict=True):
        line = normalised(lines[place].decode()).lstrip("\ufeff").strip()
        if line and parsed.layout.names != CONLLU_NAMES:
            line = _in_usual_columns(line, parsed.layout)
            if _DECLARATION_OF_COLUMNS.match(line):  # It would be untrue of what is written.
                continue
        if not line and words_before == first_words[sentence + 1]:
            sentence += 1
            if sentence == len(rows):
                break
        elif line.startswith("#") or _RANGE_OR_EMPTY_NODE.match(line):
            rows[sentence].append(OtherRow(int(words_before) - first_words[sentence], line))
    return rows


def _in_usual_columns(line: str, layout: Layout) -> str:
    """A line of CoNLL-U Plus, say, as CoNLL-U has it."""
    if line.startswith("#"):
        return line
    cells = dict(zip(layout.names, line.split("\t"), strict=False))
    return "\t".join(cells.get(name, UNSPECIFIED) for name in CONLLU_NAMES)


def _other_rows_of_token_list(sentence: Any) -> list[OtherRow]:
    from conllu.serializer import serialize_field

    rows = [OtherRow(0, _comment(key, value)) for key, value in sentence.metadata.items()]
    words = 0
    for token in sentence:
        if isinstance(token.get("id"), tuple):
            cells = (serialize_field(token.get(name)) for name in ("id", *COLUMNS))
            rows.append(OtherRow(words, normalised("\t".join(cells))))
        else:
            words += 1
    return rows


def _comment(key: str, value: object) -> str:
    comment = f"# {key}" if value in (None, "") else f"# {key} = {value}"
    return normalised(LINE_END.sub(" ", comment))
