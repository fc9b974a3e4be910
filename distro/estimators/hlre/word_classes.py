"""Classes of words that occur in like places, and word vectors that are made from them."""

from collections import Counter

import numpy as np

from distrolearn.base.types import FloatArray, IntArray
from distrolearn.estimators.hlre import defaults
from distrolearn.estimators.hlre.forest import Forest

_NEGLIGIBLE_SCATTER = 1e-9


def word_classes(forest: Forest, count: int) -> IntArray:
    """Each word's class, of at most `count`, by principal direction partitioning (Boley 1998)."""
    word_count = len(forest.words)
    if count >= word_count:
        return np.arange(word_count)
    contexts = _contexts(forest)
    weights = contexts.sum(1)
    points = np.sqrt(contexts / weights[:, None])  # Their distances are then Hellinger's.
    classes = np.zeros(word_count, np.int64)
    cuts = [_best_cut(points, weights, np.arange(word_count))]
    while len(cuts) < count:
        widest = max(range(len(cuts)), key=lambda index: cuts[index][0])
        scatter, leaving = cuts[widest]
        if scatter < _NEGLIGIBLE_SCATTER:
            break
        classes[leaving] = len(cuts)
        cuts[widest] = _best_cut(points, weights, np.flatnonzero(classes == widest))
        cuts.append(_best_cut(points, weights, leaving))
    return classes


def word_vectors(classes: IntArray) -> FloatArray:
    """(words, width): a word's number within its class, and then its class, one-hot.

    Each component may cost a dimension of the code at each place in a tree. So one number tells
    all the words of a class apart, and a component that would tell nothing is left out.
    """
    sizes = np.bincount(classes)
    # The longest vector is under twice the shortest, so that one radius suits all words.
    unit = defaults.SPACING_OF_WORDS * max(sizes.max(), defaults.LEAST_LENGTH_IN_SPACINGS)
    numbers = np.empty(len(classes))
    for index, size in enumerate(sizes):
        numbers[classes == index] = unit + defaults.SPACING_OF_WORDS * np.arange(size)
    if len(sizes) == 1:
        return numbers[:, None]
    one_hot: FloatArray = unit * np.eye(len(sizes))[classes]
    return one_hot if sizes.max() == 1 else np.column_stack([numbers, one_hot])


def _contexts(forest: Forest) -> FloatArray:
    """(words, contexts): how often each is which child, and has which siblings."""
    word_count = len(forest.words)
    occurrences = Counter(forest.children[forest.children < word_count].tolist())
    commonest = [word for word, _ in occurrences.most_common(defaults.WORDS_AS_CONTEXTS)]
    other_word = len(commonest)
    subtree = other_word + 1
    kinds = np.full(forest.size, subtree)
    kinds[:word_count] = other_word
    kinds[commonest] = np.arange(len(commonest))

    places = np.zeros((word_count, forest.valence))
    siblings = np.zeros((word_count, forest.valence, subtree + 1))
    for place in range(forest.valence):
        nodes = forest.children[forest.children[:, place] < word_count]
        words = nodes[:, place]
        places[:, place] = np.bincount(words, minlength=word_count)
        np.add.at(siblings[:, place], (words, kinds[nodes[:, place - 1]]), 1)
    return np.hstack([places, siblings.reshape(word_count, -1)])


def _best_cut(points: FloatArray, weights: FloatArray, members: IntArray) -> tuple[float, IntArray]:
    """The members' scatter along their principal axis, and those on one side of their mean."""
    centred = points[members] - np.average(points[members], axis=0, weights=weights[members])
    scatters, axes = np.linalg.eigh(centred.T @ (centred * weights[members, None]))
    return float(scatters[-1]), members[centred @ axes[:, -1] > 0]
