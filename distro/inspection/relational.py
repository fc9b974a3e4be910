"""What `inspect` says and draws of LRE and HLRE: the paper's figures 1 and 4."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from distrolearn.base.types import Array
from distrolearn.estimators.hlre.forest import END
from distrolearn.inspection.plots import hinton

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from distrolearn.estimators.hlre.estimator import HLRE
    from distrolearn.estimators.lre.estimator import LRE

_MOST_NAMES = 50
_MOST_POINTS = 2000
_MOST_COMPONENTS = 16
_MOST_MATRICES = 12


def describe_lre(model: "LRE") -> dict[str, Any]:
    """The graph's size, and the rules that the matrices hold."""
    rules = [
        {"rule": str(rule), **dict(islice(rule._asdict().items(), 2, None))}
        for rule in model.rules()
    ]
    return {
        "concepts": len(model.concepts_),
        "relations": len(model.relations_),
        "facts": len(model.facts_.table),
        "committee": 1 + len(model.others_),
        "rules": rules,
    }


def describe_hlre(model: "HLRE") -> dict[str, Any]:
    """The vocabulary's size, and the stopping rule."""
    stops = zip(model.stops_.radii.tolist(), model.stops_.sharpness.tolist(), strict=True)
    return {
        "words": len(set(model.words_) - {END}),
        "valence": "lists" if END in model.words_ else len(model.stops_.radii),
        "stopping_rule": [
            {"child": index + 1, "radius": max(radius, 0) ** 0.5, "sigma": (2 * sharpness) ** -0.5}
            for index, (radius, sharpness) in enumerate(stops)
        ],
    }


def draw_lre(model: "LRE", figure: "Figure") -> None:
    """The concepts in 3D, joined by their facts, and Hinton diagrams of vectors and matrices."""
    table, vectors = model.facts_.table, model.vectors()
    commonest = np.argsort(-np.bincount(table[:, [0, -1]].ravel(), minlength=len(vectors)))
    named = np.sort(commonest[:_MOST_NAMES])
    names = [model.concepts_[index] for index in named]
    figure.set_size_inches(12, 10)
    grid = figure.add_gridspec(2, 2, height_ratios=(3, 1.2), width_ratios=(3, 2))
    axes = figure.add_subplot(grid[0, 0], projection="3d")
    points = _in_three_dimensions(vectors, commonest[:_MOST_POINTS])
    if len(named) == len(vectors):
        pairs = np.unique(np.sort(table[:, [0, -1]], 1), axis=0)
        for pair in pairs if len(pairs) < 5 * len(vectors) else ():
            axes.plot(*points[pair].T, color="0.8", linewidth=0.5)
    _scatter(axes, points[commonest[:_MOST_POINTS]], points[named], names)
    _vector_diagram(figure.add_subplot(grid[1, :]), vectors[named], names)
    relations = np.argsort(-np.bincount(table[:, -2]), kind="stable")[:_MOST_MATRICES]
    cells = grid[0, 1].subgridspec(-(-len(relations) // 3), min(len(relations), 3))
    for index, name in enumerate(model.relations_[relation] for relation in relations):
        _matrix_diagram(figure.add_subplot(cells[index]), model.matrix(name), name)


def draw_hlre(model: "HLRE", figure: "Figure") -> None:
    """The words in 3D, and Hinton diagrams of their vectors, of `C` and of each `Rᵢ`."""
    codec, names = model._codec(), model.words_[:_MOST_NAMES]
    figure.set_size_inches(12, 10)
    grid = figure.add_gridspec(2, 2, height_ratios=(2, 1), width_ratios=(3, 2))
    points = _in_three_dimensions(codec.vectors, np.arange(len(codec.vectors)))
    _scatter(figure.add_subplot(grid[0, 0], projection="3d"), points, points[: len(names)], names)
    _vector_diagram(figure.add_subplot(grid[1, :]), codec.vectors[: len(names)], names)
    shown = codec.reconstructors[: _MOST_MATRICES // 2]
    cells = grid[0, 1].subgridspec(2, len(shown))
    _matrix_diagram(figure.add_subplot(cells[0, :]), codec.compressor, "C")
    for index, matrix in enumerate(shown):
        _matrix_diagram(figure.add_subplot(cells[1, index]), matrix, f"R{index + 1}")


def _in_three_dimensions(vectors: Array, shown: Array) -> Array:
    """The vectors themselves if they fit, or else on the principal axes of those shown."""
    if vectors.shape[1] > 3:
        vectors = vectors - vectors[shown].mean(0)
        vectors = vectors @ np.linalg.svd(vectors[shown], full_matrices=False)[2][:3].T
    return np.pad(vectors, ((0, 0), (0, 3 - vectors.shape[1])))


def _scatter(axes: Any, points: Array, named: Array, names: Sequence[str]) -> None:
    axes.scatter(*points.T, s=16 if len(points) <= _MOST_NAMES else 2)
    for point, name in zip(named, names, strict=True):
        axes.text(*point, f" {name:.24}", fontsize=7, parse_math=False)
    axes.set_title("Vectors in three dimensions", fontsize=10)
    axes.tick_params(labelsize=7)


def _vector_diagram(axes: Any, vectors: Array, names: Sequence[str]) -> None:
    hinton(axes, vectors[:, :_MOST_COMPONENTS].T, columns=[name[:24] for name in names])
    cut = f": the first {_MOST_COMPONENTS} components" * (vectors.shape[1] > _MOST_COMPONENTS)
    axes.set_title(f"A vector in each column{cut}", fontsize=10)


def _matrix_diagram(axes: Any, matrix: Array, name: str) -> None:
    side = 2 * _MOST_COMPONENTS
    hinton(axes, matrix[:side, : side * matrix.shape[1] // len(matrix)])
    title = name if len(name) <= 22 else "…" + name[-21:]
    axes.set(xticks=[], yticks=[])
    axes.set_title(title + " (corner)" * (len(matrix) > side), fontsize=8, parse_math=False)
