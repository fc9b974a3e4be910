"""Many texts as one stream, so that a short one costs little more than its characters."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from distrolearn.base.arrays import cuts, lengths_of, offsets_of
from distrolearn.document.document import Document
from distrolearn.document.segmentation import Segmentation
from distrolearn.estimators.tokenizer import defaults
from distrolearn.features.text.graphemes import PAGE_BREAK


def with_breaks(texts: Sequence[str]) -> Iterator[str]:
    """The texts with a page break after each, as a few long pieces."""
    for start, stop in pairwise(cuts(lengths_of(texts), defaults.WINDOW)):
        yield PAGE_BREAK.join(texts[start:stop])
        yield PAGE_BREAK


def regrouped(streamed: Iterable[Document], texts: Sequence[str]) -> list[Document]:
    """A Document for each text, from the Documents that `stream` made of them `with_breaks`."""
    if not texts:
        return []
    whole = _joined(streamed)
    text_starts = offsets_of(lengths_of(texts) + len(PAGE_BREAK))
    first_tokens = whole.starts.searchsorted(text_starts)
    first_sentences = whole.first_tokens.searchsorted(first_tokens).tolist()
    starts = whole.starts
    ends = whole.ends
    shifts = text_starts[1:-1].repeat(np.diff(first_tokens[1:]))  # The first text needs none.
    starts[first_tokens[1] :] -= shifts
    ends[first_tokens[1] :] -= shifts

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


def _joined(documents: Iterable[Document]) -> Segmentation:
    starts, ends, token_counts = [], [], []
    expansions = {}
    characters = tokens = 0
    for document in documents:
        own = document.segmentation
        starts.append(own.starts + characters)
        ends.append(own.ends + characters)
        token_counts.append(own.token_counts)
        expansions.update({tokens + token: words for token, words in own.expansions.items()})
        characters += len(document.text)
        tokens += len(own.starts)
    return Segmentation(
        np.concatenate(starts), np.concatenate(ends), np.concatenate(token_counts), expansions
    )
