"""Why a token got its tag: the best path's lead over the best one with another tag there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distrolearn.base.strings import printable, split_packed
from distrolearn.base.types import FloatArray, Label, LabelIds, Token
from distrolearn.base.validation import Whole
from distrolearn.core.encoder import Encoder
from distrolearn.core.graph import Graph, LinearTable
from distrolearn.core.part import Part, matrix_name
from distrolearn.estimators.tagger.lattice import Lattice, NoPathError
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.context.encoder import DocumentContext
from distrolearn.features.context.words_around import WordsAround
from distrolearn.features.gazetteers.encoder import Gazetteer
from distrolearn.features.packing import Packed, Surroundings, pack
from distrolearn.features.tags import Tags
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.features.tokens.word_names import Named
from distrolearn.features.tokens.word_templates import WordTemplates
from distrolearn.features.transformer.encoder import TransformerStates
from distrolearn.model import Model
from distrolearn.parts.emission import Emission
from distrolearn.parts.transition import Transition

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
    tag: Label
    runner_up: Label | None
    margin: float
    contributions: list[Contribution]

    def lines(self, count: int = _ROWS_PRINTED) -> list[str]:
        """A heading, the `count` largest contributions, and the sum of the rest."""
        token = f"token {self.position}"
        if self.word is not None:
            token += f' "{self.word}"'
        if self.runner_up is None:
            lines = [f"{token}: {self.tag} is the only possible tag"]
        else:
            lines = [f"{token}: {self.tag} beats {self.runner_up} by {self.margin:.2f}"]
        for feature, position, score in self.contributions[:count]:
            elsewhere = "" if position == self.position else f"  (token {position})"
            lines.append(f"{score:+8.2f}  {feature}{elsewhere}")
        if rest := self.contributions[count:]:
            lines.append(f"{sum(each.score for each in rest):+8.2f}  {len(rest)} others")
        return list(map(printable, lines))

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def explain(
    model: Model,
    tokens: Sequence[Token],
    position: int,
    tagset: Tagset | None = None,
    *,
    before: Sequence[Sequence[Token]] = (),
    after: Sequence[Sequence[Token]] = (),
) -> Explanation:
    """Explain the tag at a position of one sentence, in the tags of `tagset` if there is one.

    Args:
        before, after: The other sentences of its document.
    """
    text = pack([tokens])
    if model.reach and (before or after):
        own = slice(len(before), len(before) + 1)
        text.surroundings = Surroundings(pack([*before, tokens, *after]), own)
    if not Whole(-text.size, text.size - 1).holds(position):
        raise ValueError(
            f"the sentence has {text.size} tokens, counted from 0, and none at {position!r}"
        )
    position = int(position) % text.size
    word = split_packed(text.columns[0])[position] if text.columns else None
    tagset = tagset or Tagset(labels=tuple(_label_names(model)))
    batch = model.encode(text)
    best = Lattice(model, tagset, batch).best_labels()
    tag = tagset.answer(best, text.lengths)[position]
    try:
        others = _all_but(tag, position, text.size, tagset)
        rival = Lattice(model, tagset, batch, others).best_labels()
    except NoPathError:
        return Explanation(position, word, tagset.names[tag], None, 0.0, [])
    runner_up = tagset.answer(rival, text.lengths)[position]

    (graph,) = model.graphs(batch)
    (best_score,) = model.search.score_assignment(graph, best[None])
    (rival_score,) = model.search.score_assignment(graph, rival[None])
    found = [each for each in _contributions(model, text, graph, best, rival) if each.score]
    found.sort(key=lambda each: -abs(each.score))
    margin = float(best_score - rival_score)
    return Explanation(position, word, tagset.names[tag], tagset.names[runner_up], margin, found)


def _label_names(model: Model) -> Sequence[Label]:
    """Those of the model's first set, whatever that is called."""
    return next(iter(model.labels_.values())).names


def _all_but(tag: int, position: int, size: int, tagset: Tagset) -> Tags:
    """What each token of a sentence may be if only this tag is ruled out at this position."""
    any_tag = len(tagset.names)
    choices = np.ones((size, any_tag + 1), np.bool_)
    choices[position, [tag, any_tag]] = False
    return Tags(tagset.names, np.full(size, -1), choices)


def _contributions(
    model: Model, text: Packed, graph: Graph, best: LabelIds, rival: LabelIds
) -> Iterator[Contribution]:
    """The terms of the difference between the scores of two paths (tokens,)."""
    for index, (part, table) in enumerate(zip(model.parts, graph.tables, strict=True)):
        encoder = _encoder_of(model, part, index)
        differing = np.flatnonzero(best != rival)
        by_token = None
        if isinstance(encoder, TokenEncoder | WordTemplates | Gazetteer | WordsAround):
            by_token = encoder.features_at(text, differing)
        elif isinstance(encoder, DocumentContext):
            matrix = graph.batch.features[str(matrix_name(part, index))]
            by_token = encoder.features_in(matrix, differing)
        if type(part) is Emission and by_token is not None:
            weights = model.weights_[f"{index}.core"]
            yield from _by_feature(by_token, weights, model.vectors(), best, rival)
            continue
        if isinstance(table, LinearTable):
            rows = table.inequalities
            saved = (rows.excess(best) - rows.excess(rival)).sum()
            if saved:
                position = int((best != rival).argmax())
                yield Contribution(type(part).__name__, position, float(saved * table.scores[0]))
            continue
        for site, positions in enumerate(graph.positions(table)):
            chosen = best[positions]
            rejected = rival[positions]
            if (chosen != rejected).any():
                scores = table.scores[site if len(table.scores) > 1 else 0]
                name = _site_name(part, _label_names(model), chosen, rejected)
                lead = float(scores[*chosen] - scores[*rejected])
                yield Contribution(name, int(positions[-1]), lead)


def _encoder_of(model: Model, part: Part, index: int) -> Encoder | None:
    """The encoder whose first matrix the part of this index reads."""
    if part.features == "sparse":
        return model.encoder
    return model.part_encoders_.get(str(matrix_name(part, index)))


def _by_feature(
    by_token: Iterator[list[Named]],
    weights: FloatArray,
    vectors: FloatArray,
    best: LabelIds,
    rival: LabelIds,
) -> Iterator[Contribution]:
    """What each feature of an emission with these weights (features, dimension) adds.

    Args:
        by_token: The features of each token at which the paths differ.
    """
    differing = np.flatnonzero(best != rival)
    for position, features in zip(differing.tolist(), by_token, strict=True):
        direction = vectors[best[position]] - vectors[rival[position]]
        leads: dict[str, float] = defaultdict(float)  # Two features may share a name.
        for name, row, value in features:
            if row >= 0:
                leads[name] += value * float(weights[row] @ direction)
        yield from (Contribution(name, position, lead) for name, lead in leads.items())


def _site_name(part: Part, names: Sequence[Label], chosen: LabelIds, rejected: LabelIds) -> str:
    if type(part) is Emission and part.features == "word_vectors":
        return "word vectors"
    if type(part) is Emission and isinstance(part.features, TransformerStates):
        return "transformer"
    if type(part) is Emission and part.features == "dense":
        return "dense vector"
    paths = [" → ".join(str(names[label]) for label in labels) for labels in (chosen, rejected)]
    contrast = " against ".join(paths)
    if type(part) is Transition and part.features is None:
        return contrast
    return f"{type(part).__name__}: {contrast}"
