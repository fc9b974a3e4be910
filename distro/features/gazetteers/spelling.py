"""The two forms in which phrases and words are compared.

Both lack spaces and the marks at which tokenisers disagree, so the form of a phrase is that of its
words end to end, however it was cut. Saved models hold these forms, so they may never change.
"""

import re
import unicodedata
from typing import NamedTuple

from distrolearn.base.normalising import normalised

_DASHES = "\\-\u058a\u05be\u2010-\u2015\u2212"
_APOSTROPHES = "'`\u02bb\u02bc\u2018\u2019\u2032"
_DOTS = ".\u00b7\u30fb"
_INVISIBLE = "\u00ad\u200b-\u200f\u2060\ufe0f\ufeff"
_IGNORED = re.compile(f"[\\s_{_DASHES}{_APOSTROPHES}{_DOTS}{_INVISIBLE}]")
_IGNORED_ASCII = bytes(code for code in range(128) if _IGNORED.match(chr(code)))
_ACCENTS = re.compile("[\u0300-\u036f]")
_SPACING_ACUTE = "\u00b4"  # It is typed for an apostrophe, but would decompose into an accent.
_DOTLESS_I = "\u0131"  # Its capital is I.


class Forms(NamedTuple):
    """Some strings, packed.

    Attributes:
        spelled: With their case and accents.
        folded: Without.
    """

    spelled: bytes
    folded: bytes


def forms_of(packed: bytes) -> Forms:
    """The forms of strings that each end in a NUL byte."""
    kept = packed.translate(None, _IGNORED_ASCII)  # Far faster than the pattern.
    if kept.isascii():
        return Forms(kept, kept.lower())
    text = kept.decode(errors="surrogatepass").replace(_SPACING_ACUTE, "")
    spelled = _IGNORED.sub("", unicodedata.normalize("NFD", normalised(text, "NFKC")))
    folded = _ACCENTS.sub("", spelled).casefold().replace(_DOTLESS_I, "i")
    return Forms(spelled.encode(errors="surrogatepass"), folded.encode(errors="surrogatepass"))
