"""Listing the paths of a chain: all of them, or the best few. Shapes are not checked here."""

import heapq

import numpy as np

from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array


@kernel
def try_every_path(emissions: Array, transitions: Array, lengths: Array) -> tuple[Array, Array]:
    """Labels (tokens,) and scores (sentences,) under `transitions` (tokens or 1, L, L).

    The first label turns fastest and the first best path stays, which is Viterbi's rule for ties.
    """
    size, varying = emissions.shape[1], int(len(transitions) > 1)
    labels, path = np.zeros(len(emissions), np.int32), np.zeros(len(emissions), np.int32)
    scores, suffixes = np.empty(len(lengths)), np.empty(len(emissions))
    end = 0
    for sentence, length in enumerate(lengths):
        first, end = end, end + length
        best, changed = -np.inf if length else 0.0, end - 1
        while first <= changed < end:
            for token in range(changed, first - 1, -1):
                suffixes[token] = emissions[token, path[token]]
                if token + 1 < end:
                    step = transitions[(token + 1) * varying, path[token], path[token + 1]]
                    suffixes[token] += suffixes[token + 1] + step
            if not suffixes[first] < np.inf:
                best = np.nan
            elif suffixes[first] > best:
                best = suffixes[first]
                for token in range(first, end):
                    labels[token] = path[token]
            changed = first
            while changed < end and path[changed] == size - 1:
                path[changed] = 0
                changed += 1
            if changed < end:
                path[changed] += 1
        scores[sentence] = best
    return labels, scores


@kernel
def next_best_paths(prefixes: Array, transitions: Array, k: int) -> tuple[Array, Array]:
    """Up to k paths (n, tokens) of one possible sentence, and how far each is behind the best (n,).

    `prefixes` (tokens, L) comes from `best_prefixes`, and `transitions` is (tokens or 1, L, L).
    Every path but the best follows a better one from the end back to some token, takes another
    label there, and goes on by the best prefix. So each path found offers one detour a token, and
    a detour that is taken offers the next best label in its place: O(tokens * L) a path.
    """
    (length, size), varying = prefixes.shape, int(len(transitions) > 1)
    paths, lags = [np.empty(length, np.int32)], [0.0]
    detours = [(0.0, 0, 0, 0)]  # Lag, the path that it leaves, token, label.
    detours.pop()  # It was there to tell numba the type.
    values = np.empty(size)
    turn = length
    while True:
        path = paths[-1]
        for token in range(min(turn, length - 1), -1, -1):
            best = 0
            for label in range(size):
                value = prefixes[token, label]
                if token + 1 < length:
                    value += transitions[(token + 1) * varying, label, path[token + 1]]
                values[label] = value
                if value > values[best]:
                    best = label
            if token < turn:
                path[token] = best
            taken, runner_up, value = path[token], -1, -np.inf
            for label in range(size):
                ties_later = values[label] == values[taken] and label > taken
                if (values[label] < values[taken] or ties_later) and values[label] > value:
                    runner_up, value = label, values[label]
            if runner_up >= 0:
                lag = lags[-1] + (values[taken] - value)
                heapq.heappush(detours, (lag, len(paths) - 1, token, runner_up))
        if len(paths) == k or not detours:
            break
        lag, parent, turn, label = heapq.heappop(detours)
        paths.append(paths[parent].copy())
        paths[-1][turn] = label
        lags.append(lag)
    found = np.empty((len(paths), length), np.int32)
    for rank, path in enumerate(paths):
        for token in range(length):
            found[rank, token] = path[token]
    return found, np.array(lags)
