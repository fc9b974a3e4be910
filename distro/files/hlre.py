"""HLRE at work on files of trees."""

from collections.abc import Iterator, Sequence

from distrolearn.base.types import Report
from distrolearn.datasets.formats.trees import BracketedTree, format_tree, iter_trees
from distrolearn.datasets.messages import shorten
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.hlre.trees import leaves
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.files.numbered import NumberedChunk, in_chunks
from distrolearn.files.summaries import Summary, say_what_was_read

_EXAMPLES = 2


class HLREAdapter(FileAdapter):
    """Encodes trees and decodes them again."""

    model: HLRE

    def chunks(self, path: str) -> Iterator[NumberedChunk[BracketedTree]]:
        return in_chunks(path, _numbered_trees(path, self.options))

    def instances(self, chunk: NumberedChunk[BracketedTree]) -> list[BracketedTree]:
        return chunk.checked(self.model.encode)

    def predict(self, chunk: NumberedChunk[BracketedTree]) -> bytes:
        trees = self.model.predict(chunk.checked(self.model.encode))
        return "".join(f"{format_tree(tree)}\n" for tree in trees).encode()

    def evaluate(self, path: str) -> Report:
        count = 0
        decoded = 0
        well_formed = 0
        words: set[str] = set()
        summaries: list[Summary] = []
        for chunk in self.chunks(path):
            trees = chunk.checked(self.model.encode)
            summaries = summaries or [_summary(path, trees)]
            words.update(*map(leaves, trees))
            count += len(trees)
            decoded += round(self.model.score(trees) * len(trees))
            well_formed += sum(map(self.model.is_well_formed, trees))
        say_what_was_read(summaries, {"tree": count, "distinct word": len(words)})
        return {"accuracy": decoded / count, "well_formed": well_formed / count, "trees": count}


def read_for_training(
    paths: Sequence[str], dev: str | None, options: ReadOptions
) -> tuple[list[BracketedTree], list[BracketedTree] | None]:
    """The trees to train on, and those of `dev`."""
    trees = []
    summaries = []
    for path in paths:
        own = [tree for _, tree in _numbered_trees(path, options)]
        summaries.append(_summary(path, own))
        trees += own
    words = {word for tree in trees for word in leaves(tree)}
    say_what_was_read(summaries, {"tree": len(trees), "distinct word": len(words)})
    return trees, [tree for _, tree in _numbered_trees(dev, options)] if dev else None


def _numbered_trees(path: str, options: ReadOptions) -> Iterator[tuple[int, BracketedTree]]:
    return iter_trees(
        path, encoding=options.encoding, format=options.format, skip_bad=options.skip_bad
    )


def _summary(path: str, trees: Sequence[BracketedTree]) -> Summary:
    examples = (shorten(format_tree(tree)) for tree in trees[:_EXAMPLES])
    return Summary(path, "brackets, one tree a line", "; ".join(examples))
