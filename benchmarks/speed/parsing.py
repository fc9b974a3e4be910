"""The parser beside UDPipe 1, from the words alone."""

from functools import partial

from distrolearn import Parser
from distrolearn.benchmarks.speed.peers import Tree, UDPipe
from distrolearn.benchmarks.speed.timing import OURS, Call, Row, once, race, speeds
from distrolearn.benchmarks.speed.workload import Tables, Workload
from distrolearn.datasets import DataError, read_parsed


def parser(work: Workload) -> Tables:
    """Training, then tagging and parsing the test set, with UAS and LAS."""
    if (corpus := work.treebank) is None:
        work.skipped["parser"] = "it needs --data with hu_szeged in it, or one treebank's folder"
        return {}
    try:
        train, (words, gold) = (
            read_parsed(path, encoding=corpus.encoding)
            for path in (corpus.train_file, corpus.test_file)
        )
    except DataError as error:
        work.skipped["parser"] = str(error)
        return {}
    Parser(epochs=1).fit(train[0][:20], train[1][:20])  # Loads the kernels.
    training = once(lambda: Parser().fit(*train))
    calls: dict[str, Call] = {OURS: partial(training.result.predict, words)}
    if work.udpipe:
        calls["UDPipe"] = partial(UDPipe(work.udpipe).parse, words)
    timings = race(calls)
    rows = [
        {"corpus": corpus.train_file.parent.name, **row, **attachment(gold, timings[name].result)}
        for name, row in speeds(timings, sum(map(len, words))).items()
    ]
    rows[0]["training_seconds"] = training.seconds
    return {"parsing": rows}


def attachment(gold: list[Tree], predicted: list[Tree]) -> Row:
    """UAS and LAS as the UD scorer counts them, which ignores a relation's subtype."""
    pairs = [
        pair for trees in zip(gold, predicted, strict=True) for pair in zip(*trees, strict=True)
    ]
    attached = [(ours[2], theirs[2]) for ours, theirs in pairs if ours[1] == theirs[1]]
    labelled = sum(a.partition(":")[0] == b.partition(":")[0] for a, b in attached)
    return {"uas": len(attached) / len(pairs), "las": labelled / len(pairs)}
