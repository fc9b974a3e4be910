"""Training HLRE by Adam, on minibatches of whole trees."""

import math

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.core.batch import Batch
from distrolearn.core.labels import LabelSet
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.hlre import build, defaults, round_trip
from distrolearn.estimators.hlre.codec import Codec, fit_stop
from distrolearn.estimators.hlre.defaults import Round
from distrolearn.estimators.hlre.forest import Forest
from distrolearn.estimators.hlre.round_trip import RoundTrip
from distrolearn.estimators.relational import core_decay
from distrolearn.learning.abstention import DONT_KNOW, Abstention
from distrolearn.learning.optimisers.adam import Adam
from distrolearn.learning.schedule import Stage
from distrolearn.model import Model
from distrolearn.structures.multiclass import Multiclass

_MOST_DISTANCES = 1 << 21  # The stopping rule has two parameters, so a sample is enough.
_ROOM_FOR_ROUNDING = 1.001


def train_by_adam(
    fitting: Fitting, forest: Forest, settings: Round, seed: int
) -> tuple[Model, Abstention] | None:
    """A model of the usual parts, and its stopping rule; or None if Ctrl-C left nothing to keep."""
    data = round_trip.examples(forest)
    learning = _untrained(forest, settings, seed)
    if not fitting.train(learning, data):
        return None
    sharpness, radius = _stop(learning, data, len(forest.words))
    vectors = learning.vectors()[1:].astype(np.float64)
    compressor, reconstructor = round_trip.matrices(learning.weights_of(learning.parts[0]))

    def with_vectors(vectors: FloatArray) -> Model:
        return build.model_with(forest.words, vectors, compressor, reconstructor, learning.stages)

    scale = _scale(Codec(forest.words, with_vectors(vectors)), forest)
    model = with_vectors(scale * vectors)
    model.history_ = learning.history_
    for_each_child = np.ones(forest.valence)
    stops = Abstention(for_each_child * sharpness / scale**2, for_each_child * radius * scale**2)
    return model, stops


def _untrained(forest: Forest, settings: Round, seed: int) -> Model:
    rate = defaults.RATE_TIMES_DIM / settings.dim
    concepts = LabelSet(
        dim=settings.dim,
        names=range(1 + len(forest.words)),
        unit=False,
        start=settings.dim**-0.5,  # A word starts at about unit length.
        decay=core_decay(settings.vector_decay),
        rate=defaults.RATE_OF_WORDS / rate,
    )
    return Model(
        [RoundTrip(valence=forest.valence, decay=core_decay(settings.matrix_decay))],
        Multiclass(),
        labels={"concept": concepts},
        learner="crf",
        stages=_stages(len(forest.trees), rate, settings.alpha),
        seed=seed,
    )


def _stages(trees: int, first_rate: float, last_alpha: float) -> list[Stage]:
    """The rate and α fall together."""
    batch_size = defaults.batch_size(trees)
    epochs = defaults.epochs_of_a_stage(math.ceil(trees / batch_size))
    last_rate = first_rate * defaults.LAST_SHARE_OF_THE_RATE
    rates = np.linspace(first_rate, last_rate, defaults.STAGES_OF_ADAM).tolist()
    alphas = np.linspace(1, last_alpha, defaults.STAGES_OF_ADAM).tolist()
    stages = []
    for rate, alpha in zip(rates, alphas, strict=True):
        adam = Adam(rate=rate, batch_size=batch_size, average=defaults.EPOCHS_AVERAGED)
        stages.append(
            Stage(optimiser=adam, epochs=epochs, alpha=alpha, negatives=defaults.NEGATIVES)
        )
    return stages


def _stop(model: Model, data: Batch, words: int) -> tuple[float, float]:
    """The stopping rule, fitted to nodes as they are decoded from the roots of some trees."""
    stride = math.ceil(data.size * words / _MOST_DISTANCES)
    sample = data.take(np.arange(0, len(data.lengths), stride))
    scores = np.concatenate([graph.unary() for graph in model.graphs(sample)])
    distances = -scores[:, 1:].astype(np.float64)
    is_word = sample["concept"] != round_trip.SUBTREE
    answers = np.where(is_word, sample["concept"] - 1, DONT_KNOW)

    # No radius saves a tree that has lost a word, and its errors would widen that of the others.
    is_lost = is_word & (distances.argmin(1) != answers)
    is_kept = ~np.isin(sample.owners, sample.owners[is_lost])
    if not is_kept.any():
        return fit_stop(distances, answers)
    return fit_stop(distances[is_kept], answers[is_kept])


def _scale(codec: Codec, forest: Forest) -> float:
    """What the words must shrink by for nearly all training trees to be well formed.

    The maps are linear, so their errors shrink with the words, and no tree decodes otherwise.
    """
    _, errors = codec.encode_all(forest)
    usual = np.quantile(errors[forest.roots], defaults.SHARE_WELL_FORMED, method="higher")
    return float(defaults.TOLERANCE / max(usual * _ROOM_FOR_ROUNDING, defaults.TOLERANCE))
