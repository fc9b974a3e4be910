"""Read handwritten words, with a chain over their letters and without it.

    python examples/letters.py CORPUS_FOLDER

The folder holds train.jsonl and test.jsonl, plain or gzipped. A line is one word:
{"letters": "cat", "pixels": ["0110...", ...]}, with a string of 0 and 1 for each letter.
"""

import json
import sys
from pathlib import Path

import numpy as np

from distrolearn import CRF, Chain, Emission, Model, Stage, Transition
from distrolearn.datasets import read_json_lines


def read(folder: Path, split: str) -> tuple[list[np.ndarray], list[list[str]]]:
    """Each word's images (letters, pixels), and its letters."""
    plain = folder / f"{split}.jsonl"
    words = read_json_lines(plain if plain.exists() else f"{plain}.gz")
    images = [np.array([list(image) for image in word["pixels"]]) == "1" for word in words]
    return images, [list(word["letters"]) for word in words]


def main(folder: Path) -> None:
    train = read(folder, "train")
    test = read(folder, "test")

    def accuracy(*parts: Emission | Transition) -> float:
        model = Model(parts, Chain(), learner=CRF(l2=0.1), stages=[Stage(epochs=30)])
        return model.fit(*train).score(*test)

    pixels = Emission(features="dense")
    chain = accuracy(pixels, Transition())
    alone = accuracy(pixels)
    print(json.dumps({"accuracy": chain, "accuracy_without_transitions": alone}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
