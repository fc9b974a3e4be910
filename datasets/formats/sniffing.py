"""Tell the layout of tagged text from its first lines."""

import codecs
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from distrolearn.base.errors import DataError
from distrolearn.datasets.formats.layout import CONLLU_NAMES, CONLLX_NAMES, FORMATS, Layout
from distrolearn.datasets.formats.tables import Lines, find_table, is_header, looks_like_tags
from distrolearn.datasets.formats.trees import BRACKETED
from distrolearn.datasets.opening import decode, quote, split_lines

SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 1000
DOCUMENT_MARK = "-DOCSTART-"

_WORD_ID = re.compile(r"\d+([-.]\d+)?")
_METADATA = re.compile(r"# *[\w.:-]+( \w+)? = |# (newdoc|newpar)\b")


def sniff(path: str, head: bytes, *, format: str | None, labelled: bool) -> Layout:
    """The layout of a file that begins with `head`: whole lines, at least SAMPLE_BYTES of them."""
    if format is not None and format not in FORMATS:
        cause = f"unknown --format {quote(format)} for tagged text; choose {', '.join(FORMATS)}"
        raise DataError(path, None, cause)
    lines = _sample(path, head)
    if not lines:
        raise DataError(path, 1, "the file is empty; expected words")
    layout = _choose(path, lines, format, labelled)
    if labelled and layout.format in ("words", "sentences"):
        cause = "found words without labels; expected CoNLL-U, columns such as `word TAG`,"
        advice = "word/TAG lines or a table with a header (if it is one of them, pass --format)"
        raise DataError(path, layout.line, f"{cause} {advice}")
    return layout


def is_comment(line: str, layout: Layout, *, inside: bool) -> bool:
    """Whether a line of a column file is a comment, rather than the word "#" or a hashtag.

    `inside` says that a word of the same sentence comes before it.
    """
    cells, words = _cells(line, layout.separator), _cells(line, " ")
    if _METADATA.match(line) or (re.fullmatch(r"#[#=*-]{3,}\s*", line) and layout.width > 1):
        return True
    if layout.separator == "\t" and len(cells) > 1:
        return False
    if layout.width == 1:
        return words[0] == "#" and len(words) > 1 and not inside
    # What might be a row, even a broken one, is not dropped.
    if len(words) == 1 or words[-1] in layout.tags or words[1:] == ["#"]:
        return False
    if len(words) > layout.width:
        return True
    if inside or any(looks_like_tags([word]) for word in words[1:]):
        return False
    return layout.separator == "\t" or (words[0] == "#" and not all(map(str.islower, layout.tags)))


def _sample(path: str, head: bytes) -> Lines:
    """The first lines. They do not depend on how much more than SAMPLE_BYTES was read."""
    lines = []
    size = rows = 0
    limit = SAMPLE_BYTES + 3 * (len(head) - len(head.lstrip()))
    end = head.find(b"\n", limit)
    start = head[:end] if end >= 0 else head
    for number, line in enumerate(split_lines(start.removeprefix(codecs.BOM_UTF8)), 1):
        if line.strip(b" \t"):
            lines.append((number, decode(line, path, number).rstrip(" \t")[:SAMPLE_BYTES]))
            rows += not line.startswith(b"#")
        size += len(line) + 3
        if size >= limit or rows == _SAMPLE_LINES:
            break
    return lines


def _choose(path: str, lines: Lines, format: str | None, labelled: bool) -> Layout:
    first, opening = lines[0]
    if format in (None, "conllu") and (plus := re.match(r"# *global\.columns *=(.+)", opening)):
        return _conllu_plus(path, first, plus[1])
    if format is None and re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', opening):
        cause = "found JSON, which holds documents for a classifier; expected tagged text"
        raise DataError(path, first, f"{cause} (if it is, pass --format)")
    if format is None and labelled and all(BRACKETED.fullmatch(line) for _, line in lines):
        cause = "found bracketed trees, which are for HLRE; expected tagged text"
        raise DataError(path, first, f"{cause} (if it is, pass --format)")
    rows = _without(lines, "#", DOCUMENT_MARK)
    if format in ("conllu", "conllx") or (format is None and _looks_like_conll(rows)):
        return _conll(path, lines, rows, format)
    if format in (None, "csv"):
        if table := find_table(path, _without(lines, "# "), forced=format == "csv"):
            return table
        if format:
            raise DataError(path, first, "found no commas, semicolons or tabs; expected a table")
    separator = "\t" if 2 * sum("\t" in row.lstrip(" \t") for _, row in rows) >= len(rows) else " "
    cells = [_cells(row, separator) for _, row in rows]
    width = Counter(map(len, cells)).most_common(1)[0][0]
    line = next(number for (number, _), row in zip(rows, cells, strict=True) if len(row) == width)
    tags = frozenset(row[-1] for row in cells if len(row) == width)
    columns = Layout(path, "columns", width, line, separator, tags=tags)
    names = tuple(cell.lower() for cell in cells[0])
    if (
        format is None
        and len(names) == width
        and names[0] in ("word", "token")
        and is_header(names)
    ):
        return replace(columns, names=names)
    if width == 1:  # A line that begins with a hashtag may show that these are sentences.
        rows = _without(lines, "# ", DOCUMENT_MARK)
    format = format or _guess(rows, columns, labelled)
    if format == "numbered" and width == 1:
        raise DataError(path, line, "found 1 column; expected a word id and a word")
    first_id = int(cells[0][0] != "0")
    return {
        "columns": columns if width > 1 else Layout(path, "words", 1, line),
        "numbered": replace(columns, format="numbered", word=1, counter=0, first_id=first_id),
        "words": Layout(path, "words", 1, line),
        "word/tag": Layout(path, "word/tag", 2, first, " "),
        "sentences": Layout(path, "sentences", 1, first, " "),
    }[format]


