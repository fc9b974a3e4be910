"""Tagging with the user's own features, beside sklearn-crfsuite on the same dicts."""

from functools import partial
from typing import Any, TypeAlias

from distrolearn import Tagger
from distrolearn.benchmarks.speed.corpus import StringLists
from distrolearn.benchmarks.speed.peers import CRFSUITE_SETTINGS
from distrolearn.benchmarks.speed.tagging import tag_fresh_text
from distrolearn.benchmarks.speed.timing import OURS, Tables, once
from distrolearn.benchmarks.speed.workload import Workload

FeatureDict: TypeAlias = dict[str, str | float]

SKLEARN_CRFSUITE = "sklearn-crfsuite"


def dicts(work: Workload) -> Tables:
    """Training and tagging on the main corpus. Building the dicts is not timed."""
    corpus = work.main_corpus
    untrained = {OURS: Tagger()}
    if work.has(SKLEARN_CRFSUITE, "sklearn_crfsuite"):
        untrained[SKLEARN_CRFSUITE] = _untrained_peer()
    few_words, few_tags = corpus.train.few_with_every_tag()
    Tagger(epochs=1).fit(feature_dicts(few_words), few_tags)

    X = feature_dicts(corpus.train.words)
    trainings = {
        name: once(partial(model.fit, X, corpus.train.tags)) for name, model in untrained.items()
    }
    taggers = {name: training.result.predict for name, training in trainings.items()}
    rows = tag_fresh_text(work, corpus, taggers, prepare=feature_dicts)
    for name, training in trainings.items():
        rows[name]["training_seconds"] = training.seconds
    return {"feature_dicts": list(rows.values())}


def feature_dicts(sentences: StringLists) -> list[list[FeatureDict]]:
    """Features of the kinds that sklearn-crfsuite's users write: strings, booleans and a bias."""
    return [[_features_at(words, place) for place in range(len(words))] for words in sentences]


def _features_at(words: list[str], place: int) -> FeatureDict:
    word = words[place]
    features: FeatureDict = {
        "bias": 1.0,
        "lower": word.lower(),
        "prefix2": word[:2],
        "suffix2": word[-2:],
        "suffix3": word[-3:],
        "is_upper": word.isupper(),
        "is_title": word.istitle(),
        "is_digit": word.isdigit(),
    }
    if place > 0:
        left = words[place - 1]
        features["-1:lower"] = left.lower()
        features["-1:is_upper"] = left.isupper()
        features["-1:is_title"] = left.istitle()
    else:
        features["is_first"] = True
    if place + 1 < len(words):
        right = words[place + 1]
        features["+1:lower"] = right.lower()
        features["+1:is_upper"] = right.isupper()
        features["+1:is_title"] = right.istitle()
    else:
        features["is_last"] = True
    return features


def _untrained_peer() -> Any:
    from sklearn_crfsuite import CRF

    return CRF(algorithm="ap", all_possible_transitions=True, **CRFSUITE_SETTINGS["ap"])
