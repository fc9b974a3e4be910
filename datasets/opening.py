"""From a path to lines of UTF-8: standard input, compression, encodings and line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np

from distrolearn.base.errors import DataError as DataError  # The package exports it from here.
from distrolearn.base.types import PathLike
from distrolearn.base.urls import open_binary
from distrolearn.datasets import treebanks
from distrolearn.datasets.messages import quote

MAX_LINE_BYTES = 64 << 20
BLOCK_BYTES = 1 << 20
# CR CR LF is what a CRLF file becomes when Windows translates it a second time.
LINE_END = re.compile(rb"\r{0,2}\n|\r")

# Kinds of file are told by their signatures: patterns for their first bytes.
_SIGNATURE_BYTES = 16
_LEAST_FIRST_READ = 512  # The signature of a tar archive lies further in.
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_MODEL_FILE = rb'.{4}\0{4}\{"'  # safetensors: the size of a JSON header in 64 bits, then that.
_NOT_TEXT = {
    _MODEL_FILE: "this is a model file, where data was expected; are the arguments swapped?",
    rb"PK\x03\x04": "this is a zip archive or an Office document, not text; unpack it, or save it "
    "as CSV or plain text",
    rb"%PDF-\d": "this is a PDF, not text; extract its text first, as pdftotext does",
    rb"\xd0\xcf\x11\xe0": "this is an Office document, not text; save it as CSV or plain text",
    rb"\x28\xb5\x2f\xfd": "this is compressed with zstd; unpack it, or use gzip, bzip2 or xz",
    rb".{257}ustar(\0|  \0)": "this is a tar archive, not text; unpack it",
}
_BYTE_ORDER_MARKS = {  # UTF-32 first: its little-endian mark begins as that of UTF-16 does.
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# These codecs would drop the mark on reading, and add one to every block on writing.
_MARKLESS = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


def is_model_file(path: PathLike) -> bool:
    """Whether a path names a regular file that starts as a saved model does."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return bool(re.match(_MODEL_FILE, file.read(_SIGNATURE_BYTES), re.DOTALL))


def count_lines(data: bytes) -> int:
    """The number of line ends in `data`."""
    codes = np.frombuffer(data, np.uint8)
    is_lf = codes == ord("\n")
    count = np.count_nonzero(is_lf)
    if b"\r" in data:  # A CR ends a line only if it is no part of CR LF or CR CR LF.
        is_lone_cr = codes == ord("\r")
        starts_crlf = is_lone_cr[:-1] & is_lf[1:]
        is_lone_cr[:-1] &= ~starts_crlf
        is_lone_cr[:-2] &= ~starts_crlf[1:]
        count += np.count_nonzero(is_lone_cr)
    return int(count)


def end_of_whole_lines(data: bytes) -> int:
    """Where the last line that surely ends within `data` does, or 0."""
    # A CR among the last two bytes may be the start of a longer line end.
    last_lf = data.rfind(b"\n")
    return max(last_lf, data.rfind(b"\r", last_lf + 1, -2)) + 1


def is_plain_utf8(path: PathLike, encoding: str) -> bool:
    """Whether `TextFile` gives a file's own bytes, so that it can be read from any place."""
    with open_binary(path) as file:
        start = file.read(_SIGNATURE_BYTES)
    if any(re.match(signature, start) for signature in _DECOMPRESSORS):
        return False
    return (_marked_encoding(start) or TextFile(path, encoding).encoding) == "utf-8"


def read_between(file: IO[bytes], start: int, stop: int, size: int) -> Iterator[bytes]:
    """A range of a file, in pieces that end at multiples of `size`."""
    file.seek(start)
    while start < stop and (piece := file.read(min(size - start % size, stop - start))):
        yield piece
        start += len(piece)


def split_lines(data: bytes) -> list[bytes]:
    """Lines without their ends. Unlike `str.splitlines`, no form feed or U+2028 ends a line."""
    return data.replace(b"\r\r\n", b"\r\n").splitlines()


