"""A tagger's best tags for lists of tokens, whether few or many."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from distrolearn.base.arrays import cuts, lengths_of, split_by_lengths
from distrolearn.base.types import IntArray, Label, Outputs, Sentences, Token
from distrolearn.estimators.runs import in_overlapping_runs, in_runs
from distrolearn.estimators.tagger.inputs import TaggerLike, lattice_of_tokens
from distrolearn.estimators.tagger.lattice import best_tags
from distrolearn.features.packing import pack

# Much text is tagged in runs, which bounds memory and lets threads share the work.
_TOKENS_AT_ONCE = 1 << 15
_TOKENS_AT_ONCE_WITH_CONTEXT = 1 << 16  # Longer, since the ends of each are read again by others.
_TOO_FEW_SENTENCES_TO_SPLIT = 64


def tag_at_once(
    tagger: TaggerLike,
    tokens: Sentences,
    documents: IntArray | None = None,
    allowed: Outputs | None = None,
) -> list[list[Label]]:
    """The best tags for the results of `tokens_of` and `documents_of`."""
    if allowed is None:
        text = pack(tokens)
        text.documents = documents
        lengths = text.lengths
        tags = best_tags(tagger.model_, tagger.tagset_, text)
    else:
        lattice = lattice_of_tokens(tagger, tokens, allowed, documents)
        lengths = lattice.lengths
        tags = lattice.best_tags()
    return split_by_lengths(tagger.tagset_.spell(tags), lengths)


def tag_in_runs(
    tagger: TaggerLike,
    tokens: Sequence[Sequence[Token]],
    documents: IntArray | None,
    jobs: int | None,
) -> list[list[Label]]:
    """The same, a run of sentences at a time."""
    if len(tokens) <= _TOO_FEW_SENTENCES_TO_SPLIT:
        return tag_at_once(tagger, tokens, documents)
    tag_run = partial(tag_at_once, tagger)
    lengths = lengths_of(tokens)
    reach = tagger.model_.reach
    if not reach:
        return in_runs(tag_run, tokens, cuts(lengths, _TOKENS_AT_ONCE), jobs)
    return in_overlapping_runs(
        tag_run,
        tokens,
        lengths,
        np.zeros_like(lengths) if documents is None else documents,
        tokens=_TOKENS_AT_ONCE_WITH_CONTEXT,
        reach=reach,
        jobs=jobs,
    )
