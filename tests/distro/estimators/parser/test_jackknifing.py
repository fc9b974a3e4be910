import numpy as np

from distrolearn import Parser
from distrolearn.estimators.parser.jackknifing import train_tagger
from distrolearn.estimators.parser.preliminaries import Preliminaries
from distrolearn.features.packing import pack
from distrolearn.features.tags import Tags
from distrolearn.learning.callbacks import Monitor


def test_training_tags_come_from_a_tagger_that_never_saw_them():
    text = pack([[word] for word in "aabbccdd"])
    tags = Tags(list("ABCD"), np.arange(4, dtype=np.int32).repeat(2))
    tagger, crossed = train_tagger(text, tags, None, Parser(), Preliminaries(Monitor(), 1))
    assert tagger().predict([["a"], ["d"]]) == [["A"], ["D"]]
    assert all(crossed.names[i] != gold for i, gold in zip(crossed.ids, "AABBCCDD", strict=True))
