import gzip
import json

import numpy as np

DIRECTIONS = {1: (1, 0), 2: (0, -1), 3: (-1, 0), 4: (0, 1)}


def snake(random, length=4):
    """A walk that never meets itself, in a grid with a border of background."""
    places, colours = [(0, 0)], []
    while len(places) <= length:
        colour = int(random.integers(1, 5))
        place = tuple(np.add(places[-1], DIRECTIONS[colour]))
        if place not in places:
            places.append(place)
            colours.append(colour)
    body = np.array(places[:-1])
    body -= body.min(0) - 1
    grids = np.zeros((2, *body.max(0) + 2), int)
    grids[:, *body.T] = colours, range(1, length + 1)
    return json.dumps({"colours": grids[0].tolist(), "labels": grids[1].tolist()}) + "\n"


def test_edges_that_read_the_colours_number_a_snake(run_example, tmp_path):
    random = np.random.default_rng(0)
    train, test = ("".join(snake(random) for _ in range(count)) for count in (32, 20))
    (tmp_path / "train.jsonl").write_text(train)
    (tmp_path / "test.jsonl.gz").write_bytes(gzip.compress(test.encode()))
    found = run_example("snakes", tmp_path)
    assert found["accuracy"] > 0.97
    assert found["accuracy"] >= found["accuracy_with_plain_edges"] > 0.75
