"""Linear Relational Embedding (Paccanaro and Hinton, 2001), ready to use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core import user_lists as targets
from distrolearn.core.targets import UNKNOWN
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.lre import build as recipes
from distrolearn.estimators.lre import completion, growing
from distrolearn.estimators.lre.completion import Completion
from distrolearn.estimators.lre.facts import ASKED, Facts, Row, as_rows
from distrolearn.estimators.lre.ranking import Embedding, FilteredRanking
from distrolearn.learning.abstention import Abstention
from distrolearn.learning.callbacks import Monitor
from distrolearn.model import Model

if TYPE_CHECKING:
    from distrolearn.estimators.lre.rules import Rule

_DEV_FACTS = 3000  # More would cost as much as the epoch that they judge.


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

    Attributes:
        model_, others_: The best run, and the rest of the committee.
    """

    model_: Model
    facts_: Facts
    others_: list[Model]
    outliers_: Abstention

    def __init__(
        self,
        *,
        dim: int | Literal["auto"] = "auto",
        learner: str = "crf",
        optimiser: str | None = None,
        epochs: int | Literal["auto"] = "auto",
        alpha: float | None = None,
        vector_decay: float | None = None,
        matrix_decay: float | None = None,
        balance: float | None = None,
        basis: int | None = None,
        hidden: int = 0,
        inverse: bool | None = None,
        no_self: bool = True,
        relation_weight: float | None = None,
        restarts: int | None = None,
        committee: int | None = None,
        seed: int = 0,
    ) -> None:
        self.dim, self.learner, self.optimiser, self.epochs = dim, learner, optimiser, epochs
        self.alpha, self.vector_decay, self.matrix_decay = alpha, vector_decay, matrix_decay
        self.balance, self.basis, self.hidden, self.inverse = balance, basis, hidden, inverse
        self.no_self, self.relation_weight = no_self, relation_weight
        self.restarts, self.committee, self.seed = restarts, committee, seed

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
        sample_weight: Any = None,
        monitor: Monitor | None = None,
    ) -> Self:
        """Learn from facts, or from queries `X` and their answers `y`.

        `dev`, a list of further facts, picks the epoch and the restarts.
        """
        rows = as_rows(X, y)
        if not rows:
            raise ValueError("there is nothing to train on: X has no facts")
        facts = Facts(no_self=self.no_self).including(rows)
        recipe = recipes.choose(facts, self.get_params())
        facts = replace(facts, inverse=recipe.inverse)
        weights = targets.instance_weights(sample_weight, len(rows))
        every = bool(recipe.relation_weight)
        data = facts.examples(weights, balance=recipe.balance, every_relation=every)
        held_out, evaluate = facts.table[:0], None
        if dev is not None:
            held_out = facts.number(as_rows(dev, name="dev"))
            held_out = held_out[(held_out != UNKNOWN).all(1)]
            if not len(held_out):
                raise ValueError("no fact in dev has only names that the training facts have")
            sample = np.random.default_rng(0).permutation(held_out)[:_DEV_FACTS]
            ranking = FilteredRanking(sample, np.vstack([facts.table, held_out]))

            def evaluate(model: Model) -> float:
                return float(ranking.report(Embedding(facts, [model]))["mrr"])

        with Fitting(monitor, restarts=recipe.restarts) as fitting:
            models = []
            for seed in fitting.seeds(self.seed, recipe.restarts):
                model = recipe.model(facts, seed)
                labels = recipes.named(model, facts)
                if fitting.train(
                    model, data, labels=labels, evaluate=evaluate, threads=recipe.threads
                ):
                    models.append(model)
            models.sort(key=_fault)
            self._keep(facts, models[: recipe.committee], held_out)
        return self

    def add(self, X: Any, y: Any = None) -> Self:
        """Learn new concepts and relations from facts about them. All else stays as it is."""
        rows, old = as_rows(X, y), self._embedding()
        for index in np.flatnonzero((old.facts.number(rows) != UNKNOWN).all(1))[:1]:
            raise ValueError(f"row {index + 1}, {rows[index]}, has no new name: it needs fit")
        if rows:
            facts = old.facts.including(rows)
            balance = recipes.choose(old.facts, self.get_params()).balance
            data = growing.new_examples(old.facts, facts, balance)
            models = [growing.grow(model, facts, data) for model in old.models]
            earlier = self.outliers_
            self._keep(facts, models, facts.table[:0])
            self.outliers_.radii[: len(earlier.radii)] = earlier.radii
            self.outliers_.sharpness[: len(earlier.radii)] = earlier.sharpness
        return self

    def calibrate(self, X: Any) -> Self:
        """Fit "don't know" as published, by maximising F (equation 3) on held-out rows.

        Each row is a fact, or a query that has no answer, such as `("Adam", "father", "?")`.
        Relations that do not occur keep the default rule.
        """
        embedding, rows = self._embedding(), as_rows(X)
        for row in rows:
            if ASKED in row[:-1]:
                raise ValueError(f"in {row}, only the last name may be ?")
        if rows:
            table = np.array([self.facts_.question(row)[0] for row in rows])
            self.outliers_ = completion.published_outliers(embedding, self.outliers_, table)
        return self

    def complete(self, *row: str) -> dict[str, float]:
        """The names that may stand for the row's `?`, best first; empty for "don't know"."""
        return self._completion(row).answers()

    def probabilities(self, *row: str) -> dict[str | None, float]:
        """The probability of every name for the row's `?`, and under None of "don't know"."""
        names, probabilities = self._completion(row)
        return dict(zip([*names, None], probabilities.tolist(), strict=True))

    def predict(self, X: Any) -> list[Row]:
        """Each row with its `?` filled by the best answer. It stays where that is "don't know"."""
        self.check_fitted()
        rows = as_rows(X)
        found = self._completions([self.facts_.question(row) for row in rows])
        return [own.filled(row) for row, own in zip(rows, found, strict=True)]

    def evaluate(self, X: Any, y: Any = None, *, known: Any = ()) -> dict[str, Any]:
        """Filtered MRR and hits, asking for each concept of each fact in turn.

        The facts of `X` and `known` are no rivals of an answer, and ties have their mean rank.
        A fact with an unseen name counts as missed, except in "seen_mrr".
        """
        embedding, rows = self._embedding(), as_rows(X, y)
        if not rows:
            raise ValueError("there is nothing to evaluate: X has no facts")
        for index, row in enumerate(rows):
            if ASKED in row:
                raise ValueError(f"row {index + 1}, {row}, is a question, not a fact to rank")
        true = self.facts_.number(as_rows(known, name="known"))
        return FilteredRanking(self.facts_.number(rows), true).report(embedding)

    def score(self, X: Any, y: Any = None) -> float:
        """The MRR of these facts, filtered by them and by those of training."""
        embedding, rows = self._embedding(), as_rows(X, y)
        ranking = FilteredRanking(self.facts_.number(rows), self.facts_.table)
        return float(ranking.report(embedding)["mrr"])

    def vectors(self) -> Array:
        """The best run's vectors: (concepts, dimension)."""
        self.check_fitted()
        return self.model_.vectors("concept").copy()

    def matrix(self, relation: str) -> Array:
        """The best run's matrix: (dimension, arguments · dimension + hidden)."""
        return self._embedding().matrix(self.facts_.relation_id(relation))

    def rules(self, *, confidence: float = 0.5) -> list["Rule"]:
        """Relations whose matrix acts like another or like a product of two, surest first.

        `confidence` is the least share of a rule's conclusions that must be training facts.
        """
        from distrolearn.estimators.lre.rules import find_rules

        return find_rules(self._embedding(), confidence)

    def _keep(self, facts: Facts, models: list[Model], held_out: Array) -> None:
        outliers = completion.default_outliers(Embedding(facts, models), held_out)
        self.facts_, self.outliers_ = facts, outliers
        self.model_, *self.others_ = models

    def _embedding(self) -> Embedding:
        self.check_fitted()
        models = [self.model_, *self.others_]
        return Embedding(self.facts_, models)

    def _completion(self, row: Sequence[str]) -> Completion:
        self.check_fitted()
        (checked,) = as_rows([row], name="the question")
        if ASKED not in checked:
            raise ValueError(f"{checked} asks for nothing: put ? in place of one name")
        return next(self._completions([self.facts_.question(checked)]))

    def _completions(self, questions: Sequence[tuple[Array, int]]) -> Iterator[Completion]:
        return completion.completions(self._embedding(), self.outliers_, questions)

    def __post_load__(self) -> None:
        super().__post_load__()
        facts = self.facts_
        if not isinstance(facts, Facts) or not isinstance(self.outliers_, Abstention):
            raise ValueError("it lacks its facts or its radii")
        if len(self.outliers_.radii) != facts.stride * len(facts.relations):
            raise ValueError("its radii are not those of its relations")
        for model in self._embedding().models:
            recipes.check_model(model, facts)


def _fault(model: Model) -> tuple[float, float]:
    """What orders restarts: the best dev score, then the last training loss."""
    records = model.history_ or [{"loss": np.inf}]
    return -max(record.get("score", 0) for record in records), records[-1]["loss"]
