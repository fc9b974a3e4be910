import pytest

from distrolearn.parts.label_pairs import LabelPairs
from distrolearn.testing import check_part


@pytest.mark.parametrize("labels", [2, 4])
def test_it_passes_the_checks(labels):
    check_part(LabelPairs(labels), examples=[["row"] * labels] * 3, labels={"label": ["0", "1"]})
