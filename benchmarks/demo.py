"""A first look that needs no data: train, score and time a tagger on the bundled sample."""

import statistics
import time
import timeit

from distrolearn import Tagger
from distrolearn.base.types import Report
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path
from distrolearn.inspection import nearest_labels

_SENTENCE = "The old owl quietly hunted two mice near Brindle Farm ."
_HOLD_OUT_EVERY = 5
_TIMED_CALLS = 50


def demo() -> Report:
    """The report. Every fifth sentence is held out, and times leave out compiling."""
    words, tags = read_tagged(sample_path())
    train_words, test_words = _hold_out(words)
    train_tags, test_tags = _hold_out(tags)
    Tagger(epochs=1).fit(train_words, train_tags).predict(test_words)  # Loads the kernels.

    start = time.perf_counter()
    tagger = Tagger().fit(train_words, train_tags)
    training_seconds = time.perf_counter() - start

    tokens = sum(map(len, test_words))
    call_seconds = timeit.repeat(lambda: tagger.predict(test_words), number=1, repeat=_TIMED_CALLS)
    # A margin pushes tags that are easy to confuse apart. A plain CRF draws them together.
    plain_crf = Tagger(margin=0).fit(words, tags)
    return {
        "sample": f"{len(words)} English sentences, model-written and model-labelled",
        "training": f"{len(train_words)} sentences in {training_seconds:.2f} s",
        "held-out accuracy": f"{tagger.score(test_words, test_tags):.1%} of {tokens} tokens",
        "speed": f"{tokens / statistics.median(call_seconds):,.0f} tokens/s",
        "tagged": _tagged(tagger, _SENTENCE.split()),
        "nearest tags, in a plain CRF": nearest_labels(plain_crf.model_),
    }


def _hold_out(sentences: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
    """The sentences to train on, and those to test on."""
    train = [sentence for index, sentence in enumerate(sentences) if index % _HOLD_OUT_EVERY]
    return train, sentences[::_HOLD_OUT_EVERY]


def _tagged(tagger: Tagger, words: list[str]) -> str:
    (tags,) = tagger.predict([words])
    return " ".join(f"{word}/{tag}" for word, tag in zip(words, tags, strict=True))
