"""Write a file so that a kill or a full disk leaves the old one whole."""

import bz2
import gzip
import lzma
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, cast

from distrolearn.base.errors import DataError

PathLike = str | os.PathLike[str]  # As in `types`, which would make `--help` load numpy.

STANDARD_OUTPUT = "<stdout>"  # Its name in messages.

_STANDARD_INPUT = 0  # Its file descriptor.
_GZIP_LEVEL = 6  # That of the gzip command. Python's default of 9 is much slower, for little gain.
_KEPT_NAME_LENGTH = 40  # Of the target's name in a temporary one, which must not grow too long.


def check_output(path: PathLike, *, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that holds an input.

    Among `inputs`, "-" is standard input, which the shell may have opened on the same file.
    """
    name = os.fspath(path)
    if not name or name.endswith(("/", os.sep)) or os.path.isdir(name):
        raise DataError(name or ".", None, "the output is a folder; give the name of a file")
    if os.path.exists(name) and not os.access(name, os.W_OK):
        raise DataError(name, None, "the output exists and is read-only")
    if is_stream(name):
        return
    target = Path(os.path.realpath(name))
    if any(_is_same_file(source, target) for source in inputs):
        raise DataError(name, None, "the output is also an input; choose another name")
    if not os.path.isdir(target.parent):
        raise DataError(name, None, f"the output's folder {target.parent} does not exist")
    try:
        _try_writing_beside(target)
    except OSError as error:
        raise DataError(name, None, f"the output cannot be written: {error.strerror}") from None


@contextmanager
def atomic_output(path: PathLike, *, compress: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error.

    A link is followed and kept. A device or a pipe is written directly. With `compress`, a name
    that ends in .gz, .bz2 or .xz is compressed, and the same data always gives the same bytes.
    """
    check_output(path)
    temporary = _temporary_name(Path(os.path.realpath(path)))
    with writing_to(path, through=temporary), ExitStack() as stack:
        file: BinaryIO
        if is_stream(path):
            file = stack.enter_context(open(path, "wb"))
        else:
            file = stack.enter_context(_replacing(Path(os.path.realpath(path)), temporary))
        if compress:
            file = stack.enter_context(compressing(file, path))
        yield file


@contextmanager
def writing_to(path: PathLike, *, through: Path | None = None) -> Iterator[None]:
    """Put this name on the system's errors, which name no file or only a temporary one."""
    try:
        yield
    except OSError as error:
        names_another = error.filename is not None and str(error.filename) != str(through)
        if error.errno is None or names_another:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def compressing(file: BinaryIO, name: PathLike) -> AbstractContextManager[BinaryIO]:
    """What writes to `file`, compressed if the name asks for that. It leaves `file` open."""
    suffix = Path(name).suffix.lower()
    if suffix == ".gz":  # The header would otherwise hold the temporary name and the time.
        return cast(BinaryIO, gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0))
    if suffix == ".bz2":
        return cast(BinaryIO, bz2.BZ2File(file, "wb"))
    if suffix == ".xz":
        return cast(BinaryIO, lzma.LZMAFile(file, "wb"))
    return nullcontext(file)


@contextmanager
def _replacing(target: Path, temporary: Path) -> Iterator[BinaryIO]:
    """The temporary file, which is renamed to `target` once it is safely on disk."""
    try:
        with open(temporary, "xb") as file:
            with suppress(OSError):  # There is no old file, or the file system has no modes.
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        with suppress(OSError):  # It was renamed, or the error in hand says more than this one.
            temporary.unlink()


def _is_same_file(source: PathLike, target: Path) -> bool:
    try:
        status = os.stat(_STANDARD_INPUT if source == "-" else source)
        return os.path.samestat(status, target.stat())
    except OSError:  # What does not exist cannot be overwritten.
        return False


def _try_writing_beside(target: Path) -> None:
    """Only trying shows a read-only mount, a loop of links or a name that is too long."""
    with suppress(FileNotFoundError):
        target.stat()
    probe = _temporary_name(target)
    try:
        probe.touch(exist_ok=False)
    finally:
        probe.unlink(missing_ok=True)


def _temporary_name(target: Path) -> Path:
    """A fresh name in the same folder, since a rename is atomic only within one file system."""
    return target.with_name(f".{target.name[:_KEPT_NAME_LENGTH]}.{os.urandom(6).hex()}.part")


def is_stream(path: PathLike) -> bool:
    """Whether a rename would destroy the path, or part it from a descriptor that is open on it."""
    descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return os.path.exists(path) and (descriptor or not os.path.isfile(path))
