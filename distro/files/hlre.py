"""HLRE at work on files of trees."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from distrolearn.base.types import Report
from distrolearn.datasets.formats.brackets import NumberedTree
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.sifting import sift
from distrolearn.datasets.formats.trees import BracketedTree, TreeFile, TreeShaping, format_tree
from distrolearn.datasets.messages import shorten
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.hlre.trees import as_tree, leaves, to_pairs
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.files.numbered import NumberedChunk, in_chunks
from distrolearn.files.remembering import remember, remembered
from distrolearn.files.summaries import Summary, say_what_was_read

_EXAMPLES = 2


class HLREAdapter(FileAdapter):
    """Encodes trees and decodes them again."""

    model: HLRE

    def chunks(self, path: str) -> Iterator[NumberedChunk[BracketedTree]]:
        yield from self._chunks_of(self._open(path))

    def instances(self, chunk: NumberedChunk[BracketedTree]) -> list[BracketedTree]:
        return chunk.items

    def predict(self, chunk: NumberedChunk[BracketedTree]) -> bytes:
        trees = self.model.predict(chunk.items)
        return "".join(f"{format_tree(tree)}\n" for tree in trees).encode()

    def evaluate(self, path: str) -> Report:
        file = self._open(path)
        count = 0
        decoded = 0
        well_formed = 0
        words: set[str] = set()
        summaries: list[Summary] = []
        for chunk in self._chunks_of(file):
            trees = chunk.items
            summaries = summaries or [_summary(file, self._shaping(file), trees)]
            words.update(*map(leaves, trees))
            report = self.model.evaluate(trees)
            count += len(trees)
            decoded += round(report["accuracy"] * len(trees))
            well_formed += round(report["well_formed"] * len(trees))
        say_what_was_read(summaries, {"tree": count, "distinct word": len(words)})
        return {"accuracy": decoded / count, "well_formed": well_formed / count, "trees": count}

    @cached_property
    def _codec(self) -> Codec:
        return Codec(self.model.words_, self.model.model_)

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self.model.words_)

    def _open(self, path: str) -> TreeFile:
        return TreeFile(
            path,
            encoding=self.options.encoding,
            format=self.options.format,
            known_format=remembered(self.model).get("format"),
            known_words=self._words,
        )

    def _shaping(self, file: TreeFile) -> TreeShaping:
        """As in training. Bare brackets hold their leaves already, be those words or tags."""
        known = remembered(self.model)
        if file.format != "penn":
            return TreeShaping(binarise=known.get("binarise", False))
        holds_pairs = self._codec.valence == 2 and not self.model.holds_lists_
        binarise = known.get("binarise", False) or holds_pairs
        return TreeShaping(leaves=known.get("leaves", "words"), binarise=binarise)

    def _chunks_of(self, file: TreeFile) -> Iterator[NumberedChunk[BracketedTree]]:
        items = (self._checked(file, item) for item in file.items(self._shaping(file)))
        kept = sift(items, "tree", skip_bad=self.options.skip_bad)
        return in_chunks(str(file.path), filter(None, kept))

    def _checked(
        self, file: TreeFile, item: NumberedTree | BrokenRowError
    ) -> NumberedTree | BrokenRowError:
        """A tree that the model has no code for is as good as broken."""
        if isinstance(item, BrokenRowError):
            return item
        try:
            tree = as_tree(item.tree)
            # The codec would look for similar words, which is too slow for trees that are skipped.
            if self.options.skip_bad and (unknown := set(leaves(tree)) - self._words):
                raise ValueError(f"unknown word {min(unknown)!r}")
            self._codec.check(to_pairs(tree) if self.model.holds_lists_ else tree)
        except ValueError as error:
            return BrokenRowError(file.path, item.line, str(error))
        return item


def read_for_training(
    model: HLRE, paths: Sequence[str], dev: str | None, options: ReadOptions, shaping: TreeShaping
) -> tuple[list[BracketedTree], list[BracketedTree] | None]:
    """The trees to train on, and those of `dev`. The model remembers how the first were read."""
    formats: list[str] = []
    summaries = []

    def read(path: str) -> list[BracketedTree]:
        known = formats[0] if formats else None
        file = TreeFile(path, encoding=options.encoding, format=options.format, known_format=known)
        own: list[BracketedTree] = [
            tree for _, tree in file.trees(shaping, skip_bad=options.skip_bad)
        ]
        formats.append(file.format)
        summaries.append(_summary(file, shaping, own))
        return own

    trees = [tree for path in paths for tree in read(path)]
    words = {word for tree in trees for word in leaves(tree)}
    say_what_was_read(summaries, {"tree": len(trees), "distinct word": len(words)})
    remember(model, {"format": formats[0], "leaves": shaping.leaves, "binarise": shaping.binarise})
    return trees, read(dev) if dev else None


def _summary(file: TreeFile, shaping: TreeShaping, trees: Sequence[BracketedTree]) -> Summary:
    layout = "brackets with no labels"
    if file.format == "penn":
        layout = f"penn, {shaping.leaves} without labels or traces"
    if shaping.binarise:
        layout += ", binarised"
    if shaping.max_words:
        layout += f", up to {shaping.max_words:,} words a tree"
    examples = (shorten(format_tree(tree)) for tree in trees[:_EXAMPLES])
    return Summary(str(file.path), layout, "; ".join(examples))
