import pytest

from distrolearn.benchmarks.speed import udpipe
from distrolearn.benchmarks.speed.corpus import Corpus
from distrolearn.benchmarks.speed.parsing import attachment
from distrolearn.benchmarks.speed.udpipe import UDPipe, train_udpipe


def test_udpipe_learns_a_tree(tmp_path, monkeypatch):
    pytest.importorskip("ufal.udpipe")
    monkeypatch.setattr(udpipe, "TRAINING_OPTIONS", ("none", "", ""))  # A tokeniser takes minutes.
    path = tmp_path / "train.conllu"
    rows = ["1 Owls owl NOUN _ _ 2 nsubj _ _", "2 hunt hunt VERB _ _ 0 root _ _", "", ""]
    path.write_text("\n".join(rows).replace(" ", "\t") * 20)
    train_udpipe(Corpus("owlish", path, path), tmp_path / "model")
    trees = UDPipe(tmp_path / "model").parse([["Owls", "hunt"]])
    assert trees == [[("NOUN", 2, "nsubj"), ("VERB", 0, "root")]]


def test_attachment_ignores_subtypes():
    gold = [[("X", 2, "nmod:poss"), ("X", 0, "root"), ("X", 2, "obj"), ("X", 2, "punct")]]
    found = [[("X", 2, "nmod"), ("X", 0, "root"), ("X", 2, "obl"), ("X", 3, "punct")]]
    assert attachment(gold, found) == {"uas": 0.75, "las": 0.5}
