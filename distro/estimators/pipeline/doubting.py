"""How unsure a recogniser is of the entities of whole documents."""

from collections.abc import Sequence

import numpy as np

from distrolearn.base.arrays import split_by_lengths
from distrolearn.base.types import FloatArray
from distrolearn.datasets.formats.passages import Margins
from distrolearn.document.document import Document
from distrolearn.estimators.doubt import per_word
from distrolearn.estimators.pipeline.corpus import column_of
from distrolearn.estimators.pipeline.recognising import document_numbers, sentences_amid
from distrolearn.estimators.tagger.estimator import Tagger


def check_has_doubts(recognizer: object) -> Tagger:
    """Refuse one that cannot say how likely a whole output is."""
    if not isinstance(recognizer, Tagger):
        raise ValueError(
            "picking the least sure texts needs a Tagger as the recognizer, "
            f"not a {type(recognizer).__name__}"
        )
    return recognizer


def doubts_about(
    recognizer: object, documents: Sequence[Document], margins: Margins | None = None
) -> FloatArray:
    """(documents,): as if all the sentences of each were one. `margins` lie around them all."""
    tagger = check_has_doubts(recognizer)
    words = np.array([document.lengths.sum() for document in documents], np.int64)
    if not words.any():
        return per_word(np.zeros(len(words)), words)
    lengths = np.concatenate([document.lengths for document in documents])
    if margins is None:
        sentences = split_by_lengths(column_of(documents, "form"), lengths)
        numbers = document_numbers(documents)
        first = 0
    else:
        sentences, numbers = sentences_amid(documents, margins)
        first = len(margins.before.lengths)
    surprisals = tagger.lattice(sentences, None, numbers.tolist()).surprisals(tagger.temperature_)
    owners = np.repeat(np.arange(len(documents)), [len(each.lengths) for each in documents])
    own = surprisals[first : first + len(lengths)]
    return per_word(np.bincount(owners, own, len(documents)).astype(np.float64), words)
