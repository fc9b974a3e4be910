"""Other taggers, each trained by a function that returns its way to tag."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from distrolearn.benchmarks.speed.corpus import StringLists

Tag: TypeAlias = Callable[[StringLists], StringLists]
"""It pickles, until its first call, so that another process can time it."""

CRFSUITE = "CRFsuite"

CRFSUITE_SETTINGS: dict[str, dict[str, float]] = {
    "ap": {"max_iterations": 20},
    "lbfgs": {"max_iterations": 100, "c1": 0.1, "c2": 0.1},
}
_HMM_SMOOTHING = 0.01  # Chosen on en_ewt's dev set.


class Peer(NamedTuple):
    """Another tagger.

    Attributes:
        module: What it imports.
        train: Takes words, tags and a file that it may write and keep.
        most_labels: Beyond this, it would take longer than all the rest.
    """

    module: str
    train: Callable[[StringLists, StringLists, Path], Tag]
    most_labels: float = math.inf


@dataclass
class _Saved:
    """A tagger that does not pickle. `load` makes its way to tag, in the process that tags."""

    load: Callable[[], Tag]

    @cached_property
    def _tag(self) -> Tag:
        return self.load()

    def __call__(self, sentences: StringLists) -> StringLists:
        return self._tag(sentences)


def crfsuite(words: StringLists, tags: StringLists, path: Path, algorithm: str = "ap") -> Tag:
    """python-crfsuite, by the averaged perceptron ("ap") or "lbfgs"."""
    import pycrfsuite

    settings = {**CRFSUITE_SETTINGS[algorithm], "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
    for sentence, sentence_tags in zip(words, tags, strict=True):
        trainer.append(customary_features(sentence), sentence_tags)
    trainer.train(str(path))
    return _Saved(partial(_load_crfsuite, path))


def _load_crfsuite(path: Path) -> Tag:
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return lambda sentences: [tagger.tag(customary_features(sentence)) for sentence in sentences]


def customary_features(words: list[str]) -> list[list[str]]:
    """The customary features, as lists of strings: the fastest form that CRFsuite takes.

    They are spelled out, as loops would slow the peer.
    """
    lowered = ["<s>", "<s>", *(word.lower() for word in words), "</s>", "</s>"]
    shapes = ["<s>", *map(_shape, words), "</s>"]
    by_token = []
    for position, word in enumerate(words):
        far_left, left, lower, right, far_right = lowered[position : position + 5]
        shape = shapes[position + 1]
        features = [
            "bias",
            f"word={word}",
            f"w={lower}",
            f"p1={lower[:1]}",
            f"p2={lower[:2]}",
            f"p3={lower[:3]}",
            f"p4={lower[:4]}",
            f"s1={lower[-1:]}",
            f"s2={lower[-2:]}",
            f"s3={lower[-3:]}",
            f"s4={lower[-4:]}",
            f"shape={shape}",
            f"shape-1={shapes[position]}",
            f"shape+1={shapes[position + 2]}",
            f"w-2={far_left}",
            f"w-1={left}",
            f"w+1={right}",
            f"w+2={far_right}",
            f"s3-1={left[-3:]}",
            f"s3+1={right[-3:]}",
            f"w-1,w={left} {lower}",
            f"w,w+1={lower} {right}",
        ]
        if "d" in shape:
            features.append("digit")
        if "-" in word:
            features.append("hyphen")
        by_token.append(features)
    return by_token


def _shape(word: str) -> str:
    """'McDonald-2' becomes 'XxXx-d'."""
    shape = ""
    for character in word:
        if character.isupper():
            kind = "X"
        elif character.isalpha():
            kind = "x"
        elif character.isdigit():
            kind = "d"
        else:
            kind = character
        if not shape.endswith(kind):
            shape += kind
    return shape


def _nltk(words: StringLists, tags: StringLists, _: Path) -> Tag:
    from nltk.tag.perceptron import PerceptronTagger

    tagged = []
    for sentence, sentence_tags in zip(words, tags, strict=True):
        tagged.append(list(zip(sentence, sentence_tags, strict=True)))
    tagger = PerceptronTagger(load=False)
    state = random.getstate()
    random.seed(0)  # It shuffles with the global generator.
    tagger.train(tagged)
    random.setstate(state)
    return partial(_tag_with_nltk, tagger)


def _tag_with_nltk(tagger: Any, sentences: StringLists) -> StringLists:
    return [[tag for _, tag in tagger.tag(sentence)] for sentence in sentences]


def _rustling_perceptron(words: StringLists, tags: StringLists, path: Path) -> Tag:
    tagger = _untrained_rustling_perceptron()
    tagger.fit(words, tags)
    tagger.save(str(path))
    return _Saved(partial(_load_rustling_perceptron, path))


def _load_rustling_perceptron(path: Path) -> Tag:
    tagger = _untrained_rustling_perceptron()
    tagger.load(str(path))
    tag_all: Tag = tagger.predict
    return tag_all


def _untrained_rustling_perceptron() -> Any:
    from rustling.perceptron_pos_tagger import AveragedPerceptron
    from rustling.seq_feature import seq_label, seq_obs

    # These are 7 points more accurate than its default features on en_ewt's dev set.
    features = [seq_obs(offset) for offset in (-2, -1, 0, 1, 2)]
    features += [seq_obs(-1, 0), seq_obs(0, 1)]
    for offset in (-1, 0, 1):
        features.append(seq_obs(offset, transform="first_char"))
        features.append(seq_obs(offset, transform="final_char"))
    features += [seq_label(-1), seq_label(-2, -1)]
    return AveragedPerceptron(random_seed=0, features=features)


def _rustling_hmm(words: StringLists, tags: StringLists, path: Path) -> Tag:
    from rustling.hmm import HiddenMarkovModel

    tag_of_state = sorted({tag for sentence_tags in tags for tag in sentence_tags})
    tagger = HiddenMarkovModel(n_states=len(tag_of_state), gamma=_HMM_SMOOTHING)
    tagger.fit(words, tags)
    tagger.save(str(path))
    return _Saved(partial(_load_rustling_hmm, path, tag_of_state))


def _load_rustling_hmm(path: Path, tag_of_state: list[str]) -> Tag:
    from rustling.hmm import HiddenMarkovModel

    tagger = HiddenMarkovModel(n_states=len(tag_of_state), gamma=_HMM_SMOOTHING)
    tagger.load(str(path))

    def tag_all(sentences: StringLists) -> StringLists:
        return [[tag_of_state[state] for state in states] for states in tagger.predict(sentences)]

    return tag_all


PEERS = {
    CRFSUITE: Peer("pycrfsuite", crfsuite),
    "NLTK perceptron": Peer("nltk", _nltk, most_labels=100),
    "rustling perceptron": Peer("rustling", _rustling_perceptron, most_labels=100),
    "rustling HMM": Peer("rustling", _rustling_hmm, most_labels=100),
}
