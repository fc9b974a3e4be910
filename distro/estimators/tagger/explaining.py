"""Why a token got its tag: the best path's lead over the best one with another tag there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from distrolearn.base.strings import split_packed
from distrolearn.base.types import Array
from distrolearn.core.graph import Graph
from distrolearn.estimators.tagger.restricting import NoPathError, restrict, search
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.packing import Packed, pack
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.model import Model
from distrolearn.parts.emission import Emission

_ROWS_PRINTED = 15


class Contribution(NamedTuple):
    """What one feature of the token at `position` adds to the chosen tag's lead."""

    feature: str
    position: int
    score: float


@dataclass(frozen=True, repr=False)
class Explanation:
    """One decision. Print it for the largest contributions.

    Attributes:
        word: The token's word, or None if it is the user's own features.
        runner_up: The token's tag in the best path that avoids `tag`, or None if none can.
        margin: The difference between the scores of the two paths.
        contributions: They sum to `margin`, and the largest in size come first. Where the two
            paths differ at other tokens too, those tokens' features are among them.
    """

    position: int
    word: str | None
    tag: Any
    runner_up: Any
    margin: float
    contributions: list[Contribution]

    def lines(self, count: int = _ROWS_PRINTED) -> list[str]:
        """A heading, the `count` largest contributions, and the sum of the rest."""
        token = f"token {self.position}" + ("" if self.word is None else f' "{self.word}"')
        if self.runner_up is None:
            lines = [f"{token}: {self.tag} is the only possible tag"]
        else:
            lines = [f"{token}: {self.tag} beats {self.runner_up} by {self.margin:.2f}"]
        for feature, position, score in self.contributions[:count]:
            elsewhere = f"  (token {position})" * (position != self.position)
            lines.append(f"{score:+8.2f}  {feature}{elsewhere}")
        if rest := self.contributions[count:]:
            lines.append(f"{sum(each.score for each in rest):+8.2f}  {len(rest)} others")
        return ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines]

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def explain(model: Model, tokens: Any, position: int, tagset: Tagset | None = None) -> Explanation:
    """Explain the tag at a position of one sentence, in the tags of `tagset` if there is one."""
    text = pack([tokens])
    if not isinstance(position, int | np.integer) or not -text.size <= position < text.size:
        raise ValueError(
            f"the sentence has {text.size} tokens, counted from 0, and none at {position!r}"
        )
    position = int(position) % text.size
    tagset = tagset or Tagset(labels=tuple(model.labels_["label"].names))
    batch = model.encoder.encode(text)
    (graph,) = model.graphs(batch)
    best = model.structure.argmax(graph)[0][0]
    tag = tagset.answer(best, text.lengths)[position]
    word = split_packed(text.columns[0])[position] if text.columns else None

    choices = np.ones((text.size, len(tagset.names) + 1), np.bool_)
    choices[position, [tag, -1]] = False
    restrict(batch, tagset, Tags(tagset.names, np.full(text.size, -1), choices))
    try:
        ((_, rival),) = search(model, tagset, batch)
    except NoPathError:
        return Explanation(position, word, tagset.names[tag], None, 0.0, [])
    found = [each for each in _contributions(model, text, graph, best, rival) if each.score]
    found.sort(key=lambda each: -abs(each.score))
    runner_up = tagset.names[tagset.answer(rival, text.lengths)[position]]
    margin = float(graph.score(best[None])[0] - graph.score(rival[None])[0])
    return Explanation(position, word, tagset.names[tag], runner_up, margin, found)


def _contributions(
    model: Model, text: Packed, graph: Graph, best: Array, rival: Array
) -> Iterator[Contribution]:
    names, vectors = model.labels_["label"].names, model.vectors()
    differing = np.flatnonzero(best != rival)
    for index, (part, table) in enumerate(zip(model.parts, graph.tables, strict=True)):
        if isinstance(part, Emission) and part.features == "sparse":
            assert isinstance(model.encoder, TokenEncoder)
            weights, found = (
                model.weights_[f"{index}.core"],
                model.encoder.features_at(text, differing),
            )
            for at, features in zip(differing.tolist(), found, strict=True):
                direction = vectors[best[at]] - vectors[rival[at]]
                totals: dict[str, float] = {}
                for name, row, value in features:
                    score = value * float(weights[row] @ direction) if row >= 0 else 0
                    totals[name] = totals.get(name, 0) + score
                yield from (Contribution(name, at, score) for name, score in totals.items())
            continue
        sites = graph.positions(table)
        for site in np.flatnonzero((best[sites] != rival[sites]).any(1)):
            scores = table.scores[site if len(table.scores) > 1 else 0]
            ours, theirs = best[sites[site]], rival[sites[site]]
            name = " against ".join(" → ".join(str(names[y]) for y in ys) for ys in (ours, theirs))
            if isinstance(part, Emission):
                name = "word vectors" if part.features == "word_vectors" else "dense vector"
            yield Contribution(name, int(sites[site, -1]), float(scores[*ours] - scores[*theirs]))
