"""`distrolearn.crfsuite.CRF` beside `sklearn_crfsuite.CRF`, with the same arguments and dicts."""

from functools import partial
from typing import Any

from distrolearn.benchmarks.speed.corpus import Corpus
from distrolearn.benchmarks.speed.dicts import SKLEARN_CRFSUITE, feature_dicts
from distrolearn.benchmarks.speed.timing import OURS, Row, Tables, once, race, speeds
from distrolearn.benchmarks.speed.workload import Workload
from distrolearn.crfsuite import CRF

# Those of sklearn-crfsuite's tutorial, which most of its users start from.
_ARGUMENTS: dict[str, Any] = {
    "algorithm": "lbfgs",
    "c1": 0.1,
    "c2": 0.1,
    "max_iterations": 100,
    "all_possible_transitions": True,
}


def crfsuite_drop_in(work: Workload) -> Tables:
    """Training and tagging on the main corpus. Building the dicts is not timed."""
    corpus = work.main_corpus
    models: dict[str, Any] = {OURS: CRF(**_ARGUMENTS)}
    if work.has(SKLEARN_CRFSUITE, "sklearn_crfsuite"):
        import sklearn_crfsuite

        models[SKLEARN_CRFSUITE] = sklearn_crfsuite.CRF(**_ARGUMENTS)
    training = _training(models, corpus)
    return {"crfsuite_training": training, "crfsuite_tagging": _tagging(models, corpus, work)}


def _training(models: dict[str, Any], corpus: Corpus) -> list[Row]:
    X = feature_dicts(corpus.train.words)
    y = corpus.train.tags
    CRF(**_ARGUMENTS).set_params(max_iterations=2).fit(X, y)  # Loads the kernels.
    seconds = {name: once(partial(model.fit, X, y)).seconds for name, model in models.items()}
    test = feature_dicts(corpus.test.words)
    return [
        {
            "corpus": corpus.name,
            "system": name,
            "training_seconds": seconds[name],
            "ours_times_faster": seconds[name] / seconds[OURS],
            "accuracy": corpus.accuracy(model.predict(test)),
            "weights": len(model.state_features_) + len(model.transition_features_),
            "mb": model.size_ / 1e6,
        }
        for name, model in models.items()
    ]


def _tagging(models: dict[str, Any], corpus: Corpus, work: Workload) -> list[Row]:
    """Neither system keeps anything from one call to the next, so the same text serves again."""
    test = feature_dicts(corpus.test.words)
    ways = {
        "predict": lambda model: model.predict(test),
        "predict_single": lambda model: list(map(model.predict_single, test)),
        "predict_marginals": lambda model: model.predict_marginals(test),
    }
    rows = []
    for method, call in ways.items():
        calls = {name: partial(call, model) for name, model in models.items()}
        timings = race(calls, rounds=5, patience=work.patience / len(ways))
        for row in speeds(timings, corpus.test.tokens).values():
            rows.append({"corpus": corpus.name, "output": method, **row})
    return rows
