"""Number the cells of a snake in a grid, with edges that read the input and with edges that do not.

    python examples/snakes.py CORPUS_FOLDER

The folder holds train.jsonl and test.jsonl, plain or gzipped. A line is one grid:
{"colours": [[0, 4, ...], ...], "labels": [[0, 1, ...], ...]}, row by row. A cell's colour is the
background or the direction of the snake's next cell, and its label is its place in the snake.
"""

import json
import sys
from pathlib import Path

import numpy as np

from distrolearn import AdaGrad, Batch, Emission, FactorGraph, Model, Stage, TensorProduct, Wiring
from distrolearn.datasets import read_json_lines

Cell = dict[str, str]
OUTSIDE = "outside"
STEPS = {"here": (0, 0), "above": (-1, 0), "below": (1, 0), "left": (0, -1), "right": (0, 1)}
OPPOSITE = {"right": "left", "below": "above"}


class Edges(TensorProduct):
    """Joins each cell to its neighbour on one side. With features, it reads the neighbour's."""

    def __init__(self, side: str, features: str | None) -> None:
        super().__init__(["label", "label"], features=features)
        self.side = side

    def wire(self, batch: Batch) -> Wiring:
        # Row by row, the nth cell with one below it lies over the nth with one above it.
        cells = batch["token"]
        firsts = np.flatnonzero([cell[self.side] != OUTSIDE for cell in cells])
        seconds = np.flatnonzero([cell[OPPOSITE[self.side]] != OUTSIDE for cell in cells])
        return Wiring(np.column_stack([firsts, seconds]))


def describe(colours: list[list[int]]) -> list[Cell]:
    """The cells row by row, each as its own colour and those of its neighbours."""
    colour_at = {place: str(colour) for place, colour in np.ndenumerate(colours)}
    cells = []
    for row, column in colour_at:
        places = {side: (row + down, column + across) for side, (down, across) in STEPS.items()}
        cells.append({side: colour_at.get(place, OUTSIDE) for side, place in places.items()})
    return cells


def read(folder: Path, split: str) -> tuple[list[list[Cell]], list[list[int]]]:
    """Each grid's cells, and their labels."""
    plain = folder / f"{split}.jsonl"
    grids = read_json_lines(plain if plain.exists() else f"{plain}.gz")
    cells = [describe(grid["colours"]) for grid in grids]
    return cells, [np.ravel(grid["labels"]).tolist() for grid in grids]


def build(edge_features: str | None) -> Model:
    parts = [Emission(), Edges("right", edge_features), Edges("below", edge_features)]
    stage = Stage(optimiser=AdaGrad(rate=2, batch_size=4), epochs=30)
    return Model(parts, FactorGraph(method="propagate"), stages=[stage])


def main(folder: Path) -> None:
    train = read(folder, "train")
    test = read(folder, "test")
    reading = build("sparse").fit(*train).score(*test)
    plain = build(None).fit(*train).score(*test)
    print(json.dumps({"accuracy": reading, "accuracy_with_plain_edges": plain}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
