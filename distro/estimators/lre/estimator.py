"""Linear Relational Embedding (Paccanaro and Hinton, 2001), ready to use."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from distrolearn.base.arrays import first_true
from distrolearn.base.errors import RowError
from distrolearn.base.types import FloatArray, Report
from distrolearn.base.validation import settled
from distrolearn.core.user_lists import instance_weights
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.epochs import Epochs
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.lre import build, defaults, growing, radii, training
from distrolearn.estimators.lre.completion import Completion, completions
from distrolearn.estimators.lre.cutoffs import extended_cutoffs
from distrolearn.estimators.lre.dont_know import Cutoffs, DontKnow
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.explaining import FactExplanation, explain
from distrolearn.estimators.lre.facts import Facts
from distrolearn.estimators.lre.path_rules import PathRule, list_path_rules
from distrolearn.estimators.lre.queries import training_batch
from distrolearn.estimators.lre.ranking import FilteredRanking
from distrolearn.estimators.lre.reasoner import Reasoner
from distrolearn.estimators.lre.rows import ASKED, FactIds, Row, as_rows, each_row
from distrolearn.estimators.lre.rule_training import extended_rules
from distrolearn.estimators.lre.rules import AnyRule, Listing, Rule, find_rules
from distrolearn.estimators.lre.set_measures import set_measures
from distrolearn.learning.abstention import Abstention
from distrolearn.learning.callbacks import Monitor
from distrolearn.metrics.score import Score
from distrolearn.model import Model


class LRE(Estimator):
    """Learns a vector for each concept and a matrix for each relation, from facts.

    A fact is `(head, relation, tail)`, or `(*arguments, relation, answer)`. Settings that are
    "auto" or None follow the size of the data.

    Args:
        optimiser: "lbfgs" or "cg" on the full gradient, or "adam".
        epochs: For "lbfgs" and "cg" an epoch is 50 iterations.
        alpha: The floor to which α is annealed from 1. Leaving it at 1 gives the goodness D.
        vector_decay, matrix_decay: Each adds its value times a squared norm to the summed loss.
        balance: Each of a query's k answers weighs `1 / k ** balance`. The paper's is 1.
        basis: The number of matrices that all relations share, or 0 for one each.
        hidden: The number of non-linear units (NLRE).
        inverse: Learn a second matrix for each relation, from tail to head.
        no_self: A concept cannot answer its own query, unless the relation was seen to allow it.
        relation_weight: The weight of a term that predicts the relation from the concepts.
        restarts: Runs to make. The best on `dev`, and then in training loss, are kept.
        committee: How many of them to keep. Their distances are averaged.
        rule_steps: The most steps in a path rule, up to 3, or 0 for no rules.
        rule_facts: What the rules learn from and follow: the "known" facts, or those "completed"
            by the embedding too.
        verbose: Print a line for each epoch, or with several restarts for each of those.

    Attributes:
        model_, others_: The best run, and the rest of the committee.
        facts_: The names and the training facts.
        outliers_: For each matrix, its variance, and the radius that `calibrate` sets.
        cutoffs_: When the answer is "don't know", for matrices that are not calibrated. A model
            of an earlier release has none, and keeps to its radii.
        reasoner_: The path rules and their weights, if it has learned any.
    """

    model_: Model
    facts_: Facts
    others_: list[Model]
    outliers_: Abstention
    # A model of an earlier release has neither.
    cutoffs_: Cutoffs | None = None
    reasoner_: Reasoner | None = None

    def __init__(
        self,
        *,
        dim: int | Literal["auto"] = defaults.DIM,
        learner: str = defaults.LEARNER,
        optimiser: str | None = None,
        epochs: Epochs = defaults.EPOCHS,
        alpha: float | None = None,
        vector_decay: float | None = None,
        matrix_decay: float | None = None,
        balance: float | None = None,
        basis: int | None = None,
        hidden: int = defaults.HIDDEN,
        inverse: bool | None = None,
        no_self: bool = defaults.NO_SELF,
        relation_weight: float | None = None,
        restarts: int | None = None,
        committee: int | None = None,
        rule_steps: int | None = None,
        rule_facts: str = defaults.RULE_FACTS,
        seed: int = defaults.SEED,
        verbose: bool = False,
    ) -> None:
        self.dim = dim
        self.learner = learner
        self.optimiser = optimiser
        self.epochs = epochs
        self.alpha = alpha
        self.vector_decay = vector_decay
        self.matrix_decay = matrix_decay
        self.balance = balance
        self.basis = basis
        self.hidden = hidden
        self.inverse = inverse
        self.no_self = no_self
        self.relation_weight = relation_weight
        self.restarts = restarts
        self.committee = committee
        self.rule_steps = rule_steps
        self.rule_facts = rule_facts
        self.seed = seed
        self.verbose = verbose

    @property
    def concepts_(self) -> list[str]:
        """The concepts' names, in the order of `vectors`."""
        return list(self.facts_.concepts)

    @property
    def relations_(self) -> list[str]:
        """The relations' names."""
        return list(self.facts_.relations)

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        dev: Any = None,
        sample_weight: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from facts, or from queries `X` and their answers `y`.

        `dev`, a list of further facts, picks the epoch and the restarts, weighs the rules, and
        tells "don't know" how many facts are missing.
        """
        settings = settled(self, build.RANGES)
        rows = as_rows(X, y)
        if not rows:
            raise ValueError("there is nothing to train on: X has no facts")
        facts = Facts(no_self=settings.no_self).including(rows)
        recipe = build.choose(facts, settings.get_params())
        facts = replace(facts, inverse=recipe.inverse)
        data = training_batch(
            facts,
            instance_weights(sample_weight, len(rows)),
            balance=recipe.balance,
            every_relation=bool(recipe.relation_weight),
            most_answers=recipe.most_answers,
        )
        held_out = None if dev is None else _held_out(facts, dev)
        with Fitting(monitor, restarts=recipe.restarts, verbose=self.verbose) as fitting:
            embedding = training.train(fitting, recipe, facts, data, held_out)
            dont_know = training.default_dont_know(embedding, held_out)
            self._keep(embedding, dont_know.fixed, dont_know.cutoffs)
        return self

    def add(self, X: Any, y: Any = None) -> Self:
        """Learn new concepts and relations from facts about them.

        All other weights stay as they are. The path rules follow the new facts too.
        """
        rows = as_rows(X, y)
        old = self._embedding()
        index = first_true(old.facts.number(rows).is_known)
        if index is not None:
            raise RowError(index, f"{{}}, {rows[index]}, has no new name: it needs fit")
        if not rows:
            return self
        facts = old.facts.including(rows)
        balance = build.choose(old.facts, settled(self, build.RANGES).get_params()).balance
        data = growing.new_examples(old.facts, facts, balance)
        models = [growing.grow(model, facts, data) for model in old.models]
        reasoner = old.reasoner
        if reasoner is not None:
            reasoner = extended_rules(reasoner, facts, facts.number(rows).triplets)
        grown = Embedding(facts, models, reasoner)
        fixed = radii.extended_abstention(grown, self.outliers_)
        cutoffs = self.cutoffs_
        if cutoffs is not None:
            cutoffs = extended_cutoffs(grown, cutoffs)
        self._keep(grown, fixed, cutoffs)
        return self

    def calibrate(self, X: Any) -> Self:
        """Fit "don't know" as published, by maximising F (equation 3) on held-out rows.

        Each row is a fact, or a query that has no answer, such as `("Adam", "father", "?")`.
        Relations that do not occur keep the default rule.
        """
        embedding = self._embedding()
        rows = as_rows(X)
        for row in rows:
            self.facts_.check_calibration(row)
        if not rows:
            return self
        ids = FactIds(np.array([self.facts_.question(row).ids for row in rows]))
        fixed = radii.published_abstention(embedding, self.outliers_, ids)
        cutoffs = self.cutoffs_
        if cutoffs is not None:
            cutoffs = cutoffs.with_calibrated(self.facts_.matrices_for(ids, ids.answer_column))
        self._keep(embedding, fixed, cutoffs)
        return self

    def complete(self, *row: str) -> dict[str, float]:
        """The names that may stand for the row's `?`, best first; empty for "don't know"."""
        return self._completion(row).answers()

    def probabilities(self, *row: str) -> dict[str | None, float]:
        """The probability of every name for the row's `?`, and under None of "don't know"."""
        names, probabilities = self._completion(row)
        return dict(zip([*names, None], probabilities.tolist(), strict=True))

    def completions(self, X: Any) -> Iterator[Completion]:
        """`probabilities` for many rows, as arrays. A row with no `?` asks for its answer."""
        self.check_fitted()
        return self._completions(as_rows(X))

    def predict(self, X: Any) -> list[Row]:
        """Each row with its `?` filled by the best answer. It stays where that is "don't know"."""
        self.check_fitted()
        rows = as_rows(X)
        found = self._completions(rows)
        return [completion.filled(row) for row, completion in zip(rows, found, strict=True)]

    def evaluate(self, X: Any, y: Any = None, *, known: Any = ()) -> Report:
        """Filtered MRR and hits, and how exactly `complete` answers every query.

        Ranks ask for each concept of each fact in turn. The facts of training, of `X` and of
        `known` are no rivals of an answer, and ties have their mean rank. A fact with an unseen
        name counts as missed, except in "seen_mrr".

        The other measures take all other facts to be false, and on a large graph are estimated
        from a sample. They leave out facts with an unseen name. Only "held_out_recall" and
        "new_answer_precision" give no credit for repeating the training facts.
        """
        embedding = self._embedding()
        test = self._test_facts(X, y)
        further = self.facts_.number(each_row(known, name="known"))
        ranks = FilteredRanking(test, self.facts_.ids.plus(further)).report(embedding)
        return ranks | set_measures(embedding, self._dont_know(), test, further)

    def score(self, X: Any, y: Any = None) -> Score:
        """The MRR of these facts, filtered by them and by those of training."""
        embedding = self._embedding()
        ranking = FilteredRanking(self._test_facts(X, y), self.facts_.ids)
        return Score(ranking.mrr(embedding), "MRR")

    def vectors(self) -> FloatArray:
        """The best run's vectors: (concepts, dimension)."""
        self.check_fitted()
        return self.model_.vectors("concept").copy()

    def matrix(self, relation: str) -> FloatArray:
        """The best run's matrix: (dimension, arguments · dimension + hidden)."""
        maps = self._embedding().maps(np.array([self.facts_.relation_id(relation)]))
        matrix: FloatArray = maps.matrices[0]
        return matrix

    def rules(self, *, confidence: float = defaults.CONFIDENCE) -> list[Rule]:
        """Relations whose matrix acts like another or like a product of two, surest first.

        `confidence` is the least share of a rule's conclusions that must be training facts. If
        there are none, a warning says why.
        """
        return _listed(find_rules(self._embedding(), confidence))

    def path_rules(self, *, confidence: float = defaults.CONFIDENCE) -> list[PathRule]:
        """The rules that were learned from the facts and score answers, surest first.

        Those of less `confidence` are left out. If there are none, a warning says why.
        """
        self.check_fitted()
        return _listed(list_path_rules(self.reasoner_, self.facts_, confidence))

    def explain(self, *row: str) -> FactExplanation:
        """The path rules and the facts behind a fact, or behind the likeliest name for its `?`."""
        embedding = self._embedding()
        (checked,) = as_rows([row], name="the question")
        return explain(embedding, self._dont_know(), checked)

    def __post_load__(self) -> None:
        super().__post_load__()
        if not isinstance(self.facts_, Facts) or not isinstance(self.outliers_, Abstention):
            raise ValueError("it lacks its facts or its radii")
        if len(self.outliers_.radii) != self.facts_.matrix_count:
            raise ValueError("its radii are not those of its relations")
        cutoffs = self.cutoffs_
        if cutoffs is not None and not (isinstance(cutoffs, Cutoffs) and cutoffs.suit(self.facts_)):
            raise ValueError("its cutoffs are not those of its relations")
        rules = self.reasoner_
        if rules is not None and not (isinstance(rules, Reasoner) and rules.suits(self.facts_)):
            raise ValueError("its rules are not those of its relations")
        for model in self._embedding().models:
            build.check_model(model, self.facts_)

    def _keep(self, embedding: Embedding, fixed: Abstention, cutoffs: Cutoffs | None) -> None:
        self.facts_ = embedding.facts
        self.outliers_ = fixed
        self.cutoffs_ = cutoffs
        self.reasoner_ = embedding.reasoner
        self.model_, *self.others_ = embedding.models

    def _embedding(self) -> Embedding:
        self.check_fitted()
        return Embedding(self.facts_, [self.model_, *self.others_], self.reasoner_)

    def _dont_know(self) -> DontKnow:
        return DontKnow(self.facts_, self.outliers_, self.cutoffs_)

    def _test_facts(self, X: Any, y: Any) -> FactIds:
        test = self.facts_.number(_only_facts(each_row(X, y)))
        if not len(test):
            raise ValueError("there is nothing to evaluate: X has no facts")
        return test

    def _completion(self, names: Row) -> Completion:
        self.check_fitted()
        (row,) = as_rows([names], name="the question")
        if ASKED not in row:
            raise ValueError(f"{row} asks for nothing: put ? in place of one name")
        return next(self._completions([row]))

    def _completions(self, rows: list[Row]) -> Iterator[Completion]:
        questions = [self.facts_.question(row) for row in rows]
        return completions(self._embedding(), self._dont_know(), questions)


def _listed(listing: Listing[AnyRule]) -> list[AnyRule]:
    if listing.why_none:
        warnings.warn(listing.why_none, stacklevel=3)
    return listing.rules


def _only_facts(rows: Iterable[Row]) -> Iterator[Row]:
    for index, row in enumerate(rows):
        if ASKED in row:
            raise RowError(index, f"{{}}, {row}, is a question, not a fact to rank")
        yield row


def _held_out(facts: Facts, dev: Any) -> FactIds:
    held_out = facts.number(as_rows(dev, name="dev")).known()
    if not len(held_out):
        raise ValueError("no fact in dev has only names that the training facts have")
    return held_out
