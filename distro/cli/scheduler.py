"""What `--scheduler` connects to."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from distrolearn.cli.printing import alert, announce_compiling

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def client_of(scheduler: str | None) -> Iterator["Client | None"]:
    """A client of the cluster at this address, or None for work on this machine."""
    if scheduler is None:
        announce_compiling()
        yield None
        return
    from distrolearn.scaling.cluster import connect

    logging.disable(logging.CRITICAL)  # Dask logs tracebacks for what `main` says in one line.
    with connect(scheduler) as client:
        if not client.nthreads():
            alert(f"Waiting for a worker to join {scheduler}.")
        yield client
