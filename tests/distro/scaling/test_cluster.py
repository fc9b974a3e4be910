"""On a real cluster of worker processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest

from distrolearn import Tagger, load
from distrolearn.files.tagger import TaggerAdapter
from distrolearn.scaling import predict_files, search
from distrolearn.storage.model_file import digest

distributed = pytest.importorskip("distributed")


@pytest.fixture
def inputs(tmp_path, monkeypatch, text):
    """A file of several chunks and many small ones, under a path that workers cannot resolve."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/large.conllu").write_bytes(text * (3_000_000 // len(text)))
    for at, sentence in enumerate(text.split(b"\n\n")[:12]):
        Path(f"in/small{at}.conllu").write_bytes(sentence + b"\n\n")
    return "in"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def leftovers(client):
    return [
        name
        for names in client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        for name in names
        if name.startswith("distrolearn")
    ]


def test_a_cluster_is_least_sure_of_the_same_sentences(client, model_file, inputs):
    Path("in/large.conllu").unlink()
    predict_files(model_file, inputs, "local", least_sure=5)
    predict_files(model_file, inputs, "remote", least_sure=5, client=client)
    assert Path("remote").read_bytes() == Path("local").read_bytes()
    assert Path("local").read_bytes().count(b"\n\n") == 5


def test_a_killed_worker_changes_no_byte(client, model_file, inputs, tmp_path):
    log, killed = tmp_path / "log", tmp_path / "killed"

    class Doomed(TaggerAdapter):
        """Notes each arrival in a process, and kills the first worker to reach a second chunk."""

        def __setstate__(self, state):
            vars(self).update(state)
            with open(log, "a") as file:
                print(os.getpid(), file=file)

        def predict(self, chunk):
            if chunk.first_line > 1 and not killed.exists():
                killed.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return super().predict(chunk)

    model = load(model_file)
    predict_files(model, inputs, "local")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("distrolearn.files.tagger.TaggerAdapter", Doomed)
        written, _ = predict_files(model, inputs, "remote", client=client, shared=False)
    assert len(written) == 13
    assert contents("remote") == contents("local")
    arrivals = log.read_text().split()
    assert killed.read_text() in arrivals
    assert 2 <= len(arrivals) == len(set(arrivals))
    assert len(predict_files(model, inputs, "local", client=client).skipped) == 13
    client.wait_for_workers(2, timeout=120)
    assert not leftovers(client)


def test_the_command_gives_the_same_bytes_and_errors(client, model_file, inputs, command):
    arguments, address = ("predict", model_file, "in/large.conllu"), client.scheduler.address
    local = command(*arguments, "--confidence")
    assert command(*arguments, "--confidence", "--scheduler", address)[:2] == (0, local[1])
    with open("in/large.conllu", "ab") as file:
        file.write(b"1\tOwls\t_\tNOUN\t_\t_\t0\troot\t_\n\n")
    local = command(*arguments, "-o", "out")
    assert local[0].startswith("error: in/large.conllu:")
    assert command(*arguments, "-o", "out", "--scheduler", address)[0] == local[0]
    assert os.listdir() == ["in"]
    assert not leftovers(client)


def test_only_a_few_items_are_read_ahead(client):
    from distrolearn.scaling.cluster import on_cluster

    items = iter(range(10**6))
    results = on_cluster(abs, items, client)
    assert [next(results) for _ in range(5)] == [0, 1, 2, 3, 4]
    results.close()
    assert next(items) < 20
    deadline = time.monotonic() + 60
    while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)):
        assert time.monotonic() < deadline, "the scheduler still holds tasks"
        time.sleep(0.05)


def test_a_shared_task_gives_its_results_up_to_the_first_error(client):
    from distrolearn.scaling.cluster import on_cluster

    results = on_cluster(int, [*map(str, range(100)), "x", "y"], client, bundle=True)
    assert [next(results) for _ in range(100)] == list(range(100))
    with pytest.raises(ValueError, match="'x'"):
        next(results)


def test_a_search_ranks_as_it_does_locally(client, corpus):
    arguments = Tagger(epochs=2), {"dim": [2, 8], "l2": [0.0, 1.0]}, corpus
    [local], [remote] = search(*arguments), search(*arguments, client=client)
    assert [trial[:2] for trial in remote.trials] == [trial[:2] for trial in local.trials]
    assert digest(remote.model) == digest(local.model)


PLUGIN = """
import numba
from distrolearn import TensorProduct, Wiring

@numba.njit(cache=True)  # Which takes a real file.
def first(pairs):
    return pairs[:, 0]

class AfterCapital(TensorProduct):
    def __init__(self):
        super().__init__(["label", "label"])

    def wire(self, batch):
        if "Boom" in batch["token"]:
            raise KeyError("boom")
        pairs = batch.windows((-1, 0))
        return Wiring(pairs[[batch["token"][at].istitle() for at in first(pairs)]])
"""


