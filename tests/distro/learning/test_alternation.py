import numpy as np
import pytest

from distrolearn import (
    AdaGrad,
    Classifier,
    Emission,
    LabelSet,
    Model,
    Multiclass,
    Stage,
    StructuredSVM,
    Tagger,
    alternating,
)
from distrolearn.inspection import label_rank
from distrolearn.learning.optimisers.proximal import ProximalSGD, soft_threshold


def circle(count, seed=0):
    """Eight labels that are sectors of a plane, so that two dimensions are enough for them."""
    angles = np.random.default_rng(seed).uniform(0, 2 * np.pi, count)
    points = [{"x": np.cos(angle), "y": np.sin(angle)} for angle in angles]
    return points, (angles * 4 / np.pi).astype(int).tolist()


def model(stages, dim, learner="svm"):
    labels = {"label": LabelSet(dim=dim)}
    return Model(
        [Emission()], Multiclass(), labels=labels, stages=stages, learner=learner, dtype="float64"
    )


def test_soft_thresholding_solves_the_proximal_problem():
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(6, 4))
    found = soft_threshold(matrix, 1.5)

    def cost(X):
        return np.sum((X - matrix) ** 2) / 2 + 1.5 * np.linalg.norm(X, "nuc")

    assert all(cost(found) < cost(found + 0.01 * generator.normal(size=(6, 4))) for _ in range(200))
    assert 0 < np.linalg.matrix_rank(found) < 4


def test_one_step_is_the_papers():
    X, y = circle(24)
    first = Stage(epochs=1, frozen="vectors")
    second = Stage(optimiser=ProximalSGD(rate=0.5, nuclear=0.4), epochs=1, frozen="weights")
    before, after = (
        model(s, 3, StructuredSVM(margin=1)).fit(X, y) for s in ([first], [first, second])
    )
    A, gold = before.vectors(), np.array([before.labels_["label"].ids[label] for label in y])
    core = (
        np.array([[point["x"], point["y"]] for point in X], np.float32) @ before.weights_["0.core"]
    )
    truth = np.eye(len(A))[gold]
    residual = np.eye(len(A))[(core @ A.T + 1 - truth).argmax(1)] - truth
    gradient = residual.T @ core / len(X)
    gradient -= A * (gradient * A).sum(1, keepdims=True)  # Along the unit sphere.
    left, values, right = np.linalg.svd(A - 0.5 * gradient, full_matrices=False)
    expected = left * np.maximum(values - 0.5 * 0.4, 0) @ right
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(after.weights_["label.vectors"], expected, atol=1e-6)
    np.testing.assert_array_equal(after.weights_["0.core"], before.weights_["0.core"])


def test_alternation_beats_vectors_that_stay_random():
    fixed = model([Stage(epochs=18, frozen="vectors")], 2).fit(*circle(400))
    learned = model(alternating(), 2).fit(*circle(400))
    assert learned.score(*circle(300, 1)) > max(fixed.score(*circle(300, 1)) + 0.2, 0.8)


def test_the_nuclear_norm_finds_the_rank_of_the_problem():
    def noisy(count, seed):
        (points, labels), generator = circle(count, seed), np.random.default_rng(seed + 10)
        noise = generator.normal(0, 0.2, (count, 20))
        return [
            p | {str(i): x for i, x in enumerate(n)} for p, n in zip(points, noise, strict=True)
        ], labels

    free, low = (model(alternating(nuclear=n), 6).fit(*noisy(400, 0)) for n in (0.0, 0.4))
    assert label_rank(low) == 2 < label_rank(free)
    assert low.score(*noisy(300, 1)) > 0.7


def test_rows_that_vanish_or_are_frozen_keep_their_values():
    def vectors(nuclear, frozen):
        step = Stage(optimiser=ProximalSGD(nuclear=nuclear), epochs=1, frozen=frozen)
        return model([Stage(epochs=1, frozen="vectors"), step], 3).fit(*circle(100)).vectors()

    start = model([Stage(epochs=1, frozen="vectors")], 3).fit(*circle(100)).vectors()
    np.testing.assert_allclose(vectors(1e3, "weights"), start)
    held = np.arange(8) < 3
    moved = np.abs(vectors(0.1, {"label.vectors": held}) - start).max(1) > 1e-9
    assert (moved == ~held).all()


def test_a_tagger_alternates():
    words, tags = (
        [["owls", "hunt", "mice"], ["mice", "hide"]] * 4,
        [["N", "V", "N"], ["N", "V"]] * 4,
    )
    assert Tagger(alternate=True, epochs=3).fit(words, tags).predict(words) == tags


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: alternating(rounds=0), "rounds"),
        (lambda: alternating(nuclear=-1), "nuclear"),
        (lambda: model(alternating(optimiser=AdaGrad()), "one-hot"), "freely learned"),
        (
            lambda: Classifier(dim="one-hot", alternate=True).fit(["a", "b"], [0, 1]),
            "freely learned",
        ),
    ],
)
def test_what_cannot_work_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
