"""The ratios that this project aims at, read off the tables of a run."""

from collections.abc import Iterator

from distrolearn.benchmarks.speed.peers import CRFSUITE
from distrolearn.benchmarks.speed.search import FLAT, HMMLEARN
from distrolearn.benchmarks.speed.starting import CACHED
from distrolearn.benchmarks.speed.timing import OURS, Row
from distrolearn.benchmarks.speed.workload import ENGLISH, FINE_ENGLISH, HUNGARIAN, Tables

_FASTER = "ours_times_faster"
_ENGLISH = {"corpus": ENGLISH, "system": CRFSUITE}
_HUNGARIAN = {"corpus": HUNGARIAN, "system": CRFSUITE}
_THREADS = {threads: {"corpus": ENGLISH, "threads": threads} for threads in (1, 2)}

# The work, what it is held against, its table, row and column, then the target and the aim.
_RATIOS: list[tuple[str, str, str, Row, str, float, float | None]] = [
    (f"tagging {ENGLISH}", CRFSUITE, "tagging", _ENGLISH, _FASTER, 15, 30),
    ("one sentence a call", CRFSUITE, "one_sentence_a_call", _ENGLISH, _FASTER, 3, 10),
    (f"tagging {HUNGARIAN}", CRFSUITE, "tagging", _HUNGARIAN, _FASTER, 60, 150),
    ("file to file", "word lists", "file_to_file", _THREADS[1], "times_word_lists", 0.5, 2),
    ("file to file, two threads", "one thread", "file_to_file", _THREADS[2], "speed_up", 1.6, 1.9),
    (f"training {ENGLISH}", CRFSUITE, "training", _ENGLISH, _FASTER, 8, 15),
    (f"training {HUNGARIAN}", CRFSUITE, "training", _HUNGARIAN, _FASTER, 15, 50),
    *(
        (f"viterbi, {name}", HMMLEARN, "viterbi", {"tables": name, "system": HMMLEARN}, _FASTER, *x)
        for name, x in ((ENGLISH, (6, 20)), (FINE_ENGLISH, (18, 50)), (HUNGARIAN, (100, 500)))
    ),
    *(
        (f"viterbi, flat, {size} labels", HMMLEARN, "viterbi", own, _FASTER, 2, 8)
        for size in (17, 49, 444)
        for own in [{"tables": FLAT, "labels": size, "system": HMMLEARN}]
    ),
    ("parsing", "UDPipe", "parsing", {"corpus": "hu_szeged", "system": "UDPipe"}, _FASTER, 5, None),
]


def goals(tables: Tables) -> Tables:
    """Each target whose figure the run measured: ratios to reach, and limits to stay under."""
    targets: list[Row] = [
        {"work": work, "against": against, "ratio": row[column], "target": target, "aim": aim}
        for work, against, table, wanted, column, target, aim in _RATIOS
        for row in _select(tables, table, wanted)
    ]
    targets += _gpu(tables)
    limits: list[Row] = [
        dict(zip(("figure", "measured", "limit"), x, strict=True)) for x in _limits(tables)
    ]
    return {
        "targets": [row | {"met": row["ratio"] >= row["target"]} for row in targets],
        "limits": [row | {"met": row["measured"] <= row["limit"]} for row in limits],
    }


def _gpu(tables: Tables) -> Iterator[Row]:
    for labels in (17, 49):
        rows = _select(tables, "gpu", {"labels": labels, "sentences": 256})
        if ratios := [row[_FASTER] for row in rows if not row["system"].startswith(OURS)]:
            work = {"work": f"GPU viterbi, {labels} labels", "against": "the faster PyTorch peer"}
            yield {**work, "ratio": min(ratios), "target": 20, "aim": None}
    large = {"labels": 17, "sentences": 200_000, "system": f"{OURS}, GPU"}
    for row in _select(tables, "gpu", large):
        work = {"work": "GPU viterbi, a large batch", "against": "a billion tokens a second"}
        yield {**work, "ratio": row["tokens_per_second"] / 1e9, "target": 2, "aim": None}


def _limits(tables: Tables) -> Iterator[tuple[str, float, float]]:
    for row in _select(tables, "cached_start", {"command": CACHED}):
        yield "cached start, times a bare numba process", row["times_bare"], 2
    if sizes := _select(tables, "model_size", {"corpus": ENGLISH}):
        ours, whole, *peers = sizes
        yield (
            "accuracy lost by compacting, points",
            100 * (whole["accuracy"] - ours["accuracy"]),
            0.05,
        )
        for peer in peers:
            yield "model size, times CRFsuite's by L-BFGS", ours["mb"] / peer["mb"], 1


def _select(tables: Tables, table: str, wanted: Row) -> list[Row]:
    return [row for row in tables.get(table, ()) if wanted.items() <= row.items()]
