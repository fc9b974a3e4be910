"""Placing the cutoffs of "don't know", from true facts alone.

Suppose that for each training fact a certain share of a fact is missing. A relation's missing facts
should be its nearest *candidates*: pairs of a question and a concept that are no training fact. So
a limit is likely if it admits about as many candidates as are missing. Its posterior weighs that
count against the width of the gaps between candidates, and the cutoff is the posterior's median.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from distrolearn.base.types import BoolArray, FloatArray
from distrolearn.estimators.lre import defaults
from distrolearn.estimators.lre.answer_sets import Sample, sample_of
from distrolearn.estimators.lre.dont_know import (
    ANSWERED,
    UNANSWERED,
    Cutoffs,
    remoteness,
    shape_of_limits,
    slot_of,
)
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.rows import FactIds

# A large graph is sampled: so many distances for each kind of question, shared among the relations.
_CELLS = 1 << 27
_FEWEST_QUESTIONS = 32
_MOST_QUESTIONS = 2048
_MOST_DEV_FACTS = 1000
# No limit is likely that admits more candidates than this, in all and for each fact.
_CANDIDATES_KEPT = 100
_CANDIDATES_KEPT_FOR_A_FACT = 8
# The limits that are tried, in standard deviations of the prior. They reach far down, since one
# training fact that was fitted badly raises its centre.
_GRID = np.linspace(-12, 4, 3201)


class _Direction(NamedTuple):
    """The questions of one relation that ask for one column."""

    relation: int
    column: int


@dataclass(frozen=True)
class _Survey:
    """The remoteness of what a sample of one kind of question holds.

    Attributes:
        known: That of its training facts.
        candidates: That of its nearest candidates, in order.
        facts: The training facts in proportion to which the sample is missing others.
        weight: How many questions each one stands for.
    """

    known: FloatArray
    candidates: FloatArray
    facts: float
    weight: float

    def including(self, table: FloatArray, is_known: BoolArray) -> "_Survey":
        """The survey with the remoteness (questions, concepts) of some more of its questions."""
        kept = _CANDIDATES_KEPT + round(_CANDIDATES_KEPT_FOR_A_FACT * self.facts)
        candidates = np.concatenate([self.candidates, table[~is_known]])
        if len(candidates) > kept:
            candidates.partition(kept)
        known = np.concatenate([self.known, table[is_known]])
        return replace(self, known=known, candidates=np.sort(candidates[:kept]))


class _Surveys(NamedTuple):
    """A survey for each direction and kind of question, all in one measure of remoteness."""

    by_direction: dict[_Direction, dict[int, _Survey]]
    relative: bool


def fit_cutoffs(embedding: Embedding, dev: FactIds | None = None) -> Cutoffs:
    """The default rule, in the measure that best parts the training facts from the candidates.

    Args:
        dev: Held-out facts, which tell how many are missing.
    """
    facts = embedding.facts
    relations = range(len(facts.relations))
    surveys = min(_surveys(embedding, relations, measures=(False, True)), key=_crowding)
    share = _share_by_training(surveys)
    if dev is not None:
        share = _share_by_dev(embedding, surveys, dev, prior=share)
    is_calibrated = np.zeros(facts.matrix_count, np.bool_)
    return Cutoffs(_limits(facts, surveys, share), is_calibrated, surveys.relative)


def extended_cutoffs(embedding: Embedding, earlier: Cutoffs) -> Cutoffs:
    """The earlier rule for the relations that it knows, and the default for new ones."""
    facts = embedding.facts
    known, slots, _ = earlier.limits.shape
    new = range(known, len(facts.relations))
    (surveys,) = _surveys(embedding, new, measures=(earlier.is_relative,))
    limits = _limits(facts, surveys, _share_by_training(surveys))
    limits[:known, :slots] = earlier.limits
    is_calibrated = np.zeros(facts.matrix_count, np.bool_)
    is_calibrated[: len(earlier.is_calibrated)] = earlier.is_calibrated
    return Cutoffs(limits, is_calibrated, earlier.is_relative)


def likely_limit(candidates: FloatArray, missing: float, centre: float) -> float:
    """The posterior median of a limit whose prior is log-normal about `centre`.

    The number of candidates below it is negative binomial, with a mean of about `missing`.

    Args:
        candidates: (candidates,), their remoteness in order.
    """
    from scipy.special import gammaln

    limits = centre * np.exp(defaults.CUTOFF_SPREAD * _GRID)
    admitted = candidates.searchsorted(limits)
    mean = missing + defaults.LEAST_MISSING
    shape = defaults.CERTAINTY_OF_THE_COUNT
    log_likelihood = gammaln(admitted + shape) - gammaln(admitted + 1)
    log_likelihood += admitted * np.log(mean / (mean + shape))
    log_posterior = log_likelihood - _GRID**2 / 2
    mass = np.exp(log_posterior - log_posterior.max()).cumsum()
    return float(limits[mass.searchsorted(mass[-1] / 2)])


def _limits(facts: Facts, surveys: _Surveys, share: float) -> FloatArray:
    """Those of `Cutoffs`, if this share of a fact is missing for each known one."""
    limits = np.zeros(shape_of_limits(facts))
    for (relation, column), by_kind in surveys.by_direction.items():
        centre = defaults.CUTOFF_REACH * by_kind[ANSWERED].known.max() + defaults.CUTOFF_LEEWAY
        for kind, survey in by_kind.items():
            limit = likely_limit(survey.candidates, share * survey.facts, centre)
            limits[relation, slot_of(facts.ids, column), kind] = limit
    return limits


def _surveys(embedding: Embedding, relations: range, measures: Sequence[bool]) -> list[_Surveys]:
    """Those in each measure, relative or not. They share the distances, which take the time."""
    facts = embedding.facts
    generator = np.random.default_rng(0)
    by_measure = [_Surveys({}, relative) for relative in measures]
    for relation in relations:
        for column in (*range(facts.arities[relation]), facts.ids.answer_column):
            direction = _Direction(relation, column)
            for kind, sample, own_facts in _samples(facts, direction, generator):
                found = _survey(embedding, column, sample, own_facts, measures)
                for surveys, survey in zip(by_measure, found, strict=True):
                    surveys.by_direction.setdefault(direction, {})[kind] = survey
    return by_measure


def _samples(
    facts: Facts, direction: _Direction, generator: np.random.Generator
) -> Iterator[tuple[int, Sample, int]]:
    """Each kind of question, a sample of it, and the `facts` of a survey of them all."""
    known = facts.answer_sets(direction.column)
    answered = known.answered(direction.relation)
    counts = known.counts(answered)
    most = _sample_size(facts, direction, int(counts.sum()))
    # As in Good-Turing: hiding a fact leaves its question unanswered if it was the only answer.
    only_answers = int((counts == 1).sum())
    yield ANSWERED, sample_of(answered, most, generator), int(counts.sum()) - only_answers
    yield UNANSWERED, known.unanswered(direction.relation, most, generator), only_answers


def _sample_size(facts: Facts, direction: _Direction, own_facts: int) -> int:
    arity = int(facts.arities[direction.relation])
    if arity > 1 and direction.column != facts.ids.answer_column:
        return _FEWEST_QUESTIONS  # Each costs a product with the matrix for every concept.
    own_cells = _CELLS * own_facts // len(facts.table) // (arity + 1)
    return min(max(own_cells // len(facts.concepts), _FEWEST_QUESTIONS), _MOST_QUESTIONS)


def _survey(
    embedding: Embedding, column: int, sample: Sample, facts: int, measures: Sequence[bool]
) -> list[_Survey]:
    """One in each measure."""
    facts_in_sample = facts / sample.weight if sample.population else 0.0
    empty = _Survey(np.empty(0), np.empty(0, np.float32), facts_in_sample, sample.weight)
    surveys = [empty] * len(measures)
    for run in embedding.runs(len(sample.questions)):
        questions = sample.questions.take(run)
        distances = embedding.distances_in_column(questions, column)
        is_known = embedding.facts.answer_sets(column).table(questions)
        surveys = [
            survey.including(remoteness(distances, relative=relative), is_known)
            for survey, relative in zip(surveys, measures, strict=True)
        ]
    return surveys


def _crowding(surveys: _Surveys) -> float:
    """How many candidates lie among the nearer training facts, for each of those."""
    known = 0.0
    candidates = 0.0
    for by_kind in surveys.by_direction.values():
        reach = np.quantile(by_kind[ANSWERED].known, defaults.QUANTILE_OF_THE_KNOWN)
        own_known = 0.0
        own_candidates = 0.0
        for survey in by_kind.values():
            own_known += survey.weight * int((survey.known <= reach).sum())
            own_candidates += survey.weight * int((survey.candidates <= reach).sum())
        known += own_known
        # A relation that was not learned has any number, and must not speak for the rest.
        candidates += min(own_candidates, own_known)
    return candidates / max(known, 1)


def _share_by_training(surveys: _Surveys) -> float:
    """Missing facts for each known one, if the candidates among the known are true."""
    share = defaults.MISSING_FOR_ONE_SEEN * _crowding(surveys)
    return min(max(share, defaults.LEAST_SHARE_MISSING), defaults.MOST_SHARE_MISSING)


def _share_by_dev(embedding: Embedding, surveys: _Surveys, dev: FactIds, prior: float) -> float:
    """The share up to which candidates are more likely true than false.

    The nearest are taken to be all true. Held-out facts turn up among them at some rate, so where
    that rate has halved, half of the candidates are false.
    """
    facts = embedding.facts
    dev = dev.take(~facts.holds(dev))
    sample = sample_of(dev, _MOST_DEV_FACTS, np.random.default_rng(0)).questions
    shares = np.sort(list(_admitting_shares(embedding, surveys, sample)))
    shares = shares[shares <= defaults.MOST_SHARE_MISSING]
    # At least as many facts are missing as were held out, so half as many may well all be true.
    nearest = len(dev) / len(facts.table) / 2
    among_the_nearest = shares.searchsorted(nearest)
    if not among_the_nearest:
        return prior
    rate = among_the_nearest / nearest
    gains = np.arange(len(shares)) - rate / 2 * shares
    trust = len(dev) / (len(dev) + defaults.DEV_FACTS_FOR_HALF_THE_SAY)
    return float(trust * shares[gains.argmax()] + (1 - trust) * prior)


def _admitting_shares(embedding: Embedding, surveys: _Surveys, dev: FactIds) -> Iterator[float]:
    """For each held-out fact, in each direction: the least share that admits it, if any does."""
    for (relation, column), by_kind in surveys.by_direction.items():
        own = dev.take(dev.relation == relation)
        for run in embedding.runs(len(own)):
            questions = own.take(run)
            distances = embedding.distances_in_column(questions, column)
            table = remoteness(distances, relative=surveys.relative)
            values = table[np.arange(len(table)), questions.table[:, column]]
            counts = embedding.facts.answer_sets(column).counts(questions)
            for value, count in zip(values, counts, strict=True):
                survey = by_kind[ANSWERED if count else UNANSWERED]
                # It may be in the sample or not, and so counts as half.
                admitted = int(survey.candidates.searchsorted(value)) + 1 / 2
                if survey.facts:
                    yield admitted / survey.facts
