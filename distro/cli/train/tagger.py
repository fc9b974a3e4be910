"""`train tagger`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from distrolearn.cli import options
from distrolearn.cli.printing import note
from distrolearn.cli.train.running import Fit, note_rank, on_threads, train_and_save
from distrolearn.estimators.tagger import defaults

if TYPE_CHECKING:
    from distrolearn import Tagger

_PARAMETERS = {"label_costs": "cost", "parts": "part"}  # Of `train`, for settings named otherwise.
_FIXED_BY_THE_MODEL = (
    "parts",
    "dim",
    "order",
    "compose",
    "word_vectors",
    "gazetteer",
    "context",
    "transformer",
)


def train(
    typed: Context,
    files: options.TrainFiles,
    output: options.Output = None,
    dev: options.Dev = None,
    word: options.Word = None,
    sentence: options.Sentence = None,
    label: options.Label = None,
    inputs: options.Inputs = None,
    spans: options.Spans = defaults.SPANS,
    tag_names: options.TagNames = None,
    dim: options.Dim = defaults.DIM,
    learner: options.Learner = defaults.LEARNER,
    order: Annotated[
        int, Option(min=1, max=2, help="Earlier tags that a tag depends on.")
    ] = defaults.ORDER,
    epochs: options.Epochs = defaults.EPOCHS,
    margin: Annotated[float | None, Option(help="The cost of a wrong tag.")] = None,
    l2: Annotated[float | None, Option(help="The strength of weight decay.")] = None,
    dropout: Annotated[
        float | None,
        Option(
            help="The share of features left out at each step.", show_default=str(defaults.DROPOUT)
        ),
    ] = None,
    compose: Annotated[
        bool | None, Option(help="Build label vectors from attributes, as for upos+feats.")
    ] = None,
    alternate: Annotated[
        bool, Option("--alternate", help="Use DISTRO's alternating minimisation.")
    ] = False,
    nuclear: Annotated[
        float, Option(help="The nuclear norm's weight when alternating.")
    ] = defaults.NUCLEAR,
    cost: Annotated[
        list[str] | None, Option(metavar="TAG=N", help="Missing this tag costs N times as much.")
    ] = None,
    word_vectors: options.WordVectors = None,
    gazetteer: options.Gazetteer = None,
    context: options.ContextOfWords = None,
    transformer: options.Transformer = None,
    unlabelled: Annotated[
        str, Option(metavar="TAG", help='The tag of a word with no label; "" for none.')
    ] = defaults.UNLABELLED_IN_FILES,
    start: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Carry on training a saved tagger.")
    ] = None,
    plugin: options.Plugin = None,
    part: options.Part = None,
    seed: options.Seed = defaults.SEED,
    jobs: options.Jobs = 1,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
    header: options.Header = None,
    skip_bad: options.SkipBad = False,
    dry_run: options.DryRun = False,
    quiet: options.Quiet = False,
) -> None:
    """Train a tagger: parts of speech, morphology, chunks or named entities."""
    from distrolearn import Monitor, Tagger
    from distrolearn.estimators.tagger.build import checked
    from distrolearn.files.adapter import ReadOptions, dev_path
    from distrolearn.files.places import Places, locating
    from distrolearn.files.plugins import Plugins
    from distrolearn.files.tagger import TaggerAdapter

    plugins = Plugins.load(plugin)
    tagger = Tagger(
        parts=plugins.parts(part),
        dim=options.number_or_word(dim),
        learner=learner,
        order=order,
        epochs=options.number_or_word(epochs),
        margin=margin,
        l2=l2,
        dropout=dropout,
        compose=defaults.COMPOSE if compose is None else compose,
        alternate=alternate,
        nuclear=nuclear,
        label_costs=dict(map(_cost, cost)) if cost else None,
        word_vectors=word_vectors,
        gazetteer=gazetteer or None,
        context=context,
        transformer=transformer,
        spans=spans or defaults.SPANS,
        tag_names=options.names_in(tag_names),
        label=label,
        inputs=inputs,
        unlabelled=unlabelled or None,
        seed=seed,
    )
    if plugin and not part and not start:
        note("No --part was given, so the tagger has only its built-in parts.")
    if start:
        saved = plugins.open_model(start)
        if not isinstance(saved, Tagger):
            raise ValueError(f"{start}: --from needs a tagger, not a {type(saved).__name__}")
        _apply_flags(saved, tagger, typed)
        tagger = saved
    checked(tagger)  # Before any file is read, and so in a dry run too.

    def read() -> Fit:
        read_options = ReadOptions(
            word=word,
            sentence=sentence,
            header=header,
            encoding=encoding,
            format=format,
            skip_bad=skip_bad,
        )
        dev_file = dev_path(files[0], dev)
        remember = bool(label or word) or not tagger.label  # A saved tagger keeps its columns.
        read_corpus = partial(TaggerAdapter.read_corpus, tagger, options=read_options)
        places = Places()
        dev_places = Places()
        text, tags = read_corpus(files, remember=remember, places=places)
        dev_data = read_corpus([dev_file], places=dev_places) if dev_file else None
        if gazetteer and dry_run:
            from distrolearn import Gazetteer

            Gazetteer(gazetteer)  # It says what it reads.
        gaps = int((tags.ids < 0).sum())
        if gaps:
            note(f"{gaps:,} words tagged {tagger.unlabelled} are unlabelled; see --unlabelled.")

        def fit(monitor: Monitor) -> None:
            learn = tagger.update if start else tagger.fit
            with locating(places, dev_places), on_threads(tagger, jobs):
                learn(text, tags, dev=dev_data, monitor=monitor)
            if tagger.calibration_error_ is not None:
                note(
                    f"Temperature {tagger.temperature_:.2f}, "
                    f"calibration error {tagger.calibration_error_:.4f} on held-out sentences."
                )

        return fit

    train_and_save(
        tagger,
        read,
        output,
        [*files, dev, word_vectors, *(gazetteer or ()), start],
        dry_run=dry_run,
        plugin=plugin,
        checkpoint=checkpoint,
        resume=resume,
    )
    if tagger.alternate:
        note_rank(tagger.model_)


def _cost(text: str) -> tuple[str, float]:
    tag, _, number = text.rpartition("=")
    try:
        return tag, float(number)
    except ValueError:
        raise ValueError(f"--cost takes TAG=NUMBER, not {text!r}") from None


def _apply_flags(saved: "Tagger", flagged: "Tagger", context: Context) -> None:
    """Give the saved tagger those settings of the other that were typed, and not its defaults."""
    from distrolearn.storage.model_file import digest

    blank = defaults.UNLABELLED_IN_FILES
    if saved.unlabelled is None and blank not in saved.classes_:  # As a model from Python has it.
        saved.unlabelled = blank
    for name, value in flagged.get_params().items():
        parameter = _PARAMETERS.get(name, name)
        source = context.get_parameter_source(parameter)
        if source is None or source.name != "COMMANDLINE":
            continue
        if name not in _FIXED_BY_THE_MODEL:
            saved.set_params(**{name: value})
        elif digest(_comparable(value)) != digest(_comparable(getattr(saved, name))):
            raise ValueError(f"--{parameter.replace('_', '-')} cannot change with --from")


def _comparable(setting: object) -> object:
    """Parts may have been given as a tuple or as a list."""
    return list(setting) if isinstance(setting, tuple) else setting
