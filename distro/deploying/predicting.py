"""Every way of predicting with a trained model, each run once."""

import json
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from distrolearn.base.errors import NoOutputError, UnsupportedError
from distrolearn.core.graph import Table, local_graph
from distrolearn.crfsuite import CRF
from distrolearn.datasets import DataWarning
from distrolearn.datasets.column_specs import FEATURES
from distrolearn.deploying import made_up
from distrolearn.document.document import Document
from distrolearn.estimators.base import Estimator
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.classifier.multi_label import MultiLabelClassifier
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.lre.rows import ASKED
from distrolearn.estimators.parser.estimator import Parser
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.estimators.tagger.estimator import Tagger
from distrolearn.features.matrices import MatrixEncoder
from distrolearn.features.packing import PLAIN_WORD
from distrolearn.features.per_label import PerLabelEncoder
from distrolearn.features.sharing import sharing
from distrolearn.files.adapter import ReadOptions
from distrolearn.files.kinds import adapter_for, as_runnable
from distrolearn.files.model.words import token_kind
from distrolearn.model import Model
from distrolearn.scaling import predict_files
from distrolearn.storage.classes import is_built_in
from distrolearn.structures.chain import Chain

_MANY_SENTENCES = 100
_TOKENS_IN_MUCH_TEXT = 40_000  # More than a model takes in one run.
_SHORT_SENTENCE = 5  # A structure of the user's may search by enumeration.
_LONG_SENTENCE = 900  # The sum over its trees is out of the range of floats.
_COLD = 1e-4  # At this temperature, probabilities underflow.
_K = 3


def predict_in_every_way(model: Estimator | Model) -> None:
    """On lists and files, one instance and many, known and unknown words, with probabilities."""
    if isinstance(model, Estimator):
        model = as_runnable(model)
    # The same sentences come many times, and a transformer need read them only once.
    with warnings.catch_warnings(), sharing():
        warnings.simplefilter("ignore", DataWarning)  # Made-up files are rightly doubted.
        match model:
            case Pipeline():
                _analyse(model)
            case Tagger():
                _tag(model)
            case Parser():
                _parse(model)
            case Classifier() | MultiLabelClassifier():
                _classify(model)
            case LRE():
                _complete(model)
            case HLRE():
                _unfold(model)
            case CRF():
                _tag_dicts(model)
            case Model():
                _decode(model)
            case _:
                raise ValueError(f"{type(model).__name__} is your own estimator")


