"""From sentences and their candidate arcs to the batches that `Tree` searches."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.features.arcs.features import ArcFeatures, Templates
from distrolearn.features.arcs.nodes import Nodes
from distrolearn.features.hashing import GrowingTable, KeyTable

_SITES_AT_ONCE = 1 << 15
_LEAST_COUNT = 2  # Keys seen once are most of all keys, and add nothing to accuracy.


class Arcs(NamedTuple):
    """Candidate arcs, in order of sentence, head and dependent.

    Attributes:
        counts: (sentences,) int64.
        sites: (arcs, 4), as `ArcFeatures` takes them.
    """

    nodes: Nodes
    counts: Array
    sites: Array


@dataclass(frozen=True, eq=False)
class ArcEncoder(Encoder):
    """Makes one feature matrix for each set of templates."""

    templates: Mapping[str, Templates]

    @property
    def widths(self) -> dict[str, int]:
        return {name: len(templates) for name, templates in self.templates.items()}

    def learn(self, X: Arcs, gold: Array, *, extend: bool = False) -> tuple[Self, Batch]:
        """Tables take the keys that recur on gold arcs. Folded templates have nothing to learn."""
        if extend:
            raise ValueError("a parser's features cannot be extended")
        learned = {
            name: replace(templates, rows=_recurring(templates, X.nodes, X.sites[gold >= 0]))
            for name, templates in self.templates.items()
            if isinstance(templates.rows, KeyTable)
        }
        encoder = replace(self, templates={**self.templates, **learned})
        return encoder, encoder.encode(X)

    def encode(self, X: Arcs) -> Batch:
        roots = X.nodes.roots.astype(np.int32).repeat(X.counts)
        return Batch(
            X.counts,
            {name: ArcFeatures(own, X.nodes, X.sites) for name, own in self.templates.items()},
            {"head": X.sites[:, 0] - roots, "dependent": X.sites[:, 1] - roots},
        )

    def keeping(self, name: str, kept: Array) -> Self | None:
        templates = self.templates[name]
        if not isinstance(templates.rows, KeyTable):
            return None
        fewer = replace(templates, rows=KeyTable(templates.rows.keys[kept]))
        return replace(self, templates={**self.templates, name: fewer})


def _recurring(templates: Templates, nodes: Nodes, sites: Array) -> KeyTable:
    table, rows = GrowingTable(KeyTable()), []
    for start in range(0, len(sites), _SITES_AT_ONCE):
        keys = templates.keys(nodes, sites[start : start + _SITES_AT_ONCE])
        rows.append(table.add(keys[keys != np.iinfo(np.uint64).max]))
    return table.table(np.bincount(np.concatenate(rows)) >= _LEAST_COUNT)
