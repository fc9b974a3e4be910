"""The header, in which kernels find the sentences and report what is wrong.

`header` (sentences + 2,) int64 is the status word, then the first token of each sentence, then the
token count. They share an array because every allocation and transfer adds to a call's latency.

A complaint packs a sentence, a place and a kind into one number, in that order of significance.
The status word is the least of all complaints, so it names the first fault.
"""

import numpy as np

from distrolearn.inference.gpu.runtime import Precision, device_function
from distrolearn.inference.validation import RULE_FOR_SCORES, InferenceError

STATUS = 0
BOUNDS = 1
"""Sentence s runs from token `header[BOUNDS + s]` to `header[BOUNDS + s + 1]`."""

EMISSIONS, TRANSITIONS, START, END, LENGTH, TOTAL, IMPOSSIBLE, OVERFLOW = range(8)
_KIND_BITS = 3
_PLACE_BITS = 29
LAST_PLACE = (1 << _PLACE_BITS) - 1
NO_SENTENCE = -1
"""In place of a sentence, for a fault in what all of them share."""
FINE = 2**63 - 1
"""The status word while there is no complaint: greater than any."""

_BAD = f"NaN or +inf: {RULE_FOR_SCORES}"
_IN_A_SENTENCE = {
    EMISSIONS: "sentence {sentence}, token {place}: its emissions hold " + _BAD,
    TRANSITIONS: "sentence {sentence}, token {place}: its transitions hold " + _BAD,
    IMPOSSIBLE: "sentence {sentence} has no possible path: every one scores -inf",
    OVERFLOW: "the scores of sentence {sentence} overflow {real}",
}
_IN_COMMON = {
    TRANSITIONS: "transitions hold " + _BAD,
    START: "start holds " + _BAD,
    END: "end holds " + _BAD,
    LENGTH: "sentence {place} has a length that is not from 0 to the emissions' {tokens} tokens",
    TOTAL: "lengths do not add up to the emissions' {tokens} tokens",
}


@device_function
def complaint(sentence: int, place: int, kind: int) -> np.int64:
    word = np.int64(sentence) - NO_SENTENCE
    word = word << _PLACE_BITS | np.int64(min(place, LAST_PLACE))
    return word << _KIND_BITS | kind


def check_status(word: int, tokens: int, real: Precision) -> None:
    """Raise the error that a status word stands for, if any."""
    if word == FINE:
        return
    word, kind = divmod(word, 1 << _KIND_BITS)
    word, place = divmod(word, 1 << _PLACE_BITS)
    sentence = word + NO_SENTENCE
    messages = _IN_COMMON if sentence == NO_SENTENCE else _IN_A_SENTENCE
    raise InferenceError(
        messages[kind].format(sentence=sentence, place=place, tokens=tokens, real=np.dtype(real))
    )
