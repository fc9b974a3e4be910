"""Formats that a reader knows by name only, so that it can say what to do with them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from distrolearn.base.errors import DataError
from distrolearn.base.types import PathLike
from distrolearn.datasets.formats.clues import NEARLY_ALL, Line, share

_LINES_TO_TRY = 50


class OtherFormat(NamedTuple):
    """A format, and what its owner can do.

    Attributes:
        sign: How its first line begins or, if `on_each_line`, how nearly all below it do.
            The first may then be a header.
    """

    name: str
    advice: str
    sign: str
    on_each_line: bool = False

    def fits(self, sample: Sequence[Line]) -> bool:
        """Whether these first lines of a file have the sign."""
        lines = (sample[1:_LINES_TO_TRY] or sample) if self.on_each_line else sample[:1]
        return share(re.match(self.sign, line.text) for line in lines) >= NEARLY_ALL


_EXPORT = "export it as CoNLL, with a word and its label on each line"

JSON = OtherFormat(
    "JSON",
    "`train classifier` reads texts from it; other data needs a row for each word or fact",
    r'\s*(\[\s*)?\{\s*"[^"]*"\s*:',
)
BRACKETED_TREES = OtherFormat(
    "bracketed trees",
    "`train hlre` reads them",
    r"\s*\((?=.*\w)[^\t,;/]*\)\s*$",  # With no separator of cells or tags.
    on_each_line=True,
)
CONLL = OtherFormat(
    "CoNLL",
    "`train tagger` and `train parser` read it",
    r"#|[\d.-]+(?=.*\t_)(\t[^\t]+){9}$",
    on_each_line=True,
)
N_TRIPLES = OtherFormat(
    "N-Triples",
    "pass --columns head,relation,tail,- and, if any literal holds a space, --skip-bad",
    r"(<[^>]*>|_:\S+)[ \t]+<[^>]*>[ \t]+.*\.\s*$",
    on_each_line=True,
)
TURTLE = OtherFormat("Turtle", "convert it to N-Triples", r"(@prefix|PREFIX) +\S*: *<|@base +<")
LISTS_IN_CELLS = OtherFormat(
    "a table with a list in each cell",
    "give each word a row, as pandas' `explode` does, or pass the lists to `fit` in Python",
    r"""(?=.*\[['"]).*\]"?[,;\t]"?\[""",
    on_each_line=True,
)
FASTTEXT = OtherFormat("fastText's format", "`train classifier` reads it", r"__label__\S")
ATTRIBUTES = OtherFormat(
    "CRFsuite's format, a label and then attributes",
    "train on the words that they were made from, or pass them to `fit` in Python as dicts "
    "(if a column holds the words, name it with --word)",
    r"[A-Z][^\t=a-z]*(-[^\t=]+)?\t[^\t=]+=[^\t]*\t[^\t=]+=",
    on_each_line=True,
)
VERTICAL = OtherFormat(
    "a vertical file, with XML tags on lines of their own",
    "make those lines blank, as `sed 's/^<.*>$//'` does",
    r"<(corpus|text|doc|p|s)( [^\t]*)?>$",
)
NEVER_READ = (
    OtherFormat("WebAnno TSV", _EXPORT, r"#FORMAT=WebAnno"),
    OtherFormat("XML", "convert it to rows of text", r"\s*<\?xml\b"),
    OtherFormat("brat's standoff format", _EXPORT, r"T\d+\t\S+ \d+ \d+[\d; ]*\t"),
    OtherFormat("PubTator", _EXPORT, r"\d+\|t\|\S+ "),
    OtherFormat("ARFF", "save it as CSV", r"(?i)@relation \S+$"),
    OtherFormat(
        "the SVMlight format",
        "load it with scikit-learn, and pass the matrix to `Classifier.fit` in Python",
        r"[-+\d,.]+( qid:\d+)?( \d+:[-+\d.e]+){2}",
        on_each_line=True,
    ),
)


def refuse(
    formats: Iterable[OtherFormat], path: PathLike, sample: Sequence[Line], expected: str
) -> None:
    """Refuse a file that begins with these lines if it is in one of the formats."""
    for format in formats:
        if sample and format.fits(sample):
            cause = f"found {format.name}, expected {expected}; {format.advice}"
            raise DataError(path, sample[0].number, cause)
