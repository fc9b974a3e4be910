"""Facts of a knowledge graph, one a row: head, relation, tail."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats import other_formats
from distrolearn.datasets.formats.broken_rows import BrokenRowError
from distrolearn.datasets.formats.cells import (
    SEPARATORS,
    split_at_spaces,
    split_row,
    without_empty_tail,
)
from distrolearn.datasets.formats.clues import ENOUGH_TO_REPEAT, HALF, TITLE_ROWS, Line, share
from distrolearn.datasets.formats.fact_checks import warn_if_implausible
from distrolearn.datasets.formats.fact_columns import (
    LEAST_WIDTH,
    FactColumns,
    named_columns,
    names_most_roles,
)
from distrolearn.datasets.formats.headers import is_header
from distrolearn.datasets.formats.options import FileOptions
from distrolearn.datasets.formats.sifting import sift
from distrolearn.datasets.messages import counted, quote, unknown_format, warn, wrong_width
from distrolearn.datasets.opening import read_lines

Row = tuple[str, ...]
# A line's number and its cells. The garbage collector would keep visiting millions of NamedTuples.
_Row = tuple[int, Row]
_Item = TypeVar("_Item")

_SAMPLE_LINES = 200
_ROWS_IN_A_PIECE = 1 << 14
_SEPARATORS = {None: SEPARATORS + "| ", "tsv": "\t", "csv": ",;|", "spaces": " "}  # By format.
_FORMATS = {"\t": "tsv", ",": "csv", ";": "csv", "|": "csv", " ": "spaces"}  # By separator.
_FULL_STOP = re.compile(r"\.[ \t]*$")


class KnownFacts(NamedTuple):
    """What a model knows of its training file: a value of `--columns`, and the relations."""

    columns: str | None
    relations: Collection[str]


class FactFile(NamedTuple):
    """A file of facts as it was read, or a piece of one.

    Attributes:
        facts: Each is `(*arguments, relation, answer)`.
        lines: The line number of each.
        cells: The row that each was taken from.
        columns: Their order, unless it is the usual one for want of any other word.
        is_stated: Whether that order was given or remembered, and not read from a header.
    """

    facts: list[Row]
    lines: list[int]
    cells: list[Row]
    format: str
    has_header: bool
    columns: FactColumns | None
    is_stated: bool


def read_triplets(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    header: bool | None = None,
    columns: str | None = None,
    skip_bad: bool = False,
) -> list[Row]:
    """Read `(head, relation, tail)` rows; a wider one is `(*arguments, relation, answer)`.

    A header is optional, and may name the three columns in any order. A `DataWarning` says if
    the columns seem to be mistaken.

    Args:
        path: a file, which may be compressed, or "-" for standard input.
        encoding: the encoding of a file that has no byte order mark.
        format: "tsv", "csv" or "spaces"; told from the content by default.
        header: whether the first row names the columns; told from the content by default.
        columns: the file's order, such as "head,tail,relation". "-" skips a column, and "head"
            is repeated for each further argument.
        skip_bad: skip broken rows, and count them in a warning.

    Raises:
        DataError: a row is broken; the message holds `file:line`.
    """
    rows, _ = numbered_triplets(
        path, encoding=encoding, format=format, header=header, columns=columns, skip_bad=skip_bad
    )
    return rows


def numbered_triplets(
    path: PathLike,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    header: bool | None = None,
    columns: str | None = None,
    skip_bad: bool = False,
) -> tuple[list[Row], list[int]]:
    """The rows of `read_triplets`, and the line number of each."""
    options = FileOptions(
        encoding=encoding, format=format, header=header, columns=columns, skip_bad=skip_bad
    )
    file = read_fact_file(path, options)
    return file.facts, file.lines


def read_fact_file(
    path: PathLike, options: FileOptions, known: KnownFacts | None = None, *, whole: bool = False
) -> FactFile:
    """Read and check a file. If its facts must be `whole`, a row with a "?" is broken."""
    (file,) = _pieces(path, options, known, whole=whole, size=None)
    return file


def stream_fact_file(
    path: PathLike, options: FileOptions, known: KnownFacts, *, whole: bool = False
) -> Iterator[FactFile]:
    """`read_fact_file` in pieces of bounded size. The first settles the layout."""
    return _pieces(path, options, known, whole=whole, size=_ROWS_IN_A_PIECE)


def _pieces(
    path: PathLike, options: FileOptions, known: KnownFacts | None, *, whole: bool, size: int | None
) -> Iterator[FactFile]:
    """Pieces of `size` facts, or else one of them all."""
    stated = None if options.columns is None else FactColumns.parse(path, options.columns)
    separator, rows = _read_rows(path, options, size)
    header, rows = _below_header(rows, options.header)
    sample, rows = _peek(rows)
    if not sample:
        raise DataError(path, 1, "the file is empty; expected rows of head, relation and tail")
    header_line, names = header or (None, ())
    named = named_columns(names) if header else None
    if known and not stated and not named:
        stated = _remembered(path, known, sample)
    columns = stated or named
    if header and not stated and named == FactColumns.in_order(len(names)):
        columns = None  # Below such a header, relations may still differ in arity.

    checked = chain.from_iterable(
        _checked(path, run, columns, None if stated else header_line, whole=whole)
        for run in _runs(rows, size)
    )
    sound = filter(None, sift(checked, "row", skip_bad=options.skip_bad))
    for index, kept in enumerate(_runs(sound, size)):
        cells = [cells for _, cells in kept]
        facts = list(map(columns.fact, cells)) if columns else cells
        if index == 0 and not stated and not (known and _are_known(facts, known.relations)):
            warn_if_implausible(path, facts, columns)
        if index == 0 and not header and not known and options.header is None:
            _warn_of_a_header(path, kept, columns)
        lines = [line for line, _ in kept]
        format = _FORMATS[separator]
        yield FactFile(facts, lines, cells, format, bool(header), columns, bool(stated))


def _runs(items: Iterator[_Item], size: int | None) -> Iterator[list[_Item]]:
    while run := list(islice(items, size)):
        yield run


def _peek(items: Iterator[_Item]) -> tuple[list[_Item], Iterator[_Item]]:
    """A sample from the start, and all the items again."""
    sample = list(islice(items, _SAMPLE_LINES))
    return sample, chain(sample, items)


def _read_rows(
    path: PathLike, options: FileOptions, size: int | None
) -> tuple[str, Iterator[_Row]]:
    """The file's separator, and its rows, which are split `size` at a time."""
    if options.format not in _SEPARATORS:
        raise unknown_format(path, options.format, "triplets", "tsv, csv or spaces")
    lines: Iterator[tuple[int, str]]
    lines = (line for line in read_lines(path, options.encoding) if line[1].strip(" \t"))
    first_lines, lines = _peek(lines)
    head = [Line(*line) for line in first_lines]
    uncommented = [line for line in head if not line.text.startswith("#")]
    if options.format is None and options.columns is None:
        _refuse_other_formats(path, head, uncommented)
    sample = [line.text for line in head if not line.text.startswith("# ")]
    separator = _choose_separator(sample, _SEPARATORS[options.format])
    if options.columns and uncommented and other_formats.N_TRIPLES.fits(uncommented):
        # The stop is the fourth column, even where it touches the tail.
        lines = ((number, _FULL_STOP.sub(separator, line)) for number, line in lines)
    rows = (_split_lines(run, separator) for run in _runs(lines, size))
    return separator, chain.from_iterable(rows)


