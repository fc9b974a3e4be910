"""Training and tagging against other taggers, and the size of the model."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from unittest.mock import patch

from distrolearn import Model, Tagger, load
from distrolearn.benchmarks.commands import BYTES_IN_MB
from distrolearn.benchmarks.extension import extension_cost
from distrolearn.benchmarks.speed.corpus import Corpus, StringLists
from distrolearn.benchmarks.speed.fresh import Predict, Prepare, fresh_speeds, race_on_fresh_text
from distrolearn.benchmarks.speed.peers import CRFSUITE, PEERS, Tag, crfsuite
from distrolearn.benchmarks.speed.timing import OURS, Row, Tables, Timing, once
from distrolearn.benchmarks.speed.udpipe import UDPIPE, UDPipe
from distrolearn.benchmarks.speed.workload import Workload

_TRAININGS = 3  # Ours. A peer is trained once, since most take far longer.
_SENTENCES_FOR_EXTENSION = 3000
_LABELS_OF_UDPIPE = (None, "upos", "upos+feats")

_log = logging.getLogger(__name__)


def tagging(work: Workload) -> Tables:
    """Training, and tagging fresh text in large calls and one sentence a call."""
    tables: Tables = {"training": [], "tagging": [], "one_sentence_a_call": []}
    for corpus in work.contested:
        trainings = _train_all(work, corpus)
        taggers = {name: training.result for name, training in trainings.items()}
        if work.udpipe and corpus is work.treebank and corpus.label in _LABELS_OF_UDPIPE:
            taggers[UDPIPE] = partial(UDPipe(work.udpipe).tag, feats=corpus.label == "upos+feats")
        one_by_one = {
            name: partial(_one_by_one, taggers[name])
            for name in (OURS, CRFSUITE)
            if name in taggers
        }
        whole_rows = tag_fresh_text(work, corpus, taggers)
        tables["tagging"] += whole_rows.values()
        tables["one_sentence_a_call"] += tag_fresh_text(work, corpus, one_by_one).values()
        for name, training in trainings.items():
            row = {
                "corpus": corpus.name,
                "system": name,
                **training.duration(),
                "ours_times_faster": training.seconds / trainings[OURS].seconds,
                "accuracy": whole_rows[name]["accuracy"],
            }
            tables["training"].append(row)
    return tables


def size(work: Workload) -> Tables:
    """The saved model, the same before compacting, and CRFsuite's smallest, by L-BFGS."""
    corpus = work.main_corpus

    def row(system: str, path: Path, tag: Tag) -> Row:
        return {
            "corpus": corpus.name,
            "system": system,
            "mb": path.stat().st_size / BYTES_IN_MB,
            "accuracy": corpus.accuracy(tag(corpus.test.words)),
        }

    uncompacted = work.folder / "uncompacted.distro"
    _fit_without_compacting(corpus).save(uncompacted)
    rows = [
        row(OURS, work.model_file, load(work.model_file).predict),
        row(f"{OURS}, not compacted", uncompacted, load(uncompacted).predict),
    ]
    if work.has(CRFSUITE, PEERS[CRFSUITE].module):
        path = work.folder / "lbfgs"
        tag = crfsuite(*corpus.train, path, "lbfgs")
        rows.append(row(f"{CRFSUITE}, L-BFGS", path, tag))
    return {"model_size": rows}


def extension(work: Workload) -> Tables:
    """Training with an Emission part written by a user, against the built-in one."""
    corpus = work.main_corpus
    cost = extension_cost(*corpus.train.first(_SENTENCES_FOR_EXTENSION))
    return {"own_part": [{"corpus": corpus.name, **cost}]}


def tag_fresh_text(
    work: Workload, corpus: Corpus, taggers: Mapping[str, Predict], prepare: Prepare = list
) -> dict[str, Row]:
    """Each system's speed on the held-out text, and its accuracy on the test set."""
    timings = race_on_fresh_text(taggers, corpus, patience=work.patience, prepare=prepare)
    return {
        name: {"corpus": corpus.name, **speed, "accuracy": corpus.accuracy(timings[name].result)}
        for name, speed in fresh_speeds(timings).items()
    }


def _train_all(work: Workload, corpus: Corpus) -> dict[str, Timing[Tag]]:
    """Each system's way to tag, and its training times. Ours are spread among the peers'."""
    ours: Timing[Tag] = Timing(corpus.tagger.predict, list(corpus.training.samples))
    trainings = {OURS: ours}
    labels = len(corpus.tagger.classes_)
    for name, peer in PEERS.items():
        if not work.has(name, peer.module):
            continue
        if labels > peer.most_labels:
            work.skipped[f"{name} on {corpus.name}"] = f"it is too slow with {labels} labels"
            continue
        _log.info("Training %s on %s", name, corpus.name)
        path = work.folder / f"{name} on {corpus.name}"
        peer.train(*corpus.train.first(1), path)  # Imports it before it is timed.
        trainings[name] = once(partial(peer.train, *corpus.train, path))
        if len(ours.samples) < _TRAININGS:
            ours.samples.append(once(corpus.fit).seconds)
    while len(ours.samples) < _TRAININGS:
        ours.samples.append(once(corpus.fit).seconds)
    return trainings


def _one_by_one(tag: Tag, sentences: StringLists) -> StringLists:
    return [tag([sentence])[0] for sentence in sentences]


def _fit_without_compacting(corpus: Corpus) -> Tagger:
    """A Tagger has no setting for this, since only this table wants it."""
    with patch.object(Model, "compact", lambda model, **_: model):
        return corpus.fit()
