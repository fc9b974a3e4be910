"""Word vectors in the text formats of word2vec, fastText and GloVe."""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.opening import quote, read_lines


def read_vectors(path: PathLike, *, encoding: str = "utf-8") -> tuple[list[str], NDArray[Any]]:
    """The words and their float32 vectors (words, dimension).

    Each line is a word, which may hold spaces, and then its numbers. A first line of two whole
    numbers is word2vec's header: how many words there are, and their dimension.
    """
    words: list[str] = []
    values, count, dimension, number = array("f"), None, 0, 1
    try:
        for number, line in read_lines(path, encoding):
            if not (line := line.rstrip(" \t")):
                continue
            if not dimension:
                fields = line.split()
                if len(fields) == 2 and all(map(str.isdecimal, fields)) and int(fields[1]):
                    count, dimension = map(int, fields)
                    continue
                dimension = max(_numbers_at_end(fields[1:]), 1)
            word, vector = _split(line, dimension, path, number)
            words.append(word)
            values.frombytes(vector.tobytes())
    except DataError as error:
        if "NUL byte" not in error.cause and "--encoding" not in error.cause:
            raise
        cause = f"this is not {encoding.upper()} text; convert binary word2vec files to text first"
        raise DataError(path, error.line, cause) from None
    if not words:
        raise DataError(path, number, "the file has no vectors")
    if count not in (None, len(words)):
        raise DataError(path, number, f"found {len(words)} words, but the header says {count}")
    return words, np.frombuffer(values, np.float32).reshape(len(words), dimension)


def _split(line: str, dimension: int, path: PathLike, number: int) -> tuple[str, NDArray[Any]]:
    word, *fields = line.rsplit(None, min(dimension, len(line))) or [line]
    if len(fields) == dimension - 1 and line[0].isspace():  # A word such as a no-break space.
        word, fields = line[0], [word, *fields]
    # After a tab, or after a word that is no number itself, one more number is one too many.
    head = word.split()
    surplus = "\t" in word or (
        len(head) > 1 and "." in head[-1] and _numbers_at_end(head) == len(head) - 1
    )
    try:
        with np.errstate(over="ignore"):
            vector = np.array(fields, np.float32)
    except ValueError:
        vector = np.empty(0, np.float32)
    if len(vector) != dimension or surplus:
        found = f"found {_numbers_at_end(line.split()[1:])} numbers in {quote(line)}"
        raise DataError(path, number, f"{found}, expected a word and {dimension}")
    if not np.isfinite(vector).all():
        raise DataError(path, number, f"the vector of {quote(word)} is not finite")
    return word, vector


def _numbers_at_end(fields: list[str]) -> int:
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)