def predict_file(model: Estimator | Model, path: Path, **flags: Any) -> None:
    """With each kind of output that the model has."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        predict_files(model, path, output, **flags)
        if isinstance(model, Pipeline):  # Its entities always have their probabilities.
            return
        for outputs in ({"confidence": True}, {"k_best": _K}):
            if _reads_files(model, **outputs):
                predict_files(model, path, output, **flags, **outputs)


def _tag(tagger: Tagger) -> None:
    model = tagger.model_
    calls = _possible(model, _calls())
    for words in calls:
        X = made_up.sentences_for(model, words)
        tags = tagger.predict(X)
        tagger.predict(X, allowed=tags)
        tagger.predict_marginals(X)
        tagger.predict_marginals(X, allowed=tags)
        tagger.predict_paths(X, k=_K)
        if tagger.tagset_.scheme:
            tagger.predict_spans(X)
    for words in _possible(model, [_much_text()]):
        tagger.predict(made_up.sentences_for(model, words))
    for words in calls[-1:]:
        _search_hard_tables(model, made_up.sentences_for(model, words))
    _predict_files_of_words(tagger, model, calls)


def _tag_dicts(crf: CRF) -> None:
    for words in [*_calls(), _much_text()]:
        X = [[{"word": word} for word in sentence] for sentence in words]
        crf.predict(X)
        crf.predict_marginals(X)
        for sentence in X[:1]:
            crf.predict_single(sentence)
    _search_hard_tables(crf.model_, [[{}] * _SHORT_SENTENCE])


def _parse(parser: Parser) -> None:
    if parser.tagger_ is None:
        for X in [*_calls(), _much_text()]:
            parser.predict([[(word, parser.common_tags_[0]) for word in words] for words in X])
        return
    for X in [_long_sentence(), *_calls(), _much_text()]:
        parser.predict(X)
    tagger = parser.tagger_.model_
    _search_hard_tables(tagger, _calls()[-1])
    _predict_files_of_words(parser, tagger, _calls())


def _analyse(pipeline: Pipeline) -> None:
    calls = [_long_sentence(), *_calls(), _much_text()]
    for sentences in calls:
        treebank = Document.from_conllu(made_up.as_conllu(sentences))
        (analysed,) = pipeline.predict([treebank])
        pipeline.predict([analysed], keep=True)
    _predict_text(pipeline, made_up.as_conllu(calls[-2]), format="conllu")
    _predict_text(pipeline, made_up.as_columns(calls[-2], 1), format="words")
    if pipeline.tokenizer_ is None:
        return
    texts = [made_up.as_text(sentences) for sentences in calls]
    pipeline.predict(texts[:-1])
    for text in texts:
        _predict_text(pipeline, text, format="text")
    if is_built_in(type(pipeline.tokenizer_)):
        pipeline.predict(texts[:-1], lines=True)


def _decode(model: Model) -> None:
    if isinstance(model.encoder, MatrixEncoder):
        for matrix in made_up.matrices(model.encoder.width):
            _decode_once(model, matrix)
        return
    calls = _possible(model, [[words[:_SHORT_SENTENCE] for words in call] for call in _calls()])
    for call in calls:
        sentences = made_up.sentences_for(model, call)
        flat = [token for tokens in sentences for token in tokens]
        _decode_once(model, flat if model.structure.flat else sentences)
    if type(model.search) is Chain:
        model.predict(made_up.sentences_for(model, _much_text()))
        _search_hard_tables(model, made_up.sentences_for(model, calls[-1]))
    _predict_files_of_words(model, model, calls)


def _decode_once(model: Model, X: Any) -> None:
    model.predict(X, allowed=model.predict(X))
    with suppress(UnsupportedError):
        model.predict_marginals(X)
    with suppress(UnsupportedError):
        model.predict_k_best(X, k=_K)


def _search_hard_tables(model: Model, X: Sequence[Any]) -> None:
    """Searches change their method by the scores: where labels tie, and where they underflow."""
    for graph in model.graphs(model.encode(X)):
        emissions = local_graph(graph).unary()
        cancelling = Table(-emissions.clip(-1e9), (0,))  # What is forbidden stays so.
        model.search.argmax(graph.plus([cancelling]))
        model.search.label_marginals(graph.divided(_COLD))


def _classify(classifier: Classifier | MultiLabelClassifier) -> None:
    encoder = classifier.model_.encoder
    if isinstance(encoder, PerLabelEncoder):
        encoder = encoder.inner
    if isinstance(encoder, MatrixEncoder):
        calls = made_up.matrices(encoder.width)
    else:
        calls = [[" ".join(words) for words in call] for call in _calls()]
        lines = [json.dumps({"text": text}) + "\n" for text in calls[-1]]
        if isinstance(classifier, Classifier):
            _predict_text(classifier, "".join(lines), text="text")
    for X in calls:
        classifier.predict(X)
        classifier.predict_proba(X)


def _complete(lre: LRE) -> None:
    concept = lre.concepts_[0]
    questions = []
    for relation, arity in zip(lre.relations_, lre.facts_.arities, strict=True):
        others = [concept] * (arity - 1)
        questions.append((concept, *others, relation, ASKED))
        questions.append((ASKED, *others, relation, concept))
    lre.predict(questions)
    for question in questions[:2]:
        lre.probabilities(*question)


def _unfold(hlre: HLRE) -> None:
    hlre.predict([hlre.decode(code, max_depth=2) for code in hlre.vectors()[:2]])


def _predict_files_of_words(
    model: Estimator | Model, reader: Model, calls: Sequence[Sequence[Sequence[str]]]
) -> None:
    """`reader` is the model within that reads the tokens."""
    kind = token_kind(reader) or PLAIN_WORD
    inputs = tuple(map(str, range(2, kind.strings + 1)))
    if kind.adds_features:
        inputs += (f"{FEATURES}{kind.strings + 1}",)
    flags = {"inputs": inputs} if inputs else {}
    if not _reads_files(model, **flags):
        return
    for sentences in calls:
        _predict_text(
            model, made_up.as_columns(sentences, 1 + len(inputs)), format="columns", word=1, **flags
        )
        if not inputs:
            _predict_text(model, made_up.as_conllu(sentences), format="conllu")


def _predict_text(model: Estimator | Model, content: str, **flags: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        path.write_text(content, "utf-8")
        predict_file(model, path, **flags)


def _reads_files(model: Estimator | Model, **flags: Any) -> bool:
    """Whether `distrolearn predict` takes this model with these flags."""
    try:
        adapter_for(model, ReadOptions(**flags))
    except ValueError:
        return False
    return True


def _calls() -> list[list[list[str]]]:
    """The sentences of each call. The last has many."""
    words, _ = made_up.sample()
    unknown = made_up.UNKNOWN_WORDS
    return [[["."]], [unknown], words[:1], words[:2], [unknown, *words[:_MANY_SENTENCES]]]


def _possible(model: Model, calls: list[list[list[str]]]) -> list[list[list[str]]]:
    """The calls without any sentence that cannot keep the model's linear constraints."""
    if model.search is model.structure or model.structure.flat:
        return calls

    def has_output(words: list[str]) -> bool:
        try:
            model.predict(made_up.sentences_for(model, [words]))
        except NoOutputError:
            return False
        return True

    kept = [list(filter(has_output, call)) for call in calls]
    return [call for call in kept if call]


def _long_sentence() -> list[list[str]]:
    words, _ = made_up.sample()
    return [list(islice(chain.from_iterable(words), _LONG_SENTENCE))]


def _much_text() -> list[list[str]]:
    words, _ = made_up.sample()
    return words * (_TOKENS_IN_MUCH_TEXT // sum(map(len, words)) + 1)
