"""Trees as users write them, a (head, relation) for each word, to and from labels of arcs."""

from typing import Any

import numpy as np

from distrolearn.base.arrays import first_true, offsets_of, split_by_lengths
from distrolearn.base.types import IntArray, Label, Outputs
from distrolearn.core.arcs import words_in
from distrolearn.core.batch import Batch
from distrolearn.core.user_lists import ABSENT, flatten
from distrolearn.inference.tree.arcs import is_tree

_ANY_HEAD = -1


def read_trees(y: Outputs, batch: Batch) -> list[Any]:
    """A relation, or `ABSENT`, for each arc. None stands for any head, relation or both."""
    lengths = words_in(batch)
    pairs = flatten(y, lengths)
    sentences = np.arange(len(lengths)).repeat(lengths)
    heads = np.full(len(pairs), _ANY_HEAD)
    relations = np.full(len(pairs), None, object)
    for word, (pair, sentence) in enumerate(zip(pairs, sentences.tolist(), strict=True)):
        match pair:
            case None:
                pass
            case (None, str() | int() as relation):  # As a set, it puts no arc in the tree.
                relations[word] = frozenset([relation])
            case (None, choices):
                relations[word] = choices
            case (int() | np.integer() as head, relation) if 0 <= head <= lengths[sentence]:
                heads[word] = head
                relations[word] = relation
            case _:
                raise ValueError(
                    f"sentence {sentence} holds {pair!r:.60}, not a (head, relation) such as "
                    f'(2, "nsubj"), whose head is from 1 to {lengths[sentence]}, or 0 for the root'
                )
    _check_trees(heads, lengths, sentences)
    words = _dependents(batch, lengths)
    possible = (heads[words] == batch["head"]) | (heads[words] == _ANY_HEAD)
    labels = np.full(batch.size, ABSENT, object)
    labels[possible] = relations[words[possible]]
    return list(labels)


def write_trees(labels: list[Any], batch: Batch) -> list[list[Any]]:
    """Undo `read_trees`."""
    lengths = words_in(batch)
    pairs: list[Any] = [None] * int(lengths.sum())
    arcs = zip(_dependents(batch, lengths).tolist(), batch["head"].tolist(), labels, strict=True)
    for word, head, relation in arcs:
        if relation is not ABSENT:
            pairs[word] = (head, relation)
    return split_by_lengths(pairs, lengths)


def write_marginals(
    marginals: list[dict[Label, float]], batch: Batch
) -> list[list[dict[tuple[int, Label], float]]]:
    """For each word, the probability of each (head, relation) that has any."""
    lengths = words_in(batch)
    by_word: list[dict[tuple[int, Label], float]] = [{} for _ in range(lengths.sum())]
    arcs = zip(_dependents(batch, lengths).tolist(), batch["head"].tolist(), marginals, strict=True)
    for word, head, probabilities in arcs:
        for relation, probability in probabilities.items():
            if probability:
                by_word[word][head, relation] = probability
    return split_by_lengths(by_word, lengths)


def _dependents(batch: Batch, lengths: IntArray) -> IntArray:
    """(arcs,): each arc's dependent, as an index among all the batch's words."""
    words: IntArray = offsets_of(lengths)[batch.owners] + batch["dependent"] - 1
    return words


def _check_trees(heads: IntArray, lengths: IntArray, sentences: IntArray) -> None:
    """Refuse a sentence whose heads are all given and form no tree."""
    complete = np.bincount(sentences[heads == _ANY_HEAD], minlength=len(lengths)) == 0
    sentence = first_true(complete & ~is_tree(heads.clip(0), lengths))
    if sentence is not None:
        raise ValueError(
            f"sentence {sentence} is not a tree: its heads must count words from 1 and lead to "
            f"one word with head 0, but are {heads[sentences == sentence].tolist()!s:.80}"
        )
