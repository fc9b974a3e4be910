"""A use of each dependency, which `.ci/smoke` runs on the oldest and newest that we allow.

Those runs start with nothing compiled, so the only model here is a tagger.
"""

import subprocess
import sys
from importlib.util import find_spec

import conllu
import pytest
import sklearn
from sklearn.model_selection import cross_val_predict

from distrolearn import Tagger, __version__, load
from distrolearn.benchmarks.speed.peers import PEERS
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path
from distrolearn.scaling import predict_files, search
from distrolearn.storage import model_file


def command(*arguments):
    line = [sys.executable, "-m", "distrolearn", *arguments]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.fixture(scope="module")
def corpus():
    words, tags = read_tagged(sample_path())
    return words[:60], tags[:60]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("smoke") / "model"
    result = command("train", "tagger", sample_path(), "--epochs", "2", "-o", path)
    assert result.returncode == 0, result.stderr
    return path


def test_the_version_and_a_quiet_command(model):
    assert __version__ in command("--version").stdout
    result = command("-q", "evaluate", model, sample_path())
    assert "accuracy" in result.stdout
    assert result.stderr == ""


def test_scikit_learn_routes_weights_to_each_fold(corpus):
    words, tags = corpus
    with sklearn.config_context(enable_metadata_routing=True):
        tagger = Tagger(epochs=1).set_fit_request(sample_weight=True)
        weights = {"sample_weight": [2.0] * len(words)}
        predicted = cross_val_predict(tagger, words, tags, cv=2, params=weights)
    assert list(map(len, predicted)) == list(map(len, words))


def test_help_and_a_missing_argument():
    assert "--epochs" in command("train", "tagger", "--help").stdout
    assert command("predict").returncode == 2


def test_a_report_is_printed(model):
    assert "accuracy" in command("evaluate", model, sample_path()).stdout


def test_token_lists_are_tagged(model):
    sentences = conllu.parse(sample_path().read_text("utf-8"))[:20]
    assert load(model).score(sentences) > 0.9


def test_a_file_with_no_arrays_opens(tmp_path):
    model_file.write(tmp_path / "file", ["owl"])
    assert model_file.read(tmp_path / "file") == ["owl"]


def test_a_search_runs_on_processes(corpus):
    (ranking,) = search(Tagger(epochs=1), {"seed": [0, 1]}, (corpus, corpus), n_jobs=2)
    assert len(ranking.trials) == 2


def test_a_cluster_predicts_as_this_process_does(model, tmp_path):
    distributed = pytest.importorskip("distributed")
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": scheduler}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        predict_files(load(model), sample_path(), tmp_path / "there", client=client)
    predict_files(load(model), sample_path(), tmp_path / "here")
    assert (tmp_path / "there").read_bytes() == (tmp_path / "here").read_bytes()


@pytest.mark.parametrize("peer", PEERS.values(), ids=PEERS)
def test_a_peer_of_the_benchmarks_learns(peer, corpus, tmp_path):
    if not find_spec(peer.module):
        pytest.skip('needs the "bench" extra')
    words, tags = corpus
    predicted = peer.train(words, tags, tmp_path / "model")(words)
    assert sum(one == other for one, other in zip(predicted, tags, strict=True)) > len(tags) / 2
