"""Where a token's time goes, and whether the kernels that take it are vectorised."""

import re
from collections import deque
from itertools import chain
from typing import Any

import numba
import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.compiling import kernel
from distrolearn.base.types import Array
from distrolearn.benchmarks.speed.decoders import flat_scores, peaked_scores
from distrolearn.benchmarks.speed.timing import Call, Row, race
from distrolearn.benchmarks.speed.workload import Corpus, Tables, Workload
from distrolearn.core import gathering
from distrolearn.features.packing import pack
from distrolearn.inference import forward_backward, viterbi
from distrolearn.inference.chain import batched_viterbi as abreast
from distrolearn.inference.chain import forward_backward as marginals
from distrolearn.inference.chain import pruned_viterbi as pruning

# Arithmetic on whole registers of floats, as x86 and ARM write it.
_PACKED = re.compile(
    r"^\s*(?:v?(?:add|sub|mul|max|min|fn?madd\d+)p[sd]\s.*%([xyz]mm)"
    r"|f(?:add|sub|mul|max|min|mla)\w*(?:\s+v\d+)?\.(4s|2d))",
    re.MULTILINE,
)
_BITS = {"zmm": 512, "ymm": 256}


def stages(work: Workload) -> Tables:
    """Nanoseconds a token in each stage of tagging word lists, beside a floor for each."""
    return {"nanoseconds_a_token": [row for own in work.contested for row in _stages(own)]}


def assembly(work: Workload) -> Tables:
    """The vector arithmetic in the machine code of the kernels that hold the inner loops."""
    work.corpora[0].tagger.predict(work.corpora[0].test[0])
    viterbi(*(scores := flat_scores(17, 400)))
    viterbi(*peaked_scores(17, 20))
    forward_backward(*scores)
    kernels: dict[str, Any] = {
        "gather": gathering.gather_sums,
        "scatter": gathering.scatter,
        "pruned Viterbi": pruning.decode_pruned,
        "Viterbi, sentences abreast": abreast.decode_groups,
        "forward-backward": marginals.scaled_passes,
    }
    return {"vectorised": [{"kernel": name, **vector_code(own)} for name, own in kernels.items()]}


def vector_code(function: Any) -> Row:
    """Count the instructions of a kernel that has run. The cache keeps none, so compile anew."""
    fresh, signature = numba.jit(**function.targetoptions)(function.py_func), function.signatures[0]
    fresh.compile(signature)
    found = [_BITS.get(x86, 128) for x86, _ in _PACKED.findall(fresh.inspect_asm(signature))]
    return {"vector_instructions": len(found), "widest_bits": max(found, default=0)}


def _stages(corpus: Corpus) -> list[Row]:
    tagger, words = corpus.tagger, corpus.test[0]
    model, tagset, text = tagger.model_, tagger.tagset_, pack(words)
    encoder: Any = model.encoder
    batch, tags = encoder.encode(text), tagger.predict(words)
    graphs, labels = list(model.graphs(batch)), model.decode(batch)[0]
    features, weights, vectors = batch.features["sparse"], model.weights_["0.core"], model.vectors()
    sums = np.ones((features.members.max() + 1, weights.shape[1]), weights.dtype)
    emissions, columns = [graph.unary() for graph in graphs], vectors.T.copy()
    core = np.ones((max(map(len, emissions)), weights.shape[1]), weights.dtype)
    scores = core @ columns

    def read_and_multiply() -> None:
        _touch(sums, features.members)
        _touch(weights, features.singles)
        for rows in map(len, emissions):
            np.matmul(core[:rows], columns, out=scores[:rows])

    # Each stage, then its floor: the least that it must do, and a call that does only that.
    parts: dict[str, tuple[Call, str, Call]] = {
        "pack": (
            lambda: pack(words),
            "join and encode the words",
            lambda: "\0".join(chain.from_iterable(words)).encode(),
        ),
        "features": (
            lambda: encoder.encode(text),
            "hash and look up each word once",
            lambda: encoder.words.knows(text),
        ),
        "gather and score": (
            lambda: deque(model.graphs(batch), 0),
            "touch the rows, one matrix product",
            read_and_multiply,
        ),
        "search": (
            lambda: [model.structure.argmax(graph) for graph in graphs],
            "read each score once",
            lambda: [table.max() for table in emissions],
        ),
        "lists out": (
            lambda: split_by_lengths(
                tagset.spell(tagset.answer(labels, text.lengths)), text.lengths
            ),
            "copy the finished lists",
            lambda: list(map(list.copy, tags)),
        ),
    }
    calls: dict[str, Call] = {"whole call": lambda: tagger.predict(words)}
    for name, (stage, floor, least) in parts.items():
        calls |= {name: stage, floor: least}
    taken = {name: t.seconds * 1e9 / corpus.tokens for name, t in race(calls, rounds=5).items()}
    rows: list[Row] = [
        {"stage": name, "taken": taken[name], "floor": taken[floor], "the_floor_is": floor}
        for name, (_, floor, _) in parts.items()
    ]
    total = {"floor": sum(row["floor"] for row in rows), "the_floor_is": "their sum"}
    rows.append({"stage": "whole call", "taken": taken["whole call"], **total})
    return [{"corpus": corpus.name, **row} for row in rows]


@kernel
def _touch(table: Array, rows: Array) -> int:
    """Read the first number of each of these rows (tokens, n), where -1 is no row."""
    total = 0
    for row in rows.ravel():
        total += table[max(row, 0), 0] > 0
    return total
