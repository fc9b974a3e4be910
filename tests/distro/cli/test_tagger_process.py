"""What only a process of its own shows: signals, pipes, and a home that cannot be written."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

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


@contextmanager
def running(*arguments):
    """A command in a group of its own, none of which may outlive the block."""
    # A shell ignores SIGINT for its background jobs, and their children inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    line = [*COMMAND, *arguments]
    process = subprocess.Popen(line, stdin=subprocess.PIPE, start_new_session=True, **PIPES)
    signal.signal(signal.SIGINT, previous)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def check_stops(process, number):
    """The pipes close only once the workers have ended too."""
    process.send_signal(number)
    log = process.communicate(timeout=120)[1]
    assert process.returncode == 128 + number
    assert b"Traceback" not in log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_model_so_far(tmp_path, number):
    output = tmp_path / "model"
    with running("train", "tagger", sample_path(), "--epochs", "10000", "-o", output) as process:
        assert any(line.startswith(b"epoch   2") for line in process.stderr)
        check_stops(process, number)
    assert load(output).score(*read_tagged(sample_path())) > 0.9


def test_sigterm_leaves_no_part_of_a_prediction(model, tmp_path):
    with running("predict", model, "-o", tmp_path / "tagged") as process:
        process.stdin.write(sample_path().read_bytes())  # More than a pipe holds.
        assert len(os.listdir(tmp_path)) == 1
        check_stops(process, signal.SIGTERM)
    assert os.listdir(tmp_path) == []


def test_sigterm_stops_the_workers_of_a_search():
    files = sample_path(), "--dev", sample_path()
    with running("search", "tagger", *files, "--epochs", "1,100000,100001", "-j", "2") as process:
        assert any(line.startswith(b"1/3") for line in process.stderr)
        check_stops(process, signal.SIGTERM)


@pytest.mark.parametrize(
    "line",
    [
        "train tagger {data} --epochs 1 -o big.png",
        "train tagger {data} --epochs 1 -o model --checkpoint big.png",
        "predict {model} {data} -o big.png",
        "inspect {model} --plot big.png",
    ],
)
def test_a_write_past_the_limit_on_size_names_the_file(model, tmp_path, line):
    arguments = [word.format(model=model, data=sample_path()) for word in line.split()]
    limited = ["sh", "-c", 'ulimit -f 8 && exec "$@"', "sh", *COMMAND, *arguments]
    subprocess.run([*COMMAND, *arguments], cwd=tmp_path, check=True, **PIPES)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = subprocess.run(limited, cwd=tmp_path, **PIPES)
    assert result.returncode == 1
    assert result.stderr.endswith(b"error: big.png: File too large\n")
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_full_standard_output_is_named(model, command):
    with open("/dev/full", "wb") as full:
        line = [*COMMAND, command, model, sample_path()]
        result = subprocess.run(line, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert result.stderr.endswith(b"error: <stdout>: No space left on device\n")


@pytest.mark.parametrize("command", [["predict"], ["evaluate", "--json"]], ids=lambda c: c[0])
def test_a_closed_pipe_ends_quietly(model, command):
    with subprocess.Popen([*COMMAND, *command, model, sample_path()], **PIPES) as process:
        process.stdout.close()
        said = [line for line in process.stderr if not line.startswith((b"Read ", b"  "))]
    assert [line for line in said if b"kernels" not in line] == []


def test_no_home_and_an_ascii_terminal(model):
    settings = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "PYTHONIOENCODING": "ascii"}
    arguments = [*COMMAND, "explain", model, "Hé", "hunts"]
    result = subprocess.run(arguments, env=os.environ | settings, check=True, **PIPES)
    assert result.stdout.startswith(b'token 0 "H\\xe9"')
