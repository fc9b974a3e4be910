"""UDPipe 1, the peer that does all that a pipeline does."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from distrolearn.base.output import atomic_output
from distrolearn.benchmarks.speed.corpus import Corpus, StringLists
from distrolearn.benchmarks.speed.timing import once
from distrolearn.datasets.opening import read_lines

if TYPE_CHECKING:
    from ufal.udpipe import Sentence, Sentences, Word

DependencyTree: TypeAlias = list[tuple[str, int, str]]
"""Each word's tag, head and relation."""

UDPIPE = "UDPipe"
TRAINING_OPTIONS = ("", "", "")
"""For its tokeniser, its tagger and its parser: the defaults."""


class UDPipe:
    """A trained model, which is given only the words or the raw text."""

    def __init__(self, path: Path) -> None:
        from ufal import udpipe

        self._path = path
        self._new_sentence = udpipe.Sentence
        self._model = udpipe.Model.load(str(path))
        if self._model is None:
            raise ValueError(f"{path}: UDPipe cannot load this model")

    def __reduce__(self) -> tuple[type["UDPipe"], tuple[Path]]:
        return UDPipe, (self._path,)

    def tag(self, sentences: StringLists, *, feats: bool) -> StringLists:
        """Each word's UPOS, joined by its features if `feats`."""
        tags = []
        for sentence in map(self._tagged, sentences):
            tags.append([_tag_of(word, feats) for word in _words_of(sentence)])
        return tags

    def parse(self, sentences: StringLists) -> list[DependencyTree]:
        trees = []
        for sentence in map(self._tagged, sentences):
            if not self._model.parse(sentence, self._model.DEFAULT):
                raise ValueError("this UDPipe model holds no parser")
            trees.append([(word.upostag, word.head, word.deprel) for word in _words_of(sentence)])
        return trees

    @property
    def has_tokeniser(self) -> bool:
        return self._model.newTokenizer(self._model.DEFAULT) is not None

    def tokenise(self, text: str) -> int:
        """Make its own objects of all the sentences, and count them."""
        tokeniser = self._model.newTokenizer(self._model.DEFAULT)
        tokeniser.setText(text)
        sentence = self._new_sentence()
        count = 0
        while tokeniser.nextSentence(sentence):
            count += 1
        return count

    def to_conllu(self, text: str, *, annotates: bool = True) -> str:
        """From raw text, in one call of its C++. Unless it `annotates`, it only tokenises."""
        from ufal import udpipe

        stage = udpipe.Pipeline.DEFAULT if annotates else udpipe.Pipeline.NONE
        pipeline = udpipe.Pipeline(self._model, "tokenize", stage, stage, "conllu")
        error = udpipe.ProcessingError()
        conllu: str = pipeline.process(text, error)
        if error.occurred():
            raise ValueError(f"{self._path}: UDPipe cannot analyse the text: {error.message}")
        return conllu

    def _tagged(self, words: list[str]) -> "Sentence":
        sentence = self._new_sentence()
        for word in words:
            sentence.addWord(word)
        if not self._model.tag(sentence, self._model.DEFAULT):
            raise ValueError("this UDPipe model holds no tagger")
        return sentence


def train_udpipe(treebank: Corpus, path: Path) -> None:
    """Train UDPipe with its defaults and any dev set. Save it, and beside it how long that took."""
    from ufal import udpipe

    sentences = _read(treebank.train_file, treebank.encoding)
    held_out = _read(treebank.dev_file, treebank.encoding) if treebank.dev_file else []
    error = udpipe.ProcessingError()
    arguments = "morphodita_parsito", sentences, held_out, *TRAINING_OPTIONS, error
    with atomic_output(path) as file:  # Opened first, so that a bad path does not cost minutes.
        training = once(lambda: udpipe.Trainer.train(*arguments))
        if error.occurred():
            raise ValueError(f"UDPipe cannot learn from {treebank.train_file}: {error.message}")
        model = training.result
        file.write(model if isinstance(model, bytes) else model.encode("utf-8", "surrogateescape"))
    record_training(treebank, path, training.seconds)


def record_training(treebank: Corpus, path: Path, seconds: float) -> None:
    """Note the CPU time that a model took, since few runs can afford to train it again."""
    with atomic_output(record_of(path)) as file:
        file.write(json.dumps({"seconds": seconds, **_checksums(treebank, path)}).encode())


def recorded_seconds(treebank: Corpus, path: Path) -> float | None:
    """What `record_training` noted, if that was of this very model and training file."""
    try:
        record = json.loads(record_of(path).read_bytes())
        is_its_own = _checksums(treebank, path).items() <= record.items()
        return float(record["seconds"]) if is_its_own else None
    except (OSError, ValueError, LookupError, AttributeError, TypeError):
        return None


def record_of(path: Path) -> Path:
    """The file beside a model that tells of its training."""
    return path.with_name(f"{path.name}.training.json")


def _checksums(treebank: Corpus, path: Path) -> dict[str, str]:
    files = {"model": path, "training_file": treebank.train_file}
    return {name: hashlib.sha256(file.read_bytes()).hexdigest() for name, file in files.items()}


def _read(path: Path, encoding: str) -> "Sentences":
    from ufal import udpipe

    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText("".join(line + "\n" for _, line in read_lines(path, encoding)))
    error = udpipe.ProcessingError()
    sentences = udpipe.Sentences()
    while reader.nextSentence(sentence := udpipe.Sentence(), error):
        sentences.append(sentence)
    if error.occurred():
        raise ValueError(f"UDPipe cannot learn from {path}: {error.message}")
    return sentences


def _words_of(sentence: "Sentence") -> list["Word"]:
    return list(sentence.words)[1:]  # The first stands for the root.


def _tag_of(word: "Word", feats: bool) -> str:
    tag: str = word.upostag
    return f"{tag}|{word.feats}" if feats and word.feats else tag
