"""`train pipeline`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.printing import note
from distrolearn.cli.train.running import Fit, on_threads, train_and_save
from distrolearn.estimators.pipeline import defaults

if TYPE_CHECKING:
    from distrolearn.estimators.pipeline.build import StageSetting
    from distrolearn.files.entities.lessons import TrainingData
    from distrolearn.files.plugins import Plugins


def _stage(description: str) -> Any:
    return Option(metavar="auto|none|MODEL|NAME", help=description)


def train(
    files: options.TrainFiles,
    output: options.Output = None,
    dev: options.Dev = None,
    tokenizer: Annotated[
        str, _stage("Learn this stage, leave it out, or take a saved model's or a plugin's.")
    ] = defaults.STAGE,
    tagger: Annotated[str, _stage("Likewise, for UPOS, XPOS and FEATS.")] = defaults.STAGE,
    lemmatizer: Annotated[str, _stage("Likewise, for LEMMA.")] = defaults.STAGE,
    parser: Annotated[str, _stage("Likewise, for HEAD and DEPREL.")] = defaults.STAGE,
    recognizer: Annotated[str, _stage("Likewise, for entities.")] = defaults.STAGE,
    context: options.ContextOfWords = None,
    gazetteer: options.Gazetteer = None,
    word_vectors: options.WordVectors = None,
    transformer: options.Transformer = None,
    text: options.Text = None,
    word: options.Word = None,
    sentence: options.Sentence = None,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The key of the spans, or the column of tags.")
    ] = None,
    tag_names: options.TagNames = None,
    spans: options.Spans = None,
    offsets: options.Offsets = "auto",
    plugin: options.Plugin = None,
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
    """Train all that it takes to analyse raw text, on a treebank or on annotated entities."""
    import os

    from distrolearn import Monitor, Pipeline
    from distrolearn.files.adapter import ReadOptions, dev_path
    from distrolearn.files.entities.lessons import read_training_data
    from distrolearn.files.plugins import Plugins

    settings = (tokenizer, tagger, lemmatizer, parser, recognizer)
    flags = dict(zip(defaults.STAGES, settings, strict=True))
    plugins = Plugins.load(plugin)
    stages = {name: _setting(name, value, plugins) for name, value in flags.items()}
    evidence = {
        "context": context,
        "gazetteer": gazetteer or None,
        "word_vectors": word_vectors,
        "transformer": transformer,
    }
    pipeline = Pipeline(seed=seed).set_params(**stages, **evidence)

    def read() -> Fit:
        read_options = ReadOptions(
            text=text,
            word=word,
            sentence=sentence,
            label=label,
            tag_names=tuple(options.names_in(tag_names) or ()),
            spans=spans or "auto",
            offsets=offsets,
            encoding=encoding,
            format=format,
            header=header,
            skip_bad=skip_bad,
        )
        with_tokens = stages["tokenizer"] is None
        held_out = dev_path(files[0], dev)
        data = read_training_data(files, held_out, read_options, with_tokens=with_tokens)
        if dry_run:
            _say_plan(stages, evidence, data)

        def fit(monitor: Monitor) -> None:
            with data.locating(), on_threads(pipeline, jobs):
                pipeline.fit(data.X, data.y, dev=data.dev, monitor=monitor)

        return fit

    train_and_save(
        pipeline,
        read,
        output,
        [*files, dev, word_vectors, *(gazetteer or ()), *filter(os.path.isfile, flags.values())],
        dry_run=dry_run,
        plugin=plugin,
        checkpoint=checkpoint,
        resume=resume,
    )


def _setting(stage: str, value: str, plugins: "Plugins") -> "StageSetting":
    """What a flag such as --tagger stands for."""
    import os

    from distrolearn import Pipeline
    from distrolearn.estimators.pipeline.build import checked_stage

    if value == "none":
        return None
    if value == "auto":
        return "auto"
    asked = f"--{stage} {value}"
    if not os.path.exists(value):
        if not plugins.loaded:
            raise ValueError(f"{asked}: give auto, none, a model file, or a name from a --plugin")
        return checked_stage(stage, plugins.stage(value, f"--{stage}"))
    model = plugins.open_model(value)
    found = getattr(model, f"{stage}_") if isinstance(model, Pipeline) else model
    if found is None:
        raise ValueError(f"{asked}: that pipeline has no {stage}")
    return checked_stage(stage, found)


def _say_plan(
    stages: dict[str, "StageSetting"], evidence: dict[str, Any], data: "TrainingData"
) -> None:
    """Give the warnings that training would, and name the stages."""
    from distrolearn import Gazetteer
    from distrolearn.estimators.pipeline.lessons import lessons_of

    if evidence["gazetteer"]:
        Gazetteer(evidence["gazetteer"])  # It says what it reads.
    given = {name: value for name, value in evidence.items() if value is not None}
    with data.locating():
        plan = lessons_of(stages, given, data.X, data.y, data.dev).plan
    note(f"Stages to train: {', '.join(plan.to_train) or 'none'}.")
