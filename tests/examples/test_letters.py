import gzip
import json

import numpy as np

# The images of "a" and "o" are the same, so only the letter before tells them apart.
IMAGES = {"c": "1100", "d": "0011", "a": "1001", "o": "1001", "t": "0110"}


def lines(words, generator):
    def noisy(letter):
        return IMAGES[letter] + "".join(generator.choice(["0", "1"], 4))

    return "\n".join(json.dumps({"letters": own, "pixels": list(map(noisy, own))}) for own in words)


def test_transitions_tell_apart_letters_that_look_alike(run_example, tmp_path):
    generator = np.random.default_rng(0)
    (tmp_path / "train.jsonl").write_text(lines(["cat", "dot"] * 30, generator))
    test = lines(["cat", "dot"] * 15, generator)
    (tmp_path / "test.jsonl.gz").write_bytes(gzip.compress(test.encode()))
    figures = run_example("letters", tmp_path)
    assert figures["accuracy"] == 1
    assert 0.7 < figures["accuracy_without_transitions"] < 0.92
