import numpy as np
import pytest
from scipy.sparse import csr_array

from distrolearn.features.matrices import MatrixEncoder
from distrolearn.features.per_label import PerLabelEncoder, RepeatedRows
from distrolearn.features.rows import Rows

LABELS = 3


@pytest.mark.parametrize("instances", [slice(1, 4), np.array([4, 0, 2])], ids=["slice", "array"])
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_it_acts_as_the_kronecker_product(form, instances):
    generator = np.random.default_rng(0)
    rows = Rows(form(generator.normal(size=(5, 4)) * (generator.random((5, 4)) < 0.6)))
    untrained = PerLabelEncoder(MatrixEncoder(), LABELS)
    encoder, batch = untrained.learn(RepeatedRows(rows, LABELS), np.zeros(5 * LABELS, np.int32))
    ((name, plain),) = encoder.inner.encode(rows).features.items()
    matrix, _ = plain.gather(np.eye(4, dtype=np.float32))
    explicit = np.kron(matrix[instances], np.eye(LABELS))

    weights = generator.normal(size=(encoder.widths[name], 2)).astype(np.float32)
    core, scatter = batch.take(instances).features[name].gather(weights)
    assert core == pytest.approx(explicit @ weights, abs=1e-5)

    d_core = generator.normal(size=core.shape).astype(np.float32)
    d_weights = np.zeros_like(weights)
    scatter(d_core).add_to(d_weights)
    assert d_weights == pytest.approx(explicit.T @ d_core, abs=1e-5)