def _refuse_other_formats(path: PathLike, head: list[Line], uncommented: list[Line]) -> None:
    expected = "rows of head, relation and tail"
    other_formats.refuse([other_formats.N_TRIPLES], path, uncommented, expected)
    expected += " (if they are, pass --format)"
    other_formats.refuse(other_formats.NEVER_READ, path, head, expected)
    read_elsewhere = (
        other_formats.TURTLE,
        other_formats.JSON,
        other_formats.BRACKETED_TREES,
        other_formats.CONLL,
        other_formats.FASTTEXT,
    )
    other_formats.refuse(read_elsewhere, path, uncommented, expected)


def _choose_separator(sample: list[str], choices: str) -> str:
    """Tabs if they are common, else the mark that cuts most lines in three or more, else spaces."""
    if len(choices) == 1:
        return choices
    if "\t" in choices and share("\t" in line.strip() for line in sample) >= HALF:
        return "\t"

    def fit(mark: str) -> float:
        return share(len(split_row(line, mark)) >= LEAST_WIDTH for line in sample)

    def even_rows(mark: str) -> int:
        rows = _split_lines(list(enumerate(sample)), mark)
        widths = Counter(len(cells) for _, cells in rows if len(cells) >= LEAST_WIDTH)
        return max(widths.values(), default=0)

    best = max(choices.strip("| "), key=fit)
    if " " in choices and fit(best) < HALF:
        best = " "
    # Names may hold bars, so these must do better than the usual separators.
    return "|" if fit("|") > HALF and even_rows("|") > even_rows(best) else best