def decode(data: bytes, path: PathLike, first_line: int) -> str:
    """UTF-8 as text, or an error that names the line of the first byte that is not."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = first_line + count_lines(data[: error.start])
        raise _undecodable(path, line, data[error.start], "utf-8") from None


def without_cut_character(data: bytes) -> bytes:
    """UTF-8 less a last character that is cut short."""
    _, whole = codecs.utf_8_decode(data, "ignore", False)
    return data[:whole]


def _undecodable(path: PathLike, line: int, byte: int, encoding: str) -> DataError:
    example = "latin-1" if encoding == "utf-8" else "utf-8"
    cause = f"byte 0x{byte:02X} is not valid {encoding.upper()}; name the file's encoding"
    return DataError(path, line, f"{cause}, for example --encoding {example}")


class Block(NamedTuple):
    """Whole lines of a file, in UTF-8."""

    first_line: int
    data: bytes


class Excerpt(NamedTuple):
    """The whole sentences between two bytes of a plain UTF-8 file."""

    start: int
    stop: int
    first_line: int
    is_last: bool


class TextFile:
    """A file that is read once, in blocks.

    A byte order mark stays in the first block, and overrides `encoding`. A file that claims to be
    UTF-8 passes through unchecked, so that the check can run in parallel: see `decode`.
    """

    def __init__(self, path: PathLike, encoding: str = "utf-8") -> None:
        try:
            "".encode(encoding)  # Refuses codecs such as "hex", which `lookup` accepts.
        except (LookupError, UnicodeError):
            cause = f"unknown --encoding {quote(encoding)}; try utf-8, latin-1, cp1252 or utf-16"
            raise DataError(path, None, cause) from None
        name = codecs.lookup(encoding).name
        self.path = path
        self.encoding = _MARKLESS.get(name, name)
        self._line = 1  # The first that is in no block yet.
        self._peeked: Iterator[bytes] | None = None

    def peek(self, least: int, size: int) -> bytes:
        """The `least` first bytes or more, which will be read again. `size` is that of a piece."""
        pieces = self._pieces(size)
        head = []
        for piece in pieces:
            self._check_no_nul(bytearray(), piece)
            self._line += count_lines(piece)
            head.append(piece)
            least -= len(piece)
            if least <= 0:
                break
        self._line = 1
        self._peeked = chain(head, pieces)
        return b"".join(head)

    def pieces(self, size: int, excerpt: Excerpt | None = None) -> Iterator[bytes]:
        """The whole file or the excerpt, cut anywhere, so that a line may be of any length."""
        if excerpt is None:
            pieces = self._peeked or self._pieces(size)
        else:
            self._line = excerpt.first_line
            pieces = self._pieces_of(excerpt, size)
        uncounted = bytearray()  # CRs, which may be the start of a longer line end.
        for piece in pieces:
            self._check_no_nul(uncounted, piece)
            yield piece
            uncounted += piece
            counted = max(len(uncounted.rstrip(b"\r")), len(uncounted) - len(b"\r\r"))
            self._line += count_lines(bytes(uncounted[:counted]))
            del uncounted[:counted]

    def blocks(self, size: int = BLOCK_BYTES, excerpt: Excerpt | None = None) -> Iterator[Block]:
        """Blocks of about `size` bytes, which together are the whole file, or the excerpt."""
        if excerpt is None:
            return self._blocks_of(self._peeked or self._pieces(size))
        self._line = excerpt.first_line
        sure_end = None if excerpt.is_last else excerpt.stop - excerpt.start
        return self._blocks_of(self._pieces_of(excerpt, size), sure_end)

    def _blocks_of(self, pieces: Iterable[bytes], sure_end: int | None = None) -> Iterator[Block]:
        """A line is known to end after `sure_end` bytes, even if a CR ends it."""
        unfinished = bytearray()  # What has been read since the last block.
        bytes_read = 0
        for piece in pieces:
            self._check_line_length(unfinished, piece)
            self._check_no_nul(unfinished, piece)
            bytes_read += len(piece)
            cut = len(piece) if bytes_read == sure_end else end_of_whole_lines(piece)
            if not cut:
                unfinished += piece
                continue
            data = b"".join([unfinished, memoryview(piece)[:cut]])
            unfinished = bytearray(piece[cut:])
            yield Block(self._line, data)
            self._line += count_lines(data)
        if unfinished:
            yield Block(self._line, bytes(unfinished))

    def _check_line_length(self, unfinished: bytearray, piece: bytes) -> None:
        room = MAX_LINE_BYTES - len(unfinished)
        if len(piece) > room and not LINE_END.search(piece, 0, room + 1):
            cause = f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MB"
            raise DataError(self.path, self._line, f"{cause}; split it into several")

    def _check_no_nul(self, unfinished: bytearray, piece: bytes) -> None:
        if b"\0" in piece:
            before = bytes(unfinished) + piece[: piece.index(b"\0")]
            advice = "if this is UTF-16 without a byte order mark, pass --encoding utf-16-le"
            cause = f"found a NUL byte, expected text; {advice}"
            raise DataError(self.path, self._line + count_lines(before), cause)

    def _pieces(self, size: int) -> Iterator[bytes]:
        """The file in UTF-8, cut anywhere."""
        with ExitStack() as stack:
            stream = self._open(stack)
            piece = self._read(stream, max(size, _LEAST_FIRST_READ))
            for signature, cause in _NOT_TEXT.items():
                if re.match(signature, piece, re.DOTALL):
                    raise DataError(self.path, 1, cause)
            self.encoding = _marked_encoding(piece) or self.encoding
            decoder = codecs.getincrementaldecoder(self.encoding)()
            while piece:
                yield piece if self.encoding == "utf-8" else self._transcode(decoder, piece)
                piece = self._read(stream, size)
            yield self._transcode(decoder, b"")  # Refuses a last character that is cut short.

    def _pieces_of(self, excerpt: Excerpt, size: int) -> Iterator[bytes]:
        with open_binary(self.path) as file:
            yield from read_between(file, excerpt.start, excerpt.stop, size)

    def _transcode(self, decoder: codecs.IncrementalDecoder, piece: bytes) -> bytes:
        try:
            return decoder.decode(piece, final=not piece).encode(errors="surrogatepass")
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self.encoding, "replace").encode()
            line = self._line + count_lines(before)
            raise _undecodable(self.path, line, error.object[error.start], self.encoding) from None

    def _open(self, stack: ExitStack) -> IO[bytes]:
        """The file's bytes, decompressed. The stack closes whatever is opened for that."""
        path = treebanks.resolve(str(self.path)) if treebanks.is_treebank(self.path) else self.path
        file = sys.stdin.buffer if path == "-" else stack.enter_context(open_binary(path))
        start = file.read(_SIGNATURE_BYTES)
        stream: IO[bytes] = io.BufferedReader(_Rewound(start, file))
        for signature, decompress in _DECOMPRESSORS.items():
            if re.match(signature, start):
                stream = stack.enter_context(decompress(stream))
        return stream

    def _read(self, stream: IO[bytes], size: int) -> bytes:
        try:
            return stream.read(size)
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            cause = f"the file is damaged or cut short, here or further on ({error})"
            raise DataError(self.path, self._line, cause) from None


def _marked_encoding(start: bytes) -> str | None:
    """The encoding of a file that starts with a byte order mark."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    return None


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, file: IO[bytes]) -> None:
        self._start = io.BytesIO(start)
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or int(self._file.readinto(buffer))  # type: ignore[attr-defined]


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Each line's number and text, without its line end or a byte order mark."""
    for first_line, data in TextFile(path, encoding).blocks():
        decode(data, path, first_line)  # Only to refuse what is not UTF-8.
        if first_line == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
        yield from enumerate(map(bytes.decode, split_lines(data)), first_line)
