"""What an adapter asks of a model that tags words."""

import json
from collections.abc import Iterator, Sequence
from typing import Protocol, TypeAlias

from distrolearn.base.types import FloatArray, IntArray, Label, Report

_Path: TypeAlias = tuple[Sequence[Label], float, float | None]


class Searches(Protocol):
    """The searches over some sentences. The tagger's `Lattice` has them."""

    lengths: IntArray

    def best_tags(self) -> IntArray:
        """(tokens,): the best path, as ids into the adapter's `tag_names`."""

    def marginals(self, temperature: float) -> Iterator[FloatArray]:
        """The probability of each tag (tokens, tags), for a run of sentences at a time."""

    def paths(self, k: int, temperature: float) -> Sequence[Sequence[_Path]]:
        """Each sentence's k best paths, as (tags, score, probability)."""

    def surprisals(self, temperature: float) -> FloatArray:
        """(instances,): -log P of each one's best path."""


def k_best_lines(by_sentence: Sequence[Sequence[_Path]], first_lines: IntArray) -> bytes:
    """A line of JSON for each sentence's paths, with the line (sentences,) on which it begins."""
    lines = []
    for line, paths in zip(first_lines.tolist(), by_sentence, strict=True):
        records: list[Report] = [
            {"tags": tags, "score": score, "probability": probability}
            for tags, score, probability in paths
        ]
        lines.append(json.dumps({"line": line, "paths": records}) + "\n")
    return "".join(lines).encode()
