"""Write a file so that a kill or a full disk leaves the old one whole."""

import bz2
import gzip
import lzma
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from distrolearn.base.errors import DataError

PathLike = str | os.PathLike[str]  # As in `types`, which would make `--help` load numpy.


def check_output(path: PathLike, *, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that holds an input.

    Among `inputs`, "-" is standard input, which the shell may have opened on the same file.
    """
    name = os.fspath(path)
    if not name or name.endswith(("/", os.sep)) or os.path.isdir(name):
        raise DataError(name or ".", None, "the output is a folder; give the name of a file")
    if os.path.exists(name) and not os.access(name, os.W_OK):
        raise DataError(name, None, "the output exists and is read-only")
    if _is_stream(name):
        return
    target = Path(os.path.realpath(name))
    for source in inputs:
        with suppress(OSError):  # What does not exist cannot be overwritten.
            if os.path.samestat(os.stat(0 if source == "-" else source), target.stat()):
                raise DataError(name, None, "the output is also an input; choose another name")
    if not os.path.isdir(target.parent):
        raise DataError(name, None, f"the output's folder {target.parent} does not exist")
    try:  # Only trying shows a read-only mount, a loop of links or a name that is too long.
        with suppress(FileNotFoundError):
            target.stat()
        with open(probe := _temporary(target), "xb"):
            pass
        probe.unlink()
    except OSError as error:
        raise DataError(name, None, f"the output cannot be written: {error.strerror}") from None


@contextmanager
def atomic_output(path: PathLike, *, compress: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error.

    A link is followed and kept. A device or a pipe is written directly. With `compress`, a name
    that ends in .gz, .bz2 or .xz is compressed, and the same data always gives the same bytes.
    """
    check_output(path)
    suffix = Path(path).suffix.lower() if compress else ""
    opened = open(path, "wb") if _is_stream(path) else _replacing(Path(os.path.realpath(path)))  # noqa: SIM115
    with opened as file:
        if suffix == ".gz":  # The header would otherwise hold the time and the temporary name.
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        elif suffix in (".bz2", ".xz"):
            with (bz2.BZ2File if suffix == ".bz2" else lzma.LZMAFile)(file, "wb") as other:
                yield cast(BinaryIO, other)
        else:
            yield file


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    temporary = _temporary(target)
    try:
        with open(temporary, "xb") as file:
            with suppress(OSError):  # There is no old file, or the file system has no modes.
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _temporary(target: Path) -> Path:
    """A fresh name in the same folder, since a rename is atomic only within one file system."""
    return target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")


def _is_stream(path: PathLike) -> bool:
    """Whether a rename would destroy the path, or part it from a descriptor that is open on it."""
    descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return os.path.exists(path) and (descriptor or not os.path.isfile(path))
