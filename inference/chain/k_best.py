"""The k best paths of a first-order chain. Shapes are not checked here.

Every path but the best follows a better one from the end back to some token, takes another label
there, and goes on by the best prefix. That is a *detour*. Each path found offers one detour a
token, and a detour that is taken offers the next best label in its place: O(tokens * L) a path.
"""

import heapq

import numpy as np

from distrolearn.base.compiling import kernel, phase
from distrolearn.base.types import FloatArray, LabelIds


@kernel
def next_best_paths(
    prefixes: FloatArray, transitions: FloatArray, k: int
) -> tuple[LabelIds, FloatArray]:
    """Up to k paths (n, tokens) of one possible sentence, and how far each is behind the best (n,).

    `prefixes` (tokens, L) comes from `best_prefixes`, and `transitions` is (tokens or 1, L, L).
    """
    length, size = prefixes.shape
    paths = [np.empty(length, np.int32)]
    lags = [0.0]
    detours = [(0.0, 0, 0, 0)]  # A heap of lag, the path that is left, token and label.
    detours.pop()  # It was there to tell numba the type.
    scores = np.empty(size)
    turn = length  # The token of the newest path's detour. From there on its labels are set.
    while True:
        path = paths[-1]
        for token in range(min(turn, length - 1), -1, -1):
            best = _score_labels(prefixes, transitions, path, token, scores)
            if token < turn:
                path[token] = best
            runner_up, runner_up_score = _next_best_label(scores, path[token])
            if runner_up >= 0:
                lag = lags[-1] + (scores[path[token]] - runner_up_score)
                heapq.heappush(detours, (lag, len(paths) - 1, token, runner_up))
        if len(paths) == k or not detours:
            break
        lag, parent, turn, label = heapq.heappop(detours)
        paths.append(paths[parent].copy())
        paths[-1][turn] = label
        lags.append(lag)

    found = np.empty((len(paths), length), np.int32)
    found_lags = np.empty(len(paths))
    for rank, path in enumerate(paths):
        found_lags[rank] = lags[rank]
        for token in range(length):
            found[rank, token] = path[token]
    return found, found_lags


@phase
def _score_labels(
    prefixes: FloatArray, transitions: FloatArray, path: LabelIds, token: int, scores: FloatArray
) -> int:
    """Fill `scores` (L,) for the labels at `token`, given the rest of `path`. Returns the best."""
    table = token + 1 if len(transitions) > 1 else 0
    best = 0
    for label in range(len(scores)):
        score = prefixes[token, label]
        if token + 1 < len(path):
            score += transitions[table, label, path[token + 1]]
        scores[label] = score
        if score > scores[best]:
            best = label
    return best


@phase
def _next_best_label(scores: FloatArray, taken: int) -> tuple[int, float]:
    """The possible label that ranks next after `taken`, or -1, and its score.

    In a tie the lower label ranks first.
    """
    runner_up = -1
    best = -np.inf
    for label in range(len(scores)):
        ties_later = scores[label] == scores[taken] and label > taken
        if (scores[label] < scores[taken] or ties_later) and scores[label] > best:
            runner_up = label
            best = scores[label]
    return runner_up, best
