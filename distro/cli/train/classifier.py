"""`train classifier`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import note_rank, train_and_save
from distrolearn.estimators.classifier import defaults

if TYPE_CHECKING:
    from distrolearn import Monitor


def train(
    files: options.TrainFiles,
    output: options.Output,
    dev: options.Dev = None,
    dim: options.Dim = defaults.DIM,
    learner: options.Learner = defaults.LEARNER,
    epochs: options.Epochs = defaults.EPOCHS,
    margin: Annotated[float | None, Option(help="The cost of a wrong label.")] = None,
    l2: Annotated[float | None, Option(help="The strength of weight decay.")] = None,
    dropout: options.Dropout = defaults.DROPOUT,
    alternate: Annotated[
        bool, Option("--alternate", help="Use DISTRO's alternating minimisation.")
    ] = False,
    nuclear: Annotated[
        float, Option(help="The nuclear norm's weight when alternating.")
    ] = defaults.NUCLEAR,
    plugin: options.Plugin = None,
    seed: options.Seed = defaults.SEED,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Train a classifier of texts: JSON Lines, CSV, TSV or a folder for each class."""
    from distrolearn import Classifier
    from distrolearn.files.adapter import ReadOptions
    from distrolearn.files.classifier import read_texts

    classifier = Classifier(
        dim=options.number_or_word(dim),
        learner=learner,
        epochs=options.number_or_word(epochs),
        margin=margin,
        l2=l2,
        dropout=dropout,
        alternate=alternate,
        nuclear=nuclear,
        seed=seed,
    )

    def fit(monitor: "Monitor") -> None:
        read_options = ReadOptions(encoding=encoding, format=format)
        texts, labels = read_texts(files, read_options)
        unseen = read_texts([dev], read_options) if dev else None
        classifier.fit(texts, labels, dev=unseen, monitor=monitor)

    train_and_save(
        classifier,
        lambda: fit,
        output,
        [*files, dev],
        dry_run=False,
        plugin=plugin,
        checkpoint=checkpoint,
        resume=resume,
    )
    if classifier.alternate:
        note_rank(classifier.model_)
