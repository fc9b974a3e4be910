"""`train tagger`."""

from typing import Annotated, Any

from typer import Context, Option

from distrolearn.cli import options
from distrolearn.cli.printing import note
from distrolearn.cli.train.running import train_and_save

_FIXED_BY_THE_MODEL = ("dim", "order", "compose", "word_vectors")


def train(
    context: Context,
    files: options.TrainFiles,
    output: options.Output,
    dev: options.Dev = None,
    label: options.Label = None,
    inputs: options.Inputs = None,
    dim: options.Dim = "auto",
    learner: options.Learner = "auto",
    order: Annotated[int, Option(min=1, max=2, help="Earlier tags that a tag depends on.")] = 1,
    epochs: options.Epochs = "auto",
    margin: Annotated[float | None, Option(help="The cost of a wrong tag.")] = None,
    l2: Annotated[float | None, Option(help="The strength of weight decay.")] = None,
    dropout: Annotated[float, Option(help="The share of features left out at each step.")] = 0.25,
    compose: Annotated[
        bool | None, Option(help="Build label vectors from attributes, as for upos+feats.")
    ] = None,
    alternate: Annotated[
        bool, Option("--alternate", help="Use DISTRO's alternating minimisation.")
    ] = False,
    nuclear: Annotated[float, Option(help="The nuclear norm's weight when alternating.")] = 0.01,
    cost: Annotated[
        list[str] | None, Option(metavar="TAG=N", help="Missing this tag costs N times as much.")
    ] = None,
    word_vectors: Annotated[
        str | None, Option(metavar="FILE", help="Word vectors as word2vec or GloVe text.")
    ] = None,
    unlabelled: Annotated[
        str, Option(metavar="TAG", help='The tag of a word with no label; "" for none.')
    ] = "_",
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Carry on training a saved tagger.")
    ] = None,
    seed: options.Seed = 0,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
) -> None:
    """Train a tagger: parts of speech, morphology, chunks or named entities."""
    from distrolearn import Tagger, load
    from distrolearn.files.adapter import ReadOptions, dev_path
    from distrolearn.files.tagger import read_labelled

    tagger = Tagger(
        dim=options.number_or_word(dim), learner=learner, order=order,
        epochs=options.number_or_word(epochs), margin=margin, l2=l2, dropout=dropout,
        compose="auto" if compose is None else compose, alternate=alternate, nuclear=nuclear,
        label_costs=dict(map(_cost, cost)) if cost else None, word_vectors=word_vectors,
        label=label, inputs=inputs, unlabelled=unlabelled or None, seed=seed,
    )  # fmt: skip
    if start:
        tagger = _continued(load(start), tagger, context, start)

    def fit(monitor: Any) -> None:
        reading, held_out = ReadOptions(encoding=encoding, format=format), dev_path(files[0], dev)
        remember = bool(label) or not tagger.label
        text, tags = read_labelled(tagger, files, reading, remember=remember)
        unseen = read_labelled(tagger, [held_out], reading) if held_out else None
        if gaps := int((tags.ids < 0).sum()):
            note(f"{gaps:,} words tagged {tagger.unlabelled} are unlabelled; see --unlabelled.")
        (tagger.update if start else tagger.fit)(text, tags, dev=unseen, monitor=monitor)
        if tagger.calibration_error_ is not None:
            note(
                f"Temperature {tagger.temperature_:.2f}, "
                f"calibration error {tagger.calibration_error_:.4f} on held-out sentences."
            )

    sources = [*files, dev, word_vectors, start]
    train_and_save(tagger, fit, output, sources, checkpoint=checkpoint, resume=resume)


def _cost(text: str) -> tuple[str, float]:
    tag, _, number = text.rpartition("=")
    try:
        return tag, float(number)
    except ValueError:
        raise ValueError(f"--cost takes TAG=NUMBER, not {text!r}") from None


def _continued(saved: Any, flagged: Any, context: Context, path: str) -> Any:
    """The saved tagger, with the settings that flags give outright."""
    if type(saved) is not type(flagged):
        raise ValueError(f"{path}: --from needs a tagger, not a {type(saved).__name__}")
    if saved.unlabelled is None and "_" not in saved.classes_:  # As a model from Python has it.
        saved.unlabelled = "_"
    for name, value in flagged.get_params().items():
        source = context.get_parameter_source("cost" if name == "label_costs" else name)
        if source is not None and source.name == "COMMANDLINE":
            if name in _FIXED_BY_THE_MODEL and value != getattr(saved, name):
                raise ValueError(f"--{name.replace('_', '-')} cannot change with --from")
            saved.set_params(**{name: value})
    return saved
