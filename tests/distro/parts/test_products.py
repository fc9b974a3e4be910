"""Each part's table is `w` times the explicit feature vector `vec(φ ⊗ A[y₀] ⊗ …)`."""

import numpy as np
import pytest

from distrolearn import Batch, Emission, LabelSet, Part, TensorProduct, Transition
from distrolearn.core.features import DenseFeatures
from distrolearn.core.part import is_consecutive
from distrolearn.core.scorer import Scorer
from distrolearn.testing import joint_features

LABELS = {
    "learned": LabelSet(dim=4, names=["B-X", "I-X", "O"]),
    "one-hot": LabelSet(dim="one-hot", names=["B-X", "I-X", "O"]),
}


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize(
    "part",
    [
        Emission(),
        Transition(),
        Transition(order=2),
        Transition(order=3),
        Transition(features="sparse"),
        Transition(order=2, features="sparse"),
        TensorProduct(),
        TensorProduct((), features="sparse"),
        TensorProduct(["label", "chunk"], offsets=(0, 0)),
        TensorProduct(["chunk", "label"], offsets=(-2, 0), features="sparse"),
        TensorProduct("label", given="verb", features="sparse"),
        TensorProduct(["label", "chunk"], given=["verb", "voice"]),
    ],
    ids=lambda part: f"{part.scored}{part.given}{part.features}",
)
def test_a_table_is_the_weights_times_the_joint_features(part, kind):
    generator = np.random.default_rng(0)
    labels = {
        "label": LABELS[kind],
        "chunk": LabelSet(dim=3, names=["in", "out"]),
        "verb": LabelSet(dim=2, names=["a", "b", "c"]),
        "voice": LabelSet(vectors={"active": [1, 2], "passive": [0, -1]}).including(()),
    }
    features = generator.normal(size=(7, 5))
    columns = {"verb": generator.integers(0, 3, 7), "voice": generator.integers(0, 2, 7)}
    batch = Batch(np.array([5, 0, 2]), {"sparse": DenseFeatures(features)}, columns)
    scorer = Scorer([part], labels, {"sparse": 5}, np.float64)
    weights = {key: generator.normal(size=p.shape) for key, p in scorer.parameters.items()}
    A = {name: matrix for name, (matrix, _) in scorer.vectors(weights).items()}

    for graph in (scorer.forward(weights, batch)[0], scorer.frozen(weights)(batch)):
        (table,) = graph.tables
        anchors = graph.positions(table)[:, -1]
        assert len(anchors)
        scores = np.broadcast_to(table.scores, (len(anchors), *table.scores.shape[1:]))
        for site, *ys in np.ndindex(scores.shape):
            vectors = [A[name][y] for name, y in zip(part.scored, ys, strict=True)]
            vectors += [A[name][columns[name][anchors[site]]] for name in part.given]
            joint = joint_features(features[anchors[site]] if part.features else None, *vectors)
            assert scores[site, *ys] == pytest.approx(weights["0.core"].ravel() @ joint)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Transition(order=0), "order"),
        (lambda: Transition(order=10**10), "order"),
        (lambda: Transition(order=1.5), "order"),
        (lambda: Transition(features=True), "features must be a name"),
        (lambda: Emission(rate=-1), "rate"),
        (lambda: TensorProduct(["a", "b"], offsets=(0,)), "offsets"),
        (lambda: TensorProduct(["a", "b"], offsets=(0, 0.5)), "offsets"),
    ],
)
def test_impossible_settings_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [(None, True), ((-1, 0), True), ((0, 1), True), ((1, 0), False), ((-2, 0), False)],
)
def test_only_the_distances_between_offsets_matter(offsets, expected):
    assert is_consecutive(TensorProduct(["label", "label"], offsets=offsets)) is expected


def test_a_class_may_name_its_sets_without_a_tuple():
    class Mine(Part):
        scored, given = "tag", ["verb"]

    assert (Mine.scored, Mine.given) == (("tag",), ("verb",))
