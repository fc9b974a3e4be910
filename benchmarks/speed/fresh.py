"""Timing as a user meets it: on text that the process has not yet seen.

Text that comes a second time finds its weights in the processor's cache, and its unknown words in
the model's. So a process predicts the held-out text only once, and more rounds take more processes.
"""

import pickle
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from distrolearn.benchmarks.commands import in_new_process
from distrolearn.benchmarks.speed.corpus import Corpus, StringLists
from distrolearn.benchmarks.speed.timing import FEWEST_ROUNDS, Row, Timing, are_steady, once, speeds

Predict: TypeAlias = Callable[[Any], Sequence[Any]]
"""Gives an output for each sentence. It must pickle."""
Prepare: TypeAlias = Callable[[StringLists], Any]
Timings: TypeAlias = dict[str, Timing[list[Any]]]

TOKENS_IN_A_CALL = 12_000

_ROUNDS = 6
_MOST_PROCESSES = 8
_MISSPELLED_SENTENCES = 5


def race_on_fresh_text(
    systems: Mapping[str, Predict], corpus: Corpus, *, patience: float, prepare: Prepare = list
) -> Timings:
    """Let the systems take turns, each round on its own slice of the corpus's held-out text.

    Args:
        patience: The seconds after which no process is started for the sake of a steadier ratio.
        prepare: Turns words into what the systems take, untimed.

    Returns:
        Each system's outputs for the test set, and its seconds a token in each round.
    """
    timings = race_on_sentences(
        systems, corpus.held_out, corpus.train.words, patience=patience, prepare=prepare
    )
    test_sentences = len(corpus.test.words)
    return {
        name: Timing(outputs[:test_sentences], samples)
        for name, (outputs, samples) in timings.items()
    }


def race_on_sentences(
    systems: Mapping[str, Predict],
    held_out: StringLists,
    training: StringLists,
    *,
    patience: float,
    prepare: Prepare,
) -> Timings:
    """`race_on_fresh_text` with no corpus. It warms up on `training`, and keeps all outputs."""
    slices = in_calls(held_out)
    one_pass = partial(_one_pass, systems, prepare, _text_to_warm_up(training), slices)
    start = time.perf_counter()
    timings = in_new_process(one_pass)
    for passes in range(1, _MOST_PROCESSES):
        rounds = passes * len(slices)
        is_settled = rounds >= _ROUNDS and are_steady(timings.values())
        is_late = rounds >= FEWEST_ROUNDS and time.perf_counter() - start > patience
        if is_settled or is_late:
            break
        for name, timing in in_new_process(one_pass).items():
            timings[name].samples.extend(timing.samples)
    return timings


def fresh_speeds(timings: Timings) -> dict[str, Row]:
    """`speeds` for the result of `race_on_fresh_text`."""
    rows = speeds(timings, tokens=1)
    return {name: {**row, "rounds": len(timings[name].samples)} for name, row in rows.items()}


def in_calls(sentences: StringLists) -> list[StringLists]:
    """The text in slices of equal size, as near to `TOKENS_IN_A_CALL` as can be."""
    sizes = list(map(len, sentences))
    calls = max(round(sum(sizes) / TOKENS_IN_A_CALL), 1)
    return [sentences[start:stop] for start, stop in pairwise(even_cuts(sizes, calls))]


def even_cuts(sizes: Sequence[int], pieces: int) -> list[int]:
    """The bounds of at most so many runs of items, whose `sizes` add up about alike."""
    ends = np.cumsum(sizes)
    shares = np.linspace(0, ends[-1], pieces + 1)[1:-1]
    inner_bounds = ends.searchsorted(shares) + 1
    return sorted({0, *inner_bounds.tolist(), len(sizes)})


def _text_to_warm_up(training: StringLists) -> StringLists:
    """A call's worth of training text, and a few words that are unknown, being backwards."""
    known = in_calls(training)[0]
    unknown = [[word[::-1] for word in words] for words in known[:_MISSPELLED_SENTENCES]]
    return known + unknown


def _one_pass(
    systems: Mapping[str, Predict],
    prepare: Prepare,
    warm_up: StringLists,
    slices: list[StringLists],
) -> Timings:
    for predict in systems.values():
        once(partial(predict, prepare(warm_up)))
    timings: Timings = {name: Timing([], []) for name in systems}
    for sentences in slices:
        tokens = sum(map(len, sentences))
        for name, predict in systems.items():
            # Each gets strings of its own, since Python keeps the hash of one that was used.
            given = prepare(pickle.loads(pickle.dumps(sentences)))
            timing = once(partial(predict, given))
            timings[name].result.extend(timing.result)
            timings[name].samples.append(timing.seconds / tokens)
    return timings
