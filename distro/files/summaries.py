"""Says what was read, so that a wrong guess shows before it costs anything.

The lines go to the logger of this name, at the level INFO. The command line prints them.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from distrolearn.base.errors import display_name
from distrolearn.datasets.messages import counted

_LOG = logging.getLogger(__name__)
_FILES_TO_NAME = 3


class Summary(NamedTuple):
    """How one file was read.

    Attributes:
        layout: Its format and columns, such as "conllu, words in column 2".
        examples: Some of its content, short enough for one line.
    """

    path: str
    layout: str
    examples: str


def say_what_was_read(
    summaries: Sequence[Summary], counts: Mapping[str, int], remark: str = ""
) -> None:
    """A line for each layout among some files, one of their `counts` by noun, and examples."""
    paths_by_layout: dict[str, list[str]] = {}
    for summary in summaries:
        paths_by_layout.setdefault(summary.layout, []).append(display_name(summary.path))
    for layout, paths in paths_by_layout.items():
        named = ", ".join(paths[:_FILES_TO_NAME])
        if len(paths) > _FILES_TO_NAME:
            named += f" and {len(paths) - _FILES_TO_NAME:,} more"
        _LOG.info("Read %s as %s:", named, layout)
    totals = ", ".join(counted(count, noun) for noun, count in counts.items())
    _LOG.info("  %s", f"{totals}; {remark}" if remark else totals)
    _LOG.info("  %s", summaries[0].examples)
