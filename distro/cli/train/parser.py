"""`train parser`."""

from typing import Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import Fit, on_threads, train_and_save
from distrolearn.estimators.parser import defaults


def train(
    files: options.TrainFiles,
    output: options.Output = None,
    dev: options.Dev = None,
    word: options.Word = None,
    label: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help=f"The tags to parse with: {defaults.LABEL} (default), upos, xpos...",
        ),
    ] = None,
    dim: options.Dim = defaults.DIM,
    learner: options.Learner = defaults.LEARNER,
    projective: Annotated[bool, Option("--projective", help="Never let arcs cross.")] = False,
    epochs: options.Epochs = defaults.EPOCHS,
    dropout: options.Dropout = defaults.DROPOUT,
    word_vectors: options.WordVectors = None,
    transformer: options.Transformer = None,
    plugin: options.Plugin = None,
    seed: options.Seed = defaults.SEED,
    jobs: options.Jobs = 1,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
    skip_bad: options.SkipBad = False,
    dry_run: options.DryRun = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a dependency parser, with its own tagger, on CoNLL-U or CoNLL-X."""
    from distrolearn import Monitor, Parser
    from distrolearn.files.adapter import ReadOptions, dev_path
    from distrolearn.files.parser import read_treebank

    parser = Parser(
        dim=options.number_or_word(dim),
        learner=learner,
        projective=projective,
        epochs=options.number_or_word(epochs),
        dropout=dropout,
        word_vectors=word_vectors,
        transformer=transformer,
        label=label,
        seed=seed,
    )

    def read() -> Fit:
        read_options = ReadOptions(word=word, encoding=encoding, format=format, skip_bad=skip_bad)
        held_out = dev_path(files[0], dev)
        text, trees = read_treebank(parser, files, read_options, remember=True)
        unseen = read_treebank(parser, [held_out], read_options) if held_out else None

        def fit(monitor: Monitor) -> None:
            with on_threads(parser, jobs):
                parser.fit(text, trees, dev=unseen, monitor=monitor)

        return fit

    train_and_save(
        parser,
        read,
        output,
        [*files, dev, word_vectors],
        dry_run=dry_run,
        plugin=plugin,
        checkpoint=checkpoint,
        resume=resume,
    )
