"""Parsed sentences: read their columns, and write them back with predictions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats import scanning
from distrolearn.datasets.formats.layout import CONLLU_NAMES, Layout, Spec
from distrolearn.datasets.formats.parsing import Array, Spans, find_words
from distrolearn.datasets.opening import count_lines, quote


class _Edits(NamedTuple):
    """Span `i` of the file is to be replaced by `texts[ids[i]]`."""

    starts: Array
    ends: Array
    texts: Sequence[str]
    ids: Array


class ParsedChunk:
    """Whole sentences of one file, held as its bytes and the positions of their cells.

    lengths: (sentences,) the number of words in each sentence.
    lines: (words,) the line on which each word stands.
    """

    def __init__(self, layout: Layout, data: bytes, first_line: int) -> None:
        self.layout, self._data, self._first_line = layout, data, first_line
        self._words = find_words(layout, data, first_line)
        self.lengths, self.lines = self._words.lengths, self._words.lines

    def column(self, spec: Spec) -> bytes:
        """The values of a column in UTF-8, each followed by a NUL byte.

        A key that MISC lacks reads "_". In a joined column, a second part of "_" is left out.
        """
        columns, key = self.layout.locate(spec)
        starts, ends = self._filled_spans(columns[0])
        closers = np.zeros(len(starts), np.uint8)
        if key is not None:
            starts, ends = self._items(starts, ends, key)
            starts = np.minimum(starts + len(key.encode()) + 1, ends)
        elif len(columns) == 2:
            second = self._filled_spans(columns[1])
            joined = ~self._is_blank(*second)
            kept = _interleave(np.ones_like(joined), joined)
            starts, ends = _interleave(starts, second[0])[kept], _interleave(ends, second[1])[kept]
            closers = _interleave(joined * np.uint8(ord("|")), closers)[kept]
        packed = np.empty((ends - starts).sum() + 2 * len(starts), np.uint8)
        return packed[: scanning.gather(self._words.text, starts, ends, closers, packed)].tobytes()

    def numbers(self, spec: Spec) -> Array:
        """The values of a column as integers, (words,); negative where a value is not one."""
        numbers = np.empty(len(self.lines), np.int64)
        spans = self._words.spans(self.layout.locate(spec)[0][0])
        scanning.read_numbers(self._words.text, *spans, numbers)
        return numbers

    def write(self, predictions: Mapping[str, tuple[Sequence[str], Array]]) -> bytes:
        """These sentences as they stood in the file, with predictions put in.

        `predictions` maps a spec to label names and their ids, (words,). In CoNLL-U and CoNLL-X
        they replace that column; elsewhere each is added to its word, in order.
        """
        edits: list[_Edits] = []
        keys = [
            spec for spec in predictions if self.layout.is_conll and self.layout.locate(spec)[1]
        ]
        later = {spec: predictions[spec] for spec in keys[1:]}  # They edit the same cell.
        for spec, (names, given) in predictions.items():
            if spec in later:
                continue
            ids = np.asarray(given)
            if ids.shape != self.lines.shape or (ids.size and ids.dtype.kind not in "iu"):
                raise ValueError(f"expected {len(self.lines)} integer ids, one a word, for {spec}")
            if ids.size and not 0 <= ids.min() <= ids.max() < len(names):
                raise ValueError(f"the ids for {spec} must be from 0 to {len(names) - 1}")
            ids = ids.astype(np.int64, copy=False)
            self._check_writable(spec, names, ids)
            if self.layout.is_conll:
                edits.extend(self._fill(spec, names, ids))
            else:
                edits.extend(self._append(spec, names, ids, first=not edits))
        data = self._apply(edits) if edits else self._data
        return (
            ParsedChunk(self.layout, data, self._first_line).write(later)
            if later
            else self._encode(data)
        )

    def as_conllu(self) -> "ParsedChunk":
        """These words in a sheet that has columns for a tree: itself, or new CoNLL-U in UTF-8."""
        if self.layout.is_conll:
            return self
        words, blanks = iter(self.column("word").replace(b"\t", b" ").split(b"\0")), b"\t_" * 8
        data = b"".join(
            b"".join(b"%d\t%b%b\n" % (at + 1, next(words), blanks) for at in range(length)) + b"\n"
            for length in self.lengths.tolist()
        )
        sheet = ParsedChunk(
            Layout(self.layout.path, "conllu", 10, 1, "\t", CONLLU_NAMES, 1, 0), data, 1
        )
        sheet.lines = self.lines
        return sheet

    def _filled_spans(self, column: int) -> Spans:
        starts, ends = self._words.spans(column)
        for word in np.flatnonzero(starts == ends)[:1]:
            expected = "a word" if column == self.layout.word else "a value, or _ for none"
            cause = f"column {column + 1} is empty; expected {expected}"
            raise DataError(self.layout.path, self.lines[word], cause)
        return starts, ends

    def _is_blank(self, starts: Array, ends: Array) -> Array:
        blank: Array = (ends - starts == 1) & (self._words.text[ends - 1] == ord("_"))
        return blank

    def _items(self, starts: Array, ends: Array, key: str) -> Spans:
        """The spans of `key=value` within MISC; an empty one at its end where it lacks the key."""
        starts, ends = starts.copy(), ends.copy()
        prefix = np.frombuffer(f"{key}=".encode(), np.uint8)
        scanning.narrow_to_key(self._words.text, starts, ends, prefix)
        return starts, ends

    def _check_writable(self, spec: str, names: Sequence[str], ids: Array) -> None:
        """Refuse a label that would shift the cells or lines around it."""
        breaking = "\0\t\r\n" + " " * (self.layout.separator == " ")
        breaking += "|" * (self.layout.is_conll and self.layout.locate(spec)[1] is not None)
        pattern = re.compile(f"[{breaking}]")
        if all(names) and not pattern.search("".join(names)):
            return
        unfit = np.array([not name or bool(pattern.search(name)) for name in names])
        for word in np.flatnonzero(unfit[ids])[:1]:
            cause = (
                f"the label {quote(names[ids[word]])} is empty or holds a separator of this file"
            )
            raise DataError(self.layout.path, self.lines[word], f"{cause}, so it cannot be written")

    def _fill(self, spec: str, names: Sequence[str], ids: Array) -> Iterator[_Edits]:
        columns, key = self.layout.locate(spec)
        spans = [self._words.spans(column) for column in columns]
        if key is not None:
            yield self._set_key(*spans[0], key, names, ids)
        elif len(columns) == 1:
            yield _Edits(*spans[0], names, ids)
        else:
            parts = [name.partition("|") for name in names]
            yield _Edits(*spans[0], [part[0] or "_" for part in parts], ids)
            yield _Edits(*spans[1], [part[2] or "_" for part in parts], ids)

    def _set_key(
        self, left: Array, right: Array, key: str, names: Sequence[str], ids: Array
    ) -> _Edits:
        """Edit one key of the MISC cells `left:right`. The label "_" removes the key."""
        starts, ends = self._items(left, right, key)
        starts = np.where(self._is_blank(left, right), left, starts)
        alone, added = (starts == left) & (ends == right), starts == right
        removed = np.array([name == "_" for name in names], bool)[ids]
        items = [f"{key}={name}" for name in names]
        texts = [*items, *(f"|{item}" for item in items), "", "_"]
        ids = np.where(removed, 2 * len(names) + alone, ids + len(names) * (added & ~alone))
        with_bar = removed & ~alone & ~added
        leading = starts == left
        return _Edits(starts - (with_bar & ~leading), ends + (with_bar & leading), texts, ids)

    def _append(
        self, spec: str, names: Sequence[str], ids: Array, *, first: bool
    ) -> Iterator[_Edits]:
        layout, words = self.layout, self._words
        separator = layout.separator
        # Without a header, the headings are document marks: conlleval wants all rows equally wide.
        heading = "O" if not layout.names else "predicted" if first else f"predicted_{spec}"
        starts, ends = words.spans(layout.width - 1)
        if words.row_ends is not None:
            ends = words.row_ends
            quoted = re.compile(f'["{separator}]')
            names = [
                '"' + name.replace('"', '""') + '"' if quoted.search(name) else name
                for name in names
            ]
        elif layout.format in ("word/tag", "sentences"):
            separator = "/"
        starts = starts - 1 if layout.format == "word/tag" and first else ends
        yield _Edits(starts, ends, [separator + name for name in names], ids)
        if len(words.headings):
            at = words.headings
            yield _Edits(at, at, [separator + heading], np.zeros_like(at))

    def _apply(self, edits: list[_Edits]) -> bytes:
        texts = [text.encode() for edit in edits for text in edit.texts]
        starts, ends, _, ids = edits[0]
        if len(edits) > 1:
            offsets = np.cumsum([0, *(len(edit.texts) for edit in edits)])
            starts = np.concatenate([edit.starts for edit in edits])
            order = np.argsort(starts, kind="stable")
            starts, ends = starts[order], np.concatenate([edit.ends for edit in edits])[order]
            ids = np.concatenate([edit.ids + offsets[at] for at, edit in enumerate(edits)])[order]
            if (starts[1:] < ends[:-1]).any():
                raise ValueError("two predictions would be written to the same column")
        sizes = np.array([len(text) for text in texts], np.int64)
        out = np.empty(len(self._data) + sizes[ids].sum() - (ends - starts).sum(), np.uint8)
        data, joined = np.frombuffer(self._data, np.uint8), np.frombuffer(b"".join(texts), np.uint8)
        scanning.splice(data, starts, ends, ids, joined, np.append(0, sizes.cumsum()), out)
        return out.tobytes()

    def _encode(self, data: bytes) -> bytes:
        encoding = self.layout.encoding
        try:
            return data if encoding == "utf-8" else data.decode().encode(encoding)
        except UnicodeEncodeError as error:
            line = self._first_line + count_lines(error.object[: error.start].encode())
            cause = (
                f"a label holds {quote(error.object[error.start])}, which {encoding} cannot write"
            )
            raise DataError(self.layout.path, line, f"{cause}; convert the file to UTF-8") from None


def _interleave(first: Array, second: Array) -> Array:
    return np.stack([first, second], axis=1).ravel()
