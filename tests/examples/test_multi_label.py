import numpy as np
import pytest


def write(path, table):
    header = ",".join(f"column{index}" for index in range(table.shape[1]))
    np.savetxt(path, table, "%g", ",", header=header, comments="")


def test_the_labels_are_the_last_binary_columns(run_example, tmp_path):
    generator = np.random.default_rng(0)
    for name in ("train.csv", "test.csv.gz"):
        flag = generator.integers(2, size=200)  # A feature, though it is binary too.
        first, second = generator.normal(size=(2, 200))
        labels = [first > 0.8, first + second > 0, flag]
        write(tmp_path / name, np.column_stack([flag, first, second, *labels]))
    figures = run_example("multi_label", tmp_path)
    assert 0.8 < figures["exact_rows"] <= figures["accuracy"]
    assert 0.8 < figures["exact_rows_apart"] <= figures["accuracy_apart"]


def test_a_table_that_is_all_binary_is_refused(run_example, tmp_path):
    for name in ("train.csv", "test.csv"):
        write(tmp_path / name, np.eye(3))
    with pytest.raises(SystemExit, match="only 0 and 1"):
        run_example("multi_label", tmp_path)
