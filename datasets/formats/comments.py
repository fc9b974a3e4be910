"""Tell a comment in a column file from a row whose word begins with "#"."""

import re

from distrolearn.datasets.formats.cells import split_at_spaces, split_columns
from distrolearn.datasets.formats.clues import METADATA, looks_like_tags
from distrolearn.datasets.formats.layout import Layout

_RULE = re.compile(r"#[#=*-]{3,}\s*")  # A line such as #### or #-----


def is_comment(line: str, layout: Layout, *, in_sentence: bool) -> bool:
    """Whether a line that begins with "#" is a comment, and not the word "#" or a hashtag.

    `in_sentence` says that a word of the same sentence comes before it. What might be a row, even
    a broken one, is no comment: better to refuse a line than to drop a word.
    """
    if METADATA.match(line) or (_RULE.fullmatch(line) and layout.width > 1):
        return True
    is_tabbed = layout.separator == "\t"
    if is_tabbed and len(split_columns(line, "\t")) > 1:
        return False
    first, *rest = split_at_spaces(line)
    if not rest:
        return False
    if layout.width == 1:
        return first == "#" and not in_sentence
    if rest[-1] in layout.tags or rest == ["#"]:  # The Penn Treebank tags "#" as "#".
        return False
    if 1 + len(rest) > layout.width:
        return True
    if in_sentence or any(looks_like_tags([word]) for word in rest):
        return False
    # A few plain words are left. They could be a row only by spaces, and if tags are in lower case.
    return is_tabbed or (first == "#" and not all(map(str.islower, layout.tags)))
