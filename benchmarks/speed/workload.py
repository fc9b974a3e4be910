"""The corpora of a run, and the models and files that its sections share."""

import random
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from distrolearn import Tagger
from distrolearn.base.errors import missing_extra
from distrolearn.benchmarks.corpora import find_split
from distrolearn.benchmarks.speed.timing import Row, Timing, once
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path

Sentences = list[list[str]]

ENGLISH, FINE_ENGLISH, HUNGARIAN = "en_ewt upos", "en_ewt xpos", "hu_szeged upos+feats"


@dataclass
class Corpus:
    """A tagging task. Nothing is read or trained until a section asks for it."""

    name: str
    train_file: Path
    test_file: Path
    label: str | None = None
    encoding: str = "utf-8"

    @cached_property
    def train(self) -> tuple[Sentences, Sentences]:
        return read_tagged(self.train_file, label=self.label, encoding=self.encoding)

    @cached_property
    def test(self) -> tuple[Sentences, Sentences]:
        return read_tagged(self.test_file, label=self.label, encoding=self.encoding)

    @property
    def tokens(self) -> int:
        """The size of the test set."""
        return sum(map(len, self.test[0]))

    @cached_property
    def training(self) -> Timing:
        """The first training of a tagger with the default settings."""
        words, tags = self.train
        # All the tags, so that the same learner and kernels are loaded as will be timed.
        few = {tag: index for index, own in enumerate(tags) for tag in own}.values()
        few_words, few_tags = ([rows[i] for i in {*few}] for rows in (words, tags))
        Tagger(epochs=1).fit(few_words, few_tags, dev=(few_words, few_tags))
        return once(self.fit)

    @property
    def tagger(self) -> Tagger:
        tagger: Tagger = self.training.result
        return tagger

    def fit(self) -> Tagger:
        return Tagger().fit(*self.train)

    def accuracy(self, predicted: Sentences) -> float:
        """The share of the test set's tags that are right."""
        sentences = zip(self.test[1], predicted, strict=True)
        return sum(a == b for pair in sentences for a, b in zip(*pair, strict=True)) / self.tokens


@dataclass
class Workload:
    """What a run measures on.

    Attributes:
        folder: For temporary files.
        full: Whether this is a long run on real corpora.
        corpora: The first serves the sections that need only one.
        treebank: The corpus for the parser, and for the UDPipe model `udpipe`.
        skipped: Why each thing that could not be measured was not.
        texts: The generated files and their tokens, by the number that was asked for.
    """

    folder: Path
    full: bool = False
    corpora: list[Corpus] = field(default_factory=list)
    treebank: Corpus | None = None
    udpipe: Path | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    texts: dict[int, tuple[Path, int]] = field(default_factory=dict)

    @property
    def contested(self) -> list[Corpus]:
        """The corpora on which peers are trained. One serves only for its score tables."""
        return [corpus for corpus in self.corpora if corpus.name != FINE_ENGLISH]

    @cached_property
    def model_file(self) -> Path:
        """The first corpus's tagger."""
        self.corpora[0].tagger.save(path := self.folder / "tagger.distro")
        return path

    def has(self, peer: str, module: str) -> bool:
        """Whether a peer is installed. If not, it is listed as skipped."""
        if not (found := find_spec(module) is not None):
            self.skipped[peer] = str(missing_extra(peer, "bench"))
        return found

    def use_sample(self) -> None:
        """Train on four fifths of the bundled sample, and test on the rest."""
        sentences = sample_path().read_bytes().strip().split(b"\n\n")
        random.Random(0).shuffle(sentences)
        files, cut = (
            [self.folder / "train.conllu", self.folder / "test.conllu"],
            len(sentences) // 5,
        )
        for path, own in zip(files, (sentences[cut:], sentences[:cut]), strict=True):
            path.write_bytes(b"\n\n".join([*own, b""]))
        self.corpora = [Corpus("sample", files[0], files[1])]

    def use_corpora(self, data: Path, label: str | None, encoding: str) -> None:
        """Take `data` itself as a corpus, or else the standard ones in it, or else all in it."""
        if not data.is_dir():
            raise ValueError(f"{data}: there is no such folder of corpora")
        data, self.full = data.resolve(), True
        if any(data.glob("train.*")):
            self.corpora = [_find(data.parent, data.name, label, encoding)]
        else:
            wanted: list[tuple[str, str | None]] = [
                (name.split()[0], name.split()[1]) for name in (ENGLISH, FINE_ENGLISH, HUNGARIAN)
            ]
            if not any((data / name).is_dir() for name, _ in wanted):
                wanted += [(path.name, label) for path in sorted(data.iterdir()) if path.is_dir()]
            elif label:
                raise ValueError(f"--label is for one corpus: pass its folder, not {data}")
            for name, own in wanted:
                try:
                    self.corpora.append(_find(data, name, own, encoding))
                except (OSError, ValueError) as error:
                    self.skipped[name] = str(error)
        if not self.corpora:
            reasons = "; ".join(list(self.skipped.values())[-2:])
            raise ValueError(f"{data} holds no corpus with train.* and test.* files ({reasons})")
        self.treebank = next((c for c in self.corpora if c.name == HUNGARIAN), None)
        if any(data.glob("train.*")):
            self.treebank = self.corpora[0]


Tables = dict[str, list[Row]]


def _find(data: Path, name: str, label: str | None, encoding: str) -> Corpus:
    train, test = (find_split(data, name, split) for split in ("train", "test"))
    corpus = Corpus(f"{name} {label}" if label else name, train, test, label, encoding)
    if not (corpus.tokens and corpus.train[0]):
        raise ValueError(f"{data / name}: the training or the test file has no words")
    return corpus
