"""What a tagger's methods take, as tokens, documents and a lattice to search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from distrolearn.base.types import IntArray, Label, Outputs, Sentences, Token
from distrolearn.core.user_lists import as_instances
from distrolearn.datasets import token_lists
from distrolearn.datasets.column_specs import split_specs
from distrolearn.estimators.prose import warn_of_prose
from distrolearn.estimators.tagger.lattice import Lattice
from distrolearn.estimators.tagger.tagset import Tagset
from distrolearn.features.document_ids import DocumentIds, number_documents
from distrolearn.features.packing import Packed, pack
from distrolearn.features.tags import Tags
from distrolearn.model import Model


class TaggerLike(Protocol):
    """What is read of a `Tagger`."""

    label: str | int | None
    inputs: str | int | Sequence[str | int] | None
    unlabelled: Label | None
    model_: Model
    tagset_: Tagset

    def check_fitted(self) -> None:
        """Raise ValueError unless it is trained."""


def tag_column(tagger: TaggerLike) -> str:
    """Where TokenLists hold the tags."""
    return str(tagger.label or "upos")


def tokens_of(tagger: TaggerLike, sentences: Sequence[Any]) -> Sequence[Sequence[Token]]:
    """The sentences themselves, unless they are TokenLists."""
    if not token_lists.are_token_lists(sentences):
        return sentences
    return token_lists.tokens_of(sentences, split_specs(tagger.inputs), tag_column(tagger))


def tags_of(tagger: TaggerLike, sentences: Sequence[Any], y: Outputs | None) -> Outputs:
    """`y`, or else the tags that the sentences hold."""
    if y is not None:
        return y
    if not token_lists.are_token_lists(sentences):
        raise ValueError("y must be given, since only TokenLists hold their own tags")
    return token_lists.tags_of(sentences, tag_column(tagger))


def documents_of(sentences: Sequence[Any], ids: DocumentIds | None) -> IntArray | None:
    """(sentences,): the number of each one's document, if the ids or TokenLists tell."""
    if ids is None and token_lists.are_token_lists(sentences):
        ids = token_lists.document_ids(sentences)
    return None if ids is None else number_documents(ids, len(sentences))


def labelled(
    tagger: TaggerLike, X: Sentences | Packed, y: Outputs | None, documents: DocumentIds | None
) -> tuple[Packed, Tags]:
    """The text with its documents, and its tags, given as `fit` takes them."""
    if isinstance(X, Packed):
        text = X
        y = tags_of(tagger, (), y)
        if documents is not None:
            text = replace(text, documents=number_documents(documents, len(text.lengths)))
    else:
        sentences = as_instances(X)
        text = pack(tokens_of(tagger, sentences))
        text.documents = documents_of(sentences, documents)
        y = tags_of(tagger, sentences, y)
    return text, Tags.from_lists(y, text.lengths, tagger.unlabelled)


def lattice_of(
    tagger: TaggerLike, X: Sentences, allowed: Outputs | None, documents: DocumentIds | None
) -> Lattice:
    """Every way to tag the sentences, given as `predict` takes them."""
    sentences = as_instances(X)
    tagger.check_fitted()
    warn_of_prose(sentences, tagger.model_, stacklevel=4)
    tokens = tokens_of(tagger, sentences)
    return lattice_of_tokens(tagger, tokens, allowed, documents_of(sentences, documents))


def lattice_of_tokens(
    tagger: TaggerLike, tokens: Sentences, allowed: Outputs | None, documents: IntArray | None
) -> Lattice:
    """The same for the results of `tokens_of` and `documents_of`."""
    text = pack(tokens)
    text.documents = documents
    if allowed is None:
        return Lattice(tagger.model_, tagger.tagset_, text)
    tags = Tags.from_lists(allowed, text.lengths, tagger.unlabelled, "allowed")
    return Lattice(tagger.model_, tagger.tagset_, text, tags)
