"""What only a process of its own shows: signals, pipes, and a home that cannot be written."""

import os
import signal
import subprocess
import sys

import pytest

from distrolearn import Tagger, load
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path

COMMAND = [sys.executable, "-m", "distrolearn"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("process") / "model"
    Tagger(epochs=1).fit(*read_tagged(sample_path())).save(path)
    return path


def test_ctrl_c_keeps_the_model_so_far(tmp_path):
    arguments = ["train", "tagger", sample_path(), "--epochs", "10000", "-o", tmp_path / "model"]
    # A shell ignores SIGINT for its background jobs, and their children inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([*COMMAND, *arguments], **PIPES)
    signal.signal(signal.SIGINT, previous)
    try:
        assert any(line.startswith(b"epoch   2") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    assert process.returncode == 130
    assert b"Traceback" not in log
    assert load(tmp_path / "model").score(*read_tagged(sample_path())) > 0.9


@pytest.mark.parametrize("command", [["predict"], ["evaluate", "--json"]], ids=lambda c: c[0])
def test_a_closed_pipe_ends_quietly(model, command):
    with subprocess.Popen([*COMMAND, *command, model, sample_path()], **PIPES) as process:
        process.stdout.close()
        assert [line for line in process.stderr if not line.startswith(b"Compiling")] == []


def test_no_home_and_an_ascii_terminal(model):
    settings = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "PYTHONIOENCODING": "ascii"}
    arguments = [*COMMAND, "explain", model, "Hé", "hunts"]
    result = subprocess.run(arguments, env=os.environ | settings, check=True, **PIPES)
    assert result.stdout.startswith(b'token 0 "H\\xe9"')
