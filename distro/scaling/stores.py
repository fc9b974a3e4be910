"""Where inputs and outputs lie: on a file system that is mounted here, or behind a URL."""

import errno
import os
import posixpath
import shutil
import stat
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple
from uuid import uuid4

from distrolearn.base.errors import DataError
from distrolearn.base.output import atomic_output, check_output, compressing, writing_to
from distrolearn.base.urls import file_system, is_url, not_found, split_chain

_LOCAL_PROTOCOLS = ("file://", "local://")
_TRIES_TO_REMOVE = 3  # A task that has just been cancelled may still add a file to the folder.


class NotSharedError(ValueError):
    """The workers cannot read and write the files themselves, for the reason that it gives."""


class Stamp(NamedTuple):
    """What tells a file from an edited one, or from another at its path on another machine."""

    size: int
    times: tuple[object, ...]


class Store(ABC):
    """The operations on files that a job needs.

    Attributes:
        seconds_between_appends: How long lines for `append` should be gathered first.
    """

    seconds_between_appends: float

    @abstractmethod
    def join(self, folder: str, name: str) -> str:
        """The place of a name within a folder."""

    @abstractmethod
    def name(self, path: str) -> str:
        """The last step of a path."""

    @abstractmethod
    def folder_of(self, path: str) -> str:
        """The folder in which writing to this path makes a file."""

    @abstractmethod
    def absolute(self, path: str) -> str:
        """The path as another process must spell it."""

    @abstractmethod
    def identity(self, path: str) -> Hashable | None:
        """What tells a file from every other, whatever its name. It may be None if it is absent."""

    @abstractmethod
    def is_file(self, path: str) -> bool:
        """Whether it is a regular file, which can be read twice."""

    @abstractmethod
    def is_folder(self, path: str) -> bool:
        """Whether it is a folder."""

    @abstractmethod
    def stamp(self, path: str) -> Stamp:
        """That of a file as it is now."""

    @abstractmethod
    def names_in(self, folder: str) -> set[str]:
        """What a folder holds now, whatever a cache may say."""

    @abstractmethod
    def walk(self, folder: str, barred: str) -> list[str]:
        """The names of the files below a folder, in order, less the hidden and the `barred`."""

    @abstractmethod
    def make_folder(self, folder: str) -> None:
        """With those above it, unless it exists."""

    @abstractmethod
    def check_output(self, path: str, inputs: Iterable[str]) -> None:
        """Refuse a place for one output file that is a folder, or one of the inputs."""

    @abstractmethod
    def output(self, path: str) -> AbstractContextManager[BinaryIO]:
        """A file, compressed as its name says, that appears only if the block ends well."""

    @abstractmethod
    def create(self, path: str) -> BinaryIO:
        """A new file to write to."""

    @abstractmethod
    def sync(self, file: BinaryIO) -> None:
        """Make what was written to a file of `create` outlast a power cut."""

    @abstractmethod
    def append(self, path: str, data: bytes) -> None:
        """Add to the end of a file, or make it."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """Put a file in the place of another, whole or not at all."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """A file, if it exists."""

    @abstractmethod
    def remove_folder(self, folder: str) -> None:
        """With all that it holds, as far as that is possible."""


def store_of(path: str) -> Store:
    """Where a path or a URL leads."""
    return _Remote() if is_url(path) else _Mounted()


def as_location(path: str | os.PathLike[str]) -> str:
    """A path or a URL. One for a local file becomes its path, which can be checked better."""
    location = os.fspath(path)
    if not location.startswith(_LOCAL_PROTOCOLS):
        return location
    _, local = file_system(location)
    return os.path.join(local, "") if location.endswith("/") else local


class _Mounted(Store):
    seconds_between_appends = 0

    def join(self, folder: str, name: str) -> str:
        return os.path.join(folder, name)

    def name(self, path: str) -> str:
        return os.path.basename(path)

    def folder_of(self, path: str) -> str:
        return os.path.dirname(os.path.realpath(path))

    def absolute(self, path: str) -> str:
        return str(Path(path).absolute())  # `abspath` would misread ".." after a link.

    def identity(self, path: str) -> Hashable | None:
        with suppress(OSError):
            status = os.stat(path)
            return status.st_dev, status.st_ino
        return None

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def stamp(self, path: str) -> Stamp:
        with open(path, "rb") as file:  # NFS asks its server afresh only for a file that is opened.
            status = os.fstat(file.fileno())
        # A copy can be given the original's time of modification, but not its time of change.
        return Stamp(status.st_size, (status.st_mtime_ns, status.st_ctime_ns))

    def names_in(self, folder: str) -> set[str]:
        return set(os.listdir(folder))

    def walk(self, folder: str, barred: str) -> list[str]:
        paths = _walk(Path(folder), {os.path.realpath(barred)})
        return [path.relative_to(folder).as_posix() for path in paths]

    def make_folder(self, folder: str) -> None:
        os.makedirs(folder, exist_ok=True)

    def check_output(self, path: str, inputs: Iterable[str]) -> None:
        check_output(path, inputs=inputs)

    def output(self, path: str) -> AbstractContextManager[BinaryIO]:
        return atomic_output(path, compress=True)

    def create(self, path: str) -> BinaryIO:
        return open(path, "xb")

    def sync(self, file: BinaryIO) -> None:
        file.flush()
        os.fsync(file.fileno())

    def append(self, path: str, data: bytes) -> None:
        with writing_to(path), open(path, "ab") as file:
            file.write(data)

    def move(self, source: str, target: str) -> None:
        real = os.path.realpath(target)  # A link is followed and kept.
        with suppress(OSError):  # There is no old file, or the file system has no modes.
            shutil.copymode(real, source)
        try:
            os.replace(source, real)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # A link or a mount leads to another file system.
            with open(source, "rb") as file, atomic_output(target) as copy:
                shutil.copyfileobj(file, copy)
            os.remove(source)

    def remove(self, path: str) -> None:
        Path(path).unlink(missing_ok=True)

    def remove_folder(self, folder: str) -> None:
        for _ in range(_TRIES_TO_REMOVE):
            shutil.rmtree(folder, ignore_errors=True)


def _walk(folder: Path, barred: set[str]) -> Iterator[Path]:
    """`barred` also keeps out loops of links."""
    barred = barred | {os.path.realpath(folder)}
    for path in visible(folder):
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            yield path
        elif stat.S_ISDIR(mode) and os.path.realpath(path) not in barred:
            yield from _walk(path, barred)


def visible(folder: Path) -> list[Path]:
    """What a folder holds that is not hidden, in order."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


