"""Raw text as paragraphs of bounded length, which do not depend on how the file is read."""

import re
from collections.abc import Iterator

from distrolearn.datasets.formats.raw_text import Cut, RawTextFile
from distrolearn.datasets.opening import BLOCK_BYTES, TextFile
from distrolearn.document.gaps import BLANK, LINE_END, PARAGRAPH_BREAK
from distrolearn.files.cuts import Tokenise, find_cut

# In characters.
LONGEST_PARAGRAPH = 8000
"""A longer one is cut between sentences, past its middle. Annotation tools show a row whole."""
_MIDDLE = LONGEST_PARAGRAPH // 2

_NOT_BLANK = re.compile(f"[^{BLANK}]")
_LAST_NOT_BLANK = re.compile(f"(?s).*[^{BLANK}]")
_LINE_OR_PARAGRAPH_END = re.compile(f"{LINE_END.pattern}|{PARAGRAPH_BREAK.pattern}")
_RETURNS = re.compile(r"\r{1,2}\n|\r")


def paragraphs(file: TextFile, tokenise: Tokenise, *, lines: bool) -> Iterator[tuple[int, str]]:
    """Each one's first line and its text, in which every line end is LF.

    Args:
        lines: Whether each line stands alone.
    """
    ending = _LINE_OR_PARAGRAPH_END if lines else PARAGRAPH_BREAK
    text = ""
    line = 1
    for chunk in RawTextFile(file, _cut_anywhere, BLOCK_BYTES).chunks():
        text += _RETURNS.sub("\n", chunk.text())
        position = 0
        while True:
            first = _NOT_BLANK.search(text, position)
            start = first.start() if first else len(text)
            line += text.count("\n", position, start)
            position = start
            limit = start + LONGEST_PARAGRAPH
            if end := ending.search(text, start, limit):
                position = end.start()
            elif limit < len(text):
                cut = find_cut(tokenise, text[start + _MIDDLE : limit], lines=lines)
                position = start + _MIDDLE + cut.offset if cut else limit
            elif first and chunk.is_last:
                position = len(text)
            else:
                break
            paragraph = _LAST_NOT_BLANK.match(text, start, position)
            assert paragraph
            yield line, paragraph[0]
            line += text.count("\n", start, position)
        text = text[position:]


def _cut_anywhere(text: str) -> Cut | None:
    """But not within a line end."""
    found = re.search("[^\r]", text)
    return Cut(found.end()) if found else None
