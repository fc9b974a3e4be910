"""The rows of CoNLL-U: those that a segmented text implies, and all of them written out."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from distrolearn.base.types import IntArray
from distrolearn.document import gaps
from distrolearn.document.segmentation import Segmentation

COLUMNS = ("form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
"""A word's columns after its id."""

UNSPECIFIED = "_"

_BETWEEN_FORM_AND_MISC = (UNSPECIFIED,) * (len(COLUMNS) - 2)


class OtherRow(NamedTuple):
    """A line that is no word: a comment, a multiword token's range or an empty node."""

    words_before: int  # Within its sentence.
    line: str


OtherRows: TypeAlias = list[list[OtherRow]]
"""Those of each sentence, in order."""


def token_forms(text: str, segmentation: Segmentation) -> list[str]:
    """FORM for each token."""
    tokens = segmentation.tokens_of(text)
    return tokens if gaps.are_forms(tokens) else list(map(gaps.form_of, tokens))


def word_forms(text: str, segmentation: Segmentation) -> list[str]:
    """FORM for each word."""
    return _by_word(token_forms(text, segmentation), segmentation.expansions)


def word_misc(text: str, segmentation: Segmentation) -> list[str]:
    """MISC for each word. That of a multiword token is on its range."""
    blanks = {token: [UNSPECIFIED] * len(words) for token, words in segmentation.expansions.items()}
    return _by_word(_token_misc(text, segmentation), blanks)


def implied_rows(
    text: str, segmentation: Segmentation, ids: Iterable[object], *, opens_paragraph: bool = True
) -> OtherRows:
    """Each sentence's comments and ranges.

    Args:
        ids: Each sentence's `sent_id`.
        opens_paragraph: False for a piece of a longer text that carries a paragraph on.
    """
    forms = token_forms(text, segmentation)
    has_gap = np.append(segmentation.starts[1:] > segmentation.ends[:-1], False).tolist()
    spaced = [form + " " if gap else form for form, gap in zip(forms, has_gap, strict=False)]
    bounds = pairwise(segmentation.first_tokens.tolist())
    rows = []
    for (first, stop), sentence_id in zip(bounds, ids, strict=False):
        is_new_paragraph = segmentation.follows_break(text, first) if first else opens_paragraph
        comments = ["# newpar"] if is_new_paragraph else []
        comments.append(f"# sent_id = {sentence_id}")
        comments.append(f"# text = {''.join(spaced[first:stop]).rstrip()}")
        rows.append([OtherRow(0, comment) for comment in comments])
    if segmentation.expansions:
        for sentence, row in _ranges(segmentation, forms, _token_misc(text, segmentation)):
            rows[sentence].append(row)
    return rows


def write(columns: Mapping[str, list[str]], lengths: IntArray, others: OtherRows) -> str:
    """CoNLL-U for sentences with so many words each."""
    counts = lengths.tolist()
    numerals = [str(number) for number in range(1, max(counts, default=0) + 1)]
    ids = list(chain.from_iterable(numerals[:count] for count in counts))
    cells = [_checked(name, columns[name], len(ids)) for name in COLUMNS]
    words = list(map("\t".join, zip(ids, *cells, strict=True)))
    lines = []
    first = 0
    for count, own_rows in zip(counts, others, strict=True):
        written = first
        for words_before, line in own_rows:
            lines += words[written : first + words_before]
            lines.append(line)
            written = first + words_before
        lines += words[written : first + count]
        lines.append("")
        first += count
    return "\n".join([*lines, ""])


def _checked(name: str, cells: list[str], words: int) -> list[str]:
    if len(cells) != words:
        raise ValueError(f"the column {name} has {len(cells)} values, for {words} words")
    if not all(cells) or _breaks_a_row("".join(cells)):
        word = next(word for word, cell in enumerate(cells) if not cell or _breaks_a_row(cell))
        raise ValueError(
            f"the {name} of word {word} is {cells[word]!r:.60}, but in CoNLL-U a value holds no "
            'tab or line end, and "_" stands for none'
        )
    return cells


def _breaks_a_row(cell: str) -> bool:
    return "\t" in cell or "\n" in cell or "\r" in cell


def _by_word(values: list[str], expansions: Mapping[int, Iterable[str]]) -> list[str]:
    """A value for each token, with several in place of some."""
    by_word: list[str] = []
    copied = 0
    for token in sorted(expansions):
        by_word += values[copied:token]
        by_word += expansions[token]
        copied = token + 1
    return by_word + values[copied:]


def _token_misc(text: str, segmentation: Segmentation) -> list[str]:
    """All that rebuilding the text takes besides the forms."""
    misc = list(map(gaps.spacing_item, segmentation.gaps_of(text)))
    tokens = segmentation.tokens_of(text)
    if not gaps.are_forms(tokens):
        for place, token in enumerate(tokens):
            if gaps.form_of(token) != token:
                misc[place] = _with_item(misc[place], f"SpacesInToken={gaps.escape(token)}")
    if misc and segmentation.starts[0]:
        leading = text[: segmentation.starts[0]]
        misc[0] = _with_item(misc[0], f"SpacesBefore={gaps.escape(leading)}")
    return misc


def _with_item(misc: str, item: str) -> str:
    return item if misc == UNSPECIFIED else f"{misc}|{item}"


def _ranges(
    segmentation: Segmentation, forms: list[str], misc: list[str]
) -> Iterator[tuple[int, OtherRow]]:
    """Each multiword token's sentence and row."""
    tokens = sorted(segmentation.expansions)
    sentences = segmentation.first_tokens.searchsorted(tokens, "right") - 1
    first_words = segmentation.first_words
    places = first_words[tokens] - first_words[segmentation.first_tokens[sentences]]
    for token, sentence, place in zip(tokens, sentences.tolist(), places.tolist(), strict=True):
        ids = f"{place + 1}-{place + len(segmentation.expansions[token])}"
        line = "\t".join([ids, forms[token], *_BETWEEN_FORM_AND_MISC, misc[token]])
        yield sentence, OtherRow(place, line)
