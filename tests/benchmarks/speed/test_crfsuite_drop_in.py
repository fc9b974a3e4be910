"""The section that times the drop-in for sklearn-crfsuite."""

from importlib.util import find_spec

import pytest


@pytest.mark.parametrize("corpus", ["conllu"], indirect=True)
def test_each_system_is_trained_and_timed(bench, corpus):
    found = bench("--data", corpus, "--only", "crfsuite")
    systems = 2 if find_spec("sklearn_crfsuite") else 1
    assert [row["accuracy"] for row in found["crfsuite_training"]] == [1] * systems
    assert len(found["crfsuite_tagging"]) == 3 * systems
