"""Prediction from file to file, and the peak memory of whole commands."""

import filecmp
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from distrolearn import Parser, Tagger
from distrolearn.benchmarks.scaling import _command, write_corpus
from distrolearn.benchmarks.speed.timing import Call, Row, race
from distrolearn.benchmarks.speed.workload import Sentences, Tables, Workload
from distrolearn.datasets.formats.tagged import read_chunks
from distrolearn.files.plugins import Plugins
from distrolearn.scaling import predict_files


def files(work: Workload) -> Tables:
    """`predict` on a large CoNLL-U file with one thread and two, beside tagging word lists."""
    corpus, (text, tokens) = work.corpora[0], write_text(work, _size(work))
    calls = _predictions(corpus.tagger, text, work.folder, label="upos")
    [timing] = race({"lists": partial(corpus.tagger.predict, corpus.test[0])}).values()
    lists, timings = corpus.tokens / timing.seconds, race(calls, rounds=3, wall=True, patience=20)
    rows = [
        {
            "corpus": corpus.name,
            "tokens": tokens,
            "threads": int(threads),
            **timing.speed(tokens),
            "times_word_lists": tokens / timing.seconds / lists,
            "speed_up": timings["1"].seconds / timing.seconds,
            "agrees": _same_output(work.folder, threads),
        }
        for threads, timing in timings.items()
    ]
    for threads in timings:
        (work.folder / f"output-{threads}").unlink()
    return {"file_to_file": rows}


def memory(work: Workload) -> Tables:
    """The peak resident memory of commands, each in a process of its own."""
    if not find_spec("resource"):
        work.skipped["peak memory"] = "it is measured on Linux and macOS only"
        return {}
    corpus, rows = work.corpora[0], []
    flags = ["--encoding", corpus.encoding, *(["--label", corpus.label] if corpus.label else [])]
    train = ["train", "tagger", corpus.train_file, "-o", work.folder / "other.distro", *flags]
    jobs = [(train, sum(map(len, corpus.train[0])))]
    for text, tokens in (write_text(work, size) for size in [1] * work.full + [_size(work)]):
        jobs.append((["predict", work.model_file, text, "--label", "upos"], tokens))
    # Fill numba's cache first: the compiler's memory is not the command's.
    predict_files(work.model_file, write_text(work, 1)[0], work.folder / "output", label="upos")
    for arguments, tokens in jobs:
        costs = _command(*arguments)
        rows.append({"corpus": corpus.name, "command": arguments[0], "tokens": tokens, **costs})
    return {"peak_memory": rows}


def own_model(
    work: Workload, model_file: Path, source: Path, encoding: str, plugin: Sequence[str] = ()
) -> Tables:
    """`predict` with a user's model of any kind, on a file of theirs."""
    if not source.is_file():
        raise ValueError(f"{source}: there is no such file. It is read many times, so no pipe.")
    model = Plugins.load(plugin).open_model(model_file)
    rows = []
    timings = race(_predictions(model, source, work.folder, encoding=encoding), wall=True)
    tokens = None
    if isinstance(model, Tagger | Parser):
        chunks = read_chunks(source, encoding=encoding, labelled=False)
        tokens = sum(int(chunk.parse().lengths.sum()) for chunk in chunks)
    for threads, timing in timings.items():
        row: Row = {"threads": int(threads), "seconds": timing.seconds, "spread": timing.spread}
        row["mb_per_second"] = source.stat().st_size / 1e6 / timing.seconds
        if tokens:
            row |= timing.speed(tokens)
        if find_spec("resource"):
            flags = ["--encoding", encoding, "--jobs", threads]
            flags += [f"--plugin={name}" for name in plugin]
            row["peak_mb"] = _command("predict", model_file, source, *flags)["peak_mb"]
        rows.append(row | {"agrees": _same_output(work.folder, threads)})
    return {"your_model": rows}


def write_text(work: Workload, tokens: int) -> tuple[Path, int]:
    """A CoNLL-U file of about so many tokens, and their exact number.

    It is the first corpus's test set over and over, with every 20th word made one of a kind.
    """
    if tokens not in work.texts:
        corpus = work.corpora[0]
        source, path = corpus.test_file, work.folder / f"text-{tokens}.conllu"
        if not source.name.endswith((".conllu", ".conllu.gz")) or corpus.encoding != "utf-8":
            (source := work.folder / "words.conllu").write_bytes(_as_conllu(corpus.test[0]))
        work.texts[tokens] = path, write_corpus(source, path, tokens)
    return work.texts[tokens]


def _as_conllu(sentences: Sentences) -> bytes:
    rest = "\t_" * 8 + "\n"
    blocks = ("".join(f"{i}\t{w}{rest}" for i, w in enumerate(own, 1)) for own in sentences)
    return "\n".join([*blocks, ""]).encode()


def _size(work: Workload) -> int:
    return 5_000_000 if work.full else 200_000


def _predictions(model: Any, source: Path, folder: Path, **flags: Any) -> dict[str, Call]:
    def predict(threads: int) -> None:
        output = folder / f"output-{threads}"
        predict_files(model, source, output, n_jobs=threads, **flags)

    return {str(threads): partial(predict, threads) for threads in (1, 2)}


def _same_output(folder: Path, threads: str) -> bool:
    return filecmp.cmp(folder / "output-1", folder / f"output-{threads}", shallow=False)
