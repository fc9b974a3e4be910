import pytest

from distrolearn import Chain, DictKeys, Emission, Model, load

X = [[{"word": "a", "noise": "x"}, {"word": "b", "noise": "y"}, {"noise": "z"}]] * 4
Y = [["A", "B", "A"]] * 4


def test_a_part_reads_only_its_keys(tmp_path):
    model = Model([Emission(features=DictKeys("word"))], Chain()).fit(X, Y)
    (encoder,) = model.part_encoders_.values()
    assert encoder.feature_names() == ["word=a", "word=b"]
    model.compact().save(tmp_path / "model")
    swapped = [[{"word": "b", "noise": "x"}, {"word": "a", "noise": "y"}]]
    assert load(tmp_path / "model").predict(swapped) == [["B", "A"]]


def test_what_it_cannot_read_is_refused():
    with pytest.raises(ValueError, match="'wrod', which no token has"):
        Model([Emission(features=DictKeys("wrod"))], Chain()).fit(X, Y)
    with pytest.raises(ValueError, match="reads dicts, but sentence 0"):
        Model([Emission(features=DictKeys("word"))], Chain()).fit([["a"]], [["A"]])


def test_it_needs_a_key():
    with pytest.raises(ValueError, match="needs a key"):
        DictKeys([])
