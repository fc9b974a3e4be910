"""URLs such as s3://bucket/name, which fsspec opens."""

import errno
import os
import re
from io import BytesIO
from typing import Any, BinaryIO

from distrolearn.base.errors import DataError, missing_extra

# fsspec chains URLs with "::". The first of them that has a path names the file.
_URL = re.compile(r"((?:\w+::)*[A-Za-z][\w+.-]+://.*?)(::.*)?", re.DOTALL)


def is_url(path: str | os.PathLike[str]) -> bool:
    """Whether it begins with a protocol."""
    return isinstance(path, str) and _URL.fullmatch(path) is not None


def split_chain(url: str) -> tuple[str, str]:
    """A URL up to the end of its path, and any others that are chained to it."""
    match = _URL.fullmatch(url)
    assert match
    return match[1], match[2] or ""


def file_system(url: str) -> tuple[Any, str]:
    """fsspec's file system for a URL, and the path within it."""
    try:
        from fsspec.core import url_to_fs
    except ImportError as error:
        raise missing_extra("a URL", "cluster") from error
    try:
        system, path = url_to_fs(url)
    except (ValueError, ImportError) as error:  # These name the package that is lacking, if any.
        raise DataError(url, None, f"this URL cannot be opened: {error}") from None
    return system, path


def open_binary(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a path or a URL for reading."""
    if not is_url(path):
        return open(path, "rb")
    system, within = file_system(os.fspath(path))
    try:
        file: BinaryIO = system.open(within, "rb")
    except FileNotFoundError:
        raise not_found(os.fspath(path)) from None
    if isinstance(file, BytesIO):  # All readers of memory:// get one object, with one position.
        return BytesIO(file.getvalue())
    return file


def not_found(url: str) -> FileNotFoundError:
    """The error that a missing path would give. That of fsspec has no cause and no protocol."""
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), url)
