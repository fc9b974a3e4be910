"""A first look that needs no data: train, score and time a tagger on the bundled sample."""

import time
from typing import Any

from distrolearn import Tagger
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path
from distrolearn.inspection import nearest_labels

_SENTENCE = "The old owl quietly hunted two mice near Brindle Farm ."


def demo() -> dict[str, Any]:
    """The report. Every fifth sentence is held out, and times leave out compiling."""
    words, tags = read_tagged(sample_path())
    train = [[row for index, row in enumerate(rows) if index % 5] for rows in (words, tags)]
    test_words, test_tags = words[::5], tags[::5]
    Tagger(epochs=1).fit(*train).predict(test_words)

    start = time.perf_counter()
    tagger = Tagger().fit(*train)
    training = time.perf_counter() - start
    times = []
    for _ in range(50):
        start = time.perf_counter()
        tagger.predict(test_words)
        times.append(time.perf_counter() - start)
    tokens, sentence = sum(map(len, test_words)), _SENTENCE.split()
    tagged = zip(sentence, tagger.predict([sentence])[0], strict=True)
    return {
        "sample": f"{len(words)} English sentences, model-written and model-labelled",
        "training": f"{len(train[0])} sentences in {training:.2f} s",
        "held-out accuracy": f"{tagger.score(test_words, test_tags):.1%} of {tokens} tokens",
        "speed": f"{tokens / sorted(times)[len(times) // 2]:,.0f} tokens/s",
        "tagged": " ".join(f"{word}/{tag}" for word, tag in tagged),
        # A margin pushes tags that are easy to confuse apart. A plain CRF draws them together.
        "nearest tags, in a plain CRF": nearest_labels(Tagger(margin=0).fit(words, tags).model_),
    }
