"""`shrink`."""

import os
from typing import Annotated

from typer import Option

from distrolearn.base.output import check_output
from distrolearn.cli import options
from distrolearn.cli.printing import announce_compiling, note


def shrink(
    model: options.ModelFile,
    output: Annotated[
        str, Option("--output", "-o", metavar="MODEL", help="Where to save the smaller model.")
    ],
    max_megabytes: Annotated[float, Option(metavar="N", help="The most that its file may take.")],
    plugin: options.Plugin = None,
    quiet: options.Quiet = False,
) -> None:
    """Cap a model's size, by dropping the features that matter least."""
    from distrolearn import shrinking
    from distrolearn.files.plugins import Plugins

    plugins = Plugins.load(plugin)
    check_output(output, inputs=[model, *plugins.files])
    announce_compiling()
    shrinking.shrink(plugins.open_model(model), max_megabytes=max_megabytes).save(output)
    before = os.path.getsize(model) / shrinking.MEGABYTE
    after = os.path.getsize(output) / shrinking.MEGABYTE
    note(f"Saved {output}: {after:.2f} MB, from {before:.2f}. Evaluate it to see what that cost.")
