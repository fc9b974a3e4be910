"""A tagger at work on files."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from distrolearn.base.types import Token
from distrolearn.datasets.column_specs import split_specs, underscore_is_a_tag
from distrolearn.estimators.tagger import defaults
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.estimators.tagger.lattice import Lattice
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.files.adapter import ReadOptions, Searchable
from distrolearn.files.columns import BLANK, Columns, read_tagged_text
from distrolearn.files.places import Places
from distrolearn.files.sequences import SequenceAdapter

if TYPE_CHECKING:
    from distrolearn.estimators.tagger.explaining import Explanation


class TaggerAdapter(SequenceAdapter, Searchable):
    """Answers in the user's span scheme, with calibrated probabilities."""

    settings: ClassVar[Mapping[str, object]] = {"unlabelled": defaults.UNLABELLED_IN_FILES}
    model: Tagger

    def __init__(self, model: Tagger, options: ReadOptions) -> None:
        encoder = model.model_.encoder
        if not isinstance(encoder, TokenEncoder) or not encoder.words or encoder.standardiser:
            raise ValueError("this tagger reads your own features, not words: use it from Python")
        columns = _columns_of(model)._replace(input_count=encoder.words.inputs)
        super().__init__(model, options, tags=model.classes_, columns=columns, words=encoder.words)
        self.unlabelled = model.unlabelled
        self.temperature = model.temperature_
        self.spans = model.tagset_.notation or False

    @staticmethod
    def read_corpus(
        estimator: Tagger,
        paths: Sequence[str],
        options: ReadOptions,
        *,
        remember: bool = False,
        places: Places | None = None,
    ) -> tuple[Packed, Tags]:
        text, tags, columns = read_tagged_text(
            paths, _columns_of(estimator), options, by_name=remember, places=places
        )
        if remember:
            estimator.label = columns.label
            estimator.inputs = ",".join(columns.inputs) or None
        if estimator.unlabelled == BLANK and underscore_is_a_tag(str(estimator.label)):
            estimator.unlabelled = None
        return text, Tags.from_column(tags, estimator.unlabelled)

    def searches(self, text: Packed, allowed: Tags | None = None) -> Lattice:
        model = self.model.model_
        return Lattice(model, self.model.tagset_, model.encode(text), allowed)

    def explain(self, tokens: Sequence[Token], position: int) -> "Explanation":
        return self.model.explain(tokens, position)

    def named(self, tags: Sequence[str]) -> Sequence[str]:
        return list(map(str, self.model.tagset_.named(tags)))

    def why_no_output(self) -> str:
        if self.options.keep and not self.model.parts:
            return "no well-formed spans agree with the tags of this sentence"
        return super().why_no_output()


def _columns_of(tagger: Tagger) -> Columns:
    label = None if tagger.label is None else str(tagger.label)
    return Columns(label, split_specs(tagger.inputs))
