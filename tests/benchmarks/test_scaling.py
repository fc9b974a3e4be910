"""The cluster benchmark runs, and works out its ratios within each round."""

import pytest

from distrolearn.benchmarks import scaling
from distrolearn.datasets.sample import sample_path


def test_ratios_are_taken_within_rounds():
    def runs(*seconds):
        return [scaling._Run(each, each / 50, 2 * each, each / 100, each != 30) for each in seconds]

    row = scaling._summary({0: runs(8, 16, 60), 1: runs(10, 34, 45), 2: runs(5, 20, 30)}, 2)
    assert row["speed_up_over_local"] == 1.6
    assert row["speed_up_over_one_worker"] == 1.7
    assert (row["least_over_one_worker"], row["most_over_one_worker"]) == (1.5, 2)
    assert row["client_and_scheduler_percent"] == pytest.approx(1)
    assert row["of_which_idle_percent"] == pytest.approx(0.5)
    assert not row["same_result"]


def test_workers_on_shared_storage_give_the_local_output(tmp_path):
    pytest.importorskip("distributed")
    jobs = scaling._jobs(["shared"], sample_path(), sample_path(), tmp_path, scale=0.002)
    rows = list(scaling.cluster_speed(jobs, rounds=1))
    assert [(row["workers"], row["same_result"]) for row in rows] == [(n, True) for n in range(3)]
    assert rows[2]["worker_cpu_seconds"] > 0
