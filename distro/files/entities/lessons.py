"""What `train pipeline` reads: treebanks, or texts with their entities."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from distrolearn.base.errors import DataError, InstanceError
from distrolearn.datasets.formats.tagged import TaggedFile
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.entities.gold import (
    Gold,
    Peeked,
    check_flags_apply,
    is_treebank,
    open_gold,
    read_gold,
)
from distrolearn.files.treebanks import read_treebanks


class TrainingData(NamedTuple):
    """The arguments of `Pipeline.fit`, and for texts the files that they are from."""

    X: Any
    y: Any
    dev: Any
    gold: Gold | None = None
    dev_gold: Gold | None = None

    @contextmanager
    def locating(self) -> Iterator[None]:
        """A block whose errors and warnings about a text name its file and line."""
        show = warnings.showwarning

        def show_located(message: Warning | str, *details: Any, **more: Any) -> None:
            located = self._located(message)
            show(message if located is None else str(located), *details, **more)

        warnings.showwarning = show_located
        try:
            yield
        except InstanceError as error:
            raise self._located(error) or error from None
        finally:
            warnings.showwarning = show

    def _located(self, error: object) -> DataError | None:
        if not isinstance(error, InstanceError) or error.noun != "text":
            return None
        gold = self.dev_gold if error.in_dev else self.gold
        return gold.located(error) if gold else None


def read_training_data(
    paths: Sequence[str], dev_path: str | None, options: ReadOptions, *, with_tokens: bool
) -> TrainingData:
    """Files that are all CoNLL-U teach every stage, and any others teach the recogniser.

    Args:
        with_tokens: Whether the recogniser is to learn from a file's own words, and not its text.
    """
    files = [open_gold(path, options) for path in paths]
    treebanks = [file for file in files if is_treebank(file, options)]
    if len(treebanks) == len(files):
        documents = read_treebanks(treebanks)
        if dev_path is None:
            return TrainingData(documents, None, None)
        dev_file = _as_treebank(open_gold(dev_path, options), dev_path)
        return TrainingData(documents, None, read_treebanks([dev_file]))

    dev_files = [] if dev_path is None else [open_gold(dev_path, options)]
    check_flags_apply([*files, *dev_files], options)
    gold = read_gold(files, options)
    texts = gold.items(with_tokens=with_tokens)
    if not dev_files:
        return TrainingData(texts, gold.spans, None, gold)
    unseen = read_gold(dev_files, options)
    dev = unseen.items(with_tokens=with_tokens), unseen.spans
    return TrainingData(texts, gold.spans, dev, gold, unseen)


def _as_treebank(file: Peeked | TaggedFile, path: str) -> TaggedFile:
    if not isinstance(file, TaggedFile) or not file.layout.is_conll:
        cause = "this is not CoNLL-U, as the dev set of a treebank must be"
        raise DataError(path, None, f"{cause}; to learn only entities, pass --label misc:NE")
    return file
