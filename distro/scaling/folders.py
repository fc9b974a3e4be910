"""Which output belongs to which input, and which outputs are finished."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from distrolearn.base.errors import DataError
from distrolearn.base.output import writing_to
from distrolearn.datasets import treebanks

LEDGER = ".distrolearn-finished"


def wants_folder(sources: Sequence[str], output: str, *, reads_folders: bool) -> bool:
    """Whether `output` stands for a folder, and not for one file.

    To a model that `reads_folders`, a folder that holds only folders is one input.
    """
    if len(sources) > 1 or output.endswith(("/", os.sep)) or os.path.isdir(output):
        return True
    if not os.path.isdir(sources[0]):
        return False
    return not (reads_folders and all(path.is_dir() for path in _visible(Path(sources[0]))))


def pair_up(sources: Sequence[str], folder: str, protected: Sequence[str] = ()) -> dict[str, str]:
    """For each output's name within `folder`, its input. Refuses whatever would lose a file."""
    if folder == "-":
        raise ValueError("several inputs, or a folder, need an output folder: name one with -o")
    if not folder or (os.path.exists(folder) and not os.path.isdir(folder)):
        raise DataError(folder, None, "the output must be a folder, to hold a file for each input")
    pairs: dict[str, str] = {}
    for given in sources:
        for name, source in _files_of(given, folder):
            if name in pairs or name == LEDGER:
                _refuse_clash(source, pairs.get(name, "the list of finished outputs"), folder, name)
            pairs[name] = source
    _check_targets(pairs, folder, protected)
    return pairs


def treebank_name(source: str) -> str:
    """ud:English-EWT:dev as the name of a file."""
    return source.removeprefix("ud:").replace(":", "-")


def _check_targets(pairs: dict[str, str], folder: str, protected: Sequence[str]) -> None:
    """No output may be another's folder, or be one of the inputs."""
    inputs = {_identity(path) for path in [*pairs.values(), *protected]} - {None}
    for name, source in pairs.items():
        for parent in map(Path.as_posix, Path(name).parents):
            if parent in pairs:
                _refuse_clash(source, pairs[parent], folder, parent)
        target = os.path.join(folder, name)
        if _identity(target) in inputs:
            raise DataError(target, None, "the output is also an input; choose another folder")


def _refuse_clash(source: str, other: str, folder: str, name: str) -> None:
    cause = f"this and {other} would both be written to {os.path.join(folder, name)}"
    raise DataError(source, None, f"{cause}; rename one, or give a folder that holds both")


def _files_of(source: str, folder: str) -> list[tuple[str, str]]:
    """The output's name and the path of each file that an input stands for."""
    if treebanks.is_treebank(source):
        return [(f"{treebank_name(source)}.conllu", str(treebanks.resolve(source)))]
    if os.path.isdir(source):
        paths = list(_walk(Path(source), {os.path.realpath(folder)}))
        if not paths:
            raise DataError(source, None, "the folder holds no files")
        return [(path.relative_to(source).as_posix(), str(path)) for path in paths]
    if source == "-" or not stat.S_ISREG(os.stat(source).st_mode):
        raise DataError(source, None, "a stream needs an output file, not a folder")
    return [(os.path.basename(source), source)]


def _walk(folder: Path, barred: set[str]) -> Iterator[Path]:
    """The files that are not hidden. `barred` keeps out the output folder and loops of links."""
    barred = barred | {os.path.realpath(folder)}
    for path in _visible(folder):
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            yield path
        elif stat.S_ISDIR(mode) and os.path.realpath(path) not in barred:
            yield from _walk(path, barred)


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _identity(path: str) -> tuple[int, int] | None:
    """What tells a file from every other, whatever its name; None if there is no file."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None


class Ledger:
    """The finished outputs of a folder: a line of JSON each, appended as it is finished.

    A line holds checksums of the input, the output and the `recipe` that led from one to the
    other. Names and times would pass off a stale output as finished.
    """

    def __init__(self, folder: str, recipe: str) -> None:
        self._folder = Path(folder)
        self._path = self._folder / LEDGER
        self._recipe = hashlib.sha256(recipe.encode()).hexdigest()
        self._entries: dict[str, object] = {}
        self._folder.mkdir(parents=True, exist_ok=True)
        with writing_to(self._path), open(self._path, "a+b") as file:
            file.seek(0)
            content = file.read()
            if content and not content.endswith(b"\n"):  # A kill may cut a line short.
                file.write(b"\n")
        for line in content.split(b"\n"):
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                self._entries[entry["name"]] = entry

    def has(self, name: str, source_checksum: str) -> bool:
        """Whether this output is what the recipe makes of an input with this checksum."""
        known = name in self._entries and (self._folder / name).is_file()
        return known and self._entries[name] == self._entry(name, source_checksum)

    def add(self, name: str, source_checksum: str) -> None:
        """Note an output that has just been written."""
        with writing_to(self._path), open(self._path, "a") as file:
            file.write(json.dumps(self._entry(name, source_checksum)) + "\n")

    def _entry(self, name: str, source_checksum: str) -> dict[str, str]:
        output = checksum(self._folder / name)
        return {"name": name, "recipe": self._recipe, "input": source_checksum, "output": output}


def checksum(path: str | Path) -> str:
    """The SHA-256 of a file."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
