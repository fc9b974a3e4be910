"""Timing a user's decoders beside ours and the peers'."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, PathLike
from distrolearn.base.validation import Whole
from distrolearn.benchmarks.speed import decoders as peers
from distrolearn.benchmarks.speed.drawing import draw
from distrolearn.benchmarks.speed.scores import Scores, flat_scores, peaked_scores
from distrolearn.benchmarks.speed.search import FLAT, HMMLEARN, NUMPY, PEAKED, TEXTBOOK
from distrolearn.benchmarks.speed.timing import OURS, Row, race, speeds
from distrolearn.inference import viterbi
from distrolearn.inspection.plots import figure_to

Decoder: TypeAlias = Callable[..., Any]

_TABLES = {PEAKED: peaked_scores, FLAT: flat_scores}
_MOST_TOKENS = 10_000
_MOST_STEPS = 20_000_000  # A plain decoder takes L² steps a token. This keeps its calls short.
_ROUNDS = 5
_PATIENCE = 0.5
_ROUNDING = 1e-5


def time_decoders(
    decoders: Decoder | Iterable[Decoder] | Mapping[str, Decoder] = (),
    *,
    labels: int | Iterable[int] = (5, 20, 100),
    lengths: int | Iterable[int] = 20,
    tokens: int | None = None,
    plot: PathLike | None = None,
) -> list[Row]:
    """Time decoders beside `viterbi` and the peers, on generated float32 tables, in CPU time.

    Each pair of a label count and a length gets peaked tables, such as training leaves, and flat
    ones. A decoder whose paths or scores are not the best is warned of.

    Args:
        decoders: A function, several, or a dict of them by name. Like `viterbi`, each takes
            `(emissions, transitions, lengths)` and returns `(labels, scores)`.
        labels: The numbers of labels.
        lengths: The lengths of the sentences.
        tokens: About how many a call gets. By default 10,000, and fewer from 45 labels up.
        plot: A picture to draw, such as "decoders.png".

    Returns:
        A dict for each "system" on each "tables", "labels" and "length", with its
        "tokens_per_second" and their "spread", "ours_times_faster" and its "ratio_error", and
        whether it "agrees" with `viterbi`.
    """
    named = _by_name(decoders)
    sizes = list(product(_counts("labels", labels), _counts("lengths", lengths)))
    tokens = Whole(1, also=(None,)).check("tokens", tokens)
    rows = []
    with figure_to(plot) if plot else nullcontext() as figure:
        for tables, (label_count, length) in product(_TABLES, sizes):
            affordable = min(_MOST_TOKENS, _MOST_STEPS // label_count**2)
            scores = _TABLES[tables](label_count, tokens or affordable, length)
            heading = {"tables": tables, "labels": label_count, "length": length}
            rows += [heading | row for row in _compare(named, scores)]
        if figure:
            draw(figure, {"decoders": rows})
    for name in dict.fromkeys(row["system"] for row in rows if not row["agrees"]):
        warnings.warn(f"the paths or scores of {name} are not those of viterbi", stacklevel=2)
    return rows


def _by_name(decoders: Decoder | Iterable[Decoder] | Mapping[str, Decoder]) -> dict[str, Decoder]:
    if isinstance(decoders, Mapping):
        pairs = list(decoders.items())
    else:
        functions = decoders if isinstance(decoders, Iterable) else [decoders]
        pairs = [(getattr(each, "__name__", type(each).__name__), each) for each in functions]
    named: dict[str, Decoder] = {}
    for name, decoder in pairs:
        if not callable(decoder):
            raise ValueError(f"a decoder must be a function like viterbi, not {decoder!r:.40}")
        if name in (*named, OURS, HMMLEARN, TEXTBOOK, NUMPY):
            raise ValueError(f"two decoders are named {name!r}: give yours another name")
        named[name] = decoder
    return named


def _counts(name: str, values: int | Iterable[int]) -> list[int]:
    listed = values if isinstance(values, Iterable) else [values]
    counts = {Whole(1).check(name, value) for value in listed}
    if not counts:
        raise ValueError(f"{name} must hold at least one number")
    return sorted(counts)


def _compare(own: Mapping[str, Decoder], scores: Scores) -> list[Row]:
    calls: dict[str, Callable[[], Any]] = {OURS: partial(viterbi, *scores)}
    agrees = {OURS: True}
    _, best = viterbi(*scores)
    for name, decoder in own.items():
        _check_signature(name, decoder)
        # It gets copies, so that one that works in place spoils nothing for the others.
        paths, claimed = _checked(name, decoder(*map(np.copy, scores)), scores)
        agrees[name] = _same(scores.of(paths), best) and _same(claimed, best)
        calls[name] = partial(decoder, *map(np.copy, scores))

    peer_calls: dict[str, Callable[[], IntArray]] = {
        TEXTBOOK: partial(peers.textbook_viterbi, *scores),
        NUMPY: partial(peers.numpy_viterbi, *scores),
    }
    if find_spec("hmmlearn"):
        peer_calls[HMMLEARN] = peers.hmmlearn_viterbi(scores)
    timings = race(calls | peer_calls, rounds=_ROUNDS, patience=_PATIENCE)
    for name in peer_calls:
        agrees[name] = _same(scores.of(timings[name].result), best)
    return [{**row, "agrees": agrees[name]} for name, row in speeds(timings, scores.tokens).items()]


def _check_signature(name: str, decoder: Decoder) -> None:
    try:
        inspect.signature(decoder).bind("emissions", "transitions", "lengths")
    except TypeError as error:
        raise ValueError(
            f"the decoder {name} must take (emissions, transitions, lengths): {error}"
        ) from None
    except ValueError:  # A compiled function may tell no signature.
        pass


def _same(found: FloatArray, best: FloatArray) -> bool:
    """Up to the rounding of float32 sums. Labels may differ, where paths tie."""
    return np.allclose(found, best, rtol=_ROUNDING, atol=_ROUNDING)


def _checked(name: str, result: Any, scores: Scores) -> tuple[IntArray, FloatArray]:
    """A decoder's labels (tokens,) and scores (sentences,), if it returned such."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise ValueError(
            f"{name} must return a pair (labels, scores) as viterbi does, not {result!r:.40}"
        )
    paths, claimed = map(np.asarray, result)
    if paths.shape != (scores.tokens,) or claimed.shape != scores.lengths.shape:
        raise ValueError(
            f"{name} must return a label for each token {(scores.tokens,)} and a score for each "
            f"sentence {scores.lengths.shape}, not the shapes {paths.shape} and {claimed.shape}"
        )
    if paths.dtype.kind not in "iu" or paths.min() < 0 or paths.max() >= scores.labels:
        raise ValueError(f"the labels of {name} must be integers from 0 to {scores.labels - 1}")
    return paths, claimed
