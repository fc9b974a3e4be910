"""The loss `CRF`, when it is taken for another library's class of that name."""

import inspect

import pytest

from distrolearn import CRF, crfsuite


def test_arguments_point_to_the_right_drop_in():
    for name in inspect.signature(crfsuite.CRF).parameters:
        with pytest.raises(TypeError, match=rf"no {name}: .*distrolearn\.crfsuite"):
            CRF(**{name: 1})
    with pytest.raises(TypeError, match=r"distrolearn\.crfsuite"):
        CRF("lbfgs")
    with pytest.raises(TypeError, match=r"distrolearn\.torch"):
        CRF(5)
    with pytest.raises(TypeError, match=r"distrolearn\.torch"):
        CRF(num_tags=5, batch_first=True)
    with pytest.raises(TypeError, match="unexpected keyword"):
        CRF(colour=1)


def test_methods_do_too_and_are_still_missing():
    with pytest.raises(AttributeError, match=r"distrolearn\.crfsuite"):
        CRF().fit([], [])
    assert not hasattr(CRF(), "predict")
    assert "l2" in inspect.signature(CRF).parameters
