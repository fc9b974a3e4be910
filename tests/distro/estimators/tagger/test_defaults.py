"""The defaults that depend on the size of the corpus, and on its kind of features."""

import numpy as np
import pytest

from distrolearn import Tagger, Transition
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


def own_features(count, **more):
    """Two sentences whose tokens have so many features each."""
    features = [{f"{word}{n}": True for n in range(count)} | more for word in WORDS[0]]
    return [features] * 2


def test_dropout_is_off_by_default_only_where_all_features_are_the_users():
    def dropout(X, **settings):
        return Tagger(epochs=1, **settings).fit(X, TAGS[:2]).model_.dropout

    assert dropout(own_features(3)) == 0
    assert dropout(own_features(3), dropout=0.25) == 0.25
    assert dropout(WORDS[:2]) == 0.25
    assert dropout(WORDS[:2], dropout=0) == 0
    assert dropout([[(word, {"short": True}) for word in WORDS[0]]] * 2) == 0.25


def test_an_update_keeps_a_dropout_that_was_set():
    tagger = Tagger(epochs=1, dropout=0.25).fit(own_features(3), TAGS[:2])
    assert tagger.update(own_features(3), TAGS[:2]).model_.dropout == 0.25


@pytest.mark.parametrize(("count", "counted"), [(0, 1), (5, 5), (100, 40)])
def test_decay_and_damping_follow_the_number_of_features_that_are_on(count, counted):
    model = Tagger(epochs=1).fit(own_features(count, off=False), TAGS[:2]).model_
    assert model.learner.l2 == pytest.approx(0.04 * counted)
    assert model.stages[0].optimiser.damping == pytest.approx(12 * counted)


def test_long_steps_are_not_for_an_update_or_beside_the_users_parts():
    def steps(tagger):
        return tagger.model_.parts[0].rate, tagger.model_.stages[0].optimiser.damping

    X, y = own_features(1), TAGS[:2]
    tagger = Tagger(epochs=1).fit(X, y)
    assert steps(tagger) == (16, 12)
    assert steps(tagger.update(X, y)) == (2, defaults.DAMPING_OF_AN_UPDATE)
    assert steps(Tagger(epochs=1, parts=[Transition()]).fit(X, y)) == (1, defaults.DAMPING)


def test_transitions_take_long_steps_only_where_emissions_do():
    def rates(X):
        return [part.rate for part in Tagger(epochs=1, order=2).fit(X, TAGS[:2]).model_.parts]

    assert rates(own_features(1)) == [16, 4, 4]
    assert rates(WORDS[:2]) == [1, 1, defaults.SECOND_ORDER_RATE]


def test_a_vector_among_own_features_keeps_their_defaults():
    def chosen(X):
        model = Tagger(epochs=1).fit(X, TAGS[:2]).model_
        return model.dropout, model.learner, model.stages

    vector = np.ones(3)
    assert chosen(own_features(2, vector=vector)) == chosen(own_features(2))
    assert chosen(own_features(0, vector=vector)) == chosen(WORDS[:2])


def test_a_word_seen_only_alone_gives_its_type_to_a_longer_span():
    def featured(*sentences):
        return [
            [[f"word={word}", f"title={word.istitle()}"] for word in s.split()] for s in sentences
        ]

    X = featured("in Oslo", "in Ada", "in New York", "in Alan Kay") * 5
    y = [["O", "B-LOC"], ["O", "B-PER"], ["O", "B-LOC", "I-LOC"], ["O", "B-PER", "I-PER"]] * 5
    tagger = Tagger().fit(X, y)
    assert tagger.model_.labels_["label"].compose
    assert tagger.predict(featured("in Oslo Harbour", "in Ada Byron")) == y[2:4]

    tagger.update(featured("in Acme") * 20, [["O", "B-ORG"]] * 20)
    assert tagger.predict(featured("in Acme")) == [["O", "B-ORG"]]
    assert not Tagger(epochs=1).fit(WORDS[:2], SPANS[:2]).model_.labels_["label"].compose
