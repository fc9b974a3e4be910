"""The corpora of a run, and the models and files that its sections share."""

import random
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from distrolearn.base.errors import missing_extra
from distrolearn.benchmarks.corpora import check_folder, find_split, split_sentences, write_corpus
from distrolearn.benchmarks.speed.corpus import Corpus, StringLists
from distrolearn.datasets.sample import sample_path
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.kinds import adapter_for

_CONLLU_COLUMNS_AFTER_FORM = 8
_REASONS_SHOWN = 2
_PATIENCE = 45
_PATIENCE_IN_A_QUICK_RUN = 5


class _Task(NamedTuple):
    """A corpus's folder, and the column that holds its tags."""

    folder: str
    label: str | None

    @property
    def name(self) -> str:
        return f"{self.folder} {self.label}" if self.label else self.folder


_ENGLISH = _Task("en_ewt", "upos")
_FINE_ENGLISH = _Task("en_ewt", "xpos")
_HUNGARIAN = _Task("hu_szeged", "upos+feats")
_STANDARD_TASKS = (_ENGLISH, _FINE_ENGLISH, _HUNGARIAN)


class Text(NamedTuple):
    """A generated CoNLL-U file."""

    path: Path
    tokens: int


@dataclass
class Workload:
    """What a run measures on.

    Attributes:
        folder: For temporary files.
        full: Whether this is a long run on real corpora.
        treebank: The corpus for the parser, the pipeline and the UDPipe model `udpipe`.
        has_trained_udpipe: Whether this run made that model.
        skipped: Why each thing that could not be measured was not.
    """

    folder: Path
    full: bool = False
    corpora: list[Corpus] = field(default_factory=list)
    treebank: Corpus | None = None
    udpipe: Path | None = None
    has_trained_udpipe: bool = False
    skipped: dict[str, str] = field(default_factory=dict)
    _texts: dict[int, Text] = field(default_factory=dict, init=False)

    @property
    def main_corpus(self) -> Corpus:
        """For the sections that need only one."""
        return self.corpora[0]

    @property
    def contested(self) -> list[Corpus]:
        """The corpora on which peers are trained. One serves only for other sections."""
        return [corpus for corpus in self.corpora if corpus.name != _FINE_ENGLISH.name]

    @property
    def corpus_for_threads(self) -> Corpus:
        """English with its fine tags if the run has it, and else the main corpus."""
        by_name = {corpus.name: corpus for corpus in self.corpora}
        return by_name.get(_FINE_ENGLISH.name, self.main_corpus)

    @property
    def patience(self) -> float:
        """The seconds for which one comparison goes on, if its rounds spread widely."""
        return _PATIENCE if self.full else _PATIENCE_IN_A_QUICK_RUN

    @cached_property
    def model_file(self) -> Path:
        """The main corpus's tagger."""
        path = self.folder / "tagger.distro"
        self.main_corpus.tagger.save(path)
        return path

    def text(self, tokens: int) -> Text:
        """A file of about so many tokens, and at least one sentence.

        It is the main corpus's test set over and over, with every 20th word made one of a kind.
        """
        if tokens not in self._texts:
            path = self.folder / f"text-{tokens}.conllu"
            self._texts[tokens] = Text(path, write_corpus(self._test_set_as_conllu, path, tokens))
        return self._texts[tokens]

    def words_of(self, text: Text) -> StringLists:
        """The sentences of a generated file, which need hold no tags."""
        adapter = adapter_for(self.main_corpus.tagger, ReadOptions())
        return list(adapter.read_instances(str(text.path)))

    def has(self, peer: str, module: str) -> bool:
        """Whether a peer is installed. If not, it is listed as skipped."""
        if find_spec(module) is None:
            self.skipped[peer] = str(missing_extra(peer, "bench"))
            return False
        return True

    def use_sample(self) -> None:
        """Train on four fifths of the bundled sample, and test on the rest."""
        sentences = split_sentences(sample_path().read_bytes())
        random.Random(0).shuffle(sentences)
        held_out = len(sentences) // 5
        corpus = Corpus("sample", self.folder / "train.conllu", self.folder / "test.conllu")
        corpus.train_file.write_bytes(b"\n\n".join(sentences[held_out:]) + b"\n\n")
        corpus.test_file.write_bytes(b"\n\n".join(sentences[:held_out]) + b"\n\n")
        self.corpora = [corpus]

    def use_corpora(self, data: Path, label: str | None, encoding: str) -> None:
        """Take `data` itself as a corpus, or else the standard ones in it, or else all in it."""
        check_folder(data)
        data = data.resolve()
        self.full = True
        if any(data.glob("train.*")):
            self.treebank = _open(data.parent, _Task(data.name, label), encoding)
            self.corpora = [self.treebank]
            return
        for task in _tasks_in(data, label):
            try:
                corpus = _open(data, task, encoding)
            except (OSError, ValueError) as error:
                self.skipped[task.folder] = str(error)
                continue
            self.corpora.append(corpus)
            if task == _HUNGARIAN:
                self.treebank = corpus
        if not self.corpora:
            reasons = "; ".join(list(self.skipped.values())[-_REASONS_SHOWN:])
            raise ValueError(f"{data} holds no corpus with train.* and test.* files ({reasons})")

    @cached_property
    def _test_set_as_conllu(self) -> Path:
        corpus = self.main_corpus
        if corpus.test_file.name.endswith((".conllu", ".conllu.gz")) and corpus.encoding == "utf-8":
            return corpus.test_file
        path = self.folder / "words.conllu"
        path.write_bytes(_as_conllu(corpus.test.words))
        return path


def _tasks_in(data: Path, label: str | None) -> list[_Task]:
    """The standard tasks, even those that are missing, and if all are, one for each folder."""
    tasks = list(_STANDARD_TASKS)
    if not any((data / task.folder).is_dir() for task in tasks):
        tasks += [_Task(path.name, label) for path in sorted(data.iterdir()) if path.is_dir()]
    elif label:
        raise ValueError(f"--label is for one corpus: pass its folder, not {data}")
    return tasks


def _open(data: Path, task: _Task, encoding: str) -> Corpus:
    train_file = find_split(data, task.folder, "train")
    test_file = find_split(data, task.folder, "test")
    corpus = Corpus(task.name, train_file, test_file, task.label, encoding)
    with suppress(FileNotFoundError):
        corpus.dev_file = find_split(data, task.folder, "dev")
    if not (corpus.test.tokens and corpus.train.tokens):
        raise ValueError(f"{data / task.folder}: the training or the test file has no words")
    return corpus


def _as_conllu(sentences: StringLists) -> bytes:
    blanks = "\t_" * _CONLLU_COLUMNS_AFTER_FORM
    lines = []
    for words in sentences:
        lines += [f"{number}\t{word}{blanks}\n" for number, word in enumerate(words, 1)]
        lines.append("\n")
    return "".join(lines).encode()
