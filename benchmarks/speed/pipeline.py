"""The pipeline beside UDPipe 1, from raw text to CoNLL-U."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from distrolearn import Document, Pipeline
from distrolearn.base.arrays import split_by_lengths
from distrolearn.benchmarks.commands import BYTES_IN_MB, can_measure_memory, command_cost
from distrolearn.benchmarks.speed.corpus import Corpus, StringLists
from distrolearn.benchmarks.speed.fresh import fresh_speeds, race_on_sentences
from distrolearn.benchmarks.speed.timing import OURS, Row, Tables, once
from distrolearn.benchmarks.speed.udpipe import UDPIPE, UDPipe, record_of, recorded_seconds
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.document.rows import UNSPECIFIED
from distrolearn.metrics.treebank import score_documents
from distrolearn.scaling import predict_files

TOKENS_FOR_MEMORY = 300_000  # Many chunks of a file, after which memory grows no more.

_log = logging.getLogger(__name__)


class _Treebank(NamedTuple):
    """A corpus, with the documents of its files."""

    corpus: Corpus
    train: Document
    test: Document
    dev: Document | None

    @property
    def name(self) -> str:
        return self.corpus.train_file.parent.name

    @property
    def held_out(self) -> StringLists:
        """The test set and then any dev set, as `_stretches`."""
        return _stretches(self.test) + (_stretches(self.dev) if self.dev else [])


def pipeline(work: Workload) -> Tables:
    """Training, analysing and tokenising fresh text, and the UD scorer's F1 on the test set."""
    treebank = _read(work)
    if treebank is None:
        return {}

    def fit() -> Pipeline:
        return Pipeline().fit(treebank.train, dev=treebank.dev)

    _log.info("Training a pipeline twice, the first time to load its kernels")
    fit()
    training = once(fit)
    ours = training.result
    if ours.tokenizer_ is None:
        work.skipped["pipeline"] = f"{treebank.corpus.train_file} teaches no tokeniser"
        return {}

    tokenising = Pipeline.from_stages(tokenizer=ours.tokenizer_)
    to_conllu: dict[str, Callable[[str], str]] = {OURS: partial(_to_conllu, ours)}
    to_objects: dict[str, Callable[[str], object]] = {OURS: partial(_tokenise, tokenising)}
    to_tokens_in_conllu: dict[str, Callable[[str], str]] = {OURS: partial(_to_conllu, tokenising)}
    if peer := _peer(work):
        to_conllu[UDPIPE] = peer.to_conllu
        to_objects[UDPIPE] = peer.tokenise
        to_tokens_in_conllu[UDPIPE] = partial(peer.to_conllu, annotates=False)

    race = partial(_race, treebank, work.patience)
    return {
        "text_to_conllu": race(to_conllu),
        "tokenising": race(to_objects, output="objects")
        + race(to_tokens_in_conllu, output="CoNLL-U"),
        "pipeline_training": _training(work, treebank, training.seconds, has_peer=bool(peer)),
        "pipeline_size": _sizes(work, treebank, ours, has_peer=bool(peer)),
        "pipeline_scores": _scores(treebank, to_conllu),
    }


def _read(work: Workload) -> _Treebank | None:
    """If the run has no treebank, the pipeline is listed as skipped."""
    corpus = work.treebank
    if corpus is None:
        work.skipped["pipeline"] = "it needs --data with hu_szeged in it, or one treebank's folder"
        return None
    read = partial(Document.read, encoding=corpus.encoding)
    try:
        dev = read(corpus.dev_file) if corpus.dev_file else None
        treebank = _Treebank(corpus, read(corpus.train_file), read(corpus.test_file), dev)
    except ValueError as error:
        work.skipped["pipeline"] = str(error)
        return None
    if set(treebank.train.columns["head"]) == {UNSPECIFIED}:
        work.skipped["pipeline"] = f"{corpus.train_file} has no trees"
        return None
    return treebank


def _peer(work: Workload) -> UDPipe | None:
    if work.udpipe is None:
        return None
    peer = UDPipe(work.udpipe)
    if peer.has_tokeniser:
        return peer
    work.skipped[f"{UDPIPE} on raw text"] = (
        f"{work.udpipe} has no tokeniser: make a model with one, by --udpipe NEW_FILE "
        "--train-udpipe"
    )
    return None


