"""What `inspect` says and draws of LRE and HLRE: the paper's figures 1 and 4."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from distrolearn.base.types import FloatArray, IntArray, Report
from distrolearn.estimators.hlre.codec import Codec
from distrolearn.estimators.hlre.estimator import HLRE
from distrolearn.estimators.hlre.trees import END
from distrolearn.estimators.lre.defaults import CONFIDENCE
from distrolearn.estimators.lre.embedding import Embedding
from distrolearn.estimators.lre.estimator import LRE
from distrolearn.estimators.lre.path_rules import list_path_rules
from distrolearn.estimators.lre.rules import find_rules
from distrolearn.inspection.plots import hinton

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.gridspec import SubplotSpec
    from mpl_toolkits.mplot3d import Axes3D

# More than this would make a picture unreadable.
_MOST_NAMES = 50
_MOST_POINTS = 2000
_MOST_LINES_A_POINT = 5
_MOST_COMPONENTS = 16
_MOST_MATRIX_ROWS = 32
_MOST_MATRICES = 12
_MOST_RECONSTRUCTORS = 6
_MOST_CONTRIBUTORS = 16
_MOST_POSITIONS = 6
_MATRICES_IN_A_ROW = 3
_LONGEST_NAME = 24
_LONGEST_TITLE = 22

_PATH_RULES_A_RELATION = 3

_INCHES = (12, 10)
_INCHES_WITH_CONTRIBUTIONS = (12, 14)


def describe_lre(model: LRE) -> Report:
    """The graph's size, the rules that the matrices hold, and each relation's surest path rules."""
    of_matrices = find_rules(Embedding(model.facts_, [model.model_]), CONFIDENCE)
    of_paths = list_path_rules(model.reasoner_, model.facts_, CONFIDENCE)
    places: Counter[str] = Counter()
    surest = []
    for rule in of_paths.rules:
        places[rule.relation] += 1
        if places[rule.relation] <= _PATH_RULES_A_RELATION:
            surest.append(rule)
    reasons_for_none = filter(None, [of_matrices.why_none, of_paths.why_none])
    return {
        "concepts": len(model.concepts_),
        "relations": len(model.relations_),
        "facts": len(model.facts_.ids),
        "committee": 1 + len(model.others_),
        "rules": [_row(rule, "similarity", "support", "confidence") for rule in of_matrices.rules],
        "path_rules": [_row(rule, "support", "confidence") for rule in surest],
        "notes": [{"note": reason} for reason in reasons_for_none],
    }


def _row(rule: object, *figures: str) -> Report:
    return {"rule": str(rule)} | {figure: getattr(rule, figure) for figure in figures}


def describe_hlre(model: HLRE) -> Report:
    """The vocabulary's size, and the stopping rule."""
    radii = np.sqrt(model.stops_.radii.clip(min=0))
    sigmas = (2 * model.stops_.sharpness) ** -0.5
    return {
        "words": len(set(model.words_) - {END}),
        "valence": "lists" if model.holds_lists_ else len(radii),
        "stopping_rule": [
            {"child": index + 1, "radius": float(radii[index]), "sigma": float(sigmas[index])}
            for index in range(len(radii))
        ],
    }


def draw_lre(model: LRE, figure: "Figure") -> None:
    """The concepts in 3D, joined by their facts, and Hinton diagrams of vectors and matrices."""
    facts = model.facts_
    vectors = model.vectors()
    pairs = np.column_stack([facts.ids.head, facts.ids.answer])
    commonest = np.argsort(-np.bincount(pairs.ravel(), minlength=len(vectors)))
    shown = commonest[:_MOST_POINTS]
    named = np.sort(commonest[:_MOST_NAMES])
    names = [facts.concepts[index] for index in named]
    figure.set_size_inches(_INCHES)
    grid = figure.add_gridspec(2, 2, height_ratios=(3, 1.2), width_ratios=(3, 2))

    axes = figure.add_subplot(grid[0, 0], projection="3d")
    points = _in_three_dimensions(vectors, shown)
    if len(named) == len(vectors):
        _join(axes, points, pairs)
    _scatter(axes, points[shown], points[named], names)

    _vector_diagram(figure.add_subplot(grid[1, :]), vectors[named], names)

    relations = np.argsort(-np.bincount(facts.ids.relation), kind="stable")[:_MOST_MATRICES]
    rows = math.ceil(len(relations) / _MATRICES_IN_A_ROW)
    cells = grid[0, 1].subgridspec(rows, min(len(relations), _MATRICES_IN_A_ROW))
    for index, relation in enumerate(relations):
        name = facts.relations[relation]
        _matrix_diagram(figure.add_subplot(cells[index]), model.matrix(name), name)


