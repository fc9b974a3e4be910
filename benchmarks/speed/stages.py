"""Where a token's time goes, beside the least that each stage must take."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from distrolearn import Model, Tagger
from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.compiling import kernel
from distrolearn.base.types import FloatArray, IntArray, Label
from distrolearn.benchmarks.speed.corpus import Corpus, StringLists
from distrolearn.benchmarks.speed.timing import Call, Row, Tables, race
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.core.batch import Batch
from distrolearn.core.features import SparseFeatures
from distrolearn.features.packing import Packed, pack
from distrolearn.features.tokens.encoder import TokenEncoder

_WHOLE_CALL = "whole call"
_NANOSECONDS_IN_A_SECOND = 1e9


class _Stage(NamedTuple):
    """A step of `Tagger.predict`, and its floor: a call that does only the least that it must."""

    name: str
    call: Call
    floor_name: str
    floor: Call


def stages(work: Workload) -> Tables:
    """Nanoseconds a token in each stage of tagging word lists, beside a floor for each."""
    rows = []
    for corpus in work.contested:
        rows += [{"corpus": corpus.name, **row} for row in _measure(corpus)]
    return {"nanoseconds_a_token": rows}


def _measure(corpus: Corpus) -> list[Row]:
    words = corpus.test.words
    all_stages = _stages(corpus.tagger, words)
    calls: dict[str, Call] = {_WHOLE_CALL: lambda: corpus.tagger.predict(words)}
    for stage in all_stages:
        calls[stage.name] = stage.call
        calls[stage.floor_name] = stage.floor
    taken = {
        name: timing.seconds * _NANOSECONDS_IN_A_SECOND / corpus.test.tokens
        for name, timing in race(calls, rounds=5).items()
    }

    def row(name: str, floor: float, floor_name: str) -> Row:
        return {"stage": name, "taken": taken[name], "floor": floor, "the_floor_is": floor_name}

    rows = [row(stage.name, taken[stage.floor_name], stage.floor_name) for stage in all_stages]
    sum_of_floors = sum(taken[stage.floor_name] for stage in all_stages)
    return [*rows, row(_WHOLE_CALL, sum_of_floors, "their sum")]


def _stages(tagger: Tagger, words: StringLists) -> list[_Stage]:
    """Each stage is given what the one before it makes."""
    model = tagger.model_
    text = pack(words)
    batch = model.encode(text)
    return [
        _packing(words),
        _features(model, text),
        _scoring(model, batch),
        _search(model, batch),
        _lists_out(tagger, batch),
    ]


def _packing(words: StringLists) -> _Stage:
    return _Stage(
        "pack",
        lambda: pack(words),
        "join and encode the words",
        lambda: "\0".join(chain.from_iterable(words)).encode(),
    )


def _features(model: Model, text: Packed) -> _Stage:
    assert isinstance(model.encoder, TokenEncoder)
    word_features = model.encoder.words
    assert word_features is not None  # A corpus's tokens are words.
    return _Stage(
        "features",
        lambda: model.encode(text),
        "hash and look up each word once",
        lambda: word_features.knows(text),
    )


def _scoring(model: Model, batch: Batch) -> _Stage:
    def score() -> None:
        for _ in model.graphs(batch):
            pass

    # The floor works on arrays of the real shapes, whose values do not matter.
    features = batch.features["sparse"]
    assert isinstance(features, SparseFeatures)
    weights = model.weights_["0.core"]  # A tagger's first part is its Emission.
    dim = weights.shape[1]
    bundle_sums = np.ones((features.members.max() + 1, dim), weights.dtype)
    run_sizes = [graph.batch.size for graph in model.graphs(batch)]
    core = np.ones((max(run_sizes), dim), weights.dtype)
    label_columns = model.vectors().T.copy()
    emissions = core @ label_columns

    def touch_and_multiply() -> None:
        _touch(bundle_sums, features.members)
        _touch(weights, features.singles)
        for size in run_sizes:
            np.matmul(core[:size], label_columns, out=emissions[:size])

    return _Stage(
        "gather and score", score, "touch the rows, one matrix product", touch_and_multiply
    )


def _search(model: Model, batch: Batch) -> _Stage:
    graphs = list(model.graphs(batch))
    emissions = [graph.unary() for graph in graphs]
    return _Stage(
        "search",
        lambda: [model.structure.argmax(graph) for graph in graphs],
        "read each score once",
        lambda: [table.max() for table in emissions],
    )


def _lists_out(tagger: Tagger, batch: Batch) -> _Stage:
    (labels,) = tagger.model_.decode(batch)

    def as_lists() -> list[list[Label]]:
        tags = tagger.tagset_.answer(labels, batch.lengths)
        return split_by_lengths(tagger.tagset_.spell(tags), batch.lengths)

    finished = as_lists()
    return _Stage(
        "lists out", as_lists, "copy the finished lists", lambda: list(map(list.copy, finished))
    )


@kernel
def _touch(table: FloatArray, rows: IntArray) -> int:
    """Read the first number of each of these rows (tokens, n), where -1 is no row."""
    total = 0  # Without a result, the compiler would drop the reads.
    for row in rows.ravel():
        total += table[max(int(row), 0), 0] > 0
    return total
