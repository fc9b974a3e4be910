"""`train pipeline`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.printing import note
from distrolearn.cli.train.running import Fit, on_threads, train_and_save
from distrolearn.estimators.pipeline import defaults

if TYPE_CHECKING:
    from distrolearn import Document
    from distrolearn.estimators.pipeline.build import StageSetting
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
    plugin: options.Plugin = None,
    seed: options.Seed = defaults.SEED,
    jobs: options.Jobs = 1,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
    skip_bad: options.SkipBad = False,
    dry_run: options.DryRun = False,
) -> None:
    """Train all that it takes to turn raw text into CoNLL-U, on a treebank."""
    import os

    from distrolearn import Monitor, Pipeline
    from distrolearn.files.adapter import ReadOptions, dev_path
    from distrolearn.files.plugins import Plugins
    from distrolearn.files.treebanks import read_treebanks

    flags = {"tokenizer": tokenizer, "tagger": tagger, "lemmatizer": lemmatizer, "parser": parser}
    plugins = Plugins.load(plugin)
    stages = {name: _setting(name, value, plugins) for name, value in flags.items()}
    pipeline = Pipeline(seed=seed).set_params(**stages)

    def read() -> Fit:
        read_options = ReadOptions(encoding=encoding, format=format, skip_bad=skip_bad)
        held_out = dev_path(files[0], dev)
        documents = read_treebanks(files, read_options)
        unseen = read_treebanks([held_out], read_options) if held_out else None
        if dry_run:
            _say_plan(stages, documents, unseen)

        def fit(monitor: Monitor) -> None:
            with on_threads(pipeline, jobs):
                pipeline.fit(documents, dev=unseen, monitor=monitor)

        return fit

    train_and_save(
        pipeline,
        read,
        output,
        [*files, dev, *filter(os.path.isfile, flags.values())],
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
    stages: dict[str, "StageSetting"], documents: list["Document"], dev: list["Document"] | None
) -> None:
    import warnings

    from distrolearn.base.errors import DataWarning
    from distrolearn.estimators.pipeline.corpus import Corpus
    from distrolearn.estimators.pipeline.plan import make_plan

    plan = make_plan(stages, Corpus.of(documents))
    for remark in [*plan.remarks, *plan.remarks_on_dev(Corpus.of(dev) if dev else None)]:
        warnings.warn(remark, DataWarning, stacklevel=1)
    note(f"Stages to train: {', '.join(plan.to_train) or 'none'}.")
