"""Which adapter a plain `Model` needs, or why none can run it."""

from distrolearn.core.scorer import predicted_sets
from distrolearn.features.tokens.word_templates import WordTemplates
from distrolearn.files.model.tokens import ModelAdapter
from distrolearn.files.model.trees import TreeAdapter
from distrolearn.files.model.words import token_kind
from distrolearn.model import Model
from distrolearn.storage.classes import is_built_in
from distrolearn.structures.tree import Tree


def adapter_type(model: Model) -> type[ModelAdapter] | type[TreeAdapter]:
    """The adapter for a model, trained or not. One that files cannot serve is refused."""
    obstacle = _obstacle(model)
    if obstacle:
        raise ValueError(f"this Model {obstacle}: use it from Python")
    return TreeAdapter if isinstance(model.structure, Tree) else ModelAdapter


def _obstacle(model: Model) -> str | None:
    structure = model.structure
    if structure.position_kind != "token" and not isinstance(structure, Tree):
        return f"labels each {structure.position_kind}, and a file has a label for each word"
    predicted = predicted_sets(model.parts, model.labels)
    if len(predicted) != 1:
        return f"predicts the label sets {list(predicted)}, and a file has a column for one"
    given = [name for part in model.parts for name in part.given]
    if given:
        return f"is given the label set {given[0]!r} with each token, which files cannot do"
    kind = token_kind(model)
    if kind and (not kind.strings or kind.vector_size):
        return f"reads each token as {kind}, not as words"
    encoder = model.encoder
    reads_words = hasattr(encoder, "kind") or isinstance(encoder, WordTemplates)
    if is_built_in(type(encoder)) and not reads_words:
        return f"has a {type(encoder).__name__}, which reads no sentences of words"
    return None
