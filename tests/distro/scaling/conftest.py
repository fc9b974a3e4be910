import subprocess
import sys

import pytest

from distrolearn import Tagger
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path


@pytest.fixture(scope="session")
def text():
    """CoNLL-U, a few thousand words of it."""
    return sample_path().read_bytes()


@pytest.fixture(scope="session")
def corpus():
    words, tags = read_tagged(sample_path())
    return (words[:120], tags[:120]), (words[120:200], tags[120:200])


@pytest.fixture(scope="session")
def model_file(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tagger.distro"
    Tagger(epochs=2).fit(*corpus[0]).save(path)
    return path


@pytest.fixture(scope="package")
def client(model_file):
    """Of a real cluster of two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # With no dashboard the scheduler still serves HTTP, and would want port 8787.
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def command(monkeypatch, capsysbinary):
    """Runs the command line in this process. Returns its exit code or message, and its output."""
    import logging

    from distrolearn.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["distrolearn", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        logging.disable(logging.NOTSET)
        out, err = capsysbinary.readouterr()
        return stop.value.code, out, err.decode()

    return run


@pytest.fixture(scope="session")
def python():
    """Runs code in a fresh interpreter."""

    def run(code, *arguments, **options):
        line = [sys.executable, "-c", code, *map(str, arguments)]
        return subprocess.run(line, capture_output=True, timeout=300, **options)

    return run
