"""Factor graphs under linear constraints: by counters where they fit, and else by prices."""

from dataclasses import dataclass, replace

import numpy as np

from distrolearn.base.errors import Renumbering
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.inference.graph import solving
from distrolearn.inference.graph.bounded import Bounded, Found
from distrolearn.inference.graph.flat import Factors, flatten, owners_of
from distrolearn.inference.graph.integer_program import solve_integer_program
from distrolearn.inference.linear.branch_and_price import branch_and_price
from distrolearn.inference.linear.counters import Counted, can_count, with_counters
from distrolearn.inference.linear.inequalities import Inequalities
from distrolearn.inference.linear.tilting import tilt


@dataclass(frozen=True)
class ConstrainedGraphs:
    """A batch of graphs as `solving` takes them, their constraints, and how to search without."""

    sizes: IntArray
    offsets: IntArray
    factors: Factors
    inequalities: Inequalities
    method: solving.Method = "auto"
    time_limit: float = solving.TIME_LIMIT

    def solve(self) -> Bounded:
        """The best labelling of each instance, with its score less its penalties."""
        found = self.solve_freely()
        broken = self.inequalities.broken(found.labels)
        return self.mend(found) if len(broken) else found

    def mend(self, free: Bounded) -> Bounded:
        """`solve`, given the best labellings without constraints."""
        if self.method == "ilp":
            graph = flatten(self.sizes, self.offsets, self.factors)
            return solve_integer_program(
                graph, time_limit=self.time_limit, inequalities=self.inequalities
            )
        found, is_left = self._solve_by_counters(free)
        for instance in np.flatnonzero(is_left).tolist():
            variables = slice(self.offsets[instance], self.offsets[instance + 1])
            with Renumbering([instance]):
                labels, score, bound = self._instance(instance).solve_by_prices()
            found.labels[variables] = labels
            found.scores[instance] = score
            found.bounds[instance] = bound
        return found

    def is_narrow(self) -> bool:
        """Whether counters keep all constraints, so that every search is exact."""
        every_row = np.ones(len(self.inequalities.limits), np.bool_)
        return bool(self._counted(every_row)[1].all())

    def marginals(
        self, weights: FloatArray, sources: IntArray
    ) -> tuple[FloatArray, list[FloatArray], FloatArray]:
        """The log-partitions, each group's marginals, and the expected excess of each source.

        Args:
            weights: (instances,) multiply the marginals and the excess.
            sources: (rows,) numbers from 0, by which to sum the rows' excess.
        """
        rows = self.inequalities
        counted, fits = self._counted(np.ones(len(rows.limits), np.bool_), sources)
        excess = np.zeros(sources.max(initial=-1) + 1)
        corrections = np.zeros(len(weights))
        factors = list(counted.factors)
        method = self.method if self.method == "propagate" and not fits.any() else "auto"
        if not fits.all():
            is_possible = self.solve().scores > -np.inf
            is_priced = (is_possible & ~fits)[rows.owners]
            tilted = tilt(
                replace(self, method=method).sum_freely, rows.only(is_priced), self._shape
            )
            unaries = self._as_factors(tilted.scores)
            factors += [(counted.places[variables], scores) for variables, scores in unaries]
            corrections = np.where(is_possible, tilted.refunds, -np.inf)
            np.add.at(excess, sources[is_priced], tilted.excess * weights[rows.owners[is_priced]])
        log_partitions, marginals = solving.marginals(
            counted.sizes, counted.offsets, factors, weights, method
        )
        of_counters = marginals[len(self.factors) :]
        for source, paid, likelihoods in zip(
            counted.sources, counted.excesses, of_counters, strict=False
        ):
            excess[source] += np.vdot(paid, likelihoods)
        return log_partitions + corrections, marginals[: len(self.factors)], excess

    def _solve_by_counters(self, free: Bounded) -> tuple[Bounded, BoolArray]:
        """Add counters for the rows that are broken, until no other is.

        Returns:
            The labellings, and the instances (instances,) for which that grew too wide.
        """
        rows = self.inequalities
        found = Bounded(free.labels.copy(), free.scores.copy(), free.bounds.copy())
        is_added = np.zeros(len(rows.limits), np.bool_)
        is_left = np.zeros(len(free.scores), np.bool_)
        while True:
            is_open = np.isfinite(found.scores) & ~is_left
            is_new = (rows.excess(found.labels) > 0) & ~is_added & is_open[rows.owners]
            if not is_new.any():
                return found, is_left
            is_added |= is_new
            is_changed = np.bincount(rows.owners[is_new], minlength=len(is_left)) > 0
            counted, fits = self._counted(is_added & is_changed[rows.owners])
            is_left |= is_changed & ~fits
            is_changed &= fits
            if is_changed.any():
                labels, scores, bounds = solving.solve(
                    counted.sizes, counted.offsets, counted.factors
                )
                variables = is_changed[owners_of(self.offsets)]
                np.copyto(found.labels, labels[counted.places], where=variables)
                np.copyto(found.scores, scores, where=is_changed)
                np.copyto(found.bounds, bounds, where=is_changed)

    def _counted(
        self, is_wanted: BoolArray, sources: IntArray | None = None
    ) -> tuple[Counted, BoolArray]:
        """The graph with counters for some rows (rows,), in the instances (instances,) that fit."""
        rows = self.inequalities

        def counted() -> Counted:
            kept = is_wanted & fits[rows.owners]
            own_sources = None if sources is None else sources[kept]
            return with_counters(
                self.sizes, self.offsets, self.factors, rows.only(kept), own_sources
            )

        fits = np.ones(len(self.offsets) - 1, np.bool_)
        wanted = rows.only(is_wanted)
        fits[wanted.owners[~can_count(wanted, self.sizes)]] = False
        graph = counted()
        is_narrow = solving.is_narrow(graph.sizes, graph.offsets, graph.factors)
        if is_narrow.all():
            return graph, fits
        fits &= is_narrow
        return counted(), fits

    def solve_by_prices(self) -> Found:
        """For a batch of one instance."""

        def search(extra: FloatArray) -> Found:
            labels, (score,), (bound,) = self._plus(extra).solve_freely()
            return Found(labels, score, bound)

        spread = 0.0
        for variables, scores in self.factors:
            largest = np.abs(scores[np.isfinite(scores)]).max(initial=0)
            spread += 2 * float(largest) * len(variables)
        return branch_and_price(search, self.inequalities, self._shape, spread)

    def solve_freely(self) -> Bounded:
        """The best labellings without constraints."""
        return solving.solve(
            self.sizes, self.offsets, self.factors, self.method, time_limit=self.time_limit
        )

    def sum_freely(self, extra: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log-partitions with further scores (variables, labels), and their probabilities."""
        factors = self._plus(extra).factors
        weights = np.ones(len(self.offsets) - 1)
        log_partitions, marginals = solving.marginals(
            self.sizes, self.offsets, factors, weights, self.method
        )
        probabilities = np.zeros(self._shape)
        for group in range(len(self.factors), len(factors)):
            variables, scores = factors[group]
            probabilities[variables[:, 0], : scores.shape[1]] = marginals[group]
        return log_partitions, probabilities

    def _plus(self, extra: FloatArray) -> "ConstrainedGraphs":
        return replace(self, factors=[*self.factors, *self._as_factors(extra)])

    def _as_factors(self, scores: FloatArray) -> Factors:
        """Scores (variables, most labels) as a group of factors for each number of labels."""
        groups = []
        for size in np.unique(self.sizes):
            variables = np.flatnonzero(self.sizes == size)
            groups.append((variables[:, None], scores[variables, :size]))
        return groups

    def _instance(self, instance: int) -> "ConstrainedGraphs":
        first, stop = self.offsets[instance : instance + 2]
        factors = []
        for variables, scores in self.factors:
            is_own = (first <= variables[:, 0]) & (variables[:, 0] < stop)
            factors.append(
                (variables[is_own] - first, scores if len(scores) == 1 else scores[is_own])
            )
        return replace(
            self,
            sizes=self.sizes[first:stop],
            offsets=np.array([0, stop - first]),
            factors=factors,
            inequalities=self.inequalities.of_instance(instance, first),
        )

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.sizes), int(self.sizes.max(initial=1))