def _without(lines: Lines, *prefixes: str) -> Lines:
    """The lines that begin otherwise, or all if there are none."""
    return [line for line in lines if not line[1].startswith(prefixes)] or lines


def _cells(line: str, separator: str) -> list[str]:
    if separator == "\t":
        return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    return re.split(r"[ \t]+", line.strip(" \t"))


def _conllu_plus(path: str, line: int, declared: str) -> Layout:
    names = tuple("word" if name == "form" else name for name in declared.lower().split())
    if "word" not in names:
        raise DataError(path, line, "global.columns has no FORM; expected a column of words")
    counter = names.index("id") if "id" in names else None
    return Layout(path, "conllu", len(names), line, "\t", names, names.index("word"), counter)


def _looks_like_conll(rows: Lines) -> bool:
    """Whether most rows are wide and begin with a word id, even if some are broken."""
    if _METADATA.match(rows[0][1]):  # There is nothing but comments.
        return True
    cells = [_cells(row, "\t" if "\t" in row else " ") for _, row in rows]
    wide = sum(len(row) >= 8 and bool(_WORD_ID.fullmatch(row[0])) for row in cells)
    if "\t" not in rows[0][1]:  # Plain sentences can begin with numbers too.
        wide = sum(len(row) >= 8 and row[0].isdecimal() and "_" in row for row in cells)
    same = sum(row[0] == above[0] and "_" not in row for above, row in pairwise(cells))
    return 2 * wide >= len(rows) and 2 * same < len(rows)  # Ids that repeat count sentences.


def _conll(path: str, lines: Lines, rows: Lines, format: str | None) -> Layout:
    cells = [row.split("\t") for _, row in rows]
    width = 8 if format != "conllu" and all(len(row) == 8 for row in cells) else 10
    older = width == 8 or any(
        len(row) == 10 and (row[8].isdecimal() or (row[5] != "_" and "=" not in row[5]))
        for row in cells
    )
    format = format or ("conllx" if older and (width == 8 or len(rows) == len(lines)) else "conllu")
    names = CONLLU_NAMES if format == "conllu" else CONLLX_NAMES[:width]
    return Layout(path, format, width, rows[0][0], "\t", names, 1, 0)


def _guess(rows: Lines, columns: Layout, labelled: bool) -> str:
    """Choose among the formats that have no header and no fixed width."""
    if _has_slashed_tags([_cells(row, " ") for _, row in rows], labelled):
        return "word/tag"
    cells = [_cells(row, columns.separator) for _, row in rows]
    # The first row of each sentence, if blank lines part them.
    opens = [at == 0 or rows[at - 1][0] + 1 < number for at, (number, _) in enumerate(rows)]
    full = [row for row in cells if len(row) == columns.width]
    tabbed = columns.separator == "\t"
    if columns.width > 1 + labelled and (tabbed or full == cells) and _counts_words(cells, opens):
        return "numbered"
    if tabbed:
        return "columns"

    regular = 4 * len(full) >= 3 * len(rows)
    tagged = any(map(looks_like_tags, list(zip(*full, strict=True))[1:]))
    if labelled:
        narrow = columns.width < 4
        return "columns" if tagged or narrow or (regular and len(rows) > 1) else "sentences"
    blocks = full == cells and 1 < sum(opens) < len(rows)
    repeats = len(rows) >= 20 and 2 * len(columns.tags) <= len(rows)
    lettered = any(map(str.isalnum, "".join(columns.tags)))
    alone = len(rows) == 1 and columns.width > 2
    if (
        columns.width > 1
        and regular
        and not alone
        and (tagged or (lettered and (blocks or repeats)))
    ):
        return "columns"
    # In some languages a word holds spaces, but it is short and no full stop ends it.
    sentences = sum(len(row) > 5 or (len(row) > 1 and row[-1] in (".", "?", "!")) for row in cells)
    single = [row[0] for row in cells if len(row) == 1]
    listed = 2 * len(single) > len(rows) or any(word in (".", ",", "?", "!") for word in single)
    return "words" if listed and 50 * sentences < len(rows) else "sentences"


def _has_slashed_tags(rows: list[list[str]], labelled: bool) -> bool:
    """Whether most tokens read word/TAG, and most first tokens, unlike a column of NP/N tags."""
    tags = [[token.rpartition("/")[2] for token in row if "/" in token[1:-1]] for row in rows]
    found = [tag for row in tags for tag in row]
    first = sum("/" in row[0][1:-1] for row in rows)
    if 2 * first < len(rows) or 2 * len(found) <= sum(map(len, rows)):
        return False
    return labelled or max(map(len, tags)) > 2 or looks_like_tags(found)  # Not a list of URLs.


def _counts_words(cells: list[list[str]], opens: list[bool]) -> bool:
    """Whether the first column mostly counts 1, 2, 3... through each sentence."""
    ids = [int(row[0]) for row in cells if row[0].isdecimal() and len(row[0]) < 10]
    numeric = sum(bool(_WORD_ID.fullmatch(row[0])) for row in cells)
    if 10 * numeric < 9 * len(cells) or cells[0][0] not in ("0", "1") or all(opens):
        return False
    steps = sum(later in (ids[0], earlier + 1) for earlier, later in pairwise(ids))
    tags_follow = looks_like_tags([row[1] for row in cells if len(row) > 1])
    return 10 * steps >= 9 * (len(ids) - 1) and not tags_follow