def _split_lines(lines: list[tuple[int, str]], separator: str) -> list[_Row]:
    """The rows that are neither empty nor comments."""
    rows = []
    names: dict[str, str] = {}  # Each name is stored once, however often it occurs.
    for number, line in lines:
        if separator == " ":
            cells = split_at_spaces(line)
        else:
            cells = without_empty_tail(split_row(line, separator, LEAST_WIDTH))
        # Tabs show that "# 1" is a name.
        is_comment = line.startswith("# ") and (separator != "\t" or len(cells) < LEAST_WIDTH)
        if cells and not is_comment:
            rows.append((number, tuple(map(names.setdefault, cells, cells))))
    return rows


def _below_header(
    rows: Iterator[_Row], has_header: bool | None
) -> tuple[_Row | None, Iterator[_Row]]:
    """The header, and the rows below it. `has_header` is what the user said, if anything."""
    sample, rows = _peek(rows)
    index = None if has_header is False else _find_header(sample)
    if index is None and has_header and sample:
        index = 0
    if index is None:
        return None, rows
    _, names = sample[index]
    # The header recurs where files were joined.
    return sample[index], (row for row in islice(rows, index + 1, None) if row[1] != names)


def _find_header(rows: list[_Row]) -> int | None:
    """Which row is the header. It may have a title above it."""
    for index, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        below = [cells for _, cells in rows[index + 1 : _SAMPLE_LINES]]
        begins_table = bool(below) and len(below[0]) == len(cells) >= LEAST_WIDTH
        if named_columns(cells) or (begins_table and _has_own_names(cells, below)):
            return index
        if begins_table:
            break  # These are facts already, not a title.
    return None


def _has_own_names(first: Row, below: list[Row]) -> bool:
    """Whether a row is a header, though it does not name all three roles."""
    others = [list(cells) for cells in below if cells != first]
    if any(cell in first for cells in others for cell in cells if cell):
        return False
    return names_most_roles(first) or is_header(list(first), others, ())


def _warn_of_a_header(path: PathLike, rows: list[_Row], columns: FactColumns | None) -> None:
    """Warn if the first row is the only one of its relation, and shares no name with the rest."""
    (line, first), *rest = rows
    names = set(first)
    if len(rest) < ENOUGH_TO_REPEAT or not all(names.isdisjoint(cells) for _, cells in rest):
        return
    relations = Counter(cells[columns.relation if columns else -2] for _, cells in rest)
    if min(relations.values()) > 1:
        found = f"line {line} ({quote(' '.join(first))}) is read as a fact"
        advice = "pass --header if it is a header, or --no-header if it is not"
        warn(path, f"{found}, but no other row has any of its names; {advice}")


