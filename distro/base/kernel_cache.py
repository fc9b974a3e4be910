"""The machine code of kernels on disk, in place of numba's own cache.

numba's watches only a kernel's own file, hands damaged code to LLVM, which aborts, and reads no
folder that it cannot write. Here each signature of a kernel has one file, and no index: a checksum
and then the code. The checksum also covers the sources and the compiler's version, so one
comparison rejects a file that is stale, damaged or another kernel's.
"""

import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.core.sigutils import normalize_signature
from numba.misc.appdirs import user_cache_dir

from distrolearn.base.sources import source_digest

# numba has no annotations.
Signature: TypeAlias = Any
Context: TypeAlias = Any

_VERSIONS = numba.__version__, llvmlite.__version__, np.__version__
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_DIGITS_IN_A_NAME = 16

_log = logging.getLogger(__name__)


class _History:
    """What this process has logged, so that it says each thing once."""

    compiled = False
    lost = False


class KernelCache(NullCache):  # type: ignore[misc]
    """What a kernel's dispatcher asks before it compiles, and tells afterwards.

    Raises:
        OSError: the function's source cannot be read.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._source = Path(function.__code__.co_filename)
        self._name = f"{self._source.stem}.{function.__name__}"
        # Taken now: by the first call, an upgrade may have replaced the files that were imported.
        sources = source_digest(function.__code__.co_filename)
        self._origin = sources, function.__code__.co_firstlineno, _VERSIONS

    def load_overload(self, signature: Signature, context: Context) -> CompileResult | None:
        """The compiled kernel, or None if numba must compile it."""
        context.refresh()
        name = self._file_name(signature, context.codegen())
        for folder in self._folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == self._checksum(name, code):
                    return CompileResult._rebuild(context, *pickle.loads(code))  # noqa: SLF001
        if not _History.compiled:
            _History.compiled = True
            _log.info("Compiling kernels for this machine.")
        return None

    def save_overload(self, signature: Signature, compiled: CompileResult) -> None:
        """Write the kernel to the first folder that takes it, or warn that none does."""
        if compiled.library.has_dynamic_globals:
            _report_loss(f"{self._name} holds addresses that only this process can use")
            return
        name = self._file_name(signature, compiled.codegen)
        code = dumps(compiled._reduce())  # noqa: SLF001
        failures = []
        for folder in self._folders():
            try:
                _write(folder / name, self._checksum(name, code) + code)
            except OSError as error:
                failures.append(f"{folder}: {error.strerror}")
            else:
                return
        _report_loss(f"{'; '.join(failures)}. Set NUMBA_CACHE_DIR to a folder that can take them")

    def _folders(self) -> list[Path]:
        """Where numba would keep the kernel, best first."""
        home = self._source.absolute().parent
        subfolder = f"{home.name}_{_short_digest(str(home))}"
        usual = [home / "__pycache__", Path(user_cache_dir("numba", appauthor=False), subfolder)]
        if not numba.config.CACHE_DIR:
            return usual
        chosen = Path(numba.config.CACHE_DIR, subfolder)
        return [chosen] if _takes_files(chosen) else [chosen, *usual]

    def _file_name(self, signature: Signature, codegen: Any) -> str:
        """Variants that may be wanted side by side get files of their own."""
        python = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
        processor = codegen.magic_tuple()
        settings = numba.config.BOUNDSCHECK, numba.config.OPT, numba.config.DEBUGINFO_DEFAULT
        arguments = [_describe(argument) for argument in normalize_signature(signature)[0]]
        return f"{self._name}-{_short_digest((python, processor, settings, arguments))}.nbc"

    def _checksum(self, name: str, code: bytes) -> bytes:
        checksum = hashlib.sha256(repr((name, self._origin)).encode())
        checksum.update(code)
        return checksum.digest()


def _describe(argument: Any) -> object:
    """A type in full. numba's name for a named tuple leaves out its fields and its module."""
    if not isinstance(argument, numba.types.BaseTuple):
        return str(argument)
    members = [_describe(member) for member in argument]
    if isinstance(argument, numba.types.BaseNamedTuple):
        return repr(argument.instance_class), argument.fields, members
    return members


def _short_digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_DIGITS_IN_A_NAME]


def _takes_files(folder: Path) -> bool:
    """Whether the folder, which is made if need be, may be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK | os.X_OK)


def _write(path: Path, content: bytes) -> None:
    """Other processes may be reading the file, or writing it too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_suffix(f".{os.urandom(4).hex()}.part")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _report_loss(cause: str) -> None:
    if not _History.lost:
        _History.lost = True
        _log.warning("Kernels cannot be saved, so the next run will compile them again: %s.", cause)
