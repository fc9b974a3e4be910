"""How a tagger's settings become a `Model`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Protocol

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.base.validation import (
    DIMENSION,
    DROPOUT,
    EPOCHS,
    OPTIONAL_NUMBER,
    SEED,
    Boolean,
    Number,
    Whole,
    settled,
)
from distrolearn.core.encoder import Encoder
from distrolearn.core.labels import Dimension, LabelSet
from distrolearn.core.part import Part, wires_itself
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.tagger import defaults, evidence
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.learning.alternation import alternating
from distrolearn.learning.losses import CRF, Learner, make_learner
from distrolearn.learning.optimisers.adagrad import AdaGrad
from distrolearn.learning.schedule import Stage
from distrolearn.metrics.notation import SPANS
from distrolearn.model import Model
from distrolearn.parts.linear_constraints import LinearConstraint
from distrolearn.parts.transition import Transition
from distrolearn.structures.base import Structure
from distrolearn.structures.chain import Chain

_RANGES = {
    "dim": DIMENSION,
    "order": Whole(1, 2),
    "epochs": EPOCHS,
    "margin": OPTIONAL_NUMBER,
    "l2": OPTIONAL_NUMBER,
    "dropout": replace(DROPOUT, also=(None,)),
    "compose": Boolean(also=("auto",)),
    "alternate": Boolean(),
    "nuclear": OPTIONAL_NUMBER,
    "spans": SPANS,
    "seed": SEED,
}


class Settings(evidence.Evidence, Protocol):
    """What is read of a `Tagger`."""

    parts: Sequence[Part]
    dim: Dimension
    learner: str
    order: int
    epochs: Epochs
    margin: float | None
    l2: float | None
    dropout: float | None
    compose: bool | Literal["auto"]
    alternate: bool
    nuclear: float
    label_costs: Mapping[Any, float] | None
    spans: str
    seed: int


def checked(settings: Settings) -> Settings:
    """The settings in plain types. Those that are out of range are refused before any work."""
    parts = settings.parts
    if not isinstance(parts, Sequence) or not all(isinstance(part, Part) for part in parts):
        raise ValueError(
            f"parts must be a list of Part objects, such as MyPart(), not {parts!r:.60}"
        )
    for part in parts:
        if set(part.scored) != {"label"}:
            raise ValueError(
                f'the parts of a tagger score the set "label", but {type(part).__name__} scores '
                f"{part.scored}: use Model for other sets"
            )
    if settings.label_costs and not isinstance(settings.label_costs, Mapping):
        raise ValueError(f"label_costs must map tags to numbers, not {settings.label_costs!r:.60}")
    evidence.check(settings)
    return settled(settings, _RANGES)


def untrained_model(
    settings: Settings, tagset: Tagset, text: Packed, earlier: Model | None
) -> Model:
    """The model for this text.

    Args:
        earlier: The trained model that an update carries on from.
    """
    is_update = earlier is not None
    long_steps = _takes_long_steps(settings, text, is_update=is_update)
    sparse_rate = _sparse_rate(settings, text, is_update=is_update)
    encoder, emissions = evidence.encoder_and_emissions(
        settings, text, earlier, spans=bool(tagset.scheme), sparse_rate=sparse_rate
    )
    built_in = _built_in_parts(emissions, settings.order, tagset, long_steps=long_steps)
    parts = [*built_in, *settings.parts]
    if earlier is not None:
        # Only a tagger with no parts of the user's can change its order, since no index then moves.
        plain = [_kinds(_built_in_parts(emissions, order, tagset)) for order in (1, 2)]
        if settings.parts or _kinds(earlier.parts) not in plain:
            _check_same_kinds(parts, earlier.parts)
    for part in settings.parts:
        _warn_if_it_counts_tags(part, tagset)
    labels = _label_set(settings, tagset, text) if earlier is None else earlier.labels_["label"]
    learner = _learner(settings, tagset, text, is_update=is_update)
    return Model(
        parts,
        _structure(parts, len(tagset.labels)),
        labels={"label": labels.including(tagset.labels)},
        learner=learner,
        encoder=encoder,
        stages=_stages(settings, tagset, text, learner, is_update=is_update),
        dropout=_dropout(settings, text),
        seed=settings.seed,
    )


def costs(given: Mapping[Any, float] | None, tags: Tags, tagset: Tagset) -> FloatArray | None:
    """(tokens,): what multiplies the cost of getting each one wrong."""
    if given is None and tagset.scheme:
        return _span_costs(tags, tagset)
    if not given:
        return None
    by_name = dict(zip(tagset.named(given), given.values(), strict=True))
    for name, cost in by_name.items():
        if name not in tagset.seen or not Number(0).holds(cost):
            raise ValueError(
                f"label_costs maps tags of the data to numbers from 0, not {name!r} to {cost}"
            )
    return _by_token([by_name.get(name, 1) for name in tagset.named(tags.names)], tags)


def _span_costs(tags: Tags, tagset: Tagset) -> FloatArray | None:
    is_outside = [label == "O" for label in tagset.span_labels(tags.names)]
    if not any(is_outside) or all(is_outside):
        return None
    outside = int(np.isin(tags.ids, np.flatnonzero(is_outside)).sum())
    inside = int(np.count_nonzero(tags.ids >= 0)) - outside
    span_cost = defaults.span_cost(outside / max(inside, 1))
    return _by_token([1 if each else span_cost for each in is_outside], tags)


def _by_token(by_tag: Sequence[float], tags: Tags) -> FloatArray:
    return np.array([*by_tag, 1], np.float32)[tags.ids]  # The last serves tokens with no tag.


def _built_in_parts(
    emissions: Sequence[Part], order: int, tagset: Tagset, *, long_steps: bool = False
) -> list[Part]:
    long_rate = defaults.TRANSITION_RATE_FOR_OWN_FEATURES
    parts = [*emissions, Transition(rate=long_rate) if long_steps else Transition()]
    if order == 2:
        rate = long_rate if long_steps else defaults.SECOND_ORDER_RATE
        parts.append(Transition(order=2, rate=rate))
    return parts + tagset.constraints()


def _warn_if_it_counts_tags(part: Part, tagset: Tagset) -> None:
    """`AtMost("B-PER")` looks like a rule on IOB2 tags, but misses the spans of one word."""
    if not tagset.scheme or not isinstance(part, LinearConstraint):
        return
    counted = set(part.coefficients)
    tags = tagset.named(tagset.names)
    if not counted <= set(tags):
        return  # It is written in the model's labels.
    answered = np.flatnonzero(tagset.stands_for[:, [tag in counted for tag in tags]].any(1))
    missed = [tagset.labels[label] for label in answered if tagset.labels[label] not in counted]
    if missed:
        warnings.warn(
            f"{type(part).__name__} counts the BIOES labels in which spans are learned, so it "
            f"misses the tags that {missed} are written as: count those labels too",
            stacklevel=5,
        )


def _check_same_kinds(parts: Sequence[Part], earlier: Sequence[Part]) -> None:
    """Weights are kept by the index of their part."""
    if _kinds(parts) != _kinds(earlier):
        raise ValueError(
            f"update needs the parts that the model was trained with, {_kinds(earlier)}, "
            f"not {_kinds(parts)}: use fit"
        )


def _kinds(parts: Sequence[Part]) -> list[str]:
    """Each part's class, and the features that it reads."""
    kinds = []
    for part in parts:
        features = part.features
        if isinstance(features, Encoder):
            features = type(features).__name__
        kinds.append(f"{type(part).__name__}({features or ''})")
    return kinds