class _Remote(Store):
    """An object store, or whatever else fsspec reaches."""

    seconds_between_appends = 10  # Most cannot append, so the whole file is written again.

    def join(self, folder: str, name: str) -> str:
        own, chained = split_chain(folder)
        return posixpath.join(own, name) + chained

    def name(self, path: str) -> str:
        own, _ = split_chain(path)
        return posixpath.basename(own)

    def folder_of(self, path: str) -> str:
        own, chained = split_chain(path)
        return own.removesuffix(posixpath.basename(own)) + chained

    def absolute(self, path: str) -> str:
        return path

    def identity(self, path: str) -> Hashable | None:
        system, within = file_system(path)
        return system, within

    def is_file(self, path: str) -> bool:
        system, within = file_system(path)
        return bool(system.isfile(within))

    def is_folder(self, path: str) -> bool:
        system, within = file_system(path)
        # Over HTTP, any page that has links passes for a folder too.
        return not system.isfile(within) and bool(system.isdir(within))

    def stamp(self, path: str) -> Stamp:
        system, within = file_system(path)
        system.invalidate_cache(within)
        try:
            size = system.size(within)
        except FileNotFoundError:
            raise not_found(path) from None
        if size is None:
            raise OSError(errno.ESPIPE, "the server does not say how large the file is", path)
        try:
            return Stamp(size, (system.modified(within),))
        except NotImplementedError:
            return Stamp(size, ())

    def names_in(self, folder: str) -> set[str]:
        system, within = file_system(folder)
        system.invalidate_cache(within)
        return set(map(posixpath.basename, system.ls(within, detail=False)))

    def walk(self, folder: str, barred: str) -> list[str]:
        system, within = file_system(folder)
        system.invalidate_cache(within)
        paths = sorted(map(PurePosixPath, system.find(within)))
        barred_system, barred_path = file_system(barred)
        if barred_system == system and PurePosixPath(within) in PurePosixPath(barred_path).parents:
            paths = [path for path in paths if not path.is_relative_to(barred_path)]
        names = [path.relative_to(within) for path in paths]
        return [str(name) for name in names if not any(step[0] == "." for step in name.parts)]

    def make_folder(self, folder: str) -> None:
        system, within = file_system(folder)
        system.makedirs(within, exist_ok=True)

    def check_output(self, path: str, inputs: Iterable[str]) -> None:
        if self.identity(path) in (self.identity(source) for source in inputs if is_url(source)):
            raise DataError(path, None, "the output is also an input; choose another name")

    @contextmanager
    def output(self, path: str) -> Iterator[BinaryIO]:
        # Some stores show a file while it is written, and fsspec keeps one that an error cut short.
        temporary = self.join(self.folder_of(path), f".{uuid4().hex}.part")
        try:
            with self.create(temporary) as file, compressing(file, self.name(path)) as compressed:
                yield compressed
            self.move(temporary, path)
        except BaseException:
            with suppress(Exception):  # The error in hand says more than this one.
                self.remove(temporary)
            raise

    def create(self, path: str) -> BinaryIO:
        system, within = file_system(path)
        try:
            file: BinaryIO = system.open(within, "wb")
        except NotImplementedError:
            cause = "this kind of URL can only be read; choose another output"
            raise DataError(self.folder_of(path), None, cause) from None
        return file

    def sync(self, file: BinaryIO) -> None:
        """Closing the file does that."""

    def append(self, path: str, data: bytes) -> None:
        system, within = file_system(path)
        earlier = system.cat_file(within) if system.isfile(within) else b""
        with self.output(path) as file:
            file.write(earlier + data)

    def move(self, source: str, target: str) -> None:
        system, within = file_system(source)
        _, destination = file_system(target)
        system.invalidate_cache()
        system.mv(within, destination)

    def remove(self, path: str) -> None:
        system, within = file_system(path)
        with suppress(FileNotFoundError):
            system.rm_file(within)

    def remove_folder(self, folder: str) -> None:
        system, within = file_system(folder)
        system.invalidate_cache(within)
        with suppress(OSError):
            system.rm(within, recursive=True)
