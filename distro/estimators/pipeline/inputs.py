"""What users give to a pipeline: texts, Documents and TokenLists."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from distrolearn.base.errors import Renumbering
from distrolearn.datasets.token_lists import are_token_lists, words_of
from distrolearn.document.document import Document
from distrolearn.document.rows import ANALYSIS
from distrolearn.estimators.pipeline import build, outputs


def items_of(X: object) -> list[Any]:
    """What `predict` takes, as a list."""
    if isinstance(X, str | Document):
        raise ValueError(
            f"X must be a list of texts or Documents: put this {type(X).__name__} in one"
        )
    if hasattr(X, "columns"):  # A table would give the names of its columns.
        raise ValueError("X must be a list of texts or Documents: give one column of this table")
    if not isinstance(X, Iterable) or isinstance(X, bytes | Mapping):
        raise ValueError(f"X must be a list of texts or Documents, not {X!r:.60}")
    items = list(X)
    if not are_token_lists(items):
        for place, item in enumerate(items):
            if not isinstance(item, str | Document):
                raise ValueError(
                    f"item {place} of X is {item!r:.60}, but must be a str or a Document, "
                    "unless all are TokenLists"
                )
    return items


def check_not_texts(X: object) -> None:
    """Refuse texts that come without their spans, in the place of a treebank."""
    first = next(iter(X), None) if isinstance(X, Collection) and not isinstance(X, str) else None
    if isinstance(first, str):
        raise ValueError(
            "X holds texts, so y must give the (start, end, label) of their entities; for a "
            "treebank, read its file with Document.read(path)"
        )
    if isinstance(first, tuple) and len(first) == 2 and isinstance(first[0], str):
        raise ValueError("X holds pairs: give the texts as X and their spans as y, by zip(*pairs)")


def tokenised(
    items: Sequence[str | Document], tokenizer: object, lines: bool = False
) -> list[Document]:
    """A new document for each item, with its words."""
    places = [place for place, item in enumerate(items) if isinstance(item, str)]
    texts = [item for item in items if isinstance(item, str)]
    documents = []
    if texts:
        if tokenizer is None:
            raise ValueError(
                "this pipeline has no tokenizer, so it cannot read raw text: give it Documents "
                "or CoNLL-U"
            )
        with Renumbering(places):
            documents = outputs.documents(build.tokenise(tokenizer, texts, lines), texts)
    remaining = iter(documents)
    return [next(remaining) if isinstance(item, str) else item.copy() for item in items]


def filled_token_lists(
    sentences: Sequence[Any], document: Document, *, has_entities: bool
) -> list[Any]:
    """Copies of TokenLists, with what has been predicted for the document of their words."""
    filled = (*ANALYSIS, "misc") if has_entities else ANALYSIS
    copies = copy.deepcopy(list(sentences))
    for own, parsed in zip(copies, document.to_token_lists(), strict=True):
        for word, analysed in zip(words_of(own), words_of(parsed), strict=True):
            word.update({name: analysed[name] for name in filled})
    return copies