def _remembered(path: PathLike, known: KnownFacts, rows: list[_Row]) -> FactColumns | None:
    """The columns of the training file, if these rows fit them as well as the usual order."""
    if known.columns is None:
        return None
    columns = FactColumns.parse(path, known.columns)
    sample = [cells for _, cells in rows[:_SAMPLE_LINES] if len(cells) >= LEAST_WIDTH]
    fitting = list(filter(columns.fits, sample))
    if len(fitting) <= HALF * len(sample) or columns == FactColumns.in_order(columns.width):
        return None

    def support(column: int) -> int:
        names = (cells[column] for cells in fitting if cells[column] != "?")
        return sum(1 if name in known.relations else -1 for name in names)

    # Rows that lack the skipped columns read the same either way, and gain no empty cells.
    is_short = all(columns.fact(cells) == cells for cells in fitting)
    return columns if support(columns.relation) >= support(-2) and not is_short else None


def _are_known(facts: Sequence[Row], relations: Collection[str]) -> bool:
    return share(fact[-2] in relations or fact[-2] == "?" for fact in facts) >= HALF


def _checked(
    path: PathLike,
    rows: list[_Row],
    columns: FactColumns | None,
    header_line: int | None,
    *,
    whole: bool,
) -> Iterator[_Row | BrokenRowError]:
    """Each row, or what is wrong with it. The header is the one that gave the columns."""
    odd_rows = {} if columns else _odd_arities(rows)
    for row in rows:
        line, cells = row
        width = len(cells)
        if columns is None and width < LEAST_WIDTH:
            cause = f"found {width} of the 3 columns head, relation and tail"
            fault = f"{cause}; --format tsv, csv or spaces sets the separator"
        elif columns is None:
            fault = _fault_in_names(cells, range(width), whole) or odd_rows.get(line, "")
        elif columns.fits(cells):
            fault = _fault_in_names(cells, columns.places, whole)
        elif header_line:
            fault = wrong_width(width, header_line, columns.width)
        else:
            fault = (
                f"found {counted(width, 'column')} where --columns {columns} has {columns.width}"
            )
        yield BrokenRowError(path, line, fault) if fault else row


def _fault_in_names(cells: Row, places: Sequence[int], whole: bool) -> str:
    for place in places:
        if not cells[place]:
            return f"column {place + 1} is empty; expected a name"
        if whole and cells[place] == "?":
            return "found ?, which only predict takes; expected a whole fact"
    return ""


class _Use(NamedTuple):
    """One occurrence of a name."""

    line: int
    width: int
    is_relation: bool


def _odd_arities(rows: list[_Row]) -> dict[int, str]:
    """By line, the fault of each row that lost or gained a cell, and so is no new relation."""
    rows = [row for row in rows if len(row[1]) >= LEAST_WIDTH]
    rows_of_width = Counter(len(cells) for _, cells in rows)
    faults: dict[int, str] = {}
    if len(rows_of_width) == 1:
        return faults
    first_uses: dict[str, _Use] = {}
    # The commonest width goes first, so that the odd row out takes the blame.
    for line, cells in sorted(rows, key=lambda row: -rows_of_width[len(row[1])]):
        width = len(cells)
        uses = [(name, _Use(line, width, column == width - 2)) for column, name in enumerate(cells)]
        for name, use in uses:
            first = first_uses.get(name, use)
            if first.width != width and (use.is_relation or first.is_relation) and name != "?":
                faults[line] = (
                    f"found {width} columns where line {first.line}, also with {quote(name)}, "
                    f"has {first.width}; every row of a relation is equally wide, "
                    "and ends in relation and answer, unless --columns says otherwise"
                )
                break
        else:
            for name, use in uses:
                first_uses.setdefault(name, use)
    return faults
