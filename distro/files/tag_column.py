"""Where a file has a model's tags, or is to have them, and how it spells them."""

from collections.abc import Collection, Sequence

import numpy as np

from distrolearn.base.errors import DataError
from distrolearn.base.types import Label
from distrolearn.datasets.column_specs import underscore_is_a_tag
from distrolearn.datasets.formats.layout import Layout
from distrolearn.datasets.formats.parsed_chunk import ParsedChunk
from distrolearn.estimators.tagger.tag_names import names_of_tags
from distrolearn.features.tags import Tags
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.columns import BLANK
from distrolearn.files.joined_labels import Projection, as_scored, values_in

_NO_COLUMN = "0"  # Columns count from 1, so `Layout.adapt` picks one by the look of the tags.


class TagColumn:
    """The column of a model's tags. It may hold only one half of a label such as upos+feats.

    Args:
        tags: The model's.
        label: Where its training data had them, if that is known.
        inputs: The columns that it reads beside the words.

    Attributes:
        names: What is written for each id of a tag.
        conll_label: The columns of CoNLL-U that the tags belong in, if that is known.
    """

    def __init__(
        self, tags: Sequence[Label], label: str | None, inputs: Sequence[str], options: ReadOptions
    ) -> None:
        self.names = list(map(str, tags))
        self._tags = dict(zip(self.names, tags, strict=True))
        self.conll_label = label or _label_with_features(self._tags)
        self._label = label
        self._inputs = inputs
        self._options = options

    def find(self, layout: Layout, *, scoring: bool) -> str:
        """Its spec in this file."""
        if self._options.label:
            return layout.name(self._options.label)
        label = self._label or _guessed_column(layout, self._tags)
        return layout.adapt(label, inputs=self._inputs, labels=self._tags, scoring=scoring)

    def projection(self, layout: Layout, label: str, *, scoring: bool) -> Projection:
        """What each of the model's tags is in this column: itself, or one half of it."""
        part = self._part(layout, label)
        if part is None:
            return Projection(self.names, np.arange(len(self.names), dtype=np.int32))
        values = values_in(self.names, layout.name(self.conll_label), part)
        return Projection.of(as_scored(label, values) if scoring else values)

    def gold(self, column: bytes, layout: Layout, label: str, unlabelled: Label | None) -> Tags:
        """The packed values of this column, as they are scored."""
        if self._part(layout, label) is None:
            gold = Tags.from_column(column, unlabelled)
        else:
            gold = Tags.from_column(column, None if underscore_is_a_tag(label) else BLANK)
            gold = gold._replace(names=as_scored(label, gold.names))
        if self._options.tag_names:
            gold = gold._replace(names=names_of_tags(self._options.tag_names, gold.names))
        return gold

    def kept(self, parsed: ParsedChunk, label: str) -> Tags:
        """The tags that the file already has, as the model knows them."""
        if self._part(parsed.layout, label) is not None:
            raise ValueError(f"--keep keeps whole tags, and {label} is half of one: drop --label")
        kept = Tags.from_column(parsed.column(label), BLANK)
        unknown = set(kept.names) - set(self._tags)
        if unknown:
            name = min(unknown)
            line = parsed.lines[np.argmax(kept.ids == kept.names.index(name))]
            raise DataError(parsed.layout.path, line, f"the model has no tag {name!r} to keep")
        return Tags([self._tags[name] for name in kept.names], kept.ids)

    def _part(self, layout: Layout, label: str) -> int | None:
        """Which half of the model's joined label this column is, if either."""
        return layout.part_of(self.conll_label, label) if self.conll_label else None


def _guessed_column(layout: Layout, tags: Collection[str]) -> str:
    """The column for a model that names none, as one trained from Python need not."""
    if not layout.is_conll:
        return layout.default_label
    return _label_with_features(tags) or _NO_COLUMN


def _label_with_features(tags: Collection[str]) -> str | None:
    """The columns of CoNLL-U that these tags come from, if they have features."""
    if not any("=" in tag for tag in tags):
        return None
    # Tags such as Case=Ine|Number=Sing, or else such as NOUN|Case=Ine.
    only_features = all(tag == BLANK or "=" in tag.partition("|")[0] for tag in tags)
    return "feats" if only_features else "upos+feats"
