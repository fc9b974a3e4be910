"""`train lre`."""

from typing import Annotated, Any

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import train_and_save


def train(
    files: options.TrainFiles,
    output: options.Output,
    dev: options.Dev = None,
    dim: Annotated[
        str, Option(metavar="auto|N", help="The length of a concept's vector.")
    ] = "auto",
    learner: options.Learner = "crf",
    optimiser: Annotated[
        str | None, Option(metavar="lbfgs|cg|adam", help="The first two use the full gradient.")
    ] = None,
    epochs: options.Epochs = "auto",
    alpha: Annotated[
        float | None, Option(help="The floor of annealing; 1 gives the goodness D.")
    ] = None,
    vector_decay: Annotated[float | None, Option(help="Weight decay on the vectors.")] = None,
    matrix_decay: Annotated[float | None, Option(help="Weight decay on the matrices.")] = None,
    balance: Annotated[
        float | None, Option(help="Each of a query's k answers weighs 1/k to this power.")
    ] = None,
    basis: Annotated[
        int | None, Option(help="Matrices that all relations share; 0 for one each.")
    ] = None,
    hidden: Annotated[int, Option(help="Non-linear units (NLRE).")] = 0,
    inverse: Annotated[
        bool | None, Option(help="Learn a second matrix, from tail to head.")
    ] = None,
    no_self: Annotated[
        bool, Option("--no-self/--self", help="Whether a concept may answer its own query.")
    ] = True,
    relation_weight: Annotated[
        float | None, Option(help="The weight of predicting the relation.")
    ] = None,
    restarts: Annotated[int | None, Option(help="Runs from different starts.")] = None,
    committee: Annotated[int | None, Option(help="How many of the best runs to average.")] = None,
    plugin: options.Plugin = None,
    seed: options.Seed = 0,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Embed a knowledge graph of triplets. Settings that are left out follow its size."""
    from distrolearn.estimators.lre.estimator import LRE
    from distrolearn.files.adapter import ReadOptions
    from distrolearn.files.lre import read_facts

    model = LRE(
        dim=options.number_or_word(dim), learner=learner, optimiser=optimiser,
        epochs=options.number_or_word(epochs), alpha=alpha, vector_decay=vector_decay,
        matrix_decay=matrix_decay, balance=balance, basis=basis, hidden=hidden, inverse=inverse,
        no_self=no_self, relation_weight=relation_weight, restarts=restarts, committee=committee,
        seed=seed,
    )  # fmt: skip

    def fit(monitor: Any) -> None:
        reading = ReadOptions(encoding=encoding, format=format)
        facts = read_facts(files, reading)
        model.fit(facts, dev=read_facts([dev], reading) if dev else None, monitor=monitor)

    train_and_save(
        model, fit, output, [*files, dev], plugin=plugin, checkpoint=checkpoint, resume=resume
    )
