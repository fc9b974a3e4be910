"""`train classifier`."""

from typing import Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import Fit, note_rank, train_and_save
from distrolearn.estimators.classifier import defaults

Label = Annotated[str | None, Option(metavar="COLUMN", help="The labels: a name or a number.")]


def train(
    files: options.TrainFiles,
    output: options.Output = None,
    dev: options.Dev = None,
    header: options.Header = None,
    text: options.Text = None,
    label: Label = None,
    skip_bad: options.SkipBad = False,
    dry_run: options.DryRun = False,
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
    quiet: options.Quiet = False,
) -> None:
    """Train a classifier of texts: JSON Lines, CSV, TSV, fastText or a folder for each class."""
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

    def read() -> Fit:
        read_options = ReadOptions(
            encoding=encoding,
            format=format,
            header=header,
            text=text,
            label=label,
            skip_bad=skip_bad,
        )
        texts, labels = read_texts(classifier, files, read_options, is_training=True)
        unseen = read_texts(classifier, [dev], read_options) if dev else None
        return lambda monitor: classifier.fit(texts, labels, dev=unseen, monitor=monitor)

    train_and_save(
        classifier,
        read,
        output,
        [*files, dev],
        dry_run=dry_run,
        plugin=plugin,
        checkpoint=checkpoint,
        resume=resume,
    )
    if classifier.alternate:
        note_rank(classifier.model_)
