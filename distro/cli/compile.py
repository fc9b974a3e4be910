"""`compile`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, check_kernels_saved, note


def compile(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="A saved model; by default, all kinds.")
    ] = None,
    source: Annotated[
        Path | None,
        Option("--input", metavar="FILE", help="Predict this file in place of made-up input."),
    ] = None,
    plugin: options.Plugin = None,
    encoding: options.Encoding = "utf-8",
    quiet: options.Quiet = False,
) -> None:
    """Fill the cache of compiled kernels now, as for an image, so that later runs start fast.

    With MODEL it compiles what predicting with that model needs.

    Without, it compiles what the ready-made models need to train with their defaults and predict.
    """
    from distrolearn.deploying.compiling import compile_for_all, compile_for_file, compile_for_model
    from distrolearn.files.plugins import Plugins

    if model is None and (source or plugin):
        raise ValueError("--input and --plugin need a MODEL, which is what uses them")
    announce_compiling()
    if model is None:
        compile_for_all(progress=note)
    elif source:
        compile_for_file(Plugins.load(plugin).open_model(model), source, encoding)
    else:
        compile_for_model(Plugins.load(plugin).open_model(model))
    check_kernels_saved()
