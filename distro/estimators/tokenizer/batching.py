"""Many texts as one, so that a short one costs little more than its characters."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.arrays import lengths_of, offsets_of
from distrolearn.document.document import Document
from distrolearn.document.segmentation import Segmentation
from distrolearn.features.text.graphemes import PAGE_BREAK


def joined(texts: Sequence[str]) -> str:
    """One text, in which none of these has any effect on another."""
    return PAGE_BREAK.join(texts)


def regrouped(whole: Segmentation, texts: Sequence[str]) -> list[Document]:
    """A Document for each text, from the segmentation of them `joined`."""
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
