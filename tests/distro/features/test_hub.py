"""A cache as the Hub's client lays it out, with the network switched off."""

import json
from types import SimpleNamespace

import pytest

from distrolearn.features.hub import HubError, HubModel

COMMIT = "a" * 40


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model = tmp_path / "models--owl--tiny"
    (model / "refs").mkdir(parents=True)
    (model / "refs" / "main").write_text(COMMIT)
    folder = model / "snapshots" / COMMIT
    folder.mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    return folder


@pytest.mark.parametrize("name", ["owl/tiny", "hf:owl/tiny", "owl/tiny@main", f"owl/tiny@{COMMIT}"])
def test_a_cached_model_is_pinned_to_its_commit_offline(snapshot, name):
    assert HubModel.find(name) == HubModel("owl/tiny", COMMIT)


def test_what_is_missing_offline_is_named(snapshot):
    with pytest.raises(HubError, match=r"owl/other@main is not in the cache.*models--owl--other"):
        HubModel.find("owl/other")
    with pytest.raises(HubError, match=rf"model\.safetensors of .*@{COMMIT}.*HF_HUB_OFFLINE"):
        HubModel.find("owl/tiny").weights()


def test_cached_shards_need_no_network(snapshot):
    index = {"weight_map": {"a": "1.safetensors", "b": "2.safetensors", "c": "1.safetensors"}}
    (snapshot / "model.safetensors.index.json").write_text(json.dumps(index))
    shards = [snapshot / "1.safetensors", snapshot / "2.safetensors"]
    for shard in shards:
        shard.touch()
    assert HubModel.find("owl/tiny").weights() == shards


def test_whole_weights_come_before_an_index_that_was_left_behind(tmp_path):
    index = {"weight_map": {"a": "1.safetensors"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    (tmp_path / "model.safetensors").touch()
    assert HubModel.find(tmp_path).weights() == [tmp_path / "model.safetensors"]


def test_a_folder_must_hold_safetensors(tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(HubError, match=r"no model\.safetensors.*save_pretrained"):
        HubModel.find(tmp_path).weights()
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {"a": "pytorch_model.bin"}}))
    with pytest.raises(HubError, match="no index of safetensors"):
        HubModel.find(tmp_path).weights()


@pytest.mark.parametrize("name", ["", "./missing", "a/b/c", "two words"])
def test_what_is_neither_a_folder_nor_a_name_is_refused(name):
    with pytest.raises(HubError, match="neither a folder nor"):
        HubModel.find(name)


def test_a_mirror_may_answer_a_bare_404_for_a_file_that_a_model_lacks(snapshot, monkeypatch):
    from huggingface_hub import errors

    def download(*_, **__):
        answer = errors.HfHubHTTPError.__new__(errors.HfHubHTTPError)
        answer.response = SimpleNamespace(status_code=404)
        raise errors.LocalEntryNotFoundError("not found") from answer

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert HubModel("owl/tiny", COMMIT).optional_file("tokenizer.json") is None
    with pytest.raises(HubError, match="status 404: check the name"):
        HubModel.find("owl/other")
