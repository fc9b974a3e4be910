"""Which output belongs to which input, and which outputs are finished."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.urls import is_url, not_found, open_binary
from distrolearn.datasets import treebanks
from distrolearn.datasets.opening import BLOCK_BYTES
from distrolearn.scaling.stores import store_of, visible

LEDGER = ".distrolearn-finished"

new_digest = hashlib.sha256
"""Starts a `checksum`."""


def wants_folder(sources: Sequence[str], output: str, *, reads_folders: bool) -> bool:
    """Whether `output` stands for a folder, and not for one file.

    To a model that `reads_folders`, a folder that holds only folders is one input.
    """
    if len(sources) > 1 or output.endswith(("/", os.sep)) or store_of(output).is_folder(output):
        return True
    (source,) = sources
    if not store_of(source).is_folder(source):
        return False
    if is_url(source) or not reads_folders:
        return True
    return not all(path.is_dir() for path in visible(Path(source)))


def pair_up(
    sources: Sequence[str], folder: str, protected: Sequence[str], output_name: Callable[[str], str]
) -> dict[str, str]:
    """For each output's name within `folder`, its input. Refuses whatever would lose a file."""
    if folder == "-":
        raise ValueError("several inputs, or a folder, need an output folder: name one with -o")
    store = store_of(folder)
    exists = store.is_file(folder) or os.path.exists(folder)
    if not folder or (exists and not store.is_folder(folder)):
        raise DataError(folder, None, "the output must be a folder, to hold a file for each input")
    pairs: dict[str, str] = {}
    for given in sources:
        for own_name, source in _files_of(given, folder):
            name = output_name(own_name)
            if name in pairs or name == LEDGER:
                _refuse_clash(source, pairs.get(name, "the list of finished outputs"), folder, name)
            pairs[name] = source
    _check_targets(pairs, folder, protected)
    return pairs


def list_inputs(sources: Sequence[str], output: str) -> dict[str, str]:
    """The path of each file that goes to one output, by a name that tells it from the others."""
    files: dict[str, str] = {}
    for given in sources:
        found = _files_of(given, output)
        if len(sources) > 1:  # Their names within two folders may be the same.
            found = [(source, source) for _, source in found]
        for name, source in found:
            if name in files:
                raise DataError(source, None, "this input is given twice")
            files[name] = source
    return files


def treebank_name(source: str) -> str:
    """ud:English-EWT:dev as the name of a file."""
    return source.removeprefix("ud:").replace(":", "-")


def _check_targets(pairs: dict[str, str], folder: str, protected: Sequence[str]) -> None:
    """No output may be another's folder, or be one of the inputs."""
    store = store_of(folder)
    inputs = {store_of(path).identity(path) for path in [*pairs.values(), *protected]} - {None}
    for name, source in pairs.items():
        for parent in map(Path.as_posix, Path(name).parents):
            if parent in pairs:
                _refuse_clash(source, pairs[parent], folder, parent)
        target = store.join(folder, name)
        if store.identity(target) in inputs:
            raise DataError(target, None, "the output is also an input; choose another folder")


def _refuse_clash(source: str, other: str, folder: str, name: str) -> None:
    cause = f"this and {other} would both be written to {store_of(folder).join(folder, name)}"
    raise DataError(source, None, f"{cause}; rename one, or give a folder that holds both")


def _files_of(source: str, folder: str) -> list[tuple[str, str]]:
    """The output's name and the path of each file that an input stands for."""
    if treebanks.is_treebank(source):
        return [(f"{treebank_name(source)}.conllu", str(treebanks.resolve(source)))]
    store = store_of(source)
    if store.is_folder(source):
        names = store.walk(source, barred=folder)
        if not names:
            raise DataError(source, None, "the folder holds no files")
        return [(name, str(_place_in(source, name))) for name in names]
    if is_url(source):
        if not store.is_file(source):
            raise not_found(source)
    elif source == "-" or not stat.S_ISREG(os.stat(source).st_mode):
        raise DataError(source, None, "a stream needs an output file of its own")
    return [(store.name(source), source)]


