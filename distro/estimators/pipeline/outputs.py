"""Checks on what a stage predicts, since it may be the user's own."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from distrolearn.base.arrays import first_true, lengths_of, offsets_of
from distrolearn.base.errors import InstanceError
from distrolearn.base.types import IntArray
from distrolearn.document.document import Document
from distrolearn.document.rows import first_bad_cell
from distrolearn.inference.tree.arcs import is_tree

FoundSpan: TypeAlias = tuple[int, int, str, float | None]
"""The words `start` to `stop - 1` of a sentence, their label, and any probability."""

_WHOLE = (int, np.integer)
_REAL = (float, int, np.floating)


def documents(found: object, texts: Sequence[str]) -> list[Document]:
    """What a tokeniser made of these texts."""
    results = _one_for_each("tokenizer", found, len(texts), "texts")
    for number, (document, text) in enumerate(zip(results, texts, strict=True)):
        if not isinstance(document, Document):
            raise _wrong_output("tokenizer", document, number, "a Document", noun="text")
        if document.text != text:
            cause = "the tokenizer changed {}: its Document must hold the text as it was given"
            raise InstanceError(number, cause, "text")
    return results


def strings(stage: str, found: object, lengths: IntArray) -> list[str]:
    """(words,): what a tagger or a lemmatiser gave for sentences of these lengths."""
    values = _by_word(stage, found, lengths)
    _check_cells(stage, values, lengths)
    return values


def trees(found: object, lengths: IntArray) -> tuple[list[int], list[str]]:
    """(words,) each: the heads and relations that a parser gave."""
    rows = _by_word("parser", found, lengths)
    for word, row in enumerate(rows):
        is_triple = isinstance(row, tuple | list) and len(row) == 3
        if (
            not is_triple
            or not isinstance(row[1], int | np.integer)
            or not 0 <= row[1] <= len(rows)
        ):
            expected = 'a (tag, head, relation) such as ("NOUN", 2, "nsubj")'
            raise _wrong_value("parser", row, word, lengths, expected)
    heads = [int(head) for _, head, _ in rows]
    relations = [relation for _, _, relation in rows]
    _check_cells("parser", relations, lengths)
    sentence = first_true(~is_tree(np.array(heads, np.int64), lengths))
    if sentence is not None:
        raise InstanceError(
            sentence,
            "the parser gave no tree for {}: heads must count words from 1 and lead to one word "
            "with head 0",
        )
    return heads, relations


def spans(found: object, lengths: IntArray) -> list[list[FoundSpan]]:
    """What a recogniser gave for sentences of these lengths."""
    by_sentence = []
    sentences = _one_for_each("recognizer", found, len(lengths), "sentences")
    for number, (own, words) in enumerate(zip(sentences, lengths.tolist(), strict=True)):
        checked = [_as_span(span, words) for span in own] if isinstance(own, list | tuple) else None
        if checked is None or None in checked:
            expected = (
                "a list of (start, stop, label) or (start, stop, label, probability), which count "
                "its words from 0"
            )
            raise _wrong_output("recognizer", own, number, expected)
        by_sentence.append(list(filter(None, checked)))
    return by_sentence


def _as_span(span: object, words: int) -> FoundSpan | None:
    if not isinstance(span, tuple | list) or len(span) not in (3, 4):
        return None
    start, stop, label, *rest = span
    probability = rest[0] if rest else None
    are_whole = isinstance(start, _WHOLE) and isinstance(stop, _WHOLE)
    if not (are_whole and 0 <= start < stop <= words and isinstance(label, str) and label):
        return None
    if probability is None:
        return int(start), int(stop), label, None
    if isinstance(probability, _REAL) and 0 <= probability <= 1:
        return int(start), int(stop), label, float(probability)
    return None


def _one_for_each(stage: str, found: object, count: int, items: str) -> list[Any]:
    if isinstance(found, str) or not isinstance(found, Iterable):
        raise ValueError(f"the {stage}'s predict must return a list, not {found!r:.60}")
    results = list(found)
    if len(results) != count:
        raise ValueError(f"the {stage} gave {len(results):,} results for {count:,} {items}")
    return results


def _by_word(stage: str, found: object, lengths: IntArray) -> list[Any]:
    sentences = _one_for_each(stage, found, len(lengths), "sentences")
    for number, values in enumerate(sentences):
        if not isinstance(values, list | tuple | np.ndarray):
            raise _wrong_output(stage, values, number, "a list, word by word")
    counts = lengths_of(sentences)
    wrong = first_true(counts != lengths)
    if wrong is not None:
        cause = f"the {stage} gave {counts[wrong]} values for the {lengths[wrong]} words of {{}}"
        raise InstanceError(wrong, cause)
    return list(chain.from_iterable(sentences))


def _check_cells(stage: str, values: Sequence[Any], lengths: IntArray) -> None:
    word = first_bad_cell(values)
    if word is not None:
        expected = 'a string with no tab or line end, or "_" for none'
        raise _wrong_value(stage, values[word], word, lengths, expected)


def _wrong_value(
    stage: str, value: object, word: int, lengths: IntArray, expected: str
) -> InstanceError:
    starts = offsets_of(lengths)
    sentence = int(starts.searchsorted(word, "right")) - 1
    place = f"word {word - starts[sentence] + 1} of {{}}"
    return _wrong_output(stage, value, sentence, expected, place=place)


def _wrong_output(
    stage: str,
    value: object,
    instance: int,
    expected: str,
    *,
    place: str = "{}",
    noun: str = "sentence",
) -> InstanceError:
    cause = f"the {stage}'s output for {place} is {value!r:.60}: it must give {expected}"
    return InstanceError(instance, cause, noun)
