"""Tell the layout of tagged text from its first lines."""

import codecs
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from distrolearn.datasets.layout import CONLLU_NAMES, CONLLX_NAMES, FORMATS, Layout
from distrolearn.datasets.tables import find_table
from distrolearn.datasets.text import DataError, decode, quote, split_lines

SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 1000
DOCUMENT_MARK = "-DOCSTART-"

Lines = list[tuple[int, str]]  # Non-blank lines with their numbers.

_WORD_ID = re.compile(r"\d+([-.]\d+)?")
_TAG = re.compile(r"[BIESLU]-.+|[A-Z][A-Z\d$_+:-]*([|=].+)?|[\W_]+|-[A-Z]+-")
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
    cells = _cells(line, layout.separator)
    if layout.separator == "\t" and len(cells) == layout.width > 1:
        return False
    if _METADATA.match(line) or (re.fullmatch(r"#[#=*-]{3,} *", line) and layout.width > 1):
        return True
    if layout.separator == "\t":
        return len(cells) == 1 and line.startswith("#") and _reads_as_prose(line, layout, inside)
    if len(cells) == layout.width:
        tagged = cells[-1] in layout.tags or any(_TAG.fullmatch(cell) for cell in cells[1:])
        return cells[0] == "#" and not inside and not tagged
    return len(cells) > layout.width or (cells[0] == "#" and not inside and len(cells) > 1)


def _reads_as_prose(line: str, layout: Layout, inside: bool) -> bool:
    """Whether a line with no tab is more than a row whose tabs were typed as spaces."""
    words = _cells(line, " ")
    row = len(words) == layout.width and (inside or words[-1] in layout.tags)
    return len(words) > 1 and not row


def _sample(path: str, head: bytes) -> Lines:
    """The first lines. They do not depend on how much more than SAMPLE_BYTES was read."""
    lines: Lines = []
    size = 0
    blank = len(head) - len(head.lstrip())
    for number, line in enumerate(split_lines(head.removeprefix(codecs.BOM_UTF8)), 1):
        if line.strip(b" \t"):
            lines.append((number, decode(line, path, number).rstrip(" \t")))
        size += len(line) + 3
        if size >= SAMPLE_BYTES + 3 * blank or len(lines) == _SAMPLE_LINES:
            break
    return lines


def _choose(path: str, lines: Lines, format: str | None, labelled: bool) -> Layout:
    first, opening = lines[0]
    if format in (None, "conllu") and (plus := re.match(r"# *global\.columns *=(.+)", opening)):
        return _conllu_plus(path, first, plus[1])
    if format is None and re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', opening):
        cause = "found JSON, which holds documents for a classifier; expected tagged text"
        raise DataError(path, first, f"{cause} (if it is, pass --format)")
    rows = [each for each in lines if not each[1].startswith(("#", DOCUMENT_MARK))] or lines
    if format in ("conllu", "conllx") or (format is None and _looks_like_conll(rows)):
        return _conll(path, lines, rows, format)
    if format in (None, "csv"):
        if table := find_table(path, lines, forced=format == "csv"):
            return table
        if format:
            raise DataError(path, first, "found no commas, semicolons or tabs; expected a table")
    separator = "\t" if 2 * sum("\t" in row.lstrip() for _, row in rows) >= len(rows) else " "
    cells = [_cells(row, separator) for _, row in rows]
    width = Counter(map(len, cells)).most_common(1)[0][0]
    line = next(number for (number, _), row in zip(rows, cells, strict=True) if len(row) == width)
    tags = frozenset(row[-1] for row in cells if len(row) == width)
    columns = Layout(path, "columns", width, line, separator, tags=tags)
    format = format or _guess(rows, cells, columns, labelled)
    if format == "numbered" and width == 1:
        raise DataError(path, line, "found 1 column; expected a word id and a word")
    return {
        "columns": columns if width > 1 else Layout(path, "words", 1, line),
        "numbered": replace(columns, format="numbered", word=1, counter=0),
        "words": Layout(path, "words", 1, line),
        "word/tag": Layout(path, "word/tag", 2, first, " "),
        "sentences": Layout(path, "sentences", 1, first, " "),
    }[format]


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
    ids = [row[0] for row in cells]
    return 2 * wide >= len(rows) and 2 * sum(map(str.__eq__, ids, ids[1:])) < len(rows) + 1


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


def _guess(rows: Lines, cells: list[list[str]], columns: Layout, labelled: bool) -> str:
    """Choose among the formats that have no header and no fixed width."""
    tokens = [_cells(row, " ") for _, row in rows]
    slashed = [["/" in token[1:-1] for token in row] for row in tokens]
    most_first = 2 * sum(row[0] for row in slashed) >= len(rows)
    if most_first and 2 * sum(map(sum, slashed)) > sum(map(len, tokens)):
        return "word/tag"
    # The first row of each sentence, if blank lines part them.
    opens = [at == 0 or rows[at - 1][0] + 1 < number for at, (number, _) in enumerate(rows)]
    if columns.width > 1 + labelled and _counts_words(cells, opens):
        regular = all(len(row) == columns.width for row in cells)
        if columns.separator == "\t" or regular:
            return "numbered"
    if columns.separator == "\t":
        return "columns"
    full = [row for row in cells if len(row) == columns.width]
    if columns.width == 1:
        mostly = 2 * len(full) > len(rows)
        if labelled and any(len(row) > 1 and _TAG.fullmatch(row[-1]) for row in cells):
            return "columns" if len(full) == len(rows) else "words"
        return "words" if mostly else "sentences"
    tagged = any(_looks_like_tags(column) for column in list(zip(*full, strict=True))[1:])
    regular = 4 * len(full) >= 3 * len(rows)
    if labelled:
        return (
            "columns" if tagged or columns.width < 4 or (regular and len(rows) > 1) else "sentences"
        )
    blocks = len(full) == len(rows) and 1 < sum(opens) < len(rows)
    repeats = len(rows) >= 20 and 2 * len(columns.tags) <= len(rows)
    lettered = any(character.isalnum() for tag in columns.tags for character in tag)
    single = len(rows) == 1 and columns.width > 2
    return (
        "columns"
        if regular and not single and (tagged or (lettered and (blocks or repeats)))
        else "sentences"
    )


def _counts_words(cells: list[list[str]], opens: list[bool]) -> bool:
    """Whether the first column mostly counts 1, 2, 3... through each sentence."""
    if not all(_WORD_ID.fullmatch(row[0]) for row in cells) or cells[0][0] != "1" or all(opens):
        return False
    ids = [int(row[0]) for row in cells if row[0].isdecimal() and len(row[0]) < 10]
    steps = sum(later in (1, earlier + 1) for earlier, later in pairwise(ids))
    tags_follow = all(len(row) > 1 and _TAG.fullmatch(row[1]) for row in cells)
    return 10 * steps >= 9 * (len(ids) - 1) and not tags_follow


def _looks_like_tags(values: tuple[str, ...]) -> bool:
    tags = [value for value in values if _TAG.fullmatch(value)]
    lettered = sum(any(map(str.isupper, tag)) for tag in tags)
    return 10 * len(tags) >= 9 * len(values) and 2 * lettered >= len(values)
