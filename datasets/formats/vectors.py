"""Word vectors in the text formats of word2vec, fastText and GloVe."""

from array import array

import numpy as np

from distrolearn.base.errors import DataError
from distrolearn.base.types import FloatArray, PathLike
from distrolearn.datasets.messages import quote
from distrolearn.datasets.opening import read_lines


def read_vectors(path: PathLike, *, encoding: str = "utf-8") -> tuple[list[str], FloatArray]:
    """The words and their float32 vectors (words, dimension).

    Each line is a word, which may hold spaces, and then its numbers. A first line of two whole
    numbers is word2vec's header: how many words there are, and their dimension. Fewer words may
    follow than it says, as in a file cut with `head`.

    Raises:
        DataError: a line is broken; the message holds `file:line`.
    """
    try:
        return _read(path, encoding)
    except DataError as error:
        # The advice for bytes that are no text is to name the encoding, which would not help here.
        if "--encoding" not in error.cause:
            raise
        cause = f"this is not {encoding.upper()} text; convert binary word2vec files to text first"
        raise DataError(path, error.line, cause) from None


def _read(path: PathLike, encoding: str) -> tuple[list[str], FloatArray]:
    words: list[str] = []
    values = array("f")  # It grows in place, so a large file is never held twice.
    declared_words = None
    dimension = 0  # Until the first line shows it.
    number = 1
    for number, line in read_lines(path, encoding):
        line = line.rstrip(" \t")
        if not line:
            continue
        if not dimension:
            fields = line.split()
            if _is_header(fields):
                declared_words, dimension = map(int, fields)
                continue
            dimension = max(_numbers_at_end(fields[1:]), 1)
        word, vector = _split(line, dimension, path, number)
        words.append(word)
        values.frombytes(vector.tobytes())
    if not words:
        raise DataError(path, number, "the file has no vectors")
    if declared_words is not None and len(words) > declared_words:
        cause = f"found {len(words)} words, but the header says {declared_words}"
        raise DataError(path, number, cause)
    return words, np.frombuffer(values, np.float32).reshape(len(words), dimension)


def _is_header(fields: list[str]) -> bool:
    return len(fields) == 2 and all(map(str.isdecimal, fields)) and int(fields[1]) > 0


def _split(line: str, dimension: int, path: PathLike, number: int) -> tuple[str, FloatArray]:
    """The word and the vector on one line."""
    most_splits = min(dimension, len(line))  # A header's dimension may be too large for `rsplit`.
    word, *fields = line.rsplit(None, most_splits) or [line]  # It may be all odd spaces.
    if len(fields) == dimension - 1 and line[0].isspace():  # A word such as a no-break space.
        fields = [word, *fields]
        word = line[0]
    vector = _as_floats(fields)
    if vector is None or len(vector) != dimension or _holds_surplus_number(word):
        found = f"found {_numbers_at_end(line.split()[1:])} numbers in {quote(line)}"
        raise DataError(path, number, f"{found}, expected a word and {dimension}")
    if not np.isfinite(vector).all():
        raise DataError(path, number, f"the vector of {quote(word)} is not finite")
    return word, vector


def _as_floats(fields: list[str]) -> FloatArray | None:
    try:
        with np.errstate(over="ignore"):
            return np.array(fields, np.float32)
    except ValueError:
        return None


def _holds_surplus_number(word: str) -> bool:
    """Whether what is left of a line is a word and part of too long a vector, as in "owl 0.5"."""
    if "\t" in word:
        return True
    parts = word.split()
    return len(parts) > 1 and "." in parts[-1] and _numbers_at_end(parts) == len(parts) - 1


def _numbers_at_end(fields: list[str]) -> int:
    """How many of the last fields are numbers."""
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)
