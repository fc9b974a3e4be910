"""The best path of a chain by scoring every path, to check other searches against."""

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray, LabelIds


def try_every_path(
    emissions: FloatArray, transitions: FloatArray, lengths: IntArray
) -> tuple[LabelIds, FloatArray]:
    """Labels (tokens,) and scores (sentences,) under `transitions` (tokens or 1, L, L).

    The first label turns fastest and the first best path stays, which is Viterbi's rule for ties.
    """
    labels = np.zeros(len(emissions), np.int32)
    scores = np.zeros(len(lengths))
    path = np.zeros(len(emissions), np.int32)
    suffixes = np.empty(len(emissions))
    _enumerate(emissions, transitions, lengths, path, suffixes, labels, scores)
    return labels, scores


@kernel
def _enumerate(
    emissions: FloatArray,
    transitions: FloatArray,
    lengths: IntArray,
    path: LabelIds,
    suffixes: FloatArray,
    labels: LabelIds,
    scores: FloatArray,
) -> None:
    """Count through the paths like an odometer. `suffixes[t]` scores `path` from token t on."""
    size = emissions.shape[1]
    varying = len(transitions) > 1
    stop = 0
    for sentence, length in enumerate(lengths):
        if length == 0:
            continue
        first = stop
        stop = first + length
        best = -np.inf
        changed = stop - 1  # The last token whose label has changed.
        while changed < stop:
            for token in range(changed, first - 1, -1):
                suffixes[token] = emissions[token, path[token]]
                if token + 1 < stop:
                    table = token + 1 if varying else 0
                    step = transitions[table, path[token], path[token + 1]]
                    suffixes[token] += suffixes[token + 1] + step

            if not suffixes[first] < np.inf:
                best = np.nan
            elif suffixes[first] > best:
                best = suffixes[first]
                for token in range(first, stop):
                    labels[token] = path[token]

            changed = first
            while changed < stop and path[changed] == size - 1:
                path[changed] = 0
                changed += 1
            if changed < stop:
                path[changed] += 1
        scores[sentence] = best
