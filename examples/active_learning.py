"""Label the sentences that a tagger is least sure of, beside labelling as many words at random.

    python examples/active_learning.py CORPUS_FOLDER

The folder holds a train file and a dev file that `read_tagged` takes. The tags of the train file
stand in for the person who labels, and are used only once a sentence has been picked.
"""

import json
import random
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from distrolearn import Tagger
from distrolearn.datasets import read_tagged
from distrolearn.inspection import least_sure

Sentences = list[list[str]]

WORDS_BY_ROUND = (2_000, 4_000, 7_000, 10_000)  # In all. The first round is random for both.
SEEDS = (0, 1, 2)


def read(folder: Path, split: str) -> tuple[Sentences, Sentences]:
    return read_tagged(min(folder.glob(f"{split}.*")))


def within(words: int, order: Iterable[int], pool: Sentences) -> list[int]:
    """The first sentences of this order that have at most so many words between them."""
    taken = []
    for index in order:
        words -= len(pool[index])
        if words < 0:
            break
        taken.append(index)
    return taken


def simulate(
    folder: Path, words_by_round: Sequence[int] = WORDS_BY_ROUND, seeds: Iterable[int] = SEEDS
) -> dict[str, float]:
    """The mean dev score of each way to pick, after the last round."""
    words, tags = read(folder, "train")
    dev = read(folder, "dev")
    # Picks are never repeats, so random ones are spared them too.
    distinct = list({tuple(sentence): index for index, sentence in enumerate(words)}.values())

    def trained(labelled: list[int], seed: int) -> Tagger:
        return Tagger(seed=seed).fit([words[i] for i in labelled], [tags[i] for i in labelled])

    at_random = []
    by_doubt = []
    for seed in seeds:
        shuffled = random.Random(seed).sample(distinct, len(distinct))
        at_random.append(trained(within(words_by_round[-1], shuffled, words), seed).score(*dev))

        labelled = within(words_by_round[0], shuffled, words)
        for total in words_by_round[1:]:
            rest = sorted(set(distinct) - set(labelled))
            picks = least_sure(trained(labelled, seed), [words[i] for i in rest], total)
            labelled = within(total, labelled + [rest[pick] for pick in picks], words)
        by_doubt.append(trained(labelled, seed).score(*dev))
    return {"random": fmean(at_random), "least_sure": fmean(by_doubt)}


if __name__ == "__main__":
    print(json.dumps(simulate(Path(sys.argv[1]))))
