"""Training and tagging against other taggers, and the size of the model."""

import logging
from functools import partial
from unittest.mock import patch

from distrolearn import Model, load
from distrolearn.benchmarks.extension import extension_cost
from distrolearn.benchmarks.speed.peers import CRFSUITE, PEERS, Tag, UDPipe, crfsuite
from distrolearn.benchmarks.speed.timing import OURS, Timing, once, race, speeds
from distrolearn.benchmarks.speed.workload import Corpus, Sentences, Tables, Workload

_TRAININGS = 3  # A peer that trains more slowly than we do is timed only once.

_log = logging.getLogger(__name__)


def tagging(work: Workload) -> Tables:
    """Training, tagging the test set in one call, and tagging it one sentence a call."""
    tables: Tables = {"training": [], "tagging": [], "one_sentence_a_call": []}
    for corpus in work.contested:
        trained, words = _train_all(work, corpus), corpus.test[0]
        taggers: dict[str, Tag] = {name: timing.result for name, timing in trained.items()}
        if work.udpipe and corpus is work.treebank and corpus.label in (None, "upos", "upos+feats"):
            feats = corpus.label == "upos+feats"
            taggers["UDPipe"] = partial(UDPipe(work.udpipe).tag, feats=feats)
        whole = race({name: partial(tag, words) for name, tag in taggers.items()})
        pair = [name for name in (OURS, CRFSUITE) if name in taggers]
        single = race({name: partial(_one_by_one, taggers[name], words) for name in pair})
        for table, timings in (("tagging", whole), ("one_sentence_a_call", single)):
            tables[table] += [
                {"corpus": corpus.name, **row, "accuracy": corpus.accuracy(timings[name].result)}
                for name, row in speeds(timings, corpus.tokens).items()
            ]
        tables["training"] += [
            {
                "corpus": corpus.name,
                "system": name,
                "seconds": timing.seconds,
                "spread": timing.spread,
                "ours_times_faster": timing.seconds / trained[OURS].seconds,
                "accuracy": corpus.accuracy(whole[name].result),
            }
            for name, timing in trained.items()
        ]
    return tables


def size(work: Workload) -> Tables:
    """The saved model, the same before compacting, and CRFsuite's smallest, by L-BFGS."""
    corpus, whole, other = work.corpora[0], work.folder / "whole.distro", work.folder / "lbfgs"
    with patch.object(Model, "compact", lambda model, **_: model):  # A Tagger always compacts.
        corpus.fit().save(whole)
    models = {OURS: work.model_file, f"{OURS}, not compacted": whole}
    taggers: dict[str, Tag] = {name: load(path).predict for name, path in models.items()}
    if work.has(CRFSUITE, "pycrfsuite"):
        name = f"{CRFSUITE}, L-BFGS"
        models[name], taggers[name] = other, crfsuite(*corpus.train, other, "lbfgs")
    rows = [
        {
            "corpus": corpus.name,
            "system": name,
            "mb": path.stat().st_size / 1e6,
            "accuracy": corpus.accuracy(taggers[name](corpus.test[0])),
        }
        for name, path in models.items()
    ]
    return {"model_size": rows}


def extension(work: Workload) -> Tables:
    """Training with an Emission part written by a user, against the built-in one."""
    corpus = work.corpora[0]
    words, tags = (column[:3000] for column in corpus.train)
    return {"own_part": [{"corpus": corpus.name, **extension_cost(words, tags)}]}


def _train_all(work: Workload, corpus: Corpus) -> dict[str, Timing]:
    """Each system's way to tag, and its training times. Ours are spread among the peers'."""
    first = corpus.training
    ours = Timing(corpus.tagger.predict, list(first.samples))
    timings, labels = {OURS: ours}, len(corpus.tagger.classes_)
    for name, peer in PEERS.items():
        if not work.has(name, peer.module):
            continue
        if labels > peer.most_labels:
            work.skipped[f"{name} on {corpus.name}"] = f"it is too slow with {labels} labels"
            continue
        _log.info("Training %s on %s", name, corpus.name)
        peer.train(corpus.train[0][:1], corpus.train[1][:1], work.folder / "peer")  # Imports it.
        train = partial(peer.train, *corpus.train, work.folder / "peer")
        timings[name] = timing = once(train)
        while len(timing.samples) < _TRAININGS and timing.seconds < first.seconds:
            timing.samples.extend(once(train).samples)
        if len(ours.samples) < _TRAININGS:
            ours.samples.extend(once(corpus.fit).samples)
    while len(ours.samples) < _TRAININGS:
        ours.samples.extend(once(corpus.fit).samples)
    return timings


def _one_by_one(tag: Tag, sentences: Sentences) -> Sentences:
    return [tag([sentence])[0] for sentence in sentences]
