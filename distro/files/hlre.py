"""HLRE at work on files of trees."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from distrolearn.base.types import Report
from distrolearn.datasets.formats.brackets import NumberedTree
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.sifting import sift
from distrolearn.datasets.formats.trees import BracketedTree, TreeFile, TreeShaping, format_tree
from distrolearn.datasets.messages import counted, quote, shorten, warn
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.hlre.trees import RARE, as_tree, leaves, to_pairs, with_only
from distrolearn.estimators.names import composed, unknown_name
from distrolearn.files.adapter import FileAdapter, ReadOptions
from distrolearn.files.numbered import NumberedChunk, in_chunks
from distrolearn.files.remembering import remember, remembered
from distrolearn.files.summaries import Summary, say_what_was_read

_EXAMPLES = 2
_ADVICE_ON_UNKNOWN_WORDS = "a model trained with --min-count 2 reads unknown words"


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

    def _open(self, path: str) -> TreeFile:
        return TreeFile(
            path,
            encoding=self.options.encoding,
            format=self.options.format,
            known_format=remembered(self.model).get("format"),
            known_words=self._codec.ids,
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
        numbered: Iterator[tuple[int, BracketedTree]] = filter(None, kept)
        word_count = 0
        unknown_count = 0
        for chunk in in_chunks(str(file.path), numbered):
            words = [composed(word) for tree in chunk.items for word in leaves(tree)]
            word_count += len(words)
            unknown_count += sum(word not in self._codec.ids for word in words)
            yield chunk
        if unknown_count:
            share = f"{unknown_count:,} of {counted(word_count, 'word')}"
            warn(file.path, f"read {share} as {quote(RARE)}, since the model does not know them")

    def _checked(
        self, file: TreeFile, item: NumberedTree | BrokenRowError
    ) -> NumberedTree | BrokenRowError:
        """A tree that the model has no code for is as good as broken."""
        if isinstance(item, BrokenRowError):
            return item
        known = self._codec.ids
        try:
            tree = as_tree(item.tree)
            if RARE in known:
                tree = with_only(known, tree)
            elif unknown := [word for word in leaves(tree) if word not in known]:
                raise self._unknown_word(unknown[0])
            self._codec.check(to_pairs(tree) if self.model.holds_lists_ else tree)
        except ValueError as error:
            return BrokenRowError(file.path, item.line, str(error))
        return item

    def _unknown_word(self, word: str) -> ValueError:
        """Looking for similar words is too slow to do for each tree that is skipped."""
        if self.options.skip_bad:
            return ValueError(f"unknown word {word!r:.80}; {_ADVICE_ON_UNKNOWN_WORDS}")
        error = unknown_name("word", word, self.model.words_)
        return ValueError(f"{error}; {_ADVICE_ON_UNKNOWN_WORDS}")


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
