"""`train model`."""

from copy import copy
from typing import Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import Fit, train_and_save


def train(
    files: options.TrainFiles,
    name: Annotated[str, Option("--model", metavar="NAME", help="The Model's name in the plugin.")],
    output: options.Output = None,
    plugin: options.Plugin = None,
    dev: options.Dev = None,
    word: options.Word = None,
    sentence: options.Sentence = None,
    label: options.Label = None,
    inputs: options.Inputs = None,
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
    """Train a Model of your own, which a plugin defines, on tagged text or on trees."""
    from distrolearn import Model, Monitor
    from distrolearn.datasets.column_specs import split_specs
    from distrolearn.files.adapter import ReadOptions, dev_path
    from distrolearn.files.columns import Columns
    from distrolearn.files.model.choosing import adapter_type
    from distrolearn.files.model.words import remember_columns
    from distrolearn.files.places import Places, locating
    from distrolearn.files.plugins import Plugins
    from distrolearn.files.tagged_summaries import remember_layout

    # A copy, since training changes it and the plugin stays loaded.
    model = copy(Plugins.load(plugin).find(name, Model, "--model"))
    read_corpus = adapter_type(model).read_corpus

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
        asked = Columns(label, split_specs(inputs))
        places = Places(of_words=model.structure.flat)
        dev_places = Places(of_words=model.structure.flat)
        (X, y), columns, files_read = read_corpus(model, files, asked, read_options, places)
        remember_columns(model, columns)
        remember_layout(model, files_read)
        dev_data = None
        if dev_file:
            dev_data, _, _ = read_corpus(model, [dev_file], columns, read_options, dev_places)

        def fit(monitor: Monitor) -> None:
            with locating(places, dev_places):
                model.fit(X, y, dev=dev_data, monitor=monitor, n_jobs=jobs)

        return fit

    train_and_save(
        model,
        read,
        output,
        [*files, dev],
        dry_run=dry_run,
        plugin=plugin,
        checkpoint=checkpoint,
        resume=resume,
    )
