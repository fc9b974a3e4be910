"""The tokeniser that needs no training."""

from collections.abc import Iterable

import numpy as np

from distrolearn.base.types import ByteArray, IntArray, LabelIds
from distrolearn.base.validation import Boolean
from distrolearn.document.document import Document
from distrolearn.estimators.tokenizer import batching
from distrolearn.estimators.tokenizer.segmenting import Segmenter
from distrolearn.features.text.conventions import SENTENCE_END, TOKEN_END
from distrolearn.features.text.graphemes import Graphemes
from distrolearn.features.text.junctions import MAY_END_SENTENCE, MAY_JOIN
from distrolearn.features.text.plain_rules import plain_labels


class PlainTokenizer:
    """Cuts raw text by rules, into tokens so small that an entity seldom ends inside one.

    A token is a run of letters and digits, a number, a web or e-mail address, or a mark. Hyphens
    and apostrophes stand alone. So does each character of Chinese, Japanese, Korean, Thai and
    other scripts in which a name need not end at a space.
    """

    def predict(self, X: Iterable[str], *, lines: bool = False) -> list[Document]:
        """A `Document` for each text. A blank line ends a paragraph, and so a sentence.

        Args:
            lines: Each line is one sentence. Otherwise a single line break is just a space.
        """
        segmenter = Segmenter(_Rules(), expander=None, lines=Boolean().check("lines", lines))
        return batching.segmented(X, segmenter)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _Rules:
    """The `Labeller` that leaves no choice."""

    def possible(self, graphemes: Graphemes) -> ByteArray:
        return np.left_shift(1, plain_labels(graphemes), dtype=np.uint8)

    def label(self, graphemes: Graphemes, possible: ByteArray) -> tuple[IntArray, LabelIds]:
        (lasts,) = np.nonzero(possible != MAY_JOIN)
        labels = np.where(possible[lasts] == MAY_END_SENTENCE, SENTENCE_END, TOKEN_END)
        return np.append(0, lasts + 1), labels.astype(np.int32)
