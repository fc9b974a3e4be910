"""How CoNLL-U spells a segmented text: FORM, MISC, comments and ranges."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np

from distrolearn.base.types import IntArray
from distrolearn.document import gaps
from distrolearn.document.rows import COLUMNS, UNSPECIFIED, OtherRow, OtherRows
from distrolearn.document.segmentation import Segmentation

_BETWEEN_FORM_AND_MISC = "\t".join([UNSPECIFIED] * (len(COLUMNS) - 2))

# By whether a gap follows a token.
_USUAL_GAPS = np.array(["", " "], object)
_USUAL_MISC = np.array([gaps.spacing_item(gap) for gap in _USUAL_GAPS], object)


class Spelling:
    """All that a text and its tokens decide. Each part is made when it is first asked for."""

    def __init__(self, text: str, segmentation: Segmentation) -> None:
        self._text = text
        self._segmentation = segmentation

    @cached_property
    def token_forms(self) -> list[str]:
        """FORM for each token."""
        tokens = self._tokens
        return tokens if gaps.are_forms(tokens) else list(map(gaps.form_of, tokens))

    def word_forms(self) -> list[str]:
        """FORM for each word."""
        return _by_word(self.token_forms, self._segmentation.expansions)

    def word_misc(self) -> list[str]:
        """MISC for each word. That of a multiword token is on its range."""
        expansions = self._segmentation.expansions
        blanks = {token: [UNSPECIFIED] * len(words) for token, words in expansions.items()}
        return _by_word(self._token_misc, blanks)

    def other_rows(self, ids: Iterable[object], *, opens_paragraph: bool = True) -> OtherRows:
        """Each sentence's comments, as one row, and its ranges.

        Args:
            ids: Each sentence's `sent_id`.
            opens_paragraph: False for a piece of a longer text that carries a paragraph on.
        """
        segmentation = self._segmentation
        spaced = [""] * (2 * len(self.token_forms))
        spaced[::2] = self.token_forms
        spaced[1::2] = _USUAL_GAPS.take(self._gap_ends > segmentation.ends).tolist()
        rows = []
        bounds = pairwise(segmentation.first_tokens.tolist())
        for (first, stop), sentence_id in zip(bounds, ids, strict=False):
            if first and self._token_misc[first - 1] != UNSPECIFIED:  # One space is no break.
                is_new = segmentation.follows_break(self._text, first)
            else:
                is_new = opens_paragraph and not first
            text = "".join(spaced[2 * first : 2 * stop - 1])
            comments = f"# sent_id = {sentence_id}\n# text = {text}"
            rows.append([OtherRow(0, f"# newpar\n{comments}" if is_new else comments)])
        for sentence, row in self._ranges():
            rows[sentence].append(row)
        return rows

    @cached_property
    def _tokens(self) -> list[str]:
        return self._segmentation.tokens_of(self._text)

    @cached_property
    def _gap_ends(self) -> IntArray:
        """(tokens,): where the next token starts, or the text ends."""
        return np.append(self._segmentation.starts, len(self._text))[1:]

    @cached_property
    def _token_misc(self) -> list[str]:
        """All that rebuilding the text takes besides the forms."""
        misc = self._spacing_items()
        if self.token_forms is not self._tokens:
            for place, (token, form) in enumerate(zip(self._tokens, self.token_forms, strict=True)):
                if form != token:
                    misc[place] = _with_item(misc[place], f"SpacesInToken={gaps.escape(token)}")
        if misc and (first_start := self._segmentation.starts[0]):
            misc[0] = _with_item(misc[0], f"SpacesBefore={gaps.escape(self._text[:first_start])}")
        return misc

    def _spacing_items(self) -> list[str]:
        """For each token, what follows it. Nearly always that is one space or nothing."""
        starts, ends = self._segmentation.ends, self._gap_ends  # Of the gaps.
        codes = np.frombuffer(self._text.encode("utf-32-le", "surrogatepass"), np.uint32)
        items: list[str] = _USUAL_MISC.take(ends > starts).tolist()
        is_space = (ends == starts + 1) & (codes.take(starts, mode="clip") == ord(" "))
        (unusual,) = np.nonzero((ends > starts) & ~is_space)
        spans = zip(unusual.tolist(), starts[unusual].tolist(), ends[unusual].tolist(), strict=True)
        for token, start, end in spans:
            items[token] = gaps.spacing_item(self._text[start:end])
        return items

    def _ranges(self) -> Iterator[tuple[int, OtherRow]]:
        """Each multiword token's sentence and row."""
        segmentation = self._segmentation
        tokens = sorted(segmentation.expansions)
        if not tokens:
            return
        sentences = segmentation.first_tokens.searchsorted(tokens, "right") - 1
        first_words = segmentation.first_words
        places = first_words[tokens] - first_words[segmentation.first_tokens[sentences]]
        for token, sentence, place in zip(tokens, sentences.tolist(), places.tolist(), strict=True):
            ids = f"{place + 1}-{place + len(segmentation.expansions[token])}"
            form, misc = self.token_forms[token], self._token_misc[token]
            yield sentence, OtherRow(place, f"{ids}\t{form}\t{_BETWEEN_FORM_AND_MISC}\t{misc}")


def _by_word(values: list[str], expansions: Mapping[int, Iterable[str]]) -> list[str]:
    """A value for each token, with several in place of some."""
    by_word: list[str] = []
    copied = 0
    for token in sorted(expansions):
        by_word += values[copied:token]
        by_word += expansions[token]
        copied = token + 1
    return by_word + values[copied:]


def _with_item(misc: str, item: str) -> str:
    return item if misc == UNSPECIFIED else f"{misc}|{item}"
