"""Find named entities as whole spans, beside a chain that tags each word.

    python examples/segments.py CORPUS_FOLDER

The folder holds train.txt and test.txt, plain or gzipped. A line has a word first and a tag such as
B-PER last, and a blank line ends a sentence. Only the words are read as input.
"""

import json
import sys
import time
from pathlib import Path

from distrolearn import (
    CRF,
    AdaGrad,
    Emission,
    LabelSet,
    Model,
    Segments,
    Stage,
    Tagger,
    TensorProduct,
    Transition,
    tags_to_spans,
)
from distrolearn.datasets import read_tagged

Sentences = list[list[str]]


def read(folder: Path, split: str) -> tuple[Sentences, Sentences]:
    plain = folder / f"{split}.txt"
    return read_tagged(plain if plain.exists() else f"{plain}.gz")


def tokens_per_second(model: Model | Tagger, warm_up: Sentences, sentences: Sentences) -> int:
    """By CPU time, from lists of words to lists of labels, on text that is new to the model."""
    model.predict(warm_up)
    start = time.process_time()
    model.predict(sentences)
    seconds = max(time.process_time() - start, 1e-9)
    return round(sum(map(len, sentences)) / seconds)


def main(folder: Path) -> None:
    train_words, train_tags = read(folder, "train")
    test_words, test_tags = read(folder, "test")

    is_a_name = TensorProduct((), features="sparse")  # Scores a span whatever its label.
    segments = Model(
        [Emission(), Transition(), is_a_name],
        Segments(longest=12),
        labels={"label": LabelSet(dim="one-hot")},
        learner=CRF(margin=5, l2=1, tolerance=0.05),
        stages=[Stage(optimiser=AdaGrad(rate=0.2, damping=1, batch_size=32), epochs=6)],
        dropout=0.25,
    )
    segments.fit(train_words, tags_to_spans(train_tags))
    chain = Tagger().fit(train_words, train_tags)

    report = {
        "f1": segments.score(test_words, tags_to_spans(test_tags)),
        "tokens_per_second": tokens_per_second(segments, train_words, test_words),
        "chain_f1": chain.score(test_words, test_tags),
        "chain_tokens_per_second": tokens_per_second(chain, train_words, test_words),
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
