"""All that a parser does to words before its model of labelled trees sees them."""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from distrolearn.base.arrays import cuts, offsets_of
from distrolearn.base.errors import Renumbering
from distrolearn.base.threads import in_order
from distrolearn.base.types import BoolArray, FloatArray, IntArray
from distrolearn.core.batch import Batch
from distrolearn.estimators.fitting import Fitting
from distrolearn.estimators.parser import build, defaults, jackknifing
from distrolearn.estimators.parser.preliminaries import Preliminaries
from distrolearn.estimators.parser.pruning import FirstPass, prune
from distrolearn.estimators.parser.tagged_tokens import UNTAGGED, completed
from distrolearn.estimators.parser.trees import Trees
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.features.arcs.nodes import Nodes, commonest_tags
from distrolearn.features.packing import Packed
from distrolearn.features.sharing import sharing
from distrolearn.features.tags import Tags
from distrolearn.model import Model

FROM_ROOT, FROM_WORD = range(2)
"""The rows of `FrontEnd.allowed`."""

_WORDS_IN_A_RUN = 1 << 11


class FrontEnd(NamedTuple):
    """Tags words, keeps their likely arcs, and says which relations those may have.

    Attributes:
        tagger: None if the parser has learned from given tags, and needs them.
        common_tags: The coarse tags that have a class of their own in the features.
        allowed: (2, relations): those that an arc FROM_ROOT may have, and one FROM_WORD.
    """

    tagger: Tagger | None
    common_tags: list[str]
    first_pass: FirstPass
    allowed: BoolArray

    def tag(self, text: Packed, given: Tags | None) -> Tags:
        """The given tags, and the tagger's for the words that have none."""
        if self.tagger is None:
            return self._checked(given or Tags([UNTAGGED], np.zeros(text.size, np.int32)))
        if given is None:
            return jackknifing.tag(self.tagger, text)
        if UNTAGGED not in given.names:
            return given
        return completed(given, jackknifing.tag(self.tagger, text))

    def encode(self, model: Model, text: Packed, tags: Tags) -> Batch:
        """The likely arcs of tagged words, as a batch for the model."""
        nodes = Nodes.of(text, tags, self.common_tags)
        pruned = prune(self.first_pass, nodes, projective=build.is_projective(model))
        batch = model.encode(pruned.instances(nodes))
        batch.masks = {(0,): self.allowed[_origins(batch["head"])]}
        return batch

    def encode_in_runs(
        self, model: Model, text: Packed, given: Tags | None, jobs: int
    ) -> list[Batch]:
        """A batch for each run of sentences, so that threads can share them."""
        starts = offsets_of(text.lengths)

        def encode_run(run: slice) -> Batch:
            words = text.take(run)
            tags = given and Tags(given.names, given.ids[starts[run.start] : starts[run.stop]])
            with Renumbering(range(run.start, run.stop)), sharing():
                return self.encode(model, words, self.tag(words, tags))

        runs = starmap(slice, pairwise(cuts(text.lengths, _WORDS_IN_A_RUN)))
        return list(in_order(encode_run, runs, jobs))

    def _checked(self, given: Tags) -> Tags:
        """With no tags at all, the trees would be far worse and nothing would show it."""
        if len(given.ids) and given.names == [UNTAGGED] and UNTAGGED not in self.common_tags:
            raise ValueError(
                "this parser has learned from tagged tokens and has no tagger, but these words "
                "have no tags: give each as (word, tag), or put a tagger before it in a Pipeline"
            )
        return given


def train_front_end(
    settings: build.Settings,
    model: Model,
    text: Packed,
    given: Tags | None,
    gold: Trees,
    weights: FloatArray | None,
    fitting: Fitting,
) -> tuple[FrontEnd, Batch]:
    """Train all that comes before `model`, and prepare the data that it is to learn from.

    That includes a tagger, unless the tags are `given`.
    """
    work = 1 if given is None else defaults.FIRST_PASSES_SHARE
    monitor = fitting.preliminary(work * defaults.FRONT_END_SHARE)
    with Preliminaries(monitor, fitting.jobs, work) as tasks:
        if given is None:
            tagger, tags = jackknifing.train_tagger(text, gold.tags, weights, settings, tasks)
        else:
            tagger, tags = None, given
        common_tags = commonest_tags(given or gold.tags)
        nodes = Nodes.of(text, tags, common_tags)
        untrained = build.first_pass(text.lengths, model.seed, build.word_encoders(settings))
        first_pass, pruned = jackknifing.train_first_pass(
            nodes, gold.heads, weights, untrained, tasks, projective=build.is_projective(model)
        )
        front_end = FrontEnd(
            tagger() if tagger else None, common_tags, first_pass, _allowed_relations(gold)
        )
    target = pruned.target(gold.relations.ids)
    return front_end, model.prepare(pruned.instances(nodes), target, sample_weight=weights)


def _origins(heads: IntArray) -> IntArray:
    return np.where(heads == 0, FROM_ROOT, FROM_WORD)


def _allowed_relations(gold: Trees) -> BoolArray:
    allowed = np.zeros((2, len(gold.relations.names)), np.bool_)
    allowed[_origins(gold.heads), gold.relations.ids] = True
    if not allowed[FROM_WORD].any():  # No sentence had a second word.
        allowed[FROM_WORD] = True
    return allowed
