"""Telling running prose from tokens, for the models that must be given tokens.

Prose that is cut at spaces has its punctuation stuck to words. So have abbreviations and some
tweets, but those stand among punctuation that is loose, and the model has often seen them.
"""

import re
import warnings
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any
from weakref import WeakSet

from distrolearn.base.errors import DataWarning
from distrolearn.base.strings import split_packed
from distrolearn.datasets.messages import quote_all
from distrolearn.features.tokens.encoder import TokenEncoder
from distrolearn.features.tokens.lexicon import Lexicon
from distrolearn.model import Model

# Commas, full stops and the like of scripts with spaces (Latin, Arabic, Devanagari, Armenian,
# Ethiopic), and of those without.
_SPACED = ",.;:!?\u060c\u061b\u061f\u06d4\u0964\u0589\u1362"
_UNSPACED = "\u3001\u3002\uff0c\uff1b\uff1a\uff01\uff1f"
_CLOSERS = "\"')\u2019\u201d\u00bb\u300d\uff09"
_OPENERS = "\"'(\u2018\u201c\u201e\u00ab\u00bf\u00a1"
_LAST_MARKS = frozenset(_SPACED + _UNSPACED + _CLOSERS)

# Vowel signs are not `\w`, so a letter is here whatever is no digit and no punctuation.
_LETTER = rf"[^\s\d!-@\[-`{{-~\u2010-\u206f{_SPACED}{_UNSPACED}{_CLOSERS}]"
_STUCK = re.compile(
    rf"[{_OPENERS}]*(?P<word>(?:{_LETTER}+['\u2019-])*{_LETTER}{{2,}})"
    rf"(?P<mark>[{_SPACED}])[{_CLOSERS}]*"
)
_LOOSE = re.compile(f"[{_SPACED}{_UNSPACED}]+")
# Of Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese, which have no spaces between words.
_RUN_ON = r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]"
_PHRASE = re.compile(rf"{_RUN_ON}{{2}}[{_SPACED}{_UNSPACED}]|{_RUN_ON}{{20}}")

_LONGEST_WORD = 200  # Only the start of a longer one is looked at.
_LONGEST_ABBREVIATION = 5  # In letters, as in "Calif.".
_LONGEST_LOWER_CASE_ABBREVIATION = 3  # As in "etc.".
_LEAST_STUCK_SHARE = 0.02  # Prose has about 0.1, and tokenised corpora under 0.01.
_STUCK_FOR_EACH_LOOSE = 2
_SENTENCES_TO_SEE = 8
_WORDS_TO_SEE = 200
_WORDS_OF_TRAINING_TO_SEE = 50_000  # The commonest.
_EXAMPLES = 2

_have_warned: WeakSet[Model] = WeakSet()
_trained_on_prose: WeakSet[Model] = WeakSet()  # Finding that out takes a pass over the lexicon.


def doubt_about(words: Sequence[str], model: Model | None) -> str | None:
    """Why these words look like prose to a model that was trained on tokens, if they do."""
    if model in _trained_on_prose:
        return None
    words = [word[:_LONGEST_WORD] for word in words]
    loose = sum(1 for word in words if _LOOSE.fullmatch(word))
    fewest = max(_LEAST_STUCK_SHARE * len(words), _STUCK_FOR_EACH_LOOSE * loose + 1)
    stuck = list(filter(_may_be_stuck, words))
    if len(stuck) < fewest:
        return None
    lexicon = _lexicon_of(model)
    stuck = [word for word in stuck if _is_stuck(word, lexicon)]
    if len(stuck) < fewest:
        return None
    if model is not None and _is_of_prose(lexicon):
        _trained_on_prose.add(model)
        return None
    examples = quote_all(list(dict.fromkeys(stuck))[:_EXAMPLES])
    return (
        f"this looks like running prose, with words such as {examples}, but the model takes "
        "text that is already cut into tokens, and gets much of this wrong"
    )


def warn_of_prose(sentences: Sequence[Any], model: Model, *, stacklevel: int = 3) -> None:
    """Warn, once for each model, if the first sentences are prose that was cut at spaces.

    Unless one of them ends as prose does, this looks at their last words alone.
    """
    for sentence in sentences[:_SENTENCES_TO_SEE]:
        last = sentence[-1] if type(sentence) is list and sentence else None
        if type(last) is str and len(last) > 1 and last[-1] in _LAST_MARKS:
            break
    else:
        return
    if model in _have_warned:
        return
    first_words = islice(chain.from_iterable(sentences[:_SENTENCES_TO_SEE]), _WORDS_TO_SEE)
    doubt = doubt_about([word for word in first_words if isinstance(word, str)], model)
    if doubt is not None:
        _have_warned.add(model)
        advice = "for raw text, fit a Pipeline, or run `distrolearn train pipeline`"
        warnings.warn(f"{doubt}; {advice}", DataWarning, stacklevel=stacklevel)


def _may_be_stuck(word: str) -> bool:
    return bool(_STUCK.fullmatch(word) or _PHRASE.search(word))


def _is_stuck(word: str, lexicon: Lexicon) -> bool:
    """Whether it is no token of training, and does not look like an abbreviation."""
    if word in lexicon:
        return False
    match = _STUCK.fullmatch(word)
    if match is None or match["mark"] != "." or _PHRASE.search(word):
        return True
    return not _may_be_abbreviated(match["word"], lexicon)


def _may_be_abbreviated(word: str, lexicon: Lexicon) -> bool:
    """Whether a full stop after it may belong to it."""
    if word[0].isupper():
        return len(word) <= _LONGEST_ABBREVIATION
    return len(word) <= _LONGEST_LOWER_CASE_ABBREVIATION and word not in lexicon


def _lexicon_of(model: Model | None) -> Lexicon:
    """An empty one stands in for that of a model whose features are the user's."""
    encoder = None if model is None else model.encoder
    if isinstance(encoder, TokenEncoder) and encoder.words is not None:
        return encoder.words.lexicon
    return Lexicon()


def _is_of_prose(lexicon: Lexicon) -> bool:
    """Whether the training text had more of its punctuation stuck than loose."""
    words = split_packed(lexicon.text)[:_WORDS_OF_TRAINING_TO_SEE]
    stuck = 0
    loose = 0
    for word, uses in zip(words, lexicon.uses.tolist(), strict=False):
        if not word.isalnum():
            stuck += uses * _may_be_stuck(word[:_LONGEST_WORD])
            loose += uses * bool(_LOOSE.fullmatch(word))
    return stuck > loose and stuck >= _LEAST_STUCK_SHARE * lexicon.uses.sum()
