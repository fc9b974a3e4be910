"""A tagging task, and the tagger that is trained on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

from distrolearn import Tagger
from distrolearn.benchmarks.speed.timing import Timing, once
from distrolearn.datasets import read_tagged

StringLists: TypeAlias = list[list[str]]
"""Each sentence's words, or its tags."""


class Split(NamedTuple):
    """The training or the test set."""

    words: StringLists
    tags: StringLists

    @property
    def tokens(self) -> int:
        return sum(map(len, self.words))

    def first(self, sentences: int) -> "Split":
        return Split(self.words[:sentences], self.tags[:sentences])

    def few_with_every_tag(self) -> "Split":
        """Training on these loads the same learner and kernels as training on all."""
        last_sentence_with = {tag: index for index, tags in enumerate(self.tags) for tag in tags}
        chosen = sorted(set(last_sentence_with.values()))
        words = [self.words[index] for index in chosen]
        return Split(words, [self.tags[index] for index in chosen])


@dataclass
class Corpus:
    """Nothing is read or trained until a section asks for it."""

    name: str
    train_file: Path
    test_file: Path
    label: str | None = None
    encoding: str = "utf-8"
    dev_file: Path | None = None

    @cached_property
    def train(self) -> Split:
        return self._read(self.train_file)

    @cached_property
    def test(self) -> Split:
        return self._read(self.test_file)

    @cached_property
    def held_out(self) -> StringLists:
        """The words of the test set, and then of the dev set if there is one."""
        dev_words = self._read(self.dev_file).words if self.dev_file else []
        return self.test.words + dev_words

    @cached_property
    def training(self) -> Timing[Tagger]:
        """The first training of a tagger with the default settings."""
        few = self.train.few_with_every_tag()
        Tagger(epochs=1).fit(*few, dev=few)
        return once(self.fit)

    @property
    def tagger(self) -> Tagger:
        return self.training.result

    def fit(self) -> Tagger:
        return Tagger().fit(*self.train)

    def accuracy(self, predicted: Sequence[Sequence[str]]) -> float:
        """The share of the test set's tags that are right."""
        right = 0
        for gold_tags, tags in zip(self.test.tags, predicted, strict=True):
            right += sum(gold == tag for gold, tag in zip(gold_tags, tags, strict=True))
        return right / self.test.tokens

    def _read(self, path: Path) -> Split:
        return Split(*read_tagged(path, label=self.label, encoding=self.encoding))
