"""UDPipe 1, the peer that both tags and parses."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from distrolearn.base.output import atomic_output
from distrolearn.benchmarks.speed.corpus import Corpus, StringLists
from distrolearn.datasets.opening import read_lines

if TYPE_CHECKING:
    from ufal.udpipe import Sentence, Word

DependencyTree: TypeAlias = list[tuple[str, int, str]]
"""Each word's tag, head and relation."""

UDPIPE = "UDPipe"


class UDPipe:
    """A trained model, which is given only the words."""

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

    def _tagged(self, words: list[str]) -> "Sentence":
        sentence = self._new_sentence()
        for word in words:
            sentence.addWord(word)
        if not self._model.tag(sentence, self._model.DEFAULT):
            raise ValueError("this UDPipe model holds no tagger")
        return sentence


def train_udpipe(treebank: Corpus, path: Path) -> None:
    """Train UDPipe's tagger and parser with its defaults, and save them."""
    from ufal import udpipe

    error = udpipe.ProcessingError()

    def check() -> None:
        if error.occurred():
            raise ValueError(f"UDPipe cannot learn from {treebank.train_file}: {error.message}")

    lines = read_lines(treebank.train_file, treebank.encoding)
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText("".join(line + "\n" for _, line in lines))
    sentences = udpipe.Sentences()
    while reader.nextSentence(sentence := udpipe.Sentence(), error):
        sentences.append(sentence)
    check()

    held_out: list[Sentence] = []
    tokeniser = udpipe.Trainer.NONE
    tagger = parser = udpipe.Trainer.DEFAULT
    with atomic_output(path) as file:  # Opened first, so that a bad path does not cost minutes.
        model = udpipe.Trainer.train(
            "morphodita_parsito", sentences, held_out, tokeniser, tagger, parser, error
        )
        check()
        file.write(model if isinstance(model, bytes) else model.encode("utf-8", "surrogateescape"))


def _words_of(sentence: "Sentence") -> list["Word"]:
    return list(sentence.words)[1:]  # The first stands for the root.


def _tag_of(word: "Word", feats: bool) -> str:
    tag: str = word.upostag
    return f"{tag}|{word.feats}" if feats and word.feats else tag
