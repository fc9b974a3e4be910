"""LRE and HLRE at work on files."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats.trees import Tree, format_tree, iter_trees
from distrolearn.datasets.formats.triplets import numbered_triplets
from distrolearn.estimators.lre.facts import ASKED, Row, composed
from distrolearn.files.adapter import FileAdapter, ReadOptions

if TYPE_CHECKING:
    from distrolearn.estimators.hlre.estimator import HLRE
    from distrolearn.estimators.lre.estimator import LRE

Chunk = tuple[str, list[tuple[int, Any]]]
"""A file's path, and some of its items with their line numbers."""

_ITEMS_IN_A_CHUNK = 1024


class LREAdapter(FileAdapter):
    """Completes and ranks triplets."""

    flags = ("known", "confidence", "k_best")
    model: "LRE"

    def chunks(self, path: str) -> Iterator[Chunk]:
        options = self.options
        rows, lines = numbered_triplets(path, encoding=options.encoding, format=options.format)
        return _chunks(path, zip(lines, rows, strict=True))

    def predict(self, chunk: Chunk) -> bytes:
        (path, items), questions, output = chunk, [], []
        for line, row in items:
            try:
                questions.append(self.model.facts_.question(tuple(map(composed, row))))
            except ValueError as error:
                raise DataError(path, line, str(error)) from None
        found = self.model._completions(questions)
        for (line, row), (ids, _), own in zip(items, questions, found, strict=True):
            if self.options.k_best:
                record = {
                    "line": line,
                    "answers": list(own.answers()),
                    "best": own.best(self.options.k_best),
                    "dont_know": float(own.probabilities[-1]),
                }
                output.append(json.dumps(record))
                continue
            cells = list(own.filled(row))
            if self.options.confidence:
                share = own.probabilities.max() if ASKED in row else own.probabilities[ids[-1]]
                cells.append(f"{share:.3f}")
            output.append("\t".join(cells))
        return "".join(line + "\n" for line in output).encode()

    def evaluate(self, path: str) -> dict[str, Any]:
        known = read_facts(self.options.known, self.options)
        return self.model.evaluate(read_facts([path], self.options), known=known)


class HLREAdapter(FileAdapter):
    """Encodes trees and decodes them again."""

    model: "HLRE"

    def chunks(self, path: str) -> Iterator[Chunk]:
        options = self.options
        return _chunks(path, iter_trees(path, encoding=options.encoding, format=options.format))

    def predict(self, chunk: Chunk) -> bytes:
        trees = self.model.predict(self._checked(chunk))
        return "".join(format_tree(tree) + "\n" for tree in trees).encode()

    def evaluate(self, path: str) -> dict[str, Any]:
        count = decoded = formed = 0
        for trees in map(self._checked, self.chunks(path)):
            count += len(trees)
            decoded += round(self.model.score(trees) * len(trees))
            formed += sum(map(self.model.is_well_formed, trees))
        return {"accuracy": decoded / count, "well_formed": formed / count, "trees": count}

    def _checked(self, chunk: Chunk) -> list[Tree]:
        path, items = chunk
        for line, tree in items:
            try:
                self.model.encode(tree)
            except ValueError as error:
                raise DataError(path, line, str(error)) from None
        return [tree for _, tree in items]


def read_facts(paths: Iterable[str], options: ReadOptions) -> list[Row]:
    """The rows of some files, none of which may be a question."""
    facts = []
    for path in paths:
        rows, lines = numbered_triplets(path, encoding=options.encoding, format=options.format)
        for row, line in zip(rows, lines, strict=True):
            if ASKED in row:
                raise DataError(path, line, "found ?; expected a whole fact. Only predict takes ?")
        facts += rows
    return facts


def _chunks(path: str, items: Iterator[tuple[int, Any]]) -> Iterator[Chunk]:
    while some := list(islice(items, _ITEMS_IN_A_CHUNK)):
        yield path, some
