from importlib.util import find_spec

import pytest

from distrolearn.benchmarks.speed import gpu


@pytest.mark.skipif(bool(find_spec("numba_cuda")), reason="there may be a GPU")
def test_there_are_no_rows_without_a_gpu():
    assert gpu.measure() == []


def test_the_peers_find_our_paths():
    pytest.importorskip("torchcrf")
    rows = gpu.compare(17, 30, "cpu")
    assert {"batched PyTorch", "pytorch-crf"} < {row["system"] for row in rows}
    assert [row["same_labels"] for row in rows] == [1.0] * 4
