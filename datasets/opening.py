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
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from distrolearn.base.errors import DataError as DataError
from distrolearn.base.strings import printable
from distrolearn.base.types import PathLike

MAX_LINE_BYTES = 64 << 20
BLOCK_BYTES = 1 << 20
# CR CR LF is what a CRLF file becomes when Windows translates it a second time.
LINE_END = re.compile(rb"\r{0,2}\n|\r")

_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_MODEL_FILE = rb'.{4}\0{4}\{"'
_NOT_TEXT = {
    _MODEL_FILE: "this is a model file, where data was expected; are the arguments swapped?",
    rb"PK\x03\x04": "this is a zip archive or a workbook, not text; unpack it, or save it as CSV",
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
        return bool(re.match(_MODEL_FILE, file.read(16), re.DOTALL))


def quote(text: str | bytes) -> str:
    """A user's text for a message: short, on one line, and with control codes spelled out."""
    text = text if isinstance(text, str) else text.decode(errors="replace")
    shown = printable(text[:40])
    return f'"{shown}{"..." if len(text) > 40 else ""}"'


def columns(count: int) -> str:
    """A number of columns, for a message."""
    return "1 column" if count == 1 else f"{count} columns"


def count_lines(data: bytes) -> int:
    """The number of line ends in `data`."""
    codes = np.frombuffer(data, np.uint8)
    feeds = codes == ord("\n")
    count = np.count_nonzero(feeds)
    if b"\r" in data:
        alone = codes == ord("\r")
        paired = alone[:-1] & feeds[1:]
        alone[:-1] &= ~paired
        alone[:-2] &= ~paired[1:]
        count += np.count_nonzero(alone)
    return int(count)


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


def _undecodable(path: PathLike, line: int, byte: int, encoding: str) -> DataError:
    example = "latin-1" if encoding == "utf-8" else "utf-8"
    cause = f"byte 0x{byte:02X} is not valid {encoding.upper()}; name the file's encoding"
    return DataError(path, line, f"{cause}, for example --encoding {example}")


class Text:
    """A file as blocks of UTF-8 that end at line ends, each with the number of its first line.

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
        self.path, self.encoding = path, _MARKLESS.get(name, name)
        self._line = 1

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[tuple[int, bytes]]:
        """Blocks of about `size` bytes, which together are the whole file."""
        rest = bytearray()
        for piece in self._transcoded(size):
            # The last two bytes may be the start of a longer line end.
            cut = max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -2)) + 1
            over = len(rest) + len(piece) - MAX_LINE_BYTES
            if over > 0 and not LINE_END.search(piece, 0, len(piece) - over + 1):
                cause = f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MB"
                raise DataError(self.path, self._line, f"{cause}; split it into several")
            if b"\0" in piece:
                line = self._line + count_lines(bytes(rest) + piece[: piece.index(b"\0")])
                cause = "found a NUL byte, expected text; if this is UTF-16 without a byte order"
                raise DataError(self.path, line, f"{cause} mark, pass --encoding utf-16-le")
            if cut:
                block, rest = b"".join([rest, memoryview(piece)[:cut]]), bytearray(piece[cut:])
                yield self._line, block
                self._line += count_lines(block)
            else:
                rest += piece
        if rest:
            yield self._line, bytes(rest)

    def _transcoded(self, size: int) -> Iterator[bytes]:
        with ExitStack() as stack:
            stream = self._open(stack)
            piece = self._read(stream, max(size, 512))
            for signature, cause in _NOT_TEXT.items():
                if re.match(signature, piece, re.DOTALL):
                    raise DataError(self.path, 1, cause)
            marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if piece.startswith(mark))
            self.encoding = next(marked, self.encoding)
            decoder = codecs.getincrementaldecoder(self.encoding)()
            while piece:
                yield piece if self.encoding == "utf-8" else self._transcode(decoder, piece)
                piece = self._read(stream, size)
            yield self._transcode(decoder, b"")

    def _transcode(self, decoder: codecs.IncrementalDecoder, piece: bytes) -> bytes:
        try:
            return decoder.decode(piece, final=not piece).encode(errors="surrogatepass")
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(self.encoding, "replace").encode()
            line = self._line + count_lines(before)
            raise _undecodable(self.path, line, error.object[error.start], self.encoding) from None

    def _open(self, stack: ExitStack) -> IO[bytes]:
        path = self.path
        if isinstance(path, str) and path.startswith("ud:"):
            from distrolearn.datasets.treebanks import resolve

            path = resolve(path)
        file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
        start = file.read(16)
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


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, start: bytes, file: IO[bytes]) -> None:
        self._start, self._file = io.BytesIO(start), file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or int(self._file.readinto(buffer))  # type: ignore[attr-defined]


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Each line's number and text, without its line end or a byte order mark."""
    for first, block in Text(path, encoding).blocks():
        decode(block, path, first)
        lines = split_lines(block.removeprefix(codecs.BOM_UTF8) if first == 1 else block)
        yield from enumerate(map(bytes.decode, lines), first)
