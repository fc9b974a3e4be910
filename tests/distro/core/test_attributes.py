"""The sparse products of labels and attributes, against those of the dense matrix."""

import numpy as np
import pytest

from distrolearn.core.attributes import Attributes

BY_LABEL = [["noun", "plural"], [], ["plural", "verb", "plural"], ["noun"]]
MATRIX = np.array([[1, 1, 0], [0, 0, 0], [0, 1, 1], [1, 0, 0]])


def test_the_products_are_those_of_the_dense_matrix():
    random = np.random.default_rng(0)
    attributes = Attributes(BY_LABEL)
    vectors = random.normal(size=(3, 21))
    gradient = random.normal(size=(4, 21))
    assert attributes.count == 3
    np.testing.assert_allclose(attributes.sum_by_label(vectors), MATRIX @ vectors)
    np.testing.assert_allclose(attributes.sum_by_attribute(gradient), MATRIX.T @ gradient)


def test_labels_may_have_no_attributes_at_all():
    attributes = Attributes([[], []])
    np.testing.assert_array_equal(attributes.sum_by_label(np.ones((0, 3))), np.zeros((2, 3)))
    assert attributes.sum_by_attribute(np.ones((2, 3))).shape == (0, 3)


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="3 rows"):
        Attributes(BY_LABEL).sum_by_label(np.ones((2, 4)))
