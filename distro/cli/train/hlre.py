"""`train hlre`."""

from typing import Annotated, Any

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.printing import note
from distrolearn.cli.train.running import train_and_save


def train(
    files: options.TrainFiles,
    output: options.Output,
    dev: Annotated[
        str | None, Option(metavar="FILE", help="Held-out trees that help to pick a restart.")
    ] = None,
    dim: Annotated[str, Option(metavar="auto|N", help="The length of a tree's code.")] = "auto",
    lists: Annotated[
        bool | None, Option(help="Read brackets as lists; by default, if their lengths differ.")
    ] = None,
    alpha: Annotated[float | None, Option(help="The floor of annealing.")] = None,
    decay: Annotated[float | None, Option(help="The strength of weight decay.")] = None,
    polish: Annotated[bool, Option(help="End with least squares.")] = True,
    restarts: Annotated[int | None, Option(help="Runs to make at each dimension.")] = None,
    plugin: options.Plugin = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Learn fixed-width codes for bracketed trees or lists, one a line."""
    from distrolearn.datasets import read_trees
    from distrolearn.estimators.hlre.estimator import HLRE

    model = HLRE(
        dim=options.number_or_word(dim), lists=lists, alpha=alpha, decay=decay, polish=polish,
        restarts=restarts, seed=seed,
    )  # fmt: skip

    def fit(monitor: Any) -> None:
        trees = [t for path in files for t in read_trees(path, encoding=encoding, format=format)]
        held_out = read_trees(dev, encoding=encoding, format=format) if dev else None
        model.fit(trees, dev=held_out, monitor=monitor)
        if (share := model.score(trees)) < 1:
            note(f"Only {share:.1%} of the training trees decode; try a larger --dim.")

    train_and_save(model, fit, output, [*files, dev], plugin=plugin)
