"""Search among only the tags that the user allows."""

from collections.abc import Iterator

import numpy as np

from distrolearn.base.types import Array
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.tags import Tags
from distrolearn.model import Model


class NoPathError(ValueError):
    """No well-formed path agrees with the tags allowed in the sentence `args[0]`."""

    def __str__(self) -> str:
        return f"no well-formed spans agree with the tags allowed in sentence {self.args[0]}"


def restrict(batch: Batch, tagset: Tagset, tags: Tags) -> None:
    """Note in the batch what each token may be, for `search`."""
    if unknown := set(tags.names) - set(tagset.names):
        raise ValueError(f"allowed names the tag {min(unknown, key=str)!r}, which the model lacks")
    batch.allowed = tagset.allowed(tags)
    if tagset.scheme == "IOB1":
        batch.columns["tags"] = Tagset(labels=tuple(tagset.names)).allowed(tags)


def search(model: Model, tagset: Tagset, batch: Batch) -> Iterator[tuple[Graph, Array]]:
    """The graphs of a restricted batch, each with its best labels (tokens,)."""
    done = 0
    for graph in model.graphs(batch):
        if "tags" in batch.columns:
            graph = graph.plus(_masks(graph, tagset))
        (labels,), scores = model.structure.argmax(graph)
        for sentence in np.flatnonzero(scores == -np.inf)[:1]:
            raise NoPathError(done + int(sentence))
        done += len(scores)
        yield graph, labels


def _masks(graph: Graph, tagset: Tagset) -> list[Table]:
    """In IOB1 a label's tag depends on the label before it, so allowing a tag restricts pairs."""
    batch, (alone, after) = graph.batch, tagset.answers
    firsts, seconds = batch.offsets[:-1][batch.lengths > 0], batch.windows((0, 1))[:, 1]
    scores = graph.masking(batch["tags"]).scores
    return [
        Table(scores[firsts].take(alone, 1), (0,), firsts[:, None]),
        Table(scores[seconds].take(after, 1), (0, 0)),
    ]
