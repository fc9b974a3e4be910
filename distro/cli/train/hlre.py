"""`train hlre`."""

import math
from typing import TYPE_CHECKING, Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.printing import alert
from distrolearn.cli.train.running import Fit, train_and_save
from distrolearn.estimators.hlre import defaults

if TYPE_CHECKING:
    from distrolearn.estimators.hlre.estimator import HLRE
    from distrolearn.learning.callbacks import Monitor

Dev = Annotated[
    str | None,
    Option(metavar="FILE", help="Held-out trees that help to pick a restart or classes."),
]
Dim = Annotated[str, Option(metavar="auto|N", help="The length of a tree's code.")]
Optimiser = Annotated[
    str, Option(metavar="auto|lbfgs|exact|adam", help="Steps, or the closed form (exact).")
]
WordClasses = Annotated[
    str, Option(metavar="auto|N", help="In the closed form, the kinds of word to tell apart.")
]
MinCount = Annotated[
    int, Option(metavar="N", help="Make rarer words one word, which unknown ones are read as too.")
]
Leaves = Annotated[str, Option(metavar="words|tags", help="What a treebank's trees are to hold.")]
Binarise = Annotated[bool, Option("--binarise", help="Make each node a pair.")]
MaxWords = Annotated[int | None, Option(metavar="N", help="Leave out longer trees.")]
Format = Annotated[
    str | None,
    Option(metavar="brackets|penn", help="Whether a node begins with a label, as in penn."),
]
Lists = Annotated[
    bool | None, Option(help="Read brackets as lists; by default, if their lengths differ.")
]
Alpha = Annotated[float | None, Option(help="The floor of annealing.")]
Decay = Annotated[float | None, Option(help="The strength of weight decay.")]
Polish = Annotated[bool, Option(help="End L-BFGS with least squares.")]
Restarts = Annotated[int | None, Option(help="Runs to make at each dimension.")]


def train(
    files: options.TrainFiles,
    output: options.Output = None,
    dev: Dev = None,
    skip_bad: options.SkipBad = False,
    dry_run: options.DryRun = False,
    dim: Dim = defaults.DIM,
    optimiser: Optimiser = defaults.OPTIMISER,
    word_classes: WordClasses = defaults.WORD_CLASSES,
    min_count: MinCount = defaults.MIN_COUNT,
    leaves: Leaves = "words",
    binarise: Binarise = False,
    max_words: MaxWords = None,
    lists: Lists = None,
    alpha: Alpha = None,
    decay: Decay = None,
    polish: Polish = defaults.POLISH,
    restarts: Restarts = None,
    plugin: options.Plugin = None,
    seed: options.Seed = defaults.SEED,
    encoding: options.Encoding = "utf-8",
    format: Format = None,
    quiet: options.Quiet = False,
) -> None:
    """Learn fixed-width codes for bracketed trees or lists, or for a treebank's trees."""
    from distrolearn.datasets.formats.trees import TreeShaping
    from distrolearn.estimators.hlre.estimator import HLRE
    from distrolearn.files.adapter import ReadOptions
    from distrolearn.files.hlre import read_for_training

    model = HLRE(
        dim=options.number_or_word(dim),
        optimiser=optimiser,
        word_classes=options.number_or_word(word_classes),
        min_count=min_count,
        lists=lists,
        alpha=alpha,
        decay=decay,
        polish=polish,
        restarts=restarts,
        seed=seed,
    )

    def read() -> Fit:
        read_options = ReadOptions(encoding=encoding, format=format, skip_bad=skip_bad)
        shaping = TreeShaping(leaves=leaves, binarise=binarise, max_words=max_words)
        trees, held_out = read_for_training(model, files, dev, read_options, shaping)

        def fit(monitor: "Monitor") -> None:
            model.fit(trees, dev=held_out, monitor=monitor)
            share = model.score(trees)
            if share < 1:
                shown = math.floor(share * 1000) / 1000  # Rounding up could make it 100%.
                alert(f"Only {shown:.1%} of the training trees decode; {_advice(model)}.")

        return fit

    train_and_save(model, read, output, [*files, dev], dry_run=dry_run, plugin=plugin)


def _advice(model: "HLRE") -> str:
    if model.word_classes_ is None:
        return "try a larger --dim, or --optimiser exact"
    if model.word_classes_ > 1:
        return "try a larger --dim, or fewer --word-classes"
    return "try a larger --dim, or a smaller --max-words"
