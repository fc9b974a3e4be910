"""Small random graphs of each kind that a structure says it can search."""

from collections.abc import Iterator, Sequence

import numpy as np

from distrolearn.base.types import FloatArray
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.core.part import Part, is_consecutive
from distrolearn.parts.arcs import Arc, Siblings
from distrolearn.parts.constraints import Boundary
from distrolearn.parts.emission import Emission
from distrolearn.parts.tensor_product import TensorProduct
from distrolearn.parts.transition import Transition
from distrolearn.structures.base import Structure

_LENGTHS = (3, 1, 0, 4, 2)
_SIZES = {"label": 3, "other": 2}
_SIZES_FOR_ARCS = {"label": 2}  # Trees are many enough as it is.
_STYLES = ("random scores", "ties", "-inf", "float32", "one instance")
_SHARE_FORBIDDEN = 0.2
_SHARE_OF_ARCS_KEPT = 0.6


def random_graphs(
    structure: Structure, generator: np.random.Generator
) -> Iterator[tuple[str, Graph]]:
    """Titled graphs for an emission alone, with each further part, with all, and with loops."""
    over_arcs = structure.position_kind == "arc"
    kinds = _parts_over_arcs() if over_arcs else _parts_over_tokens()
    accepted = {
        title: part for title, part in kinds.items() if _accepts(structure, [Emission(), part])
    }
    cases: dict[str, list[Part]] = {"an emission": [Emission()]}
    for title, part in accepted.items():
        cases[f"an emission and {title}"] = [Emission(), part]
    cases["all parts"] = [Emission(), *accepted.values()]
    if not over_arcs:  # Without the triples of "all parts", which would cover the loops.
        skips = [TensorProduct(["label"] * 2, offsets=(-gap, 0)) for gap in range(2, max(_LENGTHS))]
        cases["pairs that form loops"] = [Emission(), Transition(), *skips]

    sizes = _SIZES_FOR_ARCS if over_arcs else _SIZES
    styles = [*_STYLES, "pruned arcs"] if over_arcs else _STYLES
    for title, parts in cases.items():
        if not _accepts(structure, parts):
            continue
        for style in styles:
            batch = _batch(structure, style, generator)
            yield f"{title}, with {style}", _graph(parts, sizes, batch, style, generator)


def _parts_over_tokens() -> dict[str, Part]:
    return {
        "a second emission": Emission(),
        "a shared bias": TensorProduct(),
        "a part at the last position": Boundary((), at="end"),
        "a transition": Transition(),
        "a transition with features": Transition(features="sparse"),
        "a transition of order 2": Transition(order=2),
        "a transition of order 2 with features": Transition(order=2, features="sparse"),
        "a pair that skips a position": TensorProduct(["label"] * 2, offsets=(-2, 0)),
        "a second label set": Emission("other"),
        "a pair of two sets": TensorProduct(["other", "label"], offsets=(0, 0), features="sparse"),
    }


def _parts_over_arcs() -> dict[str, Part]:
    return {
        "a shared bias": TensorProduct(),
        "bare arcs": Arc(features="sparse"),
        "siblings": Siblings(features="sparse"),
        "siblings that share a score": Siblings(features=None),
    }


def _accepts(structure: Structure, parts: Sequence[Part]) -> bool:
    try:
        structure.check(parts)
    except ValueError:
        return False
    return True


def _batch(structure: Structure, style: str, generator: np.random.Generator) -> Batch:
    lengths = np.ones(len(_LENGTHS), np.int64) if structure.flat else np.array(_LENGTHS)
    batch = structure.lay_out(lengths[-1:] if style == "one instance" else lengths)
    if style != "pruned arcs":
        return batch
    kept = generator.random(batch.size) < _SHARE_OF_ARCS_KEPT
    kept |= batch["head"] == batch["dependent"] - 1  # These make a tree.
    columns = {name: column[kept] for name, column in batch.columns.items()}
    return Batch(np.bincount(batch.owners[kept], minlength=len(lengths)), columns=columns)


def _graph(
    parts: Sequence[Part],
    sizes: dict[str, int],
    batch: Batch,
    style: str,
    generator: np.random.Generator,
) -> Graph:
    names = [name for name in sizes if any(name in part.scored for part in parts)]
    dtype = np.dtype(np.float32 if style == "float32" else np.float64)
    tables = []
    for part in parts:
        positions = part.wire(batch).positions
        rows = len(positions) if part.features else 1
        shape = (rows, *(sizes[name] for name in part.scored))
        scores = _scores(shape, style, generator).astype(dtype)
        sets = tuple(map(names.index, part.scored))
        tables.append(Table(scores, sets, None if is_consecutive(part) else positions))
    return Graph(batch, tables, tuple(sizes[name] for name in names), dtype, {})


def _scores(shape: tuple[int, ...], style: str, generator: np.random.Generator) -> FloatArray:
    scores = generator.normal(size=shape)
    if style == "ties":
        return scores.round()
    if style == "-inf" and len(shape) == 1 and len(scores) > 1:
        scores[generator.random(shape) < _SHARE_FORBIDDEN / 2] = -np.inf
    elif style == "-inf" and len(scores):
        cells = scores.reshape(len(scores), -1)[:, 1:]  # The first labels keep an output possible.
        cells[generator.random(cells.shape) < _SHARE_FORBIDDEN] = -np.inf
    return scores