def test_a_plugin_reaches_workers_that_lack_its_file(client, inputs, command, monkeypatch):
    from distrolearn.scaling import cluster

    def without_the_file(*arguments):
        Path("far_away.py").unlink()
        register(*arguments)

    def run(*arguments):
        Path("far_away.py").write_text(PLUGIN)
        return command(*arguments, "--plugin", "far_away.py")

    register = cluster._register
    monkeypatch.setattr(cluster, "_register", without_the_file)
    remotely = "--scheduler", client.scheduler.address
    data = "in/small1.conllu"
    searching = "search", "tagger", data, "--dev", data, "--part", "AfterCapital", "--dim", "2,4"
    assert run(*searching, "-o", "local", "-j", "1")[0] == 0
    assert run(*searching, "-o", "remote", *remotely)[0] == 0
    assert Path("remote").read_bytes() == Path("local").read_bytes()

    predicting = "predict", "local", data, "--confidence"
    assert run(*predicting, *remotely)[:2] == (0, run(*predicting)[1])
    Path("bad").write_text("Boom\n")
    assert run("predict", "local", "bad", *remotely)[0].endswith("far_away.py:15: KeyError: 'boom'")
    assert not leftovers(client)


def test_a_module_that_workers_lack_is_named(client, corpus, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text(
        "import distrolearn\nclass Own(distrolearn.Emission): ..."
    )
    monkeypatch.syspath_prepend(tmp_path)
    tagger = Tagger(parts=[import_module("only_here").Own()], epochs=1)
    with pytest.raises(ValueError, match="a worker lacks the module only_here"):
        search(tagger, {}, corpus, client=client)
    [ranking] = search(tagger, {}, corpus, client=client, plugin="only_here")
    assert type(ranking.model.parts[0]) is type(tagger.parts[0])


def test_a_worker_may_die_as_the_work_reaches_it(client, tmp_path):
    from distrolearn.scaling.cluster import on_cluster

    class Fatal:
        def __reduce__(self):
            return arrive, ()

    def arrive():
        with suppress(FileExistsError):
            (tmp_path / "killed").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return abs

    assert list(on_cluster(Fatal(), [-1, -2], client)) == [1, 2]
    assert (tmp_path / "killed").exists()
    client.wait_for_workers(2, timeout=120)


def test_work_moves_to_new_workers_when_all_the_old_ones_die(client, tmp_path):
    from distrolearn.scaling.cluster import on_cluster

    first_workers = set(client.run(os.getpid).values())

    def work(number):
        if os.getpid() in first_workers:
            os.kill(os.getpid(), signal.SIGKILL)
        return -number

    assert list(on_cluster(work, [1, 2], client)) == [-1, -2]
    client.wait_for_workers(2, timeout=120)


def test_a_worker_without_the_package_joins_during_a_job_and_is_left_out(
    client, tmp_path, monkeypatch
):
    from distrolearn.scaling.cluster import on_cluster

    monkeypatch.setattr("distrolearn.scaling.cluster._MOST_SECONDS_BETWEEN_COUNTS", 0)
    program = """if True:
        import asyncio, sys
        sys.modules["distrolearn"] = None
        from distributed import Worker
        async def serve():
            options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            async with Worker(sys.argv[1], nthreads=1, name="stranger", **options) as worker:
                await worker.finished()
        asyncio.run(serve())"""
    results = on_cluster(abs, range(10**6), client)
    assert next(results) == 0
    line = [sys.executable, "-c", program, client.scheduler.address]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL) as stranger:
        try:
            client.wait_for_workers(3, timeout=120)
            with pytest.warns(UserWarning, match="cannot import distrolearn .* left out"):
                assert [next(results) for _ in range(50)] == list(range(1, 51))
            results.close()
            assert client.submit(os.getpid, workers="stranger").result(60) == stranger.pid
        finally:
            client.retire_workers(names=["stranger"])
            stranger.kill()


def test_workers_of_another_release_are_refused(client, monkeypatch):
    from distrolearn.scaling import cluster

    monkeypatch.setattr(cluster, "RELEASE", "9.9")
    with pytest.raises(ValueError, match=r"a worker has distrolearn .*install distrolearn 9\.9"):
        next(cluster.on_cluster(abs, [1], client))


def test_an_absent_scheduler_is_one_line(model_file, command, monkeypatch):
    monkeypatch.setattr("distrolearn.scaling.cluster._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as ours:  # Bound and not listening, so it refuses.
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        message, _, said = command("predict", model_file, "--scheduler", address)
    assert message.startswith(f"error: {address}: cannot reach a Dask scheduler")
    assert not said
    assert "missing port" in command("predict", model_file, "--scheduler", "")[0]
