"""The parser beside UDPipe 1, from the words alone."""

from collections.abc import Callable
from functools import partial

from distrolearn import Parser
from distrolearn.benchmarks.speed.timing import OURS, Row, Tables, once, race, speeds
from distrolearn.benchmarks.speed.udpipe import UDPIPE, DependencyTree, UDPipe
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.datasets import DataError, read_parsed

_SENTENCES_TO_WARM_UP = 20


def parser(work: Workload) -> Tables:
    """Training, then tagging and parsing the test set, with UAS and LAS."""
    treebank = work.treebank
    if treebank is None:
        work.skipped["parser"] = "it needs --data with hu_szeged in it, or one treebank's folder"
        return {}
    try:
        train_words, train_trees = read_parsed(treebank.train_file, encoding=treebank.encoding)
        test_words, test_trees = read_parsed(treebank.test_file, encoding=treebank.encoding)
    except DataError as error:
        work.skipped["parser"] = str(error)
        return {}

    # Load the kernels before anything is timed.
    Parser(epochs=1).fit(train_words[:_SENTENCES_TO_WARM_UP], train_trees[:_SENTENCES_TO_WARM_UP])
    training = once(lambda: Parser().fit(train_words, train_trees))

    calls: dict[str, Callable[[], list[DependencyTree]]] = {}
    calls[OURS] = partial(training.result.predict, test_words)
    if work.udpipe:
        calls[UDPIPE] = partial(UDPipe(work.udpipe).parse, test_words)
    timings = race(calls)

    rows = {}
    for name, speed in speeds(timings, tokens=sum(map(len, test_words))).items():
        scores = attachment(test_trees, timings[name].result)
        rows[name] = {"corpus": treebank.train_file.parent.name, **speed, **scores}
    rows[OURS]["training_seconds"] = training.seconds
    return {"parsing": list(rows.values())}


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
