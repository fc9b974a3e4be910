"""The defaults on real corpora."""

import gzip

import pytest
from udtools import udeval

from distrolearn import Tagger
from distrolearn.benchmarks.corpora import find_split
from distrolearn.datasets import read_tagged
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.kinds import adapter_for
from distrolearn.scaling import predict_files


@pytest.mark.parametrize(
    ("corpus", "target"),
    [("hu_szeged", 0.940), ("vi_vtb", 0.887), ("fr_sequoia", 0.978), ("wnut17", 0.18)],
)
def test_the_defaults_reach_their_targets(corpora, corpus, target):
    train, dev, test = (
        read_tagged(find_split(corpora, corpus, s)) for s in ("train", "dev", "test")
    )
    assert Tagger().fit(*train, dev=dev).score(*test) >= target


@pytest.mark.parametrize(
    ("corpus", "label", "metric"), [("fr_sequoia", "upos", "UPOS"), ("en_ewt", "xpos", "XPOS")]
)
def test_the_official_scorer_agrees_with_evaluate(corpora, tmp_path, corpus, label, metric):
    words, tags = read_tagged(find_split(corpora, corpus, "dev"), label=label)
    tagger = Tagger(label=label, epochs=1).fit(words[:200], tags[:200])
    gold, tagged = tmp_path / "gold.conllu", tmp_path / "tagged.conllu"
    gold.write_bytes(gzip.decompress(find_split(corpora, corpus, "test").read_bytes()))
    predict_files(tagger, gold, tagged)
    official = udeval.evaluate(*(udeval.load_conllu_file(str(path)) for path in (gold, tagged)))
    accuracy = adapter_for(tagger, ReadOptions()).evaluate(str(gold))["accuracy"]
    assert 0.5 < accuracy < 1
    assert official[metric].f1 == pytest.approx(accuracy, abs=1e-12)
