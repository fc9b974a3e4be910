"""Many texts as one, so that a short one costs little more than its characters."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.document.document import Document
from distrolearn.document.segmentation import Segmentation
from distrolearn.estimators.tokenizer.segmenting import Segmenter
from distrolearn.features.text.graphemes import PAGE_BREAK


def segmented(X: Iterable[str], segmenter: Segmenter) -> list[Document]:
    """A Document for each text. None of them has any effect on another."""
    texts = _as_texts(X)
    return _regrouped(segmenter.segment(PAGE_BREAK.join(texts)), texts)


def _as_texts(X: Iterable[str]) -> list[str]:
    if isinstance(X, str):
        raise ValueError("X must be a list of texts, not one str: give [text]")
    if isinstance(X, bytes | Mapping) or hasattr(X, "columns") or not isinstance(X, Iterable):
        raise ValueError(f"X must be a list of texts, not {X!r:.40}")
    texts = list(X)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"text {index} of X is {text!r:.40}, not a str")
    return texts


def _regrouped(whole: Segmentation, texts: Sequence[str]) -> list[Document]:
    """A Document for each text, from the segmentation of them end to end."""
    if len(texts) == 1:
        return [Document(texts[0], whole)]
    text_starts = offsets_of(lengths_of(texts) + len(PAGE_BREAK))
    first_tokens = whole.starts.searchsorted(text_starts)
    first_sentences = whole.first_tokens.searchsorted(first_tokens).tolist()
    shifts = text_starts[:-1].repeat(np.diff(first_tokens))
    starts = whole.starts - shifts
    ends = whole.ends - shifts

    bounds = first_tokens.tolist()
    expansions: list[dict[int, tuple[str, ...]]] = [{} for _ in texts]
    owners = first_tokens.searchsorted(list(whole.expansions), "right") - 1
    for owner, (token, words) in zip(owners.tolist(), whole.expansions.items(), strict=True):
        expansions[owner][token - bounds[owner]] = words

    documents = []
    for index, text in enumerate(texts):
        own = slice(bounds[index], bounds[index + 1])
        token_counts = whole.token_counts[first_sentences[index] : first_sentences[index + 1]]
        segmentation = Segmentation(starts[own], ends[own], token_counts, expansions[index])
        documents.append(Document(text, segmentation))
    return documents