def _race(
    treebank: _Treebank,
    patience: float,
    systems: Mapping[str, Callable[[str], object]],
    **heading: str,
) -> list[Row]:
    """Each system's speed on the held-out text, in the treebank's own tokens."""
    timings = race_on_sentences(
        {name: partial(_discarding, system) for name, system in systems.items()},
        treebank.held_out,
        _stretches(treebank.train),
        patience=patience,
        prepare=_as_text,
    )
    return [{"corpus": treebank.name, **heading, **row} for row in fresh_speeds(timings).values()]


def _training(work: Workload, treebank: _Treebank, ours: float, *, has_peer: bool) -> list[Row]:
    def row(system: str, seconds: float, *, is_earlier: bool) -> Row:
        return {
            "corpus": treebank.name,
            "system": system,
            "seconds": seconds,
            "ours_times_faster": seconds / ours,
            "from_an_earlier_run": is_earlier,
        }

    rows = [row(OURS, ours, is_earlier=False)]
    if has_peer and work.udpipe:
        seconds = recorded_seconds(treebank.corpus, work.udpipe)
        if seconds is None:
            work.skipped[f"{UDPIPE}'s training"] = (
                f"no {record_of(work.udpipe).name} tells of this model and this training file; "
                "--train-udpipe writes one"
            )
        else:
            rows.append(row(UDPIPE, seconds, is_earlier=not work.has_trained_udpipe))
    return rows


def _sizes(work: Workload, treebank: _Treebank, ours: Pipeline, *, has_peer: bool) -> list[Row]:
    """Of the model files, and of our `predict` in memory."""
    files = {OURS: work.folder / "pipeline.distro"}
    ours.save(files[OURS])
    if has_peer and work.udpipe:
        files[UDPIPE] = work.udpipe
    rows: dict[str, Row] = {
        name: {"corpus": treebank.name, "system": name, "mb": path.stat().st_size / BYTES_IN_MB}
        for name, path in files.items()
    }
    if can_measure_memory():
        rows[OURS]["peak_mb"] = _peak_mb(files[OURS], treebank.held_out, work.folder)
    return list(rows.values())


def _peak_mb(model: Path, sentences: StringLists, folder: Path) -> float:
    """That of the command `predict` on this text, over and over."""
    source = folder / "raw.txt"
    text = _as_text(sentences) + "\n\n"
    source.write_bytes(text.encode())
    # Fill numba's cache first: the compiler's memory is not the command's.
    predict_files(model, source, folder / "raw.conllu")
    copies = max(TOKENS_FOR_MEMORY // sum(map(len, sentences)), 1)
    source.write_bytes(text.encode() * copies)
    return command_cost("predict", model, source).peak_mb


def _scores(treebank: _Treebank, systems: Mapping[str, Callable[[str], str]]) -> list[Row]:
    """The text is given whole, since a cut between calls would give away a sentence's end."""
    rows: dict[str, Row] = {}
    for name, to_conllu in systems.items():
        predicted = Document.from_conllu(to_conllu(treebank.test.text))
        for measure, matches in score_documents(treebank.test, predicted).items():
            row = rows.setdefault(measure, {"corpus": treebank.name, "measure": measure})
            row[name] = matches.f1
    return list(rows.values())


def _stretches(document: Document) -> StringLists:
    """Each sentence's tokens, with the blanks that follow each, so that they join into the text."""
    bounds = [*document.segmentation.starts.tolist(), len(document.text)]
    stretches = [document.text[start:stop] for start, stop in pairwise(bounds)]
    return split_by_lengths(stretches, document.segmentation.token_counts)


def _as_text(sentences: StringLists) -> str:
    return "".join(chain.from_iterable(sentences))


def _to_conllu(model: Pipeline, text: str) -> str:
    document: Document = model.predict([text])[0]
    return document.to_conllu()


def _tokenise(model: Pipeline, text: str) -> object:
    return model.predict([text])


def _discarding(system: Callable[[str], object], text: str) -> list[object]:
    """Outputs would only travel back from the process that is timed."""
    system(text)
    return []