def _place_in(folder: str, name: str) -> Path | str:
    """A URL stays a string, since `Path` would spoil it."""
    return store_of(folder).join(folder, name) if is_url(folder) else Path(folder, name)


class Outputs(NamedTuple):
    """The files that were written, and those that an earlier run had finished.

    Each is a `Path`, or a string if it is a URL.
    """

    written: list[Any]
    skipped: list[Any]


class Pair(NamedTuple):
    """An input and the place of its output."""

    source: str
    target: str


class Checksums(NamedTuple):
    """Those of an input and of its output."""

    input: str
    output: str


class OutputFolder:
    """A folder that is being filled, and its ledger: a line of JSON for each finished output.

    A line holds checksums of the input, the output and the `recipe` that led from one to the
    other. Names and times would pass off a stale output as finished.

    Args:
        pairs: For each output's name, its input.
        progress: Takes a line of text for each output.

    Attributes:
        pending: Those of the `pairs` that are neither skipped nor written yet.
    """

    def __init__(
        self, path: str, pairs: dict[str, str], recipe: str, progress: Callable[[str], object]
    ) -> None:
        self.path = path
        self.pending = dict(pairs)
        self.outputs = Outputs([], [])
        self._progress = progress
        self._recipe = hashlib.sha256(recipe.encode()).hexdigest()
        self._store = store_of(path)
        self._ledger = self._store.join(path, LEDGER)
        self._entries: dict[str, bytes] = {}  # The digest of each line, which is far smaller.
        self._unsaved: list[str] = []
        self._saved_at = time.monotonic()
        self._store.make_folder(path)
        self._read_ledger()

    def target(self, name: str) -> str:
        """The place of an output."""
        return str(_place_in(self.path, name))

    def may_have(self, name: str) -> bool:
        """Whether an earlier run left this output, which its checksums may show to be finished."""
        return name in self._entries and self._store.is_file(self.target(name))

    def skip_if_finished(self, name: str, checksums: Checksums) -> bool:
        """Skip an output if it is what the recipe makes of its input, and say whether it is."""
        if self._entries[name] != _digest(self._entry(name, checksums)):
            return False
        del self.pending[name]
        self.outputs.skipped.append(_place_in(self.path, name))
        self._progress(f"Skipped {self.target(name)}: it is finished.")
        return True

    def add(self, name: str, checksums: Checksums) -> None:
        """Note an output that has just been written."""
        del self.pending[name]
        self._unsaved.append(json.dumps(self._entry(name, checksums)) + "\n")
        if time.monotonic() >= self._saved_at + self._store.seconds_between_appends:
            self._save()
        self.outputs.written.append(_place_in(self.path, name))
        self._progress(f"Wrote {self.target(name)}.")

    def close(self) -> None:
        """Bring the ledger up to date."""
        if self._unsaved:
            self._save()

    def _save(self) -> None:
        lines, self._unsaved = self._unsaved, []
        self._store.append(self._ledger, "".join(lines).encode())
        self._saved_at = time.monotonic()

    def _read_ledger(self) -> None:
        line = b"\n"
        with suppress(FileNotFoundError), open_binary(self._ledger) as file:
            for line in BytesIO(file.read()):  # A remote file is slow to give its lines.
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    self._entries[entry["name"]] = _digest(entry)
        # A kill may cut a line short. Adding nothing still shows whether the folder is writable.
        self._store.append(self._ledger, b"" if line.endswith(b"\n") else b"\n")

    def _entry(self, name: str, checksums: Checksums) -> dict[str, str]:
        return {"name": name, "recipe": self._recipe, **checksums._asdict()}


def _digest(entry: object) -> bytes:
    return new_digest(json.dumps(entry, sort_keys=True).encode()).digest()


def checksum(path: str) -> str:
    """The SHA-256 of a file."""
    digest = new_digest()
    with open_binary(path) as file:
        while block := file.read(BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()
