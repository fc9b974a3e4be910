import numpy as np
import pytest

from distrolearn import (
    Chain,
    Classifier,
    Document,
    Emission,
    Model,
    MultiLabelClassifier,
    Pipeline,
    Tagger,
    load,
    shrink,
)
from distrolearn.datasets import read_tagged
from distrolearn.datasets.sample import sample_path
from distrolearn.storage.model_file import to_bytes

X, y = read_tagged(sample_path())


def megabytes(model):
    return len(to_bytes(model)) / 1e6


@pytest.fixture(scope="module")
def tagger():
    return Tagger(epochs=3).fit(X[::2], y[::2], dev=(X[1::4], y[1::4]))


def test_the_file_nearly_fills_the_cap_and_the_model_keeps_most_of_its_score(tagger, tmp_path):
    before = to_bytes(tagger)
    cap = megabytes(tagger) / 4
    shrink(tagger, max_megabytes=cap).save(tmp_path / "small.distro")
    assert 0.98 * cap < (tmp_path / "small.distro").stat().st_size / 1e6 <= cap
    small = load(tmp_path / "small.distro")
    assert small.score(X[3::4], y[3::4]) > tagger.score(X[3::4], y[3::4]) - 0.03
    assert to_bytes(tagger) == before


def test_a_figure_of_the_whole_model_is_not_passed_off_as_the_small_one_s(tagger):
    assert tagger.calibration_error_ is not None
    assert shrink(tagger, max_megabytes=megabytes(tagger) / 2).calibration_error_ is None


def test_a_model_that_fits_is_only_copied(tagger):
    copied = shrink(tagger, max_megabytes=100)
    assert copied is not tagger
    assert to_bytes(copied) == to_bytes(tagger)


def test_of_two_features_with_equal_weights_the_earlier_stays():
    tokens = [[{f"feature{number}": 1.0}] for number in range(1000)]
    model = Model([Emission()], Chain()).fit(tokens, [["A"], ["B"]] * 500)
    model.weights_["0.core"][:] = 1
    names = shrink(model, max_megabytes=megabytes(model) / 2).encoder.feature_names()
    assert 0 < len(names) < 1000
    assert list(names) == [f"feature{number}" for number in range(len(names))]


def test_a_pipeline_s_largest_stage_gives_way_first(tagger):
    pipeline = Pipeline(tagger=tagger, lemmatizer=None, parser=None)
    pipeline.fit(Document.read(sample_path()))
    cap = megabytes(pipeline) * 0.6
    small = shrink(pipeline, max_megabytes=cap)
    assert megabytes(small) <= cap
    assert to_bytes(small.tokenizer_) == to_bytes(pipeline.tokenizer_)
    (document,) = small.predict(["The dogs ran."])
    assert document.words[1].upos == "NOUN"


def test_a_classifier_of_texts_shrinks():
    texts = [" ".join(words) for words in X]
    classifier = Classifier(epochs=2).fit(texts, [tags[0] for tags in y])
    cap = megabytes(classifier) / 2
    small = shrink(classifier, max_megabytes=cap)
    assert megabytes(small) <= cap
    assert np.mean(small.predict(texts) == classifier.predict(texts)) > 0.7


def test_a_classifier_of_several_labels_keeps_each_feature_s_weights_together(tmp_path):
    texts = [" ".join(words) for words in X]
    labels = [{"DET", "PRON", "AUX"} & set(tags) for tags in y]
    classifier = MultiLabelClassifier(epochs=3).fit(texts, labels)
    cap = megabytes(classifier) / 8
    shrink(classifier, max_megabytes=cap).save(tmp_path / "small.distro")
    small = load(tmp_path / "small.distro")
    assert 0.9 * cap < megabytes(small) <= cap

    def weights_by_feature(model):
        names = model.encoder.inner.feature_names()
        return dict(zip(names, model.weights_["0.core"].reshape(len(names), 3), strict=True))

    whole = weights_by_feature(classifier.model_)
    kept = weights_by_feature(small.model_)
    assert kept.keys() - {None}
    for name in kept.keys() - {None}:
        assert kept[name] == pytest.approx(whole[name], rel=0.02, abs=1e-6)
    assert small.score(texts, labels) > 0.8


@pytest.mark.parametrize(
    ("cap", "message"),
    [
        (0.001, r"cannot shrink to 0.001 MB, since it takes 0.0\d+ MB"),
        (-1, "must be"),
        ("5MB", "must be"),
    ],
)
def test_a_cap_that_cannot_be_met_is_refused(tagger, cap, message):
    with pytest.raises(ValueError, match=message):
        shrink(tagger, max_megabytes=cap)


@pytest.mark.parametrize(("model", "message"), [(Tagger(), "not trained"), ("en.distro", "load")])
def test_only_a_trained_model_shrinks(model, message):
    with pytest.raises(ValueError, match=message):
        shrink(model, max_megabytes=1)