def _label_set(settings: Settings, tagset: Tagset, text: Packed) -> LabelSet:
    compose = settings.compose
    if compose == "auto":
        can_compose = settings.dim != "one-hot" and not settings.alternate
        has_attributes = any("|" in str(name) for name in tagset.labels)
        # With few features, B-PER and S-PER must share what they learn of a word.
        shares_span_types = bool(tagset.scheme) and _has_only_own_features(text)
        compose = can_compose and (has_attributes or shares_span_types)
    labels = LabelSet(dim=settings.dim, compose=bool(compose), names=tagset.labels)
    return replace(labels, rate=defaults.vector_rate(labels.dimension))


def _structure(parts: Sequence[Part], labels: int) -> Structure:
    if any(len(part.scored) > 1 and wires_itself(part) for part in parts):
        return _factor_graph()  # Only each batch can tell whether it is a chain.
    chain = Chain()
    if any(len(part.scored) > 2 for part in parts):
        exact = labels <= defaults.MOST_LABELS_FOR_EXACT_ORDER_2
        chain = Chain(order=2, candidates=None if exact else defaults.CANDIDATES_AT_ORDER_2)
    try:
        chain.check(parts)
    except ValueError:
        return _factor_graph()
    return chain


def _factor_graph() -> Structure:
    from distrolearn.structures.factor_graph import FactorGraph  # A plain tagger starts sooner.

    return FactorGraph()


