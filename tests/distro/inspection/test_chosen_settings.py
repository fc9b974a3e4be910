import pytest

from distrolearn import HLRE, LRE, Classifier, Tagger
from distrolearn.datasets import family_tree
from distrolearn.estimators.hlre import defaults as hlre_defaults
from distrolearn.inspection import describe

WORDS = [["Owls", "hunt", "mice"], ["Ada", "Byron", "hides"]]
TAGS = [["N", "V", "N"], ["N", "N", "V"]]
SPANS = [["O", "O", "O"], ["B-PER", "I-PER", "O"]]


@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        (Tagger(), (WORDS, TAGS)),
        (Tagger(learner="perceptron"), (WORDS, SPANS)),
        (Tagger(alternate=True), (WORDS, TAGS)),
        (Tagger(), (WORDS, [["N|Sg", "V", "N|Pl"], ["N|Sg", "N|Sg", "V"]])),
        (Classifier(), (["owls hunt", "mice hide"], ["a", "b"])),
        (LRE(restarts=1, epochs=2), (family_tree(),)),
    ],
    ids=repr,
)
def test_the_settings_shown_train_the_same_model(estimator, data):
    settings = describe(estimator.fit(*data))["settings"]
    assert "auto" not in settings.values()
    again = type(estimator)(**settings).fit(*data)
    for key, weights in estimator.model_.weights_.items():
        assert weights.tolist() == again.model_.weights_[key].tolist()


def test_what_was_left_open_is_filled_in():
    settings = describe(Tagger(l2=0.5).fit(WORDS, SPANS))["settings"]
    shown = {name: settings[name] for name in ("learner", "margin", "l2", "spans", "compose")}
    assert shown == {"learner": "crf", "margin": 5, "l2": 0.5, "spans": "iob2", "compose": False}


def test_hlre_shows_the_round_that_it_kept():
    settings = describe(HLRE(restarts=1).fit([("a", "b"), ("b", "a")]))["settings"]
    decay = settings["decay"]
    kept = (settings["dim"], pytest.approx(settings["alpha"]), decay["vectors"], decay["matrices"])
    assert kept in [own[:4] for own in hlre_defaults.rounds(concepts=4, dim=None)]
    assert settings["lists"] is False


def test_hlre_shows_the_restarts_of_its_first_round_whatever_the_decay():
    settings = describe(HLRE(decay=0.02).fit([("a", "b"), ("b", "a")]))["settings"]
    kept = (settings["dim"], settings["alpha"], settings["restarts"])
    assert kept in [(10, 0.3, 5), (10, 0.9, 2)]
