"""`train hlre`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.printing import note
from distrolearn.cli.train.running import train_and_save
from distrolearn.estimators.hlre import defaults

if TYPE_CHECKING:
    from distrolearn.learning.callbacks import Monitor

Dev = Annotated[
    str | None, Option(metavar="FILE", help="Held-out trees that help to pick a restart.")
]
Dim = Annotated[str, Option(metavar="auto|N", help="The length of a tree's code.")]
Lists = Annotated[
    bool | None, Option(help="Read brackets as lists; by default, if their lengths differ.")
]
Alpha = Annotated[float | None, Option(help="The floor of annealing.")]
Decay = Annotated[float | None, Option(help="The strength of weight decay.")]
Polish = Annotated[bool, Option(help="End with least squares.")]
Restarts = Annotated[int | None, Option(help="Runs to make at each dimension.")]


def train(
    files: options.TrainFiles,
    output: options.Output,
    dev: Dev = None,
    dim: Dim = defaults.DIM,
    lists: Lists = None,
    alpha: Alpha = None,
    decay: Decay = None,
    polish: Polish = defaults.POLISH,
    restarts: Restarts = None,
    plugin: options.Plugin = None,
    seed: options.Seed = defaults.SEED,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Learn fixed-width codes for bracketed trees or lists, one a line."""
    from distrolearn.datasets import read_trees
    from distrolearn.estimators.hlre.estimator import HLRE

    model = HLRE(
        dim=options.number_or_word(dim),
        lists=lists,
        alpha=alpha,
        decay=decay,
        polish=polish,
        restarts=restarts,
        seed=seed,
    )

    def fit(monitor: "Monitor") -> None:
        read = partial(read_trees, encoding=encoding, format=format)
        trees = [tree for path in files for tree in read(path)]
        model.fit(trees, dev=read(dev) if dev else None, monitor=monitor)
        share = model.score(trees)
        if share < 1:
            note(f"Only {share:.1%} of the training trees decode; try a larger --dim.")

    train_and_save(model, lambda: fit, output, [*files, dev], dry_run=False, plugin=plugin)
