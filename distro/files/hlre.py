"""HLRE at work on files of trees."""

from collections.abc import Iterator

from distrolearn.base.types import Report
from distrolearn.datasets.formats.trees import BracketedTree, format_tree, iter_trees
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.files.adapter import FileAdapter
from distrolearn.files.numbered import NumberedChunk, in_chunks


class HLREAdapter(FileAdapter):
    """Encodes trees and decodes them again."""

    model: HLRE

    def chunks(self, path: str) -> Iterator[NumberedChunk[BracketedTree]]:
        options = self.options
        return in_chunks(path, iter_trees(path, encoding=options.encoding, format=options.format))

    def predict(self, chunk: NumberedChunk[BracketedTree]) -> bytes:
        trees = self.model.predict(chunk.checked(self.model.encode))
        return "".join(f"{format_tree(tree)}\n" for tree in trees).encode()

    def evaluate(self, path: str) -> Report:
        count = 0
        decoded = 0
        well_formed = 0
        for chunk in self.chunks(path):
            trees = chunk.checked(self.model.encode)
            count += len(trees)
            decoded += round(self.model.score(trees) * len(trees))
            well_formed += sum(map(self.model.is_well_formed, trees))
        return {"accuracy": decoded / count, "well_formed": well_formed / count, "trees": count}
