"""A first look that needs no data: learn from the bundled sample, and analyse raw text."""

import timeit
import warnings

from distrolearn import Document, Pipeline
from distrolearn.base.errors import DataWarning
from distrolearn.base.types import Report
from distrolearn.datasets.sample import sample_path
from distrolearn.document.views import Sentence
from distrolearn.metrics.treebank import score_documents

_TEXT = "The old owl quietly hunted two mice near Brindle Farm. They didn't hear it."
_HOLD_OUT_EVERY = 5
_TIMED_CALLS = 10
_MEASURES = {
    "Words": "words",
    "Sentences": "sentences",
    "Lemmas": "lemmas",
    "UPOS": "parts of speech",
    "LAS": "relations",
}


def demo() -> Report:
    """The report. Every fifth sentence is held out."""
    sentences = Document.read(sample_path()).to_token_lists()
    train = [sentence for index, sentence in enumerate(sentences) if index % _HOLD_OUT_EVERY]
    test = Document.from_token_lists(sentences[::_HOLD_OUT_EVERY])
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # The sample has no XPOS.
        pipeline = Pipeline().fit(train)

    (predicted,) = pipeline.predict([test.text])
    table = score_documents(test, predicted)
    scores = [f"{name} {table[measure].f1:.0%}" for measure, name in _MEASURES.items()]
    seconds = min(
        timeit.repeat(lambda: pipeline.predict([test.text]), number=1, repeat=_TIMED_CALLS)
    )
    report: Report = {
        "sample": f"{len(sentences)} English sentences, model-written and model-labelled",
        "learned from": f"{len(train)} of them",
        "right on the rest": ", ".join(scores),
        "speed": f"{len(predicted.words) / seconds:,.0f} words/s",
        "text": _TEXT,
    }
    (document,) = pipeline.predict([_TEXT])
    for number, sentence in enumerate(document.sentences, 1):
        report[f"sentence {number}"] = _rows(sentence)
    return report


def _rows(sentence: Sentence) -> list[Report]:
    words = sentence.words
    return [
        {
            "word": word.form,
            "lemma": word.lemma,
            "part of speech": word.upos,
            "relation": word.deprel,
            "depends on": words[word.head - 1].form if word.head else None,
            "morphology": word.feats,
        }
        for word in words
    ]
