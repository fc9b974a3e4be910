"""The parser beside UDPipe 1, from the words alone."""

from typing import NamedTuple

from distrolearn import Parser
from distrolearn.benchmarks.speed.corpus import StringLists
from distrolearn.benchmarks.speed.fresh import Predict, fresh_speeds, race_on_fresh_text
from distrolearn.benchmarks.speed.timing import OURS, Row, Tables, once
from distrolearn.benchmarks.speed.udpipe import UDPIPE, DependencyTree, UDPipe
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.datasets import DataError, read_parsed

_SENTENCES_TO_WARM_UP = 20


class Trees(NamedTuple):
    """The training or the test set of a treebank."""

    words: StringLists
    trees: list[DependencyTree]

    def few(self) -> "Trees":
        """Training on these loads the kernels."""
        return Trees(self.words[:_SENTENCES_TO_WARM_UP], self.trees[:_SENTENCES_TO_WARM_UP])


def parser(work: Workload) -> Tables:
    """Training, then tagging and parsing fresh text, with UAS and LAS on the test set."""
    splits = read_treebank(work)
    if splits is None:
        return {}
    train, test = splits
    assert work.treebank is not None
    Parser(epochs=1).fit(*train.few())
    training = once(lambda: Parser().fit(*train))

    parsers: dict[str, Predict] = {OURS: training.result.predict}
    if work.udpipe:
        parsers[UDPIPE] = UDPipe(work.udpipe).parse
    timings = race_on_fresh_text(parsers, work.treebank, patience=work.patience)

    rows = {}
    for name, speed in fresh_speeds(timings).items():
        scores = attachment(test.trees, timings[name].result)
        rows[name] = {"corpus": work.treebank.train_file.parent.name, **speed, **scores}
    rows[OURS]["training_seconds"] = training.seconds
    return {"parsing": list(rows.values())}


def read_treebank(work: Workload) -> tuple[Trees, Trees] | None:
    """The training and the test set. If the run has no trees, the parser is listed as skipped."""
    treebank = work.treebank
    if treebank is None:
        work.skipped["parser"] = "it needs --data with hu_szeged in it, or one treebank's folder"
        return None
    try:
        train = Trees(*read_parsed(treebank.train_file, encoding=treebank.encoding))
        test = Trees(*read_parsed(treebank.test_file, encoding=treebank.encoding))
    except DataError as error:
        work.skipped["parser"] = str(error)
        return None
    return train, test


def attachment(gold: list[DependencyTree], predicted: list[DependencyTree]) -> Row:
    """UAS and LAS as the UD scorer counts them, which ignores a relation's subtype."""
    attached = 0
    labelled = 0
    for gold_tree, tree in zip(gold, predicted, strict=True):
        for (_, gold_head, gold_relation), (_, head, relation) in zip(gold_tree, tree, strict=True):
            if head == gold_head:
                attached += 1
                labelled += _without_subtype(relation) == _without_subtype(gold_relation)
    words = sum(map(len, gold))
    return {"uas": attached / words, "las": labelled / words}


def _without_subtype(relation: str) -> str:
    return relation.partition(":")[0]
