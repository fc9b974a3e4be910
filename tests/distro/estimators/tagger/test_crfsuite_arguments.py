"""sklearn-crfsuite's arguments, given to a `Tagger`."""

import inspect

import pytest

from distrolearn import Pipeline, Tagger
from distrolearn.crfsuite import CRF

SETTINGS = inspect.signature(Tagger).parameters


def test_each_points_to_the_drop_in():
    names = inspect.signature(CRF).parameters.keys() - SETTINGS.keys()
    assert "c1" in names
    for name in names:
        with pytest.raises(TypeError, match=rf"'{name}'.*distrolearn\.crfsuite\.CRF"):
            Tagger(epochs=2, **{name: 1})
        with pytest.raises(ValueError, match=rf"'{name}'.*distrolearn\.crfsuite\.CRF"):
            Tagger().set_params(**{name: 1})
    with pytest.raises(ValueError, match=r"distrolearn\.crfsuite\.CRF"):
        Pipeline(tagger=Tagger()).set_params(tagger__c2=1)


def test_other_unknown_names_get_the_usual_errors():
    with pytest.raises(TypeError, match="unexpected keyword argument 'c3'"):
        Tagger(c3=1)
    with pytest.raises(ValueError, match="no setting 'c3'; it has parts"):
        Tagger().set_params(c3=1)


def test_the_signature_has_only_named_settings():
    assert {own.kind for own in SETTINGS.values()} == {inspect.Parameter.KEYWORD_ONLY}
    assert SETTINGS.keys() == Tagger().get_params().keys()


def test_a_subclass_may_have_a_setting_of_such_a_name():
    class Penalised(Tagger):
        def __init__(self, *, c2=1.0):
            super().__init__(l2=2 * c2)
            self.c2 = c2

    assert Penalised(c2=3).set_params(c2=4).c2 == 4
