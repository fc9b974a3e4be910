"""Random graphs over candidate arcs, on which `Tree` is checked."""

from collections.abc import Iterator

import numpy as np

from distrolearn.core.arcs import arcs_of
from distrolearn.core.batch import Batch
from distrolearn.core.graph import Graph, Table
from distrolearn.structures.base import Structure
from distrolearn.structures.tree import Tree

_LENGTHS = (3, 1, 0, 4, 2)
_LABELS = 2


def random_trees(tree: Structure, generator: np.random.Generator) -> Iterator[tuple[str, Graph]]:
    """Titled graphs of labelled and bare arcs, and of siblings where search is exact."""
    for style in ("random scores", "ties", "-inf", "float32", "pruned arcs"):
        sentences = [
            [
                (head, dependent)
                for head in range(length + 1)
                for dependent in range(1, length + 1)
                if head != dependent
                and (style != "pruned arcs" or head == dependent - 1 or generator.random() < 0.6)
            ]
            for length in _LENGTHS
        ]
        heads, dependents = np.array([arc for arcs in sentences for arc in arcs]).T
        batch = Batch(np.array(list(map(len, sentences))))
        batch.columns = {"head": heads, "dependent": dependents}
        shapes = [((batch.size, _LABELS), None), ((1, _LABELS), None), ((batch.size,), None)]
        pairs = arcs_of(batch).sibling_pairs()
        siblings = (
            [((len(pairs),), pairs), ((1,), pairs)]
            if isinstance(tree, Tree) and tree.projective
            else []
        )
        dtype, tables = np.dtype(np.float32 if style == "float32" else np.float64), []
        for shape, positions in [*shapes, *siblings]:
            scores = generator.normal(size=shape).astype(dtype)
            if style == "-inf" and len(scores) > 1:
                scores[generator.random(shape) < 0.1] = -np.inf
            scores = scores.round() if style == "ties" else scores
            tables.append(Table(scores, (0,) * (len(shape) - 1), positions))
        yield f"candidate arcs, with {style}", Graph(batch, tables, (_LABELS,), dtype, {})
