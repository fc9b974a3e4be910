"""`shrink`."""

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
    small = shrinking.shrink(plugins.open_model(model), max_megabytes=max_megabytes)
    small.save(output)
    megabytes = shrinking.file_size(small) / shrinking.MEGABYTE  # The output may be a pipe.
    note(f"Saved {output}, of {megabytes:.3g} MB. Evaluate it to see what shrinking cost.")
