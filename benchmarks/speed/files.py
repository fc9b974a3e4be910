"""Prediction from file to file, and the peak memory of whole commands."""

import filecmp
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from distrolearn import Estimator, Model, Parser, Pipeline, Tagger
from distrolearn.benchmarks.commands import BYTES_IN_MB, can_measure_memory, command_cost
from distrolearn.benchmarks.speed.fresh import in_calls
from distrolearn.benchmarks.speed.model_stages import time_model
from distrolearn.benchmarks.speed.timing import Call, Row, Tables, Timing, race, ratio
from distrolearn.benchmarks.speed.workload import Text, Workload
from distrolearn.datasets.formats.tagged import read_chunks
from distrolearn.files.kinds import as_runnable
from distrolearn.files.plugins import Plugins
from distrolearn.scaling import predict_files

FILE_TOKENS = 2_000_000  # They are held as lists too.
FILE_TOKENS_IN_A_QUICK_RUN = 200_000
LARGE_FILE_TOKENS = 5_000_000

_THREADS = (1, 2)
_LISTS = "word lists"


class OwnModel(NamedTuple):
    """A user's model, a file for it to predict, and the plugins that define its classes."""

    path: Path
    source: Path
    plugins: Sequence[str] = ()


def files(work: Workload) -> Tables:
    """`predict` on a CoNLL-U file with one thread and two, beside the same text as word lists."""
    corpus = work.main_corpus
    text = work.text(FILE_TOKENS if work.full else FILE_TOKENS_IN_A_QUICK_RUN)
    slices = in_calls(work.words_of(text))

    def tag_lists() -> None:
        for sentences in slices:
            corpus.tagger.predict(sentences)

    calls: dict[int | str, Call] = {_LISTS: tag_lists}
    calls.update(_predictions(work, corpus.tagger, text.path, label="upos").items())
    timings = race(calls, rounds=5, wall=True, patience=work.patience / len(calls))
    lists = timings.pop(_LISTS)

    def row(source: str, threads: int, timing: Timing[object]) -> Row:
        return {
            "corpus": corpus.name,
            "tokens": text.tokens,
            "input": source,
            "threads": threads,
            **timing.speed(text.tokens),
            **ratio("times_word_lists", lists, timing),
        }

    rows = [row(_LISTS, 1, lists)]
    for threads in _THREADS:
        on_file = row("file", threads, timings[threads])
        on_file["speed_up"] = timings[1].seconds / timings[threads].seconds
        on_file["agrees"] = _agrees_with_one_thread(work, threads)
        rows.append(on_file)
    for threads in _THREADS:  # Later sections need the room.
        _output(work, threads).unlink()
    return {"file_to_file": rows}


def memory(work: Workload) -> Tables:
    """The peak resident memory of commands, each in a process of its own."""
    if not can_measure_memory():
        work.skipped["peak memory"] = "it is measured on Linux and macOS only"
        return {}
    corpus = work.main_corpus
    one_sentence = work.text(tokens=1)
    # Fill numba's cache first: the compiler's memory is not the command's.
    predict_files(work.model_file, one_sentence.path, work.folder / "output", label="upos")

    def row(tokens: int, command: str, *arguments: object) -> Row:
        cost = command_cost(command, *arguments)
        return {"corpus": corpus.name, "command": command, "tokens": tokens, **cost._asdict()}

    flags = ["-o", work.folder / "other.distro", "--encoding", corpus.encoding]
    if corpus.label:
        flags += ["--label", corpus.label]
    rows = [row(corpus.train.tokens, "train", "tagger", corpus.train_file, *flags)]
    texts = [one_sentence, _large_text(work)] if work.full else [_large_text(work)]
    for text in texts:
        rows.append(row(text.tokens, "predict", work.model_file, text.path, "--label", "upos"))
    return {"peak_memory": rows}


def own_model(work: Workload, own: OwnModel, encoding: str) -> Tables:
    """A user's model of any kind on a file of theirs: stage by stage, and from file to file."""
    if not own.source.is_file():
        raise ValueError(f"{own.source}: there is no such file. It is read many times, so no pipe.")
    model = Plugins.load(own.plugins).open_model(own.path)
    stages = time_model(model, own.source, encoding=encoding)  # First, while the text is fresh.
    timings = race(_predictions(work, model, own.source, encoding=encoding), wall=True)

    megabytes = own.source.stat().st_size / BYTES_IN_MB
    tokens = None
    if isinstance(model, Tagger | Parser | Model):
        tokens = _count_tokens(own.source, encoding)
    elif isinstance(pipeline := as_runnable(model), Pipeline):
        # Raw text has no tokens until it is read, and JSON shows none.
        conllu = _output(work, 1)
        if pipeline.recognizer_ is not None:
            conllu = work.folder / "output.conllu"
            predict_files(pipeline, own.source, conllu, encoding=encoding)
        tokens = _count_tokens(conllu, "utf-8")
    rows = []
    for threads, timing in timings.items():
        row = {"threads": threads, **timing.duration(), "mb_per_second": megabytes / timing.seconds}
        if tokens:
            row |= timing.speed(tokens)
        if can_measure_memory():
            row["peak_mb"] = _peak_mb(own, encoding, threads)
        row["agrees"] = _agrees_with_one_thread(work, threads)
        rows.append(row)
    return {"your_stages": stages, "your_model": rows}


def _large_text(work: Workload) -> Text:
    return work.text(LARGE_FILE_TOKENS if work.full else FILE_TOKENS_IN_A_QUICK_RUN)


def _predictions(
    work: Workload,
    model: Estimator | Model,
    source: Path,
    *,
    label: str | None = None,
    encoding: str = "utf-8",
) -> dict[int, Call]:
    """A call for each number of threads, each with an output of its own."""

    def predict(threads: int) -> None:
        output = _output(work, threads)
        predict_files(model, source, output, n_jobs=threads, label=label, encoding=encoding)

    return {threads: partial(predict, threads) for threads in _THREADS}


def _output(work: Workload, threads: int) -> Path:
    return work.folder / f"output-{threads}"


def _agrees_with_one_thread(work: Workload, threads: int) -> bool:
    return filecmp.cmp(_output(work, 1), _output(work, threads), shallow=False)


def _count_tokens(path: Path, encoding: str) -> int:
    chunks = read_chunks(path, encoding=encoding, labelled=False)
    return sum(int(chunk.parse().lengths.sum()) for chunk in chunks)


def _peak_mb(own: OwnModel, encoding: str, threads: int) -> float:
    flags = ["--encoding", encoding, "--jobs", str(threads)]
    flags += [f"--plugin={name}" for name in own.plugins]
    return command_cost("predict", own.path, own.source, *flags).peak_mb
