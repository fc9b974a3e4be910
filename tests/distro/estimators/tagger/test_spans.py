"""Spans in other spellings, with stray tags, and with tags that are numbers."""

import pickle

import pytest

from distrolearn import Tagger

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAMES = ["O", "B-P", "I-P", "B-L", "I-L"]


def mapped(y, change):
    return [[change(tag) for tag in tags] for tags in y]


def reopened(tagger):
    return pickle.loads(pickle.dumps(tagger))


@pytest.mark.parametrize("spelling", ["{0}_{1}", "{1}-{0}", "{1}_{0}"])
def test_another_spelling_gives_the_same_model(entities, spelling):
    def respell(tag):
        return tag if tag == "O" else spelling.format(*tag.split("-"))

    X, y = entities()
    plain = Tagger(epochs=1).fit(X, y)
    tagger = reopened(Tagger(epochs=1).fit(X, mapped(y, respell)))
    assert tagger.predict(X) == mapped(plain.predict(X), respell)
    assert tagger.transition_features_ == plain.transition_features_
    assert tagger.score(X, mapped(y, respell)).measure == "span F1"


def test_bare_types_are_spans_only_when_asked(entities):
    X, y = entities()
    y = mapped(y, lambda tag: tag[-1])
    assert Tagger(epochs=1).fit(X, y).score(X, y).measure == "accuracy"
    tagger = reopened(Tagger(spans="io", epochs=3).fit(X, y))
    assert tagger.predict(X) == y
    assert tagger.classes_ == ["O", "L", "P"]
    # One of the two predicted spans is one of the two gold ones, and 3 of 4 tags are right.
    score = tagger.score([["Pfirst", "Pmore", "and", "Lfirst"]], [["P", "O", "O", "L"]])
    assert (score, score.measure) == (0.5, "span F1")


def test_spans_can_be_turned_off(entities):
    X, y = entities()
    tagger = Tagger(spans="none", epochs=1).fit(X, y)
    assert sorted(tagger.model_.labels_["label"].names) == sorted(NAMES)
    assert tagger.score(X, y).measure == "accuracy"
    with pytest.raises(ValueError, match="no spans, which an update cannot change"):
        tagger.set_params(spans="iob2").update(X, y)


@pytest.mark.parametrize(("stray", "meant"), [("B_P", "B-P"), ("S-P", "B-P"), ("o", "O")])
def test_a_stray_tag_is_named_and_read_as_what_it_means(entities, stray, meant):
    X, y = entities()
    X = [*X, ["and", "Odd"]]
    slipped = [*y, ["O", stray]]
    clean = Tagger(epochs=2).fit(X, [*y, ["O", meant]])
    with pytest.warns(UserWarning, match=f"stray.*'{stray}'"):
        tagger = Tagger(epochs=2).fit(X, slipped)
    assert tagger.transition_features_ == clean.transition_features_
    assert tagger.classes_ == clean.classes_
    with pytest.warns(UserWarning, match=f"y: stray.*'{stray}'"):
        assert repr(clean.score(X, slipped)) == repr(clean.score(X, [*y, ["O", meant]]))
    with pytest.warns(UserWarning, match=f"dev: stray.*'{stray}'"):
        clean.update(X[:-1], y, dev=(X, slipped))
    with pytest.warns(UserWarning, match=f"stray.*'{stray}'"):
        clean.update(X, slipped)


def test_too_many_strays_are_warned_of_with_advice_that_works(entities):
    X, y = entities()
    X = [[*words, "."] for words in X]
    y = [[*tags, "STOP"] for tags in y]
    with pytest.warns(UserWarning, match="30 such as 'STOP' do not.*--spans"):
        assert "STOP" in Tagger(epochs=1).fit(X, y).classes_
    with pytest.warns(UserWarning, match="'STOP' .*read as 'O'"):
        assert "STOP" not in Tagger(epochs=1, spans="iob2").fit(X, y).classes_


