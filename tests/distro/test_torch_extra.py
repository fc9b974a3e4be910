import sys

import pytest

import distrolearn.torch


def test_without_pytorch_the_layer_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "distrolearn.torch.crf", raising=False)
    assert distrolearn.torch.__all__ == ["CRF"]
    with pytest.raises(ImportError, match='needs the "torch" extra'):
        distrolearn.torch.__getattr__("CRF")