def _learner(settings: Settings, tagset: Tagset, text: Packed, *, is_update: bool) -> Learner:
    labels = len(tagset.labels)
    name = settings.learner
    if name == "auto":
        name = "crf" if labels**settings.order <= defaults.MOST_STATES_FOR_A_CRF else "svm"
    if name == "crf":
        learner = _crf(settings, tagset, text)
    else:
        margin = settings.margin
        if margin is None and name != "perceptron":
            margin = defaults.MARGIN
        learner = make_learner(name, margin=margin, l2=settings.l2)
    if settings.label_costs and not learner.margin:
        raise ValueError('label_costs need a margin: use the learner "svm", or set margin')
    # In an update, decay would wear away what only the earlier data supports.
    return replace(learner, l2=0.0) if is_update else learner


def _crf(settings: Settings, tagset: Tagset, text: Packed) -> Learner:
    margin = defaults.MARGIN
    l2 = defaults.L2_FOR_A_CRF
    if _has_only_own_features(text):
        margin = defaults.MARGIN_FOR_OWN_FEATURES
        l2 = defaults.L2_PER_OWN_FEATURE * _own_features_a_token(text)
    if settings.transformer:
        l2 = defaults.L2_WITH_A_TRANSFORMER
    return make_learner(
        "crf",
        margin=margin if settings.margin is None else settings.margin,
        l2=l2 if settings.l2 is None else settings.l2,
        tolerance=defaults.tolerance_for_a_crf(text.size, spans=bool(tagset.scheme)),
    )


def _has_only_own_features(text: Packed) -> bool:
    """Whether they stand in the place of words, with or without a vector beside them."""
    has_features = text.named is not None and len(text.named.values) > 0
    is_only_vectors = text.vectors is not None and not has_features
    return not text.columns and not is_only_vectors


def _own_features_a_token(text: Packed) -> float:
    """The mean number that are not 0 or False, within the range that the defaults follow."""
    active = 0 if text.named is None else int(np.count_nonzero(text.named.values))
    return min(max(active / max(text.size, 1), 1), defaults.MOST_OWN_FEATURES_COUNTED)


def _takes_long_steps(settings: Settings, text: Packed, *, is_update: bool) -> bool:
    """The damping that goes with them would hold back the user's parts, which share it."""
    has_other_steps = is_update or settings.alternate or bool(settings.parts)
    return _has_only_own_features(text) and not has_other_steps


def _sparse_rate(settings: Settings, text: Packed, *, is_update: bool) -> float:
    if _takes_long_steps(settings, text, is_update=is_update):
        return defaults.EMISSION_RATE_FOR_OWN_FEATURES
    if is_update and _has_only_own_features(text):
        return defaults.EMISSION_RATE_OF_AN_UPDATE_ON_OWN_FEATURES
    return defaults.EMISSION_RATES["sparse"]


def _dropout(settings: Settings, text: Packed) -> float:
    if settings.dropout is not None:
        return settings.dropout
    return defaults.DROPOUT_FOR_OWN_FEATURES if _has_only_own_features(text) else defaults.DROPOUT


def _stages(
    settings: Settings, tagset: Tagset, text: Packed, learner: Learner, *, is_update: bool
) -> list[Stage]:
    labels = len(tagset.labels)
    coarse = defaults.are_coarse(labels, spans=bool(tagset.scheme))
    epochs = defaults.auto_epochs(coarse=coarse).resolve(settings.epochs, text.size)
    batch_size = defaults.batch_size(len(text.lengths), labels)
    settles_soon = coarse and isinstance(learner, CRF) and not (is_update or settings.alternate)
    is_large = text.size >= defaults.TOKENS_FOR_A_SHORT_SCHEDULE
    if settings.epochs == "auto" and _has_only_own_features(text):
        epochs = max(epochs, defaults.FEWEST_EPOCHS_FOR_OWN_FEATURES)
    elif settings.epochs == "auto" and settles_soon and is_large:
        epochs = defaults.EPOCHS_OF_A_SHORT_SCHEDULE
        batch_size = min(batch_size, defaults.LARGEST_BATCH_OF_A_SHORT_SCHEDULE)
    if settings.epochs == "auto" and settings.context:
        epochs = defaults.epochs_with_context(epochs)
    rate = defaults.RATE_OF_AN_UPDATE if is_update else defaults.RATE
    damping = defaults.DAMPING_OF_AN_UPDATE if is_update else defaults.DAMPING
    if _takes_long_steps(settings, text, is_update=is_update):
        damping = defaults.DAMPING_PER_OWN_FEATURE * _own_features_a_token(text)
        batch_size = defaults.batch_size_for_own_features(len(text.lengths), labels)
    optimiser = AdaGrad(rate=rate, damping=damping, batch_size=batch_size)
    if settings.alternate:
        return alternating(epochs=epochs, nuclear=settings.nuclear, optimiser=optimiser)
    return [Stage(optimiser=optimiser, epochs=epochs)]
