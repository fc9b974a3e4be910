"""Each ready-made model, trained for a moment on each kind of data that it takes."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from distrolearn.datasets import (
    DataWarning,
    family_tree,
    grammar_sentences,
    read_entities,
    read_parsed,
)
from distrolearn.datasets.sample import entities_path, sample_path
from distrolearn.deploying import made_up
from distrolearn.document.document import Document
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.estimators.tagger.estimator import Tagger

_EPOCHS = 2
_SENTENCES = 150
_PIPELINE_SENTENCES = 15  # Fewer, since its stages take all their epochs.
_SPAN_TYPES = ("NOUN", "PROPN")


def ready_made_models() -> Iterator[tuple[str, Estimator]]:
    """Their names, and the models as they are trained."""
    all_words, all_tags = made_up.sample()
    words = all_words[:_SENTENCES]
    tags = all_tags[:_SENTENCES]

    def each_token(make: Callable[[str, str], Any]) -> list[list[Any]]:
        return [list(map(make, *sentence)) for sentence in zip(words, tags, strict=True)]

    spans = each_token(lambda _, tag: f"B-{tag}" if tag in _SPAN_TYPES else "O")
    morphology = each_token(lambda word, tag: f"{tag}|Length={len(word)}|Last={ord(word[-1]) % 3}")
    pairs = each_token(lambda word, _: (word, word[-1]))
    dicts = each_token(lambda word, _: made_up.own_features(word))
    yield "a tagger", _trained(Tagger(epochs=_EPOCHS), words, tags)
    yield "a tagger of spans", _trained(Tagger(epochs=_EPOCHS), words, spans)
    yield "a tagger of many tags", _trained(Tagger(epochs=_EPOCHS), words, morphology)
    yield "a tagger with inputs", _trained(Tagger(epochs=_EPOCHS), pairs, tags)
    yield "a tagger of feature dicts", _trained(Tagger(epochs=_EPOCHS), dicts, tags)

    with tempfile.TemporaryDirectory() as folder:  # Reading trees takes kernels too.
        treebank = Path(folder, "treebank.conllu")
        treebank.write_text(made_up.as_conllu(words), "utf-8")
        yield "a parser", _trained(Parser(epochs=_EPOCHS), *read_parsed(treebank))

    yield "a pipeline", _trained_pipeline()
    yield "a pipeline of entities", _trained_on_entities()

    texts = [" ".join(sentence) for sentence in words]
    first_tags = [own[0] for own in tags]
    yield "a classifier", _trained(Classifier(epochs=_EPOCHS), texts, first_tags)
    for matrix in made_up.matrices(width=3):
        yield "a classifier of matrices", _trained(Classifier(epochs=_EPOCHS), matrix, [0, 1])

    held_out, *facts = family_tree()  # Only a new fact makes dev weigh the rules.
    yield "LRE", LRE(epochs=_EPOCHS, restarts=1).fit(facts, dev=[held_out])
    yield "HLRE", HLRE(restarts=1).fit(grammar_sentences()[:2])


def _trained_pipeline() -> Pipeline:
    sentences = sample_path().read_text("utf-8").split("\n\n")[:_PIPELINE_SENTENCES]
    treebank = Document.from_conllu("\n\n".join(sentences))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # The sample has no XPOS.
        Pipeline().fit(treebank)
        return Pipeline().fit(treebank, dev=treebank)


def _trained_on_entities() -> Pipeline:
    texts, spans = (part[:_PIPELINE_SENTENCES] for part in read_entities(entities_path()))
    Pipeline().fit(texts, spans)
    return Pipeline().fit(texts, spans, dev=(texts, spans))


def _trained(estimator: Tagger | Parser | Classifier, X: Any, y: Any) -> Estimator:
    """With a dev set and without, since each is calibrated in its own way."""
    estimator.fit(X, y)
    return estimator.fit(X, y, dev=(X, y))
