"""Give each row any number of labels, with a factor for each pair of labels and without.

    python examples/multi_label.py CORPUS_FOLDER

The folder holds train.csv and test.csv, plain or gzipped, each with a header. The labels are the
last columns that hold only 0 and 1, and the columns before them are numbers.
"""

import json
import sys
from pathlib import Path

import numpy as np

from distrolearn import MultiLabelClassifier


def read(folder: Path, split: str) -> np.ndarray:
    """The table (rows, columns). numpy opens the gzipped file if there is no plain one."""
    return np.loadtxt(folder / f"{split}.csv", delimiter=",", quotechar='"', skiprows=1, ndmin=2)


def count_features(table: np.ndarray) -> int:
    """The number of columns before the labels."""
    not_binary = np.flatnonzero(~np.isin(table, (0, 1)).all(axis=0))
    if not len(not_binary):
        sys.exit("every column holds only 0 and 1, so the labels cannot be told from the features")
    return not_binary[-1] + 1


def main(folder: Path) -> None:
    train = read(folder, "train")
    test = read(folder, "test")
    features = count_features(train)
    X, Y = np.hsplit(train, [features])
    X_test, Y_test = np.hsplit(test, [features])
    print(f"{len(X):,} rows of {X.shape[1]} features and {Y.shape[1]} labels")

    joint = MultiLabelClassifier().fit(X, Y).predict(X_test) == Y_test
    apart = MultiLabelClassifier(pairs=False).fit(X, Y).predict(X_test) == Y_test
    figures = {
        "accuracy": joint.mean(),
        "exact_rows": joint.all(axis=1).mean(),
        "accuracy_apart": apart.mean(),
        "exact_rows_apart": apart.all(axis=1).mean(),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
