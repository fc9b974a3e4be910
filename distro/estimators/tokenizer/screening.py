"""A first pass that settles the easy sites by one look-up, which spares the model most of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distrolearn.base.types import IntArray, LabelIds
from distrolearn.estimators.tokenizer import defaults
from distrolearn.features.hashing import KeyTable
from distrolearn.features.text.conventions import LABELS
from distrolearn.features.text.junctions import count_labels
from distrolearn.features.text.pieces import Traits
from distrolearn.features.text.templates import check_templates, compile_templates, junction_keys

OPEN = -1
"""In place of a label that is still to be chosen."""


@dataclass(frozen=True, eq=False)
class Screen:
    """Features that were common in training and always had one label, and those `labels`."""

    templates: IntArray
    features: KeyTable
    labels: LabelIds

    def __post_init__(self) -> None:
        check_templates(self.templates)
        are_labels = np.isin(self.labels, range(len(LABELS))).all()
        if self.labels.shape != (len(self.features),) or not are_labels:
            raise ValueError("its screen is malformed")

    @classmethod
    def learn(cls, traits: Traits, sites: IntArray, gold: LabelIds) -> Self:
        """From the label (sites,) after each of these pieces."""
        templates = compile_templates(defaults.SCREEN_TEMPLATES)
        keys = junction_keys(traits, sites, templates)
        features, _, counts = count_labels(keys.ravel(), gold.repeat(len(templates)))
        others = counts.sum(1) - counts.max(1)
        is_sure = counts.max(1) >= defaults.SCREEN_LEAST_COUNT + defaults.SCREEN_ODDS * others
        return cls(templates, features.keeping(is_sure), counts.argmax(1)[is_sure].astype(np.int32))

    def label(self, traits: Traits, sites: IntArray) -> LabelIds:
        """(sites,), with OPEN where no feature settles it."""
        keys = junction_keys(traits, sites, self.templates)
        numbers = self.features.find(keys.ravel()).reshape(keys.shape)
        labels: LabelIds = np.append(self.labels, np.int32(OPEN))[numbers.T].max(0)
        return labels
