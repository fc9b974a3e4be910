"""The L1 penalty, the optimiser that honours it, and a stage's support."""

import numpy as np
import pytest

from distrolearn import (
    CRF,
    LBFGS,
    OWLQN,
    AdaGrad,
    Adam,
    Chain,
    ConjugateGradient,
    Emission,
    LabelSet,
    Model,
    Monitor,
    Stage,
    Transition,
    load,
)
from distrolearn.base.errors import Interrupted
from distrolearn.core.transposed import TransposedFeatures
from distrolearn.learning import problem

generator = np.random.default_rng(0)
NUMBERS = [generator.integers(0, 8, generator.integers(0, 6)).tolist() for _ in range(40)]
X = [[{f"w{n}": 1.0, "size": n / 8} for n in numbers] for numbers in NUMBERS]
Y = [["ABC"[(n + (generator.random() < 0.2)) % 3] for n in numbers] for numbers in NUMBERS]
EXACT = Stage(optimiser=OWLQN(epsilon=1e-8, period=0), epochs=500)


def model(*stages, l1=0.0, dim="one-hot", dtype="float64"):
    return Model(
        [Emission(), Transition()],
        Chain(),
        labels={"label": LabelSet(dim=dim)},
        learner=CRF(l1=l1, l2=0.5),
        stages=stages,
        dtype=dtype,
    )


def test_the_result_meets_the_conditions_of_a_minimum_by_finite_differences():
    trained = model(EXACT, l1=1.0)
    data = trained.prepare(X, Y)
    weights = trained.train(data).weights_

    def smooth_loss():
        graph, _ = trained._scorer.forward(weights, data)
        loss, _ = trained.learner(trained.structure, graph)
        return loss + sum(0.25 * (array**2).sum() for array in weights.values())

    for array in weights.values():
        assert 0 < np.count_nonzero(array) < array.size
        for cell in np.ndindex(array.shape):
            weight = array[cell]
            array[cell] = weight + 1e-5
            above = smooth_loss()
            array[cell] = weight - 1e-5
            slope = (above - smooth_loss()) / 2e-5
            array[cell] = weight
            assert slope == pytest.approx(-np.sign(weight), abs=1e-4 if weight else 1)
    penalty = sum(np.abs(array).sum() for array in weights.values())
    assert trained.history_[-1]["loss"] * len(X) == pytest.approx(smooth_loss() + penalty)
    assert trained.history_[-1]["active"] == sum(map(np.count_nonzero, weights.values()))


def test_without_l1_it_agrees_with_scipy_however_the_data_is_cut(monkeypatch):
    expected = model(Stage(optimiser=LBFGS(iterations=200), epochs=1)).fit(X, Y).weights_
    monkeypatch.setattr(problem, "_CELLS_OF_A_RUN", 1)
    monkeypatch.setattr(problem, "_FEWEST_POSITIONS_OF_A_RUN", 40)
    found = model(EXACT).fit(X, Y, n_jobs=2).weights_
    for key, array in expected.items():
        np.testing.assert_allclose(found[key], array, atol=1e-4)


@pytest.mark.parametrize("width", [1, 16, 37])
def test_transposed_features_multiply_as_the_sparse_ones_do(width):
    words = [[f"w{n}" for n in numbers] for numbers in NUMBERS]
    for train, test in ((X, [*X, [{"new": 1.0}]]), (words, [*words, ["new"]])):
        known = model(EXACT)
        known.prepare(train, Y)
        features = known.encode(test).features["sparse"]
        weights = generator.normal(size=(known.encoder.widths["sparse"], width))
        expected, expected_scatter = features.gather(weights)
        core, scatter = TransposedFeatures(features, block=7).gather(weights)
        np.testing.assert_allclose(core, expected, atol=1e-12)
        difference = np.zeros_like(weights)
        scatter(core).add_to(difference)
        expected_scatter(-core).add_to(difference)
        np.testing.assert_allclose(difference, 0, atol=1e-9)


def test_a_stage_that_converges_gives_way_to_the_next_and_a_run_resumes(tmp_path):
    first = Stage(optimiser=OWLQN(delta=1e-2, period=2), epochs=1000)
    second = Stage(optimiser=first.optimiser, epochs=3, decay=False)
    whole = model(first, second, l1=0.5).fit(X, Y)
    epochs = [record["epoch"] for record in whole.history_]
    assert 3 < len(epochs) < 50
    assert epochs[-3:] == [1001, 1002, 1003]

    for last in (2, epochs[-4], 1001):

        class Stop(Monitor):
            def report(self, record, last=last):
                if record["epoch"] == last:
                    raise KeyboardInterrupt

        path = tmp_path / str(last)
        with pytest.raises(Interrupted):
            model(first, second, l1=0.5).fit(X, Y, monitor=Stop(checkpoint=path))
        monitor = Monitor(checkpoint=path, resume=True)
        assert model(first, second, l1=0.5).fit(X, Y, monitor=monitor).history_ == whole.history_


def test_l1_spares_label_vectors_and_frozen_rows():
    trained = model(Stage(optimiser=OWLQN()), l1=1e3, dim=2).fit(X, Y)
    assert not trained.weights_["0.core"].any()
    assert trained.weights_["label.vectors"].all()

    held = np.arange(9) < 4
    start = model(Stage(optimiser=OWLQN())).fit(X, Y).weights_
    later = model(Stage(optimiser=OWLQN(), epochs=50, frozen={"0.core": held}), l1=1e3)
    weights = later.train(later.prepare(X, Y), start=start).weights_["0.core"]
    assert (weights[held] == start["0.core"][held]).all()
    assert not weights[~held].any()


@pytest.mark.parametrize("optimiser", [AdaGrad(), Adam(), LBFGS(), ConjugateGradient()], ids=repr)
def test_other_optimisers_refuse_l1(optimiser):
    with pytest.raises(ValueError, match=r"cannot take a learner's l1.*OWLQN"):
        model(Stage(optimiser=optimiser), l1=0.1)


@pytest.mark.parametrize("optimiser", [AdaGrad(), Adam(), LBFGS(iterations=3), OWLQN()], ids=repr)
def test_only_the_support_differs_from_0(optimiser, tmp_path):
    support = {"0.core": generator.random((9, 3)) < 0.5, "1.core": np.eye(3, dtype=bool)[None]}
    stages = [Stage(optimiser=optimiser, epochs=2, support=own) for own in (None, support)]
    model(*stages).fit(X, Y).save(tmp_path / "model")
    for key, array in load(tmp_path / "model").weights_.items():
        assert ((array != 0) == support[key]).all()


def test_a_support_must_fit_the_weights():
    with pytest.raises(ValueError, match=r"booleans \(9, 3\)"):
        model(Stage(support={"0.core": np.ones(9, bool)})).fit(X, Y)
    with pytest.raises(ValueError, match="must map some of"):
        model(Stage(support=np.ones((9, 3), bool))).fit(X, Y)
    with pytest.raises(ValueError, match="names 'core'"):
        model(Stage(support={"core": np.ones(9, bool)})).fit(X, Y)