def draw_hlre(model: HLRE, figure: "Figure") -> None:
    """The words in 3D, and Hinton diagrams of their vectors, of `C` and of each `Rᵢ`.

    Below them is what each word contributes from each position.
    """
    codec = Codec(model.words_, model.model_)
    names = model.words_[:_MOST_NAMES]
    figure.set_size_inches(_INCHES_WITH_CONTRIBUTIONS)
    grid = figure.add_gridspec(4, 2, height_ratios=(1.6, 1, 1, 1), width_ratios=(3, 2))

    points = _in_three_dimensions(codec.vectors, np.arange(len(codec.vectors)))
    _scatter(figure.add_subplot(grid[0, 0], projection="3d"), points, points[: len(names)], names)

    in_use = codec.vectors[: len(names), codec.vectors.any(0)]  # The closed form leaves most at 0.
    _vector_diagram(figure.add_subplot(grid[1, :]), in_use, names)

    (compressor,) = codec.compressor.matrices
    reconstructors = codec.reconstructors.matrices[:_MOST_RECONSTRUCTORS]
    cells = grid[0, 1].subgridspec(2, len(reconstructors))
    _matrix_diagram(figure.add_subplot(cells[0, :]), compressor, "C")
    for index, matrix in enumerate(reconstructors):
        _matrix_diagram(figure.add_subplot(cells[1, index]), matrix, f"R{index + 1}")

    _draw_contributions(codec, figure, grid[2:, :])


def contributions(codec: Codec, vectors: FloatArray, path: Sequence[int]) -> FloatArray:
    """What each vector adds to a root's code, from the leaf that these children lead down to.

    `C·[l; r] = C₁·l + C₂·r`, so it is the product of the `Cᵢ` on the path and the vector.
    """
    (compressor,) = codec.compressor.matrices
    by_child = np.hsplit(compressor, codec.valence)
    for child in reversed(path):
        vectors = vectors @ by_child[child].T
    return vectors


def _draw_contributions(codec: Codec, figure: "Figure", place: "SubplotSpec") -> None:
    """The lower rows of figure 4, for the positions two merges below the root.

    The first row is what words add to the root. The second is what they then add to the first
    position as it is decoded: themselves if they stood there, and otherwise agreement or nothing.
    """
    names = [word[:_LONGEST_NAME] for word in codec.words[:_MOST_CONTRIBUTORS]]
    paths = list(product(range(codec.valence), repeat=2))[:_MOST_POSITIONS]
    positions = [f"{outer + 1}.{inner + 1}" for outer, inner in paths]
    to_root = np.array([contributions(codec, codec.vectors[: len(names)], path) for path in paths])
    first_of_first = np.linalg.matrix_power(codec.reconstructors.matrices[0], 2)
    rows = {"the root": to_root, f"decoded {positions[0]}": to_root @ first_of_first.T}

    cells = place.subgridspec(len(rows), len(paths))
    for row, (target, diagrams) in enumerate(rows.items()):
        strengths = np.abs(diagrams).max((0, 1))
        shown = np.sort(np.argsort(-strengths, kind="stable")[:_MOST_COMPONENTS])
        for column, position in enumerate(positions):
            axes = figure.add_subplot(cells[row, column])
            diagram = diagrams[column][:, shown]
            hinton(axes, diagram, rows=None if column else names, largest=strengths.max())
            axes.set_xticks([])
            if column:
                axes.set_yticks([])
            axes.set_title(f"From child {position} to {target}", fontsize=8)


def _in_three_dimensions(vectors: FloatArray, shown: IntArray) -> FloatArray:
    """The vectors themselves if they fit, or else on the principal axes of those shown."""
    if vectors.shape[1] > 3:
        centred = vectors - vectors[shown].mean(0)
        principal_axes = np.linalg.svd(centred[shown], full_matrices=False).Vh
        vectors = centred @ principal_axes[:3].T
    points = np.zeros((len(vectors), 3))
    points[:, : vectors.shape[1]] = vectors
    return points


def _join(axes: "Axes3D", points: FloatArray, pairs: IntArray) -> None:
    """A line between each pair (pairs, 2) of points, unless there would be too many."""
    undirected = np.unique(np.sort(pairs, axis=1), axis=0)
    if len(undirected) < _MOST_LINES_A_POINT * len(points):
        for pair in undirected:
            axes.plot(*points[pair].T, color="0.8", linewidth=0.5)


def _scatter(axes: "Axes3D", points: FloatArray, named: FloatArray, names: Sequence[str]) -> None:
    axes.scatter(*points.T, s=16 if len(points) <= _MOST_NAMES else 2)
    for point, name in zip(named, names, strict=True):
        axes.text(*point, f" {name[:_LONGEST_NAME]}", fontsize=7, parse_math=False)
    axes.set_title("Vectors in three dimensions", fontsize=10)
    axes.tick_params(labelsize=7)


def _vector_diagram(axes: "Axes", vectors: FloatArray, names: Sequence[str]) -> None:
    hinton(axes, vectors[:, :_MOST_COMPONENTS].T, columns=[name[:_LONGEST_NAME] for name in names])
    title = "A vector in each column"
    if vectors.shape[1] > _MOST_COMPONENTS:
        title += f": the first {_MOST_COMPONENTS} components"
    axes.set_title(title, fontsize=10)


def _matrix_diagram(axes: "Axes", matrix: FloatArray, name: str) -> None:
    rows, columns = matrix.shape
    most_columns = _MOST_MATRIX_ROWS * columns // rows  # A corner keeps the matrix's proportions.
    hinton(axes, matrix[:_MOST_MATRIX_ROWS, :most_columns])
    title = name
    if len(name) > _LONGEST_TITLE:  # Names that are paths differ most at their ends.
        title = "…" + name[-(_LONGEST_TITLE - 1) :]
    if rows > _MOST_MATRIX_ROWS:
        title += " (corner)"
    axes.set(xticks=[], yticks=[])
    axes.set_title(title, fontsize=8, parse_math=False)
