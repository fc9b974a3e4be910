"""What `CRF.tagger_` is: the methods of `pycrfsuite.Tagger`, over a trained model."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from distrolearn.base.types import FloatArray, PathLike
from distrolearn.core.batch import Batch
from distrolearn.core.features import one_bundle_each
from distrolearn.core.graph import Graph
from distrolearn.crfsuite.attributes import AttributeEncoder
from distrolearn.crfsuite.build import STATES, TRANSITIONS, names_of
from distrolearn.crfsuite.inputs import as_sentences, read_attributes
from distrolearn.features.packing import NamedValues
from distrolearn.inference.chain.viterbi import Decoder
from distrolearn.model import Model

PairWeights = dict[tuple[str, str], float]


@dataclass(frozen=True)
class ModelInfo:
    """A model's contents. As in python-crfsuite, the counts and numbers are strings."""

    header: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]
    transitions: PairWeights
    state_features: PairWeights


class SentenceTagger:
    """Answers questions about one sentence at a time: the last that `set` or `tag` was given."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._labels = names_of(model)
        self._ids = model.labels_["label"].ids
        assert isinstance(model.encoder, AttributeEncoder)
        self._encoder = model.encoder
        self._states = model.weights_[STATES]
        self._decoder = Decoder(model.weights_[TRANSITIONS][0])
        self._sentence = NamedValues(np.zeros(1, np.int64), b"", np.empty(0))
        self._marginals: FloatArray | None = None

    def labels(self) -> list[str]:
        """All of the model's."""
        return list(self._labels)

    def set(self, xseq: Any) -> None:
        """Make this the sentence."""
        self._set(xseq)

    def tag(self, xseq: Any = None) -> list[str]:
        """The best labels."""
        sentence = self._sentence if xseq is None else self._set(xseq)  # Threads may share this.
        # These are the steps of `Model.decode`, whose calls cost as much as a short sentence does.
        emissions = self._encoder.project(sentence, self._states)
        labels, scores = self._decoder.decode(emissions, np.array([len(emissions)]))
        if not math.isfinite(scores[0]):
            raise ValueError(
                "the sentence's scores overflow: scale down its largest feature values"
            )
        return [self._labels[label] for label in labels.tolist()]

    def marginal(self, y: str, pos: int) -> float:
        """The probability that the token at this position has this label."""
        if not 0 <= pos < self._length:
            raise ValueError(f"a sentence of {self._length} tokens has no position {pos}")
        if self._marginals is None:
            _, self._marginals = self.model.structure.label_marginals(self._graph())
        return float(self._marginals[pos, self._id(y)])

    def probability(self, yseq: Sequence[str]) -> float:
        """The probability of these labels for the whole sentence."""
        if len(yseq) != self._length:
            raise ValueError(f"the sentence has {self._length} tokens, but {len(yseq)} labels")
        if not self._length:
            return 1.0
        graph = self._graph()
        assignment = np.array([list(map(self._id, yseq))], np.int32)
        (score,) = self.model.structure.score_assignment(graph, assignment)
        (log_partition,) = self.model.structure.log_partition(graph)
        return math.exp(min(score - log_partition, 0))

    def info(self) -> ModelInfo:
        """The labels, the attributes and the weights that are not 0."""
        return self._info

    def dump(self, filename: PathLike | None = None) -> None:
        """Write a line for each weight, to a file or to standard output."""
        lines = []
        tables = {
            "TRANSITIONS": self._info.transitions,
            "STATE_FEATURES": self._info.state_features,
        }
        for title, weights in tables.items():
            lines.append(f"{title} = {{\n")
            for (source, label), weight in weights.items():
                lines.append(f"  {source} --> {label}: {weight:.6f}\n")
            lines.append("}\n")
        if filename is None:
            sys.stdout.writelines(lines)
        else:
            Path(filename).write_text("".join(lines), encoding="utf-8")

    def close(self) -> None:
        """Do nothing, since no file is open."""

    @cached_property
    def _info(self) -> ModelInfo:
        attributes = list(map(str, self.model.encoder.feature_names()))
        return ModelInfo(
            {"num_labels": str(len(self._labels)), "num_attrs": str(len(attributes))},
            {name: str(number) for number, name in enumerate(self._labels)},
            {name: str(number) for number, name in enumerate(attributes)},
            self._nonzero(self._labels, self.model.weights_[TRANSITIONS][0]),
            self._nonzero(attributes, self.model.weights_[STATES]),
        )

    def _nonzero(self, sources: Sequence[str], weights: FloatArray) -> PairWeights:
        rows, columns = weights.nonzero()
        cells = zip(rows.tolist(), columns.tolist(), weights[rows, columns].tolist(), strict=True)
        return {(sources[row], self._labels[column]): weight for row, column, weight in cells}

    @property
    def _length(self) -> int:
        return len(self._sentence.starts) - 1

    def _set(self, xseq: Any) -> NamedValues:
        sentences = [xseq] if type(xseq) is list else as_sentences([xseq])
        sentence = self._sentence = read_attributes(sentences, 0)
        self._marginals = None
        return sentence

    def _graph(self) -> Graph:
        features = one_bundle_each(self._encoder.bundles(self._sentence), len(self._states))
        (graph,) = self.model.graphs(Batch(np.array([self._length]), {"sparse": features}))
        return graph

    def _id(self, label: str) -> int:
        if label not in self._ids:  # python-crfsuite raises this type.
            raise RuntimeError(f"the model has no label {label!r}, only {self._labels!s:.200}")
        return self._ids[label]
