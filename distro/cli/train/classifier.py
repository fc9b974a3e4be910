"""`train classifier`."""

from typing import Annotated, Any

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import train_and_save


def train(
    files: options.TrainFiles,
    output: options.Output,
    dev: options.Dev = None,
    dim: options.Dim = "auto",
    learner: options.Learner = "svm",
    epochs: options.Epochs = "auto",
    margin: Annotated[float | None, Option(help="The cost of a wrong label.")] = None,
    l2: Annotated[float | None, Option(help="The strength of weight decay.")] = None,
    dropout: Annotated[float, Option(help="The share of features left out at each step.")] = 0.0,
    alternate: Annotated[
        bool, Option("--alternate", help="Use DISTRO's alternating minimisation.")
    ] = False,
    nuclear: Annotated[float, Option(help="The nuclear norm's weight when alternating.")] = 0.01,
    plugin: options.Plugin = None,
    seed: options.Seed = 0,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Train a classifier of texts: JSON Lines, CSV, TSV or a folder for each class."""
    from distrolearn import Classifier
    from distrolearn.datasets import read_documents

    classifier = Classifier(
        dim=options.number_or_word(dim), learner=learner, epochs=options.number_or_word(epochs),
        margin=margin, l2=l2, dropout=dropout, alternate=alternate, nuclear=nuclear, seed=seed,
    )  # fmt: skip

    def fit(monitor: Any) -> None:
        read = [read_documents(path, encoding=encoding, format=format) for path in files]
        unseen = read_documents(dev, encoding=encoding, format=format) if dev else None
        texts, labels = ([item for own in side for item in own] for side in zip(*read, strict=True))
        classifier.fit(texts, labels, dev=unseen, monitor=monitor)

    train_and_save(
        classifier, fit, output, [*files, dev], plugin=plugin, checkpoint=checkpoint, resume=resume
    )
