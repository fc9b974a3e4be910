"""The defaults that depend on the size of the corpus."""

import pytest

from distrolearn import Tagger
from distrolearn.estimators.tagger import defaults

WORDS = [["the", "owl"]] * 300
TAGS = [["DET", "NOUN"]] * 300
SPANS = [["O", "B-BIRD"]] * 300


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(defaults, "TOKENS_FOR_A_SHORT_SCHEDULE", 600)
    monkeypatch.setattr(defaults, "LARGEST_BATCH_OF_A_SHORT_SCHEDULE", 30)
    monkeypatch.setattr(defaults, "batch_size", lambda *_: 100)


def schedule(tagger):
    (stage,) = tagger.model_.stages
    return stage.epochs, stage.optimiser.batch_size


@pytest.mark.usefixtures("large")
def test_only_a_crf_of_coarse_tags_on_much_text_has_the_short_schedule():
    assert schedule(Tagger().fit(WORDS, TAGS)) == (3, 30)
    assert schedule(Tagger().fit(WORDS[1:], TAGS[1:])) == (20, 100)
    assert schedule(Tagger().fit(WORDS, SPANS)) == (20, 100)
    assert schedule(Tagger(learner="svm").fit(WORDS, TAGS)) == (20, 100)
    assert schedule(Tagger(epochs=2).fit(WORDS, TAGS)) == (2, 100)


def test_the_tolerance_grows_with_the_text_within_bounds_except_for_spans():
    sizes = (1, 100_000, 10**7)
    of_tags = [defaults.tolerance_for_a_crf(size, spans=False) for size in sizes]
    assert of_tags == pytest.approx([0.05, 0.1, 0.2])
    assert {defaults.tolerance_for_a_crf(size, spans=True) for size in sizes} == {0.05}
