"""A tagger at work on files."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from distrolearn.base.types import IntArray, Token
from distrolearn.datasets.column_specs import split_specs, underscore_is_a_tag
from distrolearn.datasets.messages import counted, quote_all, warn
from distrolearn.estimators.tagger import defaults
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.lattice import Lattice
from distrolearn.estimators.tagger.tag_names import names_of_tags
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.files.adapter import ReadOptions, Searchable
from distrolearn.files.columns import BLANK, Columns, read_tagged_text
from distrolearn.files.places import Places
from distrolearn.files.sequences import SequenceAdapter
from distrolearn.files.tagged_summaries import (
    remember_layout,
    say_what_words_were_read,
    span_remark,
)
from distrolearn.metrics.notation import count_tags, is_span_tag, recognise
from distrolearn.metrics.tag_mistakes import WeighedSpans

if TYPE_CHECKING:
    from distrolearn.estimators.tagger.explaining import Explanation

_LEAST_SHARE_OUTSIDE = 0.1  # Where O is a part of speech, it is rarer than this.
_TYPES_TO_SHOW = 3


class TaggerAdapter(SequenceAdapter, Searchable):
    """Answers in the user's span scheme, with calibrated probabilities."""

    settings: ClassVar[Mapping[str, object]] = {"unlabelled": defaults.UNLABELLED_IN_FILES}
    model: Tagger

    def __init__(self, model: Tagger, options: ReadOptions) -> None:
        encoder = model.model_.encoder
        if not isinstance(encoder, TokenEncoder) or not encoder.words or encoder.standardiser:
            raise ValueError("this tagger reads your own features, not words: use it from Python")
        columns = _columns_of(model)._replace(kind=encoder.kind)
        super().__init__(model, options, tags=model.classes_, columns=columns, words=encoder.words)
        self.unlabelled = model.unlabelled
        self.reach = model.model_.reach
        self.temperature = model.temperature_
        self.spans = model.tagset_.notation or model.spans == "auto"

    @staticmethod
    def read_corpus(
        estimator: Tagger,
        paths: Sequence[str],
        options: ReadOptions,
        *,
        remember: bool = False,
        places: Places | None = None,
    ) -> tuple[Packed, Tags]:
        text, column, columns, files = read_tagged_text(
            estimator, paths, _columns_of(estimator), options, by_name=remember, places=places
        )
        if remember:
            estimator.label = columns.label
            estimator.inputs = ",".join(columns.inputs) or None
            remember_layout(estimator, files)
        if estimator.unlabelled == BLANK and underscore_is_a_tag(str(estimator.label)):
            estimator.unlabelled = None
        tags = Tags.from_column(column, estimator.unlabelled)
        scheme = _scheme(estimator, tags, text.lengths)
        counts = len(text.lengths), len(tags.ids), len(tags.names)
        remarks = [span_remark(scheme)]
        if estimator.context:
            remarks.append(_documents_remark(text, len(paths)))
        say_what_words_were_read(files, *counts, ", ".join(remarks))
        if remember and scheme is None and estimator.spans == "auto":
            _warn_of_bare_types(paths[0], tags)
        return text, tags

    def searches(self, text: Packed, allowed: Tags | None = None) -> Lattice:
        return Lattice(self.model.model_, self.model.tagset_, text, allowed)

    def explain(self, tokens: Sequence[Token], position: int) -> "Explanation":
        return self.model.explain(tokens, position)

    def named(self, tags: Sequence[str]) -> Sequence[str]:
        return list(map(str, self.model.tagset_.named(tags)))

    def weighed_spans(self, searches: Lattice) -> WeighedSpans | None:
        if not self.model.tagset_.scheme:
            return None
        return searches.spans(self.model.span_temperature_ or self.model.temperature_)

    def why_no_output(self) -> str:
        if self.options.keep and not self.model.parts:
            return "no well-formed spans agree with the tags of this sentence"
        return super().why_no_output()


def _columns_of(tagger: Tagger) -> Columns:
    label = None if tagger.label is None else str(tagger.label)
    return Columns(label, split_specs(tagger.inputs))


def _scheme(tagger: Tagger, tags: Tags, lengths: IntArray) -> str | None:
    """The scheme in which the tagger will read these tags as spans, if it will."""
    names = tags.names
    if tagger.tag_names is not None:
        names = names_of_tags(tagger.tag_names, names)
    notation = recognise(names, tags.ids, lengths, tagger.spans)
    return notation.scheme if notation else None


def _documents_remark(text: Packed, files: int) -> str:
    assert text.documents is not None
    documents = len(np.unique(text.documents))
    if documents == len(text.lengths):
        return "each sentence a document"
    if documents == files:
        return "no marks between documents, so the context is the neighbouring sentences"
    return counted(documents, "document")


def _warn_of_bare_types(path: str, tags: Tags) -> None:
    counts = count_tags(tags.names, tags.ids)
    types = [name for name, _ in counts.most_common() if name != "O"]
    has_prefixes = any(is_span_tag(name.upper()) for name in types)  # The tagger speaks of those.
    if types and not has_prefixes and counts["O"] >= _LEAST_SHARE_OUTSIDE * counts.total():
        warn(
            path,
            f"beside O, the tags ({quote_all(types[:_TYPES_TO_SHOW])}) look like types of spans; "
            "pass --spans io to learn and score each run of one as a span, or else --spans none",
        )
