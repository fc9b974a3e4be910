import os

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from distrolearn.base.threads import blas_threads, count_jobs


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_all_cores_are_those_that_the_process_may_use():
    allowed = os.sched_getaffinity(0)
    assert count_jobs(-1) == len(allowed)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert count_jobs(-1) == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_number_of_jobs_may_come_from_numpy():
    assert count_jobs(np.int64(3)) == 3


def test_the_limit_reaches_the_matrix_library_of_numpy():
    if "openblas" not in np.show_config("dicts")["Build Dependencies"]["blas"]["name"]:
        pytest.skip("this numpy uses another library")
    with blas_threads(3):
        libraries = [found for found in threadpool_info() if found["user_api"] == "blas"]
    assert 3 in [library["num_threads"] for library in libraries]
