"""A model's searches over its labels, asked and answered in the user's tags."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import cuts
from distrolearn.base.errors import NoOutputError, Renumbering
from distrolearn.base.types import BoolArray, FloatArray, IntArray, Label, LabelIds
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.core.targets import REQUIRED, Masks
from distrolearn.estimators.doubt import surprisals
from distrolearn.estimators.tagger.span_marginals import Span, listed_spans, weighed_spans
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.packing import Packed
from distrolearn.features.tags import Tags
from distrolearn.model import Model
from distrolearn.structures.insisting import searching
from distrolearn.structures.predictor import Ranked

_PAIRS_AT_ONCE = 1 << 22  # Bounds the memory of masks over pairs of labels.


class Path(NamedTuple):
    """One way to tag a sentence."""

    tags: list[Label]
    score: float
    probability: float


class NoPathError(NoOutputError):
    """No path agrees with the tags allowed in a sentence."""

    def __init__(self, instance: int, *, blames_spans: bool = False) -> None:
        super().__init__(instance)
        if blames_spans:
            self.template = "no well-formed spans agree with the tags allowed in {}"


def best_tags(model: Model, tagset: Tagset, text: Packed) -> IntArray:
    """`Lattice.best_tags` in the fewest steps, which count when a call has one sentence."""
    return tagset.answer(model.predict_ids(text)[0], text.lengths)


class Lattice:
    """Every way in which a trained model may tag some sentences.

    Args:
        text: The sentences, packed or from `model.encode`.
        allowed: What each token may be, if not any tag.
    """

    def __init__(
        self, model: Model, tagset: Tagset, text: Packed | Batch, allowed: Tags | None = None
    ) -> None:
        if allowed is not None and (unknown := set(allowed.names) - set(tagset.names)):
            tag = min(unknown, key=str)
            raise ValueError(f"allowed names the tag {tag!r}, which the model lacks")
        self.lengths = text.lengths
        self._model = model
        self._tagset = tagset
        self._text = text
        self._allowed = allowed

    @cached_property
    def _batch(self) -> Batch:
        return self._model.encode(self._text) if isinstance(self._text, Packed) else self._text

    def best_labels(self) -> LabelIds:
        """(tokens,): the best path, as the model's labels."""
        if self._allowed is not None:
            return np.concatenate([labels for _, _, labels in self._restricted_runs(self._allowed)])
        if isinstance(self._text, Packed) and self._model.is_fused:
            (labels,) = self._model.predict_ids(self._text)
        else:  # The batch is kept for other searches, since encoding may cost a transformer's pass.
            (labels,) = self._model.decode(self._batch)
        return np.asarray(labels)

    def best_tags(self) -> IntArray:
        """(tokens,): the best path, as ids into the tag set's names."""
        return self._tagset.answer(self.best_labels(), self.lengths)

    def marginals(self, temperature: float) -> Iterator[FloatArray]:
        """The probability of each tag (tokens, tags), for a run of sentences at a time."""

        def of_tags(graph: Graph) -> FloatArray:
            return self._tag_marginals(graph.divided(temperature))

        for places, run in self._runs():
            with Renumbering(places):
                yield from self._model.map_graphs(run, of_tags, sums=True)

    def paths(self, k: int, temperature: float) -> list[list[Path]]:
        """Each sentence's k best paths, or all if it has fewer."""
        found = []
        for places, run in self._runs():
            with Renumbering(places):
                by_sentence = self._model.decode_k_best(run, k, temperature=temperature)
            found += [self._as_paths(best) for best in by_sentence]
        return found

    def spans(self, temperature: float) -> list[list[Span]]:
        """The spans of each sentence's best path, with their probabilities."""
        found = []
        for places, run in self._runs():
            with Renumbering(places):
                (path,) = self._model.decode(run)
                probabilities = weighed_spans(self._model, self._tagset, run, path, temperature)
            found += listed_spans(self._tagset, path, run.lengths, probabilities)
        return found

    def surprisals(self, temperature: float) -> FloatArray:
        """(sentences,): -log P of each one's best path."""
        found = []
        for places, run in self._runs():
            with Renumbering(places):
                found.append(surprisals(self._model, run, temperature))
        return np.concatenate(found)

    def _runs(self) -> Iterator[tuple[range, Batch]]:
        if self._allowed is None:
            return iter([(range(len(self.lengths)), self._batch)])
        return ((places, run) for places, run, _ in self._restricted_runs(self._allowed))

    def _restricted_runs(self, allowed: Tags) -> Iterator[tuple[range, Batch, LabelIds]]:
        """For each run of sentences: their places, their masked batch and its labels (tokens,).

        Marginals and paths need no best labels, but that search finds a sentence with no path.
        """
        labels = self._tagset.allowed(allowed)
        tags = None
        tokens_at_once = self._batch.size
        if self._tagset.paired_token is not None:
            tags = Tagset(labels=tuple(self._tagset.names)).allowed(allowed)
            tokens_at_once = _PAIRS_AT_ONCE // len(self._tagset.labels) ** 2
        runs = list(pairwise(cuts(self.lengths, tokens_at_once))) or [(0, 0)]
        for start, stop in runs:
            run = self._batch.take(slice(start, stop))
            tokens = slice(self._batch.offsets[start], self._batch.offsets[stop])
            if tags is None:
                run.masks = {(0,): labels[tokens]}
            else:
                run.masks = self._pair_masks(run, labels[tokens], tags[tokens])
            if self._model.structure.has_optional_positions:
                run.columns[REQUIRED] = (allowed.ids[tokens] >= 0)[:, None]
            places = range(start, stop)
            try:
                with Renumbering(places):
                    (best,) = self._model.decode(run)
            except NoOutputError as error:
                has_global_parts = self._model.search is not self._model.structure
                blames_spans = bool(self._tagset.scheme) and not has_global_parts
                raise NoPathError(error.instance, blames_spans=blames_spans) from None
            yield places, run, best

    def _pair_masks(self, run: Batch, labels: BoolArray, tags: BoolArray) -> Masks:
        """In IOB1 and IOE1 a tag depends on a neighbour's label, so allowing it restricts pairs.

        Args:
            labels, tags: (tokens, labels) and (tokens, tags): what each token may be.
        """
        tag_alone, tag_in_pair = self._tagset.answers
        if self._tagset.paired_token == 1:
            unpaired = run.offsets[:-1][run.lengths > 0]
            by_pair = tags
        else:
            unpaired = run.offsets[1:][run.lengths > 0] - 1
            by_pair = np.roll(tags, 1, axis=0)  # The mask of a pair stands at its later token.
        labels[unpaired] &= tags[unpaired].take(tag_alone, 1)
        return {(0,): labels, (0, 0): by_pair.take(tag_in_pair, 1)}

    def _tag_marginals(self, graph: Graph) -> FloatArray:
        """(tokens, tags): the labels' probabilities, summed by the tag that each stands for."""
        _, of_labels = searching(self._model.search, graph.batch).label_marginals(graph)
        if not self._tagset.scheme:
            return of_labels
        one_hot = np.eye(len(self._tagset.names), dtype=graph.dtype)
        if self._tagset.paired_token is None:
            of_tags: FloatArray = of_labels @ one_hot[self._tagset.stands_for.argmax(1)]
            return of_tags
        return self._pair_marginals(graph, of_labels, one_hot)

    def _pair_marginals(
        self, graph: Graph, of_labels: FloatArray, one_hot: FloatArray
    ) -> FloatArray:
        """These take the probabilities of pairs, which are the marginals of a table of zeros."""
        tag_alone, tag_in_pair = self._tagset.answers
        of_tags: FloatArray = of_labels @ one_hot[tag_alone]
        paired = graph.batch.windows((0, 1))[:, self._tagset.paired_token]
        if len(paired):
            probe = Table(np.zeros((len(paired), *tag_in_pair.shape), graph.dtype), (0, 0))
            weights = np.ones(len(graph.batch.lengths))
            _, marginals = self._model.search.marginals(graph.plus([probe]), weights)
            of_pairs = marginals[-1].reshape(len(paired), tag_in_pair.size)
            of_tags[paired] = of_pairs @ one_hot[tag_in_pair.ravel()]
        return of_tags

    def _as_paths(self, best: list[Ranked]) -> list[Path]:
        """One sentence's paths, which are put into tags together."""
        labels = np.concatenate([ranked.labels for ranked in best])  # (paths, tokens)
        lengths = np.array([labels.shape[1]] * len(best))
        tags = self._tagset.answer(labels.ravel(), lengths).reshape(labels.shape)
        paths = []
        for names, (_, score, probability) in zip(self._tagset.spell_rows(tags), best, strict=True):
            assert probability is not None  # Both of a tagger's structures have marginals.
            paths.append(Path(names, score, probability))
        return paths
