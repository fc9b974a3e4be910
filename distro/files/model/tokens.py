"""A plain `Model` that labels each word."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from distrolearn.base.strings import split_packed
from distrolearn.base.types import FloatArray, IntArray, Label, LabelIds, Token
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph
from distrolearn.datasets.column_specs import underscore_is_a_tag
from distrolearn.estimators.doubt import surprisals
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.columns import BLANK, Columns, read_tagged_text
from distrolearn.files.model.words import (
    Examples,
    as_instances,
    columns_of,
    labels_of,
    phrase_for,
)
from distrolearn.files.places import Places
from distrolearn.files.sequences import SequenceAdapter
from distrolearn.files.tagged_summaries import FileRead, say_what_words_were_read
from distrolearn.model import Model
from distrolearn.structures.predictor import Ranked

if TYPE_CHECKING:
    from distrolearn.estimators.tagger.explaining import Explanation


class ModelAdapter(SequenceAdapter):
    """Runs a model whose positions are tokens. A token that it leaves out gets the tag "_"."""

    model: Model

    def __init__(self, model: Model, options: ReadOptions) -> None:
        tags = labels_of(model)
        words = model.encoder.words if isinstance(model.encoder, TokenEncoder) else None
        super().__init__(model, options, tags=tags, columns=columns_of(model), words=words)
        self.unlabelled = None if BLANK in tags else BLANK
        self.tag_names.append(BLANK)
        self.words_are_instances = model.structure.flat
        self.reach = model.reach
        self.temperature = 1.0
        try:
            model.structure.check_marginals(model.parts)
        except ValueError:
            self.temperature = None
            if options.confidence or options.least_sure:
                flag = "--confidence" if options.confidence else "--least-sure"
                raise ValueError(
                    f"{flag} needs probabilities, and {self.model_phrase()} has no marginals"
                ) from None

    @staticmethod
    def read_corpus(
        model: Model, paths: Sequence[str], columns: Columns, options: ReadOptions, places: Places
    ) -> tuple[Examples, Columns, list[FileRead]]:
        """The data for `fit`, the names that the first file gives its columns, and the files."""
        text, column, columns, files = read_tagged_text(
            model, paths, columns, options, by_name=True, places=places
        )
        unlabelled = None if underscore_is_a_tag(str(columns.label)) else BLANK
        tags = [None if tag == unlabelled else tag for tag in split_packed(column)]
        say_what_words_were_read(files, len(text.lengths), len(tags), len(set(tags) - {None}))
        # Lists would lose the marks between documents, which context needs.
        X = text if model.reach else as_instances(model, text.tokens(), text.lengths)
        return (X, as_instances(model, tags, text.lengths)), columns, files

    def searches(self, text: Packed, allowed: Tags | None = None) -> "_Searches":
        # To a flat structure, each word is an instance.
        batch = self.model.encode(text.tokens() if self.model.structure.flat else text)
        if allowed is not None:
            batch.masks = {(0,): Tagset(labels=labels_of(self.model)).allowed(allowed)}
        return _Searches(self.model, batch)

    def explain(self, tokens: Sequence[Token], position: int) -> "Explanation":
        from distrolearn.estimators.tagger.explaining import explain

        model = self.model
        if model.structure.flat:
            raise ValueError(f"explain needs a model of sentences, not {self.model_phrase()}")
        if None in model.predict([tokens])[0]:
            raise ValueError("explain needs a label for each word, and the model leaves one out")
        return explain(model, tokens, position)

    def model_phrase(self) -> str:
        return phrase_for(self.model)


class _Searches:
    """A model's own searches, with one more tag for the tokens that an output leaves out."""

    def __init__(self, model: Model, batch: Batch) -> None:
        self.lengths = batch.lengths
        self._model = model
        self._batch = batch
        self._names: list[Label] = [*labels_of(model), BLANK]

    def best_tags(self) -> IntArray:
        (labels,) = self._model.decode(self._batch)
        return self._as_tags(labels)

    def marginals(self, temperature: float) -> Iterator[FloatArray]:
        def of_tags(graph: Graph) -> FloatArray:
            _, of_labels = self._model.search.label_marginals(graph.divided(temperature))
            return np.column_stack([of_labels, 1 - of_labels.sum(1)])

        return self._model.map_graphs(self._batch, of_tags, sums=True)

    def paths(self, k: int, temperature: float) -> list[list[Ranked]]:
        by_sentence = self._model.decode_k_best(self._batch, k, temperature=temperature)
        return [list(map(self._spelled, best)) for best in by_sentence]

    def surprisals(self, temperature: float) -> FloatArray:
        return surprisals(self._model, self._batch, temperature)

    def _spelled(self, ranked: Ranked) -> Ranked:
        (labels,) = ranked.labels
        return ranked._replace(labels=[self._names[tag] for tag in self._as_tags(labels)])

    def _as_tags(self, labels: LabelIds) -> IntArray:
        return np.where(labels < 0, np.int32(len(self._names) - 1), labels)
