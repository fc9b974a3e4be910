"""`train parser`."""

from typing import Annotated, Any

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import train_and_save


def train(
    files: options.TrainFiles,
    output: options.Output,
    dev: options.Dev = None,
    label: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="The tags to parse with: upos+feats (default), upos, xpos..."
        ),
    ] = None,
    dim: options.Dim = "auto",
    learner: options.Learner = "svm",
    projective: Annotated[bool, Option("--projective", help="Never let arcs cross.")] = False,
    epochs: options.Epochs = "auto",
    dropout: Annotated[float, Option(help="The share of features left out at each step.")] = 0.2,
    plugin: options.Plugin = None,
    seed: options.Seed = 0,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Train a dependency parser, with its own tagger, on CoNLL-U or CoNLL-X."""
    from distrolearn import Parser
    from distrolearn.files.adapter import ReadOptions, dev_path
    from distrolearn.files.parser import read_treebank

    parser = Parser(
        dim=options.number_or_word(dim), learner=learner, projective=projective,
        epochs=options.number_or_word(epochs), dropout=dropout, label=label, seed=seed,
    )  # fmt: skip

    def fit(monitor: Any) -> None:
        reading, held_out = ReadOptions(encoding=encoding, format=format), dev_path(files[0], dev)
        text, trees = read_treebank(parser, files, reading, remember=True)
        unseen = read_treebank(parser, [held_out], reading) if held_out else None
        parser.fit(text, trees, dev=unseen, monitor=monitor)

    train_and_save(
        parser, fit, output, [*files, dev], plugin=plugin, checkpoint=checkpoint, resume=resume
    )
