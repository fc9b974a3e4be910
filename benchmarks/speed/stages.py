"""Where a token's time goes, beside the least that each stage must take."""

from functools import partial
from itertools import chain

import numpy as np

from distrolearn import Tagger
from distrolearn.benchmarks.commands import in_new_process
from distrolearn.benchmarks.speed.corpus import StringLists
from distrolearn.benchmarks.speed.fresh import in_calls
from distrolearn.benchmarks.speed.model_stages import (
    FEATURES,
    NANOSECONDS_IN_A_SECOND,
    SCORES,
    SEARCH,
    WHOLE_CALL,
    time_model,
)
from distrolearn.benchmarks.speed.timing import Call, Tables, race
from distrolearn.benchmarks.speed.workload import Workload

_FLOORS = {
    FEATURES: "join and encode the words",
    SCORES: "one matrix product",
    SEARCH: "read each score once",
    WHOLE_CALL: "those, and copy the finished lists",
}


def stages(work: Workload) -> Tables:
    """`time_model` for each tagger on its held-out text, with a floor for each stage."""
    rows = []
    for corpus in work.contested:
        floors = _floors(corpus.tagger, in_calls(corpus.held_out)[0])
        for row in in_new_process(partial(time_model, corpus.tagger, corpus.held_out)):
            stage = row["stage"]
            floor = {"floor": floors[stage], "the_floor_is": _FLOORS[stage]}
            rows.append({"corpus": corpus.name, **row, **floor})
    return {"stages": rows}


def _floors(tagger: Tagger, words: StringLists) -> dict[str, float]:
    """The nanoseconds a token of calls that do only the least that each stage must."""
    model = tagger.model_
    emissions = [graph.unary() for graph in model.graphs(model.encode(words))]
    label_columns = model.vectors().T.copy()
    # The product works on arrays of the real shapes, whose values do not matter.
    core = np.ones((max(map(len, emissions)), len(label_columns)), label_columns.dtype)
    product = core @ label_columns
    tags = tagger.predict(words)

    def multiply() -> None:
        for tokens in map(len, emissions):
            np.matmul(core[:tokens], label_columns, out=product[:tokens])

    calls: dict[str, Call] = {
        FEATURES: lambda: "\0".join(chain.from_iterable(words)).encode(),
        SCORES: multiply,
        SEARCH: lambda: [table.max() for table in emissions],
        WHOLE_CALL: lambda: list(map(list.copy, tags)),
    }
    tokens = sum(map(len, words))
    floors = {
        stage: timing.seconds * NANOSECONDS_IN_A_SECOND / tokens
        for stage, timing in race(calls, rounds=3).items()
    }
    floors[WHOLE_CALL] = sum(floors.values())
    return floors
