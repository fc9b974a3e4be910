"""From sentences and their candidate arcs to the batches that `Tree` searches."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from distrolearn.base.types import BoolArray, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.encoder import Encoder
from distrolearn.features.arcs.features import ArcFeatures, Templates
from distrolearn.features.arcs.sites import SentenceArcs
from distrolearn.features.hashing import KeyTable

LEAST_COUNT = 2  # Keys seen once are most of all keys, and add nothing to accuracy.


@dataclass(frozen=True, eq=False)
class ArcEncoder(Encoder):
    """Makes one feature matrix for each set of templates, from arcs that are already listed."""

    templates: Mapping[str, Templates]
    position_kind = "arc"

    @property
    def widths(self) -> dict[str, int]:
        return {name: len(templates) for name, templates in self.templates.items()}

    def learn(
        self,
        X: SentenceArcs,
        gold: LabelIds,
        *,
        extend: bool = False,
        least_count: int = LEAST_COUNT,
    ) -> tuple[Self, Batch]:
        """Tables take the keys that at least `least_count` gold arcs have."""
        gold_sites = X.sites[gold >= 0]
        learned = {
            name: templates.learn(X.nodes, gold_sites, least_count, extend=extend)
            for name, templates in self.templates.items()
        }
        encoder = replace(self, templates=learned)
        return encoder, encoder.encode(X)

    def encode(self, X: SentenceArcs) -> Batch:
        batch = Batch(X.counts)
        for name, templates in self.templates.items():
            batch.features[name] = ArcFeatures(templates, X.nodes, X.sites)
        return batch

    def keeping(self, name: str, kept: BoolArray) -> Self | None:
        templates = self.templates[name]
        if not isinstance(templates.rows, KeyTable):
            return None
        fewer = replace(templates, rows=templates.rows.keeping(kept))
        return replace(self, templates={**self.templates, name: fewer})
