"""Batches whose positions are the spans of sentences."""

import numpy as np

from distrolearn.base.arrays import first_true, places_in_groups, ranges
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import IntArray
from distrolearn.base.validation import Whole
from distrolearn.core.batch import Batch
from distrolearn.inference.segments.spans import CandidateSpans

MOST_SPANS = 10_000_000  # Of one sentence, whose tables are all held at once.
LONGEST = Whole(1, MOST_SPANS)


def every_span(lengths: IntArray, longest: int) -> Batch:
    """Each sentence's spans of up to `longest` words, in order of start and then of stop.

    The columns are "start", "stop", and "anchor": the last word's index among all words.
    """
    widest = np.minimum(lengths, longest)
    counts = widest * lengths - widest * (widest - 1) // 2
    sentence = first_true(counts > MOST_SPANS)
    if sentence is not None:
        raise InstanceError(
            sentence,
            f"{{}} has {counts[sentence]:,} spans of up to {longest:,} words, and the most is "
            f"{MOST_SPANS:,}: split it, or lower longest",
        )
    # Each word starts a fan of spans.
    places = places_in_groups(lengths)
    fans = np.minimum(lengths.repeat(lengths) - places, longest)
    columns = {
        "start": places.astype(np.int32).repeat(fans),
        "stop": ranges(places + 1, fans).astype(np.int32),
        "anchor": ranges(np.arange(len(places)), fans).astype(np.int32),
    }
    return Batch(counts, columns=columns)


def spans_of(batch: Batch) -> CandidateSpans:
    """The batch's positions as spans."""
    if not {"start", "stop"} <= batch.columns.keys():
        raise ValueError("Segments needs a batch of spans, which its lay_out makes")
    return CandidateSpans.checked(batch.offsets, batch["start"], batch["stop"])
