"""Find named entities in whole documents, with edges between the mentions of a name and without.

    python examples/skip_chain.py CORPUS_FOLDER

The folder holds train.txt and test.txt, plain or gzipped. A line has a word first and a tag such as
B-PER last. A blank line ends a sentence, and -DOCSTART- begins a document.
"""

import json
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from distrolearn import Batch, Tagger, TensorProduct, Wiring
from distrolearn.datasets import read_tagged

Texts = list[list[str]]


def documents_of(batch: Batch) -> Iterator[dict[int, str]]:
    """Each document's words, by their positions in the batch."""
    for start, stop in pairwise(batch.offsets.tolist()):
        yield dict(enumerate(batch["token"][start:stop].tolist(), start))


class PreviousMention(TensorProduct):
    """Joins a word that is always capitalised to its previous mention, which may show its type."""

    def wire(self, batch: Batch) -> Wiring:
        pairs = []
        for words in documents_of(batch):
            spellings = set(words.values())
            latest: dict[str, int] = {}
            for position, word in words.items():
                if word[:1].isupper() and (lower := word.lower()) not in spellings:
                    if lower in latest:
                        pairs.append((latest[lower], position))
                    latest[lower] = position
        return Wiring(pairs)


class LowerCaseMention(TensorProduct):
    """Joins a capitalised word to its last mention in lower case, a sign that it is no name."""

    def wire(self, batch: Batch) -> Wiring:
        pairs = []
        for words in documents_of(batch):
            last = {word: position for position, word in words.items()}
            for position, word in words.items():
                if word[:1].isupper() and (lower := word.lower()) in last:
                    pairs.append((last[lower], position))
        return Wiring(pairs)


def find(folder: Path, split: str) -> Path:
    plain = folder / f"{split}.txt"
    return plain if plain.exists() else folder / f"{split}.txt.gz"


def read_documents(path: Path) -> tuple[Texts, Texts]:
    return read_tagged(path, documents=True, separator=("<s>", "O"))


def tokens_per_second(tagger: Tagger, documents: Texts) -> float:
    """By CPU time, from lists of words to lists of tags, at the best of five calls."""
    seconds = []
    for _ in range(5):
        start = time.process_time()
        tagger.predict(documents)
        seconds.append(time.process_time() - start)
    return sum(map(len, documents)) / max(min(seconds), 1e-9)


def main(folder: Path) -> None:
    train = find(folder, "train")
    test = find(folder, "test")
    training_documents = read_documents(train)
    documents, tags = read_documents(test)

    new_tagger = partial(Tagger, margin=2, epochs=12)
    skip_edges = [PreviousMention(["label", "label"]), LowerCaseMention(["label", "label"])]
    skip_chain = new_tagger(parts=skip_edges).fit(*training_documents)
    chain = new_tagger().fit(*training_documents)
    chain_on_sentences = new_tagger().fit(*read_tagged(train))

    speed = tokens_per_second(skip_chain, documents)
    chain_speed = tokens_per_second(chain, documents)
    print(f"{speed:,.0f} tokens a second with skip edges, and {chain_speed:,.0f} without")
    report = {
        "f1": skip_chain.score(documents, tags),
        "chain_f1": chain.score(documents, tags),
        "chain_f1_on_sentences": chain_on_sentences.score(*read_tagged(test)),
        "share_of_chain_speed": speed / chain_speed,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
