"""A digest of all the source code of this package that can reach a function.

Every start pays for this, so it reads each file once, and uses neither `ast` nor `pathlib`.
"""

import hashlib
import os
import re
from functools import cache
from typing import NamedTuple

_SITE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))  # It holds the package.
# The imports at the top level of a file, as ruff writes them.
_IMPORT = re.compile(r"\n(?:from|import) (distrolearn\b[\w.]*)(?: import (\([^)]*\)|.*))?")
_WORD = re.compile(r"\w+")


class _Source(NamedTuple):
    digest: bytes
    imports: list[str]


def source_digest(path: str) -> bytes:
    """Changes with this file, and with each of our modules that it imports, however remotely.

    It does not depend on where the package lies, or on the times of its files.
    """
    own = _scan(_read(path))  # Never a remembered one, since its module may be being reloaded.
    modules = sorted(_with_their_imports(own.imports))
    digests = [own.digest, *(_source_of(module).digest for module in modules)]
    return hashlib.sha256(b"".join(digests)).digest()


def _with_their_imports(modules: list[str]) -> set[str]:
    found = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        if module not in found:
            found.add(module)
            pending += _source_of(module).imports
    return found


def _scan(text: str) -> _Source:
    imports = []
    for module, names in _IMPORT.findall("\n" + text):
        imports.append(module)
        if _is_package(module):  # Then a name may be a module too.
            imports += [f"{module}.{name}" for name in _WORD.findall(names)]
    return _Source(hashlib.sha256(text.encode()).digest(), imports)


@cache
def _source_of(module: str) -> _Source:
    """A name that is no module has an empty source."""
    place = _place(module)
    if not _is_package(module):
        return _scan(_read_if_there(f"{place}.py"))
    # The stub lists what the package imports lazily.
    stub = _read_if_there(os.path.join(place, "__init__.pyi"))
    stub = stub.replace("from . ", f"from {module} ").replace("from .", f"from {module}.")
    return _scan(_read_if_there(os.path.join(place, "__init__.py")) + stub)


@cache
def _is_package(module: str) -> bool:
    """A folder alone may be the caches that an earlier release left."""
    return os.path.isfile(os.path.join(_place(module), "__init__.py"))


def _place(module: str) -> str:
    return os.path.join(_SITE, module.replace(".", os.sep))


def _read_if_there(path: str) -> str:
    try:
        return _read(path)
    except FileNotFoundError:
        return ""


def _read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()
