"""`train model`."""

from copy import copy
from typing import Annotated

from typer import Option

from distrolearn.cli import options
from distrolearn.cli.train.running import train_and_save


def train(
    files: options.TrainFiles,
    output: options.Output,
    name: Annotated[str, Option("--model", metavar="NAME", help="The Model's name in the plugin.")],
    plugin: options.Plugin = None,
    dev: options.Dev = None,
    label: options.Label = None,
    inputs: options.Inputs = None,
    checkpoint: options.Checkpoint = None,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    format: options.Format = None,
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

    # A copy, since training changes it and the plugin stays loaded.
    model = copy(Plugins.load(plugin).find(name, Model, "--model"))
    read_corpus = adapter_type(model).read_corpus

    def fit(monitor: Monitor) -> None:
        read_options = ReadOptions(encoding=encoding, format=format)
        dev_file = dev_path(files[0], dev)
        asked = Columns(label, split_specs(inputs))
        places = Places(of_words=model.structure.flat)
        dev_places = Places(of_words=model.structure.flat)
        (X, y), columns = read_corpus(model, files, asked, read_options, places)
        dev_data = None
        if dev_file:
            dev_data, _ = read_corpus(model, [dev_file], columns, read_options, dev_places)
        remember_columns(model, columns)
        with locating(places, dev_places):
            model.fit(X, y, dev=dev_data, monitor=monitor)

    train_and_save(
        model, fit, output, [*files, dev], plugin=plugin, checkpoint=checkpoint, resume=resume
    )
