"""Keep a spreadsheet from running a label that we add to a table as a formula."""

import re

# Tags such as -LRB-, @SUBJ, +1 and = begin as formulas do, but have nothing to compute.
_FORMULA = re.compile(
    r"""
    '*(                                  # A label that reads like a guarded one needs a guard too.
        =.                               # =1+1
        | [-+@].*[(!]                    # @SUM(A1), or a reference to another file
        | [-+@].*\d\s*[-+*/^&%<>=]\s*\w  # -2+3
        | [-+]\$?[A-Za-z]{1,3}\$?\d+$    # +A1
    )
    """,
    re.VERBOSE,
)
_GUARD = "'"


def guarded(label: str) -> str:
    """The cell for a label: with an apostrophe before it, if it could be a formula."""
    return _GUARD + label if _FORMULA.match(label) else label


def unguarded(cell: str) -> str:
    """The label that `guarded` made this cell of."""
    return cell.removeprefix(_GUARD) if _FORMULA.match(cell) else cell
