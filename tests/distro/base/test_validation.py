"""Settings in numpy's types, for every piece of a model."""

import pickle
from decimal import Decimal

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

import distrolearn as dl
from distrolearn.base.validation import Boolean, Number, Whole
from distrolearn.datasets.column_specs import split_specs

PIECES = {
    dl.AdaGrad: {"rate": 0.5, "batch_size": 4, "damping": 1.0, "average": False},
    dl.Adam: {"rate": 0.5, "batch_size": 4, "average": 1.0, "sample": 3},
    dl.LBFGS: {"iterations": 3},
    dl.CRF: {"margin": 1.0, "l2": 0.5, "tolerance": 0.25},
    dl.StructuredSVM: {"margin": 1.0, "l2": 0.5},
    dl.Stage: {"epochs": 2, "alpha": 1.0, "decay": False, "frozen": "vectors", "negatives": 2},
    dl.LabelSet: {"dim": 4, "tune": True, "compose": True, "unit": False}
    | {"start": 1.0, "decay": 0.5, "rate": 1.0},
    dl.Chain: {"order": 2, "candidates": 4},
    dl.Tree: {"projective": True},
    dl.FactorGraph: {"method": "auto"},
    dl.Emission: {"labels": "tag", "features": "dense", "rate": 2.0},
    dl.Transition: {"labels": "tag", "order": 2, "rate": 2.0},
    dl.Siblings: {"features": "pairs", "rate": 2.0},
    dl.Relation: {"labels": "a", "relations": "b", "arguments": 2, "hidden": 3}
    | {"start": 1.0, "decay": 0.5},
    dl.Compose: {"arguments": 3, "start": 1.0},
    dl.Boundary: {"forbidden": [3], "scored": "tag", "at": "end", "weight": 2.0},
    dl.WordTemplates: {"templates": "lower", "min_count": 1, "max_features": 9},
}


def as_scalar(value):
    return np.array(value)[()]


def as_the_other_number(value):
    if type(value) is int:
        return float(value)
    return int(value) if isinstance(value, bool | float) and value == int(value) else value


def settings_of(piece):
    """Their reprs tell 1 from 1.0, True and np.int64(1)."""
    return {name: repr(value) for name, value in vars(piece).items() if name.strip("_") == name}


@pytest.mark.parametrize("change", [as_scalar, np.array, as_the_other_number])
@pytest.mark.parametrize("kind", PIECES)
def test_a_piece_holds_its_settings_in_plain_types(kind, change):
    changed = kind(**{name: change(value) for name, value in PIECES[kind].items()})
    assert settings_of(changed) == settings_of(kind(**PIECES[kind]))


@pytest.mark.parametrize("kind", PIECES)
def test_a_piece_refuses_a_number_or_a_truth_in_a_string(kind):
    for name, value in PIECES[kind].items():
        if isinstance(value, int | float):
            with pytest.raises(ValueError, match=name):
                kind(**PIECES[kind] | {name: str(value)})


@pytest.mark.parametrize(
    ("allowed", "value"),
    [
        *((Whole(0), value) for value in (2.5, np.nan, np.inf, True, np.True_, np.array([2]))),
        *((Number(0), value) for value in (np.nan, np.float32("inf"), 10**400, Decimal(1), 1j)),
        *((Boolean(), value) for value in ("False", np.array([True, False]))),
    ],
)
def test_a_value_with_no_equal_in_the_range_is_refused(allowed, value):
    with pytest.raises(ValueError, match="size must be"):
        allowed.check("size", value)


WORDS = [["the", "owl"], ["mice", "hid"]] * 4
TAGS = [["DET", "NOUN"], ["NOUN", "VERB"]] * 4


@pytest.mark.parametrize("kind", PIECES)
def test_a_switch_goes_by_the_truth_of_none_or_a_number(kind):
    for name in [name for name, value in PIECES[kind].items() if isinstance(value, bool)]:
        assert not getattr(kind(**{name: None}), name)
        assert getattr(kind(**{name: 2}), name) is True


def test_none_or_false_turns_a_setting_off():
    off = {"alternate": None, "nuclear": None, "label_costs": False, "word_vectors": False}
    tagger = dl.Tagger(epochs=2, learner=dl.CRF(tolerance=None), seed=False, **off)
    expected = dl.Tagger(epochs=2, learner=dl.CRF()).fit(WORDS, TAGS)
    assert tagger.fit(WORDS, TAGS).predict_marginals(WORDS) == expected.predict_marginals(WORDS)
    assert dl.Relation(hidden=False).hidden == 0


def test_a_model_takes_numpy_settings():
    def trained(number, whole, word):
        labels = {"label": dl.LabelSet(names=[word("VERB")])}
        parts = [dl.Emission(), dl.TensorProduct(["label"] * 2, offsets=[whole(-1), whole(0)])]
        options = {"learner": word("crf"), "dropout": number(0.25), "dtype": word("float32")}
        model = dl.Model(parts, dl.Chain(), labels=labels, seed=whole(3), **options)
        return model.fit(WORDS, TAGS).compact(number(0), most=number(20))

    model, expected = trained(np.float64, np.int8, np.array), trained(float, int, str)
    assert pickle.dumps(model) == pickle.dumps(expected)
    batch = model.encode(WORDS[:1])
    found, wanted = (model.decode_k_best(batch, 1, temperature=t) for t in (np.float64(3), 3))
    assert found[0][0].probability == wanted[0][0].probability


@pytest.mark.parametrize(
    "search",
    [
        GridSearchCV(
            dl.Tagger(),
            {"dropout": np.linspace(0.1, 0.3, 2), "epochs": np.linspace(2, 4, 2)}
            | {"learner": np.array(["crf"]), "alternate": np.array([False])},
        ),
        RandomizedSearchCV(
            dl.Tagger(),
            {"dropout": stats.uniform(0, 0.3), "l2": stats.loguniform(0.01, 1)}
            | {"epochs": stats.randint(2, 5), "compose": stats.bernoulli(0.5)},
            n_iter=2,
            random_state=0,
        ),
    ],
    ids=["grid", "random"],
)
def test_scikit_learn_searches_over_numpy_values(search, tmp_path):
    search.set_params(cv=2, error_score="raise").fit(WORDS, TAGS)
    assert search.best_score_ == 1
    search.best_estimator_.save(tmp_path / "model")
    assert dl.load(tmp_path / "model").predict(WORDS) == TAGS


def test_a_taggers_columns_and_costs_may_be_numpy_values():
    costs = {np.str_("DET"): np.array(2.0), "VERB": np.float32(3)}
    tagger = dl.Tagger(epochs=2, label_costs=costs, unlabelled=np.array("?"), inputs=np.int64(3))
    loaded = pickle.loads(pickle.dumps(tagger.fit(WORDS, TAGS)))
    assert loaded.label_costs == {"DET": 2, "VERB": 3}
    assert loaded.score(WORDS, TAGS) == 1
    assert split_specs(np.int64(3)) + split_specs(np.array([4, 5])) == ["3", "4", "5"]
