"""The text of what users give a model, for the tools that show or compare it."""

from collections.abc import Mapping, Sequence
from typing import Any

from distrolearn.base.types import Token
from distrolearn.datasets import token_lists
from distrolearn.estimators.classifier.estimator import Classifier
from distrolearn.estimators.classifier.inputs import as_rows
from distrolearn.estimators.pipeline.estimator import Pipeline
from distrolearn.features.documents.encoder import TextEncoder
from distrolearn.features.rows import values_of

_NO_WORD = "·"


def words_of(sentences: Sequence[Any]) -> list[list[str]]:
    """The word of each token. Among a user's own features, the first string stands for it."""
    if token_lists.are_token_lists(sentences):
        return token_lists.values_of(sentences, "word")
    return [list(map(_word_of, sentence)) for sentence in sentences]


def texts_of(classifier: Classifier, X: Any) -> tuple[Any, list[str] | None]:
    """`X` in a form that can be read again, and its texts unless it holds numbers."""
    classifier.check_fitted()
    if not isinstance(classifier.model_.encoder, TextEncoder):
        return X, None
    texts = values_of(as_rows(X))
    return texts, texts


def recognizer_of(pipeline: Pipeline) -> object:
    """Refuse a pipeline that has none."""
    pipeline.check_fitted()
    if pipeline.recognizer_ is None:
        raise ValueError("this pipeline has no recognizer, so it finds no entities to look into")
    return pipeline.recognizer_


def check_no_documents(model: object, documents: object) -> None:
    """Refuse ids of documents for a model whose instances are whole texts."""
    if documents is not None:
        raise ValueError(f"documents is for a Tagger's sentences, not for a {type(model).__name__}")


def unsupported(tool: str, model: object) -> TypeError:
    """The refusal of a model that a tool cannot look into."""
    return TypeError(
        f"{tool} takes a Tagger, a Classifier or a Pipeline with a recognizer, "
        f"not a {type(model).__name__}"
    )


def _word_of(token: Token) -> str:
    if isinstance(token, str):
        return token
    parts = token.values() if isinstance(token, Mapping) else token
    return next((part for part in parts if isinstance(part, str)), _NO_WORD)
