"""The states of many sentences, each computed once, and kept on disk if they are many."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from itertools import pairwise
from typing import IO

import numpy as np

from distrolearn.base.arrays import cuts, lengths_of, offsets_of, ranges, split_by_lengths
from distrolearn.base.types import FloatArray, IntArray
from distrolearn.features.packing import Packed
from distrolearn.features.transformer.pinned import PinnedTransformer

_WORDS_AT_ONCE = 1 << 13  # Enough for sentences of like length to share each batch.
_MOST_BYTES_IN_MEMORY = 1 << 27


class StateStore:
    """A table that only grows, so that an earlier `table` stays right for its rows.

    Attributes:
        table: (words, width) float16, in memory or mapped from a temporary file.
    """

    def __init__(self, transformer: PinnedTransformer) -> None:
        self._network = transformer.network()
        self._first_rows: dict[str, int] = {}  # By sentence, as `keys_of` spells it.
        self._file: IO[bytes] | None = None
        self._process = os.getpid()  # The one that may write to that file.
        self._lock = threading.Lock()
        self.table: FloatArray = np.empty((0, self._network.width), np.float16)

    def rows(self, text: Packed) -> IntArray:
        """(words,): the row of each, after running the transformer on any new sentences."""
        keys = keys_of(text)
        self.add(keys)
        first_rows = np.array([self._first_rows[key] for key in keys], np.int64)
        return ranges(first_rows, text.lengths)

    def add(self, keys: list[str], advance: Callable[[float], None] | None = None) -> bool:
        """Run the transformer on those of these sentences that are new, and say whether any is."""
        with self._lock:
            new = [key for key in dict.fromkeys(keys) if key not in self._first_rows]
            lengths = np.array([key.count("\0") for key in new], np.int64)
            for start, stop in pairwise(cuts(lengths, _WORDS_AT_ONCE)):
                if advance:
                    advance(start / len(new))
                self._add_run(new[start:stop])
        return bool(new)

    def _add_run(self, keys: list[str]) -> None:
        sentences = [key.split("\0")[:-1] for key in keys]
        first_rows = len(self.table) + offsets_of(lengths_of(sentences))[:-1]
        self._append(self._network.states(sentences))
        self._first_rows.update(zip(keys, first_rows.tolist(), strict=True))

    def _append(self, states: FloatArray) -> None:
        if self._file is None and self.table.nbytes + states.nbytes <= _MOST_BYTES_IN_MEMORY:
            self.table = np.concatenate([self.table, states])
            return
        try:
            # Forked processes would write over each other's states in their parent's file.
            if self._file is None or self._process != os.getpid():
                self._file = self._file_of_the_table()
                self._process = os.getpid()
            self._file.seek(self.table.nbytes)
            self._file.write(states.tobytes())
            self._file.flush()
        except OSError as error:
            row_bytes = self._network.width * states.itemsize
            raise OSError(
                f"cannot keep the transformer's states in a temporary file ({error.strerror}): "
                f"set TMPDIR to a folder with room for {row_bytes:,} bytes a word"
            ) from None
        shape = len(self.table) + len(states), self._network.width
        self.table = np.asarray(np.memmap(self._file, np.float16, "r", shape=shape))

    def _file_of_the_table(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)  # Its tables outlive it, as a map outlives its file.
        file.write(self.table.data)
        return file


def keys_of(text: Packed) -> list[str]:
    """Each sentence as its words, each followed by a NUL."""
    if not text.size:
        return [""] * len(text.lengths)
    words = text.columns[0].decode(errors="replace").split("\0")[:-1]
    return ["\0".join([*sentence, ""]) for sentence in split_by_lengths(words, text.lengths)]