@pytest.mark.parametrize(
    "tag_names",
    [
        NAMES,
        dict(enumerate(NAMES)),
        {str(number): name for number, name in enumerate(NAMES)},
        {name: number for number, name in enumerate(NAMES)},
    ],
)
@pytest.mark.parametrize("spans", ["auto", "none"])
def test_named_numbers_give_the_model_of_their_names(entities, tag_names, spans):
    X, y = entities()
    numbers = mapped(y, NAMES.index)
    plain = Tagger(epochs=1, spans=spans).fit(X, y, dev=(X, y))
    tagger = Tagger(epochs=1, spans=spans, tag_names=tag_names).fit(X, numbers, dev=(X, numbers))
    tagger = reopened(tagger)
    assert tagger.transition_features_ == plain.transition_features_
    assert tagger.predict(X) == mapped(plain.predict(X), NAMES.index)
    assert repr(tagger.score(X, numbers)) == repr(plain.score(X, y))
    assert tagger.predict([["and"]], allowed=[[3]]) == [[3]]
    assert set(tagger.predict_marginals([["and"]])[0][0]) == set(range(len(NAMES)))


def test_named_numbers_take_costs_gaps_and_updates(entities):
    X, y = entities()
    numbers = [[-100, *tags] for tags in mapped(y, NAMES.index)]
    X = [["[CLS]", *words] for words in X]
    tagger = Tagger(epochs=4, tag_names=NAMES, label_costs={1: 2, "I-P": 2})
    with pytest.raises(ValueError, match=r"no name for the tag -100.*unlabelled"):
        tagger.fit(X, numbers)
    assert tagger.set_params(unlabelled=-100).fit(X, numbers).score(X, numbers) == 1
    tagger.set_params(tag_names=[*NAMES, "B-A", "I-A"], epochs="auto")
    assert tagger.update([["#", "@", "and"]], [[5, 6, 0]]).predict([["#", "@"]]) == [[5, 6]]
    with pytest.raises(ValueError, match="trained with tag_names"):
        tagger.set_params(tag_names=None).update(X, numbers)


@pytest.mark.parametrize(
    ("names", "y"),
    [
        (["O", "B-P", "I-P", "B-L"], [1, 2, 0, 3]),
        (["O", "I-P", "B-P", "I-L"], [1, 2, 0, 3]),
        (["O", "I-P", "E-P", "I-L"], [2, 1, 0, 3]),
        (["B-P", "I-P", "B-L", "I-L"], [0, 1, 2, 3]),
    ],
)
def test_no_path_holds_a_tag_that_has_no_number(names, y):
    tagger = reopened(Tagger(epochs=2, tag_names=names).fit([list("abcd")], [y]))
    assert sorted(tagger.classes_) == [0, 1, 2, 3]
    (paths,) = tagger.predict_paths([list("ddd")], k=1000)
    assert len({tuple(path.tags) for path in paths}) == len(paths)
    assert sum(path.probability for path in paths) == pytest.approx(1, abs=1e-4)
    for token, marginals in enumerate(tagger.predict_marginals([list("ddd")])[0]):
        for tag, probability in marginals.items():
            by_paths = sum(path.probability for path in paths if path.tags[token] == tag)
            assert probability == pytest.approx(by_paths, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"spans": "iob2"}, "name them in tag_names"),
        ({"tag_names": "O,B-P,I-P"}, "must list the names"),
        ({"tag_names": [0, 1, 2]}, "must list the names"),
        ({"tag_names": ["O", "B-P", "B-P"]}, "'B-P' twice"),
        ({"tag_names": ["O", "B-P"]}, "no name for the tag 2"),
        ({"tag_names": ["O", "B-P", "I-L"], "spans": "iob2"}, "need the tag 'B-L'"),
    ],
)
def test_unusable_names_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Tagger(**settings).fit([list("abc")], [[0, 1, 2]])


def test_numbers_that_may_mark_spans_are_warned_of():
    X, y = [list("abcdef")], [[0, 0, 1, 2, 0, 0]]
    with pytest.warns(UserWarning, match="scored by accuracy.*tag_names"):
        Tagger(epochs=1).fit(X, y)
    Tagger(epochs=1, spans="none").fit(X, y)
    Tagger(epochs=1).fit(X, [[0, 1, 2, 3, 1, 0]])


def test_span_tags_in_lower_case_get_a_warning():
    with pytest.warns(UserWarning, match="'b-loc' are learned as plain tags.*capitals"):
        Tagger(epochs=1).fit([["Port", "Velmora", "sleeps"]], [["b-loc", "i-loc", "o"]])
