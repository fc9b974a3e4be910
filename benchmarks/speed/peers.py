"""Other taggers and parsers, each behind the same few functions."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from distrolearn.base.output import atomic_output
from distrolearn.benchmarks.speed.workload import Corpus, Sentences
from distrolearn.datasets.opening import read_lines

CRFSUITE = "CRFsuite"

Tag = Callable[[Sentences], Sentences]
Tree = list[tuple[str, int, str]]

_CRFSUITE_SETTINGS: dict[str, dict[str, float]] = {
    "ap": {"max_iterations": 20},
    "lbfgs": {"max_iterations": 100, "c1": 0.1, "c2": 0.1},
}


class Peer(NamedTuple):
    """`train` takes words, tags and a file that it may write. `module` is what it imports."""

    module: str
    train: Callable[[Sentences, Sentences, Path], Tag]
    most_labels: float = float("inf")  # Beyond this, it would take longer than all the rest.


def crfsuite(words: Sentences, tags: Sentences, path: Path, algorithm: str = "ap") -> Tag:
    """python-crfsuite, by the averaged perceptron ("ap") or "lbfgs"."""
    import pycrfsuite

    settings = {**_CRFSUITE_SETTINGS[algorithm], "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    for sentence, own in zip(words, tags, strict=True):
        trainer.append(_features(sentence), own)
    trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return lambda sentences: [tagger.tag(_features(sentence)) for sentence in sentences]


def _features(words: list[str]) -> list[list[str]]:
    """The customary features, as lists of strings: the fastest form that CRFsuite takes."""
    lower = ["<s>", "<s>", *(word.lower() for word in words), "</s>", "</s>"]
    shapes = ["<s>", *map(_shape, words), "</s>"]
    items = []
    for i, word in enumerate(words):
        l2, l1, w, r1, r2 = lower[i : i + 5]
        item = [
            "bias", f"word={word}", f"w={w}",
            f"p1={w[:1]}", f"p2={w[:2]}", f"p3={w[:3]}", f"p4={w[:4]}",
            f"s1={w[-1:]}", f"s2={w[-2:]}", f"s3={w[-3:]}", f"s4={w[-4:]}",
            f"shape={shapes[i + 1]}", f"shape-1={shapes[i]}", f"shape+1={shapes[i + 2]}",
            f"w-2={l2}", f"w-1={l1}", f"w+1={r1}", f"w+2={r2}",
            f"s3-1={l1[-3:]}", f"s3+1={r1[-3:]}",
            f"w-1,w={l1} {w}", f"w,w+1={w} {r1}",
        ]  # fmt: skip
        if "d" in shapes[i + 1]:
            item.append("digit")
        if "-" in word:
            item.append("hyphen")
        items.append(item)
    return items


def _shape(word: str) -> str:
    """'McDonald-2' becomes 'XxXx-d'."""
    result = ""
    for char in word:
        kind = "X" if char.isupper() else "x" if char.isalpha() else "d" if char.isdigit() else char
        if not result.endswith(kind):
            result += kind
    return result


def _nltk(words: Sentences, tags: Sentences, _: Path) -> Tag:
    from nltk.tag.perceptron import PerceptronTagger

    tagger, state = PerceptronTagger(load=False), random.getstate()
    random.seed(0)  # It shuffles with the global generator.
    tagger.train([list(zip(*pair, strict=True)) for pair in zip(words, tags, strict=True)])
    random.setstate(state)
    return lambda sentences: [[tag for _, tag in tagger.tag(own)] for own in sentences]


def _rustling_perceptron(words: Sentences, tags: Sentences, _: Path) -> Tag:
    from rustling.perceptron_pos_tagger import AveragedPerceptron
    from rustling.seq_feature import seq_label, seq_obs

    # These are 7 points more accurate than its default features on en_ewt's dev set.
    features = [seq_obs(offset) for offset in range(-2, 3)] + [seq_obs(-1, 0), seq_obs(0, 1)]
    features += [
        seq_obs(at, transform=t) for at in (-1, 0, 1) for t in ("first_char", "final_char")
    ]
    features += [seq_label(-1), seq_label(-2, -1)]
    tagger = AveragedPerceptron(random_seed=0, features=features)
    tagger.fit(words, tags)
    return lambda sentences: tagger.predict(sentences)


def _rustling_hmm(words: Sentences, tags: Sentences, _: Path) -> Tag:
    from rustling.hmm import HiddenMarkovModel

    names = sorted({tag for own in tags for tag in own})  # The order of its states.
    tagger = HiddenMarkovModel(n_states=len(names), gamma=0.01)
    tagger.fit(words, tags)
    return lambda sentences: [[names[state] for state in own] for own in tagger.predict(sentences)]


PEERS = {
    CRFSUITE: Peer("pycrfsuite", crfsuite),
    "NLTK perceptron": Peer("nltk", _nltk, 100),
    "rustling perceptron": Peer("rustling", _rustling_perceptron, 100),
    "rustling HMM": Peer("rustling", _rustling_hmm, 100),
}


class UDPipe:
    """A trained UDPipe 1 model, which is given only the words."""

    def __init__(self, path: Path) -> None:
        from ufal import udpipe

        self._library, self._model = udpipe, udpipe.Model.load(str(path))
        if self._model is None:
            raise ValueError(f"{path}: UDPipe cannot load this model")

    def tag(self, sentences: Sentences, *, feats: bool) -> Sentences:
        return [
            [
                f"{word.upostag}|{word.feats}" if feats and word.feats else word.upostag
                for word in list(sentence.words)[1:]
            ]
            for sentence in map(self._tagged, sentences)
        ]

    def parse(self, sentences: Sentences) -> list[Tree]:
        trees = []
        for sentence in map(self._tagged, sentences):
            if not self._model.parse(sentence, self._model.DEFAULT):
                raise ValueError("this UDPipe model holds no parser")
            trees.append([(w.upostag, w.head, w.deprel) for w in list(sentence.words)[1:]])
        return trees

    def _tagged(self, words: list[str]) -> Any:
        sentence = self._library.Sentence()
        for word in words:
            sentence.addWord(word)
        if not self._model.tag(sentence, self._model.DEFAULT):
            raise ValueError("this UDPipe model holds no tagger")
        return sentence


def train_udpipe(treebank: Corpus, path: Path) -> None:
    """Train UDPipe's tagger and parser with its defaults, and save them."""
    from ufal import udpipe

    reader, error = udpipe.InputFormat.newConlluInputFormat(), udpipe.ProcessingError()
    lines = read_lines(treebank.train_file, treebank.encoding)
    reader.setText("".join(line.rstrip("\r\n") + "\n" for _, line in lines))
    sentences, trainer = udpipe.Sentences(), udpipe.Trainer
    while reader.nextSentence(sentence := udpipe.Sentence(), error):
        sentences.append(sentence)
    with atomic_output(path) as file:
        if not error.occurred():
            options = trainer.NONE, trainer.DEFAULT, trainer.DEFAULT  # No tokeniser.
            model = trainer.train("morphodita_parsito", sentences, [], *options, error)
        if error.occurred():
            raise ValueError(f"UDPipe cannot learn from {treebank.train_file}: {error.message}")
        file.write(model if isinstance(model, bytes) else model.encode("utf-8", "surrogateescape"))
